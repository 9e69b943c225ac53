"""TensorFlow Lite's GPU delegate for Linux, with OpenCL and OpenGL ES.

interpreter = tflite_gpu.Interpreter("model.tflite")  # The GPU where it is right and faster.
print(interpreter.report)
"""

from tflite_gpu._errors import ModelError, NoGpuError
from tflite_gpu._interpreter import Interpreter
from tflite_gpu._plugin import delegate_report, load_delegate, plugin_path
from tflite_gpu._report import Report

__all__ = [
    "Interpreter",
    "ModelError",
    "NoGpuError",
    "Report",
    "delegate_report",
    "load_delegate",
    "plugin_path",
]
