"""Finds a TensorFlow Lite runtime: ours, Google's or a vendor's."""

from __future__ import annotations

import importlib
import re
import sys
from types import ModuleType

import numpy as np

MODULES = (
    "tflite_runtime.interpreter",
    "ai_edge_litert.interpreter",
    "tensorflow.lite.python.interpreter",
)
# That of Coral's Mendel.
OLDEST = (2, 5)
FIRST_FOR_NUMPY_2 = (2, 17)
CURE = "Install the tflite_runtime wheel that was built with it (install.sh does)"


def _package_and_version(module: ModuleType) -> tuple[str, str]:
    package = module.__name__.partition(".")[0]
    return package, str(getattr(sys.modules[package], "__version__", "of unknown version"))


def describe(module: ModuleType) -> str:
    return " ".join(_package_and_version(module))


def _unfit(module: ModuleType) -> str:
    """Why the plugin cannot be used with this runtime, if it cannot."""
    package, version = _package_and_version(module)
    if package == "ai_edge_litert" or "+forge" in version:
        return ""
    number = tuple(int(part) for part in re.findall(r"\d+", version)[:2])
    if number < OLDEST:
        return (
            f"{package} {version} is too old for tflite_gpu, which needs "
            f"{OLDEST[0]}.{OLDEST[1]} or later. {CURE}, in a virtual environment of its own if "
            "other programs need the old one."
        )
    if number < FIRST_FOR_NUMPY_2 and not np.__version__.startswith("1."):
        return (
            f"{package} {version} does not work with NumPy {np.__version__}. "
            f"Run: {sys.executable} -m pip install 'numpy<2'"
        )
    return ""


def interpreter_module() -> ModuleType:
    """The runtime that the program has already imported, or else the first that is fit for use."""
    faults = []
    for name in sorted(MODULES, key=lambda name: name not in sys.modules):
        try:
            module = importlib.import_module(name)
        except ModuleNotFoundError as error:
            if error.name != name.partition(".")[0]:
                raise
            continue
        faults.append(_unfit(module))
        if not faults[-1]:
            return module
    raise ImportError(
        faults[0]
        if faults
        else f"tflite_gpu needs a TensorFlow Lite runtime, and none is installed. {CURE}, "
        "or ai-edge-litert."
    )
