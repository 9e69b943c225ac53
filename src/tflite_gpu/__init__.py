"""TensorFlow Lite's GPU delegate for Linux, with OpenCL and OpenGL ES.

delegate = tflite_gpu.load_delegate()
interpreter = tflite_runtime.interpreter.Interpreter(path, experimental_delegates=[delegate])
"""

from tflite_gpu._plugin import delegate_report, load_delegate, plugin_path

__all__ = ["delegate_report", "load_delegate", "plugin_path"]
