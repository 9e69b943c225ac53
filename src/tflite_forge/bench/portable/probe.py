"""Times one model in a process of its own: probe.py JOB, where JOB and the output are JSON."""

from __future__ import annotations

import ctypes
import importlib
import json
import statistics
import sys
import time
from typing import Any

import numpy as np


def fill(interpreter: Any) -> None:
    generator = np.random.default_rng(0)
    for item in interpreter.get_input_details():
        interpreter.set_tensor(item["index"], generator.random(item["shape"]).astype(item["dtype"]))


def results(interpreter: Any) -> list[Any]:
    return [interpreter.get_tensor(item["index"]) for item in interpreter.get_output_details()]


def device_of(plugin: str, delegate: Any) -> Any:
    """Only our plugin can say."""
    report = getattr(ctypes.CDLL(plugin), "tflite_gpu_delegate_report", None)
    if not report:
        return None
    report.argtypes = (ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t)
    report.restype = ctypes.c_size_t
    text = ctypes.create_string_buffer(report(delegate._get_native_delegate_pointer(), None, 0) + 1)
    report(delegate._get_native_delegate_pointer(), text, len(text))
    return json.loads(text.value)["device"]


def measure(job: dict[str, Any]) -> dict[str, Any]:
    runtime = importlib.import_module(job["runtime"] + ".interpreter")
    plugin, options = job.get("plugin"), {}
    started = time.perf_counter()
    if plugin:
        delegate = runtime.load_delegate(plugin, job["options"])
        # XNNPACK would pack weights that nothing then reads.
        plain = runtime.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        options = {"experimental_delegates": [delegate], "experimental_op_resolver_type": plain}
    interpreter = runtime.Interpreter(job["model"], num_threads=1, **options)
    interpreter.allocate_tensors()
    fill(interpreter)
    # Some drivers compile only now.
    interpreter.invoke()
    found: dict[str, Any] = {"start": time.perf_counter() - started}
    outputs = results(interpreter)

    times: list[float] = []
    deadline = time.perf_counter() + job["seconds"]
    while len(times) < 4 or time.perf_counter() < deadline:
        started = time.perf_counter()
        interpreter.invoke()
        times.append(time.perf_counter() - started)
    # The first quarter lets the clocks rise.
    found["latency"] = statistics.median(times[len(times) // 4 :])

    if plugin:
        reference = runtime.Interpreter(job["model"])
        reference.allocate_tensors()
        fill(reference)
        reference.invoke()
        errors = [
            np.abs(got - want).max() / max(np.abs(want).max(), 1)
            for got, want in zip(outputs, results(reference))
        ]
        found.update(error=float(np.max(errors)), device=device_of(plugin, delegate))
    return found


if __name__ == "__main__":
    print(json.dumps(measure(json.loads(sys.argv[1]))))
