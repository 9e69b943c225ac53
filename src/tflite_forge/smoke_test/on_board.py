"""Runs inside the target's system: on_board.py MODEL CHECK... Exits with an error if one fails.

A check is "cpu", "auto", "cl", "gl", "plugin", "no-opencl", or the path of libtensorflowlite_c.so.
"""

from __future__ import annotations

import ctypes
import json
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tflite_runtime.interpreter import Interpreter, OpResolverType

import tflite_gpu

# Of the largest reference value.
TOLERANCE = {"fp32": 1e-3, "fp16": 2e-2}

Floats = NDArray[np.float32]


def example_input(interpreter: Any) -> Floats:
    shape = interpreter.get_input_details()[0]["shape"]
    return np.asarray(np.random.RandomState(0).uniform(-2, 2, shape), np.float32)


def infer(interpreter: Any) -> Floats:
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], example_input(interpreter))
    interpreter.invoke()
    output: Floats = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
    return output


def require_delegated(interpreter: Any, who: str) -> None:
    output = interpreter.get_output_details()[0]["index"]
    nodes = [op for op in interpreter._get_ops_details() if op["op_name"] == "DELEGATE"]
    if len(nodes) != 1 or output not in nodes[0]["outputs"]:
        sys.exit(f"error: {who} did not take the model")


def on_gpu(model: str, backend: str) -> tuple[Floats, dict[str, str]]:
    """The output, and what computed it."""
    delegate = tflite_gpu.load_delegate(backend=backend, allow_software=True, cache_dir="")
    interpreter = Interpreter(
        model,
        experimental_delegates=[delegate],
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    output = infer(interpreter)
    require_delegated(interpreter, "the GPU delegate")
    report = tflite_gpu.delegate_report(delegate)
    (graph,) = report["graphs"]
    if graph["gpu_ops"] != graph["total_ops"]:
        sys.exit(f"error: not every op ran on {backend}: {graph}")
    (part,) = graph["partitions"]
    return output, {**part["device"], "precision": part["precision"], "profile": report["profile"]}


def require_no_opencl() -> None:
    try:
        tflite_gpu.load_delegate(backend="cl", allow_software=True)
    except ValueError as error:
        print(error)
    else:
        sys.exit("error: this system has OpenCL")


def through_c_api(model: str, library: str, like: Floats) -> Floats:
    api = ctypes.CDLL(library)

    def call(name: str, *arguments: object, returns: Any = ctypes.c_void_p) -> Any:
        function = getattr(api, "TfLite" + name)
        function.restype = returns
        result = function(*arguments)
        if bool(result) != (returns is ctypes.c_void_p):
            sys.exit(f"error: TfLite{name} failed")
        return ctypes.c_void_p(result)

    def copy(name: str, tensor: object, array: Floats) -> None:
        data, size = ctypes.c_void_p(array.ctypes.data), ctypes.c_size_t(array.nbytes)
        call(name, tensor, data, size, returns=ctypes.c_int)

    interpreter = call("InterpreterCreate", call("ModelCreateFromFile", model.encode()), None)
    call("InterpreterAllocateTensors", interpreter, returns=ctypes.c_int)
    image, output = example_input(Interpreter(model)), np.zeros_like(like)
    copy("TensorCopyFromBuffer", call("InterpreterGetInputTensor", interpreter, 0), image)
    call("InterpreterInvoke", interpreter, returns=ctypes.c_int)
    copy("TensorCopyToBuffer", call("InterpreterGetOutputTensor", interpreter, 0), output)
    return output


def main(model: str, *checks: str) -> None:
    expected = infer(Interpreter(model, experimental_op_resolver_type=OpResolverType.BUILTIN_REF))
    for check in checks:
        device: dict[str, str] = {}
        if check == "no-opencl":
            require_no_opencl()
            continue
        if check == "plugin":
            ctypes.CDLL(tflite_gpu.plugin_path()).tflite_plugin_destroy_delegate(None)
            continue
        if check == "cpu":
            interpreter = Interpreter(model, num_threads=2)
            output = infer(interpreter)
            require_delegated(interpreter, "XNNPACK")
        elif check in ("auto", "cl", "gl"):
            output, device = on_gpu(model, check)
        else:
            output = through_c_api(model, check, expected)
        difference = float(np.abs(output - expected).max() / np.abs(expected).max())
        if not difference <= TOLERANCE[device.get("precision", "fp32")]:
            sys.exit(f"error: {check} differs from the reference kernels by {difference:.3g}")
        print(f"{check} agrees with the reference kernels to {difference:.1e}")
        if device:
            print("DEVICE", json.dumps(device))
    libc = ctypes.CDLL(None)
    libc.gnu_get_libc_version.restype = ctypes.c_char_p
    print("GLIBC", libc.gnu_get_libc_version().decode())


if __name__ == "__main__":
    main(*sys.argv[1:])
