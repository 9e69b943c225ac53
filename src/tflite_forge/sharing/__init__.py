"""Shares a compile with other machines, through ccache's remote storage and distcc."""

from tflite_forge.sharing.client import prepare, report

__all__ = ["prepare", "report"]
