"""The factory, which runs on the PC. docs/development.md has the map."""

__version__ = "0.3.0"
