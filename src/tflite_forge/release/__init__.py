"""Turns tested builds into a folder to publish."""
