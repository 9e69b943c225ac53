"""Runs TensorFlow's interpreter_test.py against tflite_runtime: upstream_shim.py FOLDER."""

import ctypes
import os
import runpy
import sys
import types
import unittest

import numpy as np
from tflite_runtime import interpreter, metrics_portable

FOLDER = sys.argv[1]
# The test uses a name that NumPy 2 dropped.
np.string_ = np.bytes_


class TestCase(unittest.TestCase):
    def assertAllEqual(self, first, second):
        np.testing.assert_array_equal(first, second)


def provide(name, **attributes):
    parts = name.split(".")
    for end in range(1, len(parts) + 1):
        module = sys.modules.setdefault(".".join(parts[:end]), types.ModuleType(parts[end - 1]))
        if end > 1:
            setattr(sys.modules[".".join(parts[: end - 1])], parts[end - 1], module)
    vars(sys.modules[name]).update(attributes)


registerer = ctypes.CDLL(f"{FOLDER}/testdata/test_registerer.so", ctypes.RTLD_GLOBAL)
registerer.TF_TestRegisterer.argtypes = [ctypes.c_void_p]

provide("tensorflow.lite.python", interpreter=interpreter)
provide("tensorflow.lite.python.metrics", metrics=metrics_portable)
provide("tensorflow.lite.python.testdata", _pywrap_test_registerer=registerer)
provide("tensorflow.python.framework.test_util", TensorFlowTestCase=TestCase)
provide("tensorflow.python.platform.test", main=None)
provide(
    "tensorflow.python.platform.resource_loader",
    get_path_to_datafile=lambda name: os.path.join(FOLDER, name),
)

names = runpy.run_path(f"{FOLDER}/interpreter_test.py")
for case in names.values():
    if isinstance(case, type) and issubclass(case, TestCase):
        for test in unittest.defaultTestLoader.loadTestsFromTestCase(case):
            result = unittest.TestResult()
            test.run(result)
            problems = result.errors + result.failures
            verdict = "failed" if problems else "skipped" if result.skipped else "passed"
            print("CASE", test._testMethodName, verdict)
            print(*(trace for _, trace in problems), end="")
