"""Tries the packaged files in a clean system of the target's architecture."""
