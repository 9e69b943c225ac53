"""Finds a TensorFlow Lite runtime: ours, Google's or a vendor's."""

from __future__ import annotations

import importlib
import sys
from types import ModuleType

MODULES = (
    "tflite_runtime.interpreter",
    "ai_edge_litert.interpreter",
    "tensorflow.lite.python.interpreter",
)


def interpreter_module() -> ModuleType:
    """The runtime that the program has already imported, or else the first that is installed."""
    for name in sorted(MODULES, key=lambda name: name not in sys.modules):
        try:
            return importlib.import_module(name)
        except ModuleNotFoundError as error:
            if error.name != name.partition(".")[0]:
                raise
    raise ImportError(
        "tflite_gpu needs a TensorFlow Lite runtime, and none is installed. Install the "
        "tflite_runtime wheel that was built with it (install.sh does), or ai-edge-litert."
    )
