"""Gives `invoke` the tasks of the tflite_forge package."""

from tflite_forge.tasks import namespace

__all__ = ["namespace"]
