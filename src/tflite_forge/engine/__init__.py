"""The container engine: finding or starting one, and talking to it."""
