"""Loads the plugin into a runtime, and reads its report."""

from __future__ import annotations

import ctypes
import json
import os
from typing import Any, Mapping

from tflite_gpu._runtime import interpreter_module


def plugin_path() -> str:
    """The plugin's file, for a runtime's own `load_delegate` or for `benchmark_model`."""
    folder = os.path.dirname(os.path.abspath(__file__))
    return os.path.join(folder, "libtensorflowlite_gpu_delegate.so")


def _as_text(value: object) -> str:
    return str(int(value) if isinstance(value, bool) else value)


def load_delegate(options: Mapping[str, object] | None = None, **keywords: object) -> Any:
    """A delegate for an Interpreter's `experimental_delegates`.

    Options are given as a mapping or as keywords: backend, precision, cache_dir, allow_software,
    strict, profile, and upstream's own. None leaves one at its default.

    Raises ValueError for a bad option, and when there is no usable GPU. The message then lists
    what was tried and what may cure it.
    """
    given = {**(options or {}), **keywords}
    texts = {key: _as_text(value) for key, value in given.items() if value is not None}
    return interpreter_module().load_delegate(plugin_path(), texts)


def delegate_report(delegate: Any) -> dict[str, Any]:
    """What `delegate` has done so far: its device, and for each graph the ops that it took."""
    library = getattr(delegate, "_library", None)
    if not hasattr(library, "tflite_gpu_delegate_report"):
        raise TypeError("delegate_report needs the result of tflite_gpu.load_delegate()")
    signature = ctypes.CFUNCTYPE(ctypes.c_size_t, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t)
    write = signature(("tflite_gpu_delegate_report", library))  # type: ignore[arg-type]
    buffer = ctypes.create_string_buffer(4096)
    while True:
        length = write(delegate._get_native_delegate_pointer(), buffer, len(buffer))
        if length == 0:
            raise RuntimeError("The delegate cannot be used in a forked process.")
        if length < len(buffer):
            report: dict[str, Any] = json.loads(buffer.value.decode(errors="replace"))
            return report
        buffer = ctypes.create_string_buffer(length + 1)
