"""What a scenario is given. Runs on the board's Python: harness.py JOB.json."""

import ctypes
import importlib
import json
import os
import sys
import tempfile
import threading

import numpy as np

# The stock plugin has only upstream's keys.
STOCK_OPTIONS = {
    ("backend", "cl"): ("experimental_flags", 1 | 2),
    ("backend", "gl"): ("experimental_flags", 1 | 4),
    ("precision", "fp16"): ("is_precision_loss_allowed", 1),
}


class Harness:
    np = np

    def __init__(self, job):
        self.plugin = job["plugin"]
        self.files = os.path.dirname(self.plugin)
        self.c_library = job["c_library"]
        self.stock = job["stock"]
        self.defaults = job["defaults"]
        self.runtime = importlib.import_module(job["runtime"] + ".interpreter")

    def folder(self):
        return tempfile.mkdtemp()

    def delegate(self, **options):
        """None for an option leaves it to the plugin's own default."""
        options = {k: v for k, v in {**self.defaults, **options}.items() if v is not None}
        if self.stock:
            options = dict(STOCK_OPTIONS.get(item, item) for item in options.items())
            if options.get("cache_dir"):
                flags = options.get("experimental_flags", 1) | 8
                options.update(
                    serialization_dir=options["cache_dir"],
                    model_token="m",
                    experimental_flags=flags,
                )
        return self.runtime.load_delegate(self.plugin, options)

    def report(self, delegate):
        import tflite_gpu

        return tflite_gpu.delegate_report(delegate)

    def open(self, model, delegate=None, allocate=True):
        interpreter = self.runtime.Interpreter(
            model_path=model,
            experimental_delegates=[delegate] if delegate else None,
            experimental_op_resolver_type=(
                self.runtime.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
            ),
        )
        if allocate:
            interpreter.allocate_tensors()
        return interpreter

    def infer(self, interpreter, seed=0):
        random = np.random.RandomState(seed)
        for item in interpreter.get_input_details():
            low, high = (-2, 2) if item["dtype"] == np.float32 else (-128, 128)
            values = random.uniform(low, high, item["shape"])
            interpreter.set_tensor(item["index"], np.asarray(values, item["dtype"]))
        interpreter.invoke()
        return [interpreter.get_tensor(item["index"]) for item in interpreter.get_output_details()]

    def agree(self, actual, expected, tolerance=1e-3):
        assert len(actual) == len(expected)
        for got, wanted in zip(actual, expected):
            assert got.shape == wanted.shape, f"shape {got.shape}, not {wanted.shape}"
            wanted = wanted.astype(float)
            error = np.abs(got - wanted).max() / np.abs(wanted).max()
            assert error <= tolerance, f"WRONG ANSWER: off by {error:.3g}"

    def is_delegated(self, interpreter):
        return any(op["op_name"] == "DELEGATE" for op in interpreter._get_ops_details())

    def check(self, interpreter, model, tolerance=1e-3, seed=0):
        """Asserts that the GPU is in use, and gives the CPU's answer."""
        assert self.is_delegated(interpreter), "nothing was delegated"
        expected = self.infer(self.open(model), seed)
        self.agree(self.infer(interpreter, seed), expected, tolerance)

    def prove(self, model, tolerance=1e-3, **options):
        """Runs and checks `model`. Returns the report of its main graph."""
        delegate = self.delegate(**options)
        self.check(self.open(model, delegate), model, tolerance)
        return None if self.stock else self.report(delegate)["graphs"][0]

    def error_of(self, action, *arguments, **keywords):
        try:
            action(*arguments, **keywords)
        except (ValueError, RuntimeError, OSError, TypeError) as error:
            return f"{type(error).__name__}: {error}"
        raise AssertionError("no error was raised")

    def in_threads(self, *actions):
        """Runs each action on a new thread, all at once, and returns their results."""
        outcomes = [None] * len(actions)

        def run(index):
            try:
                outcomes[index] = (actions[index](), None)
            except BaseException as error:
                outcomes[index] = (None, error)

        threads = [threading.Thread(target=run, args=(i,)) for i in range(len(actions))]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        for _, error in outcomes:
            if error:
                raise error
        return [result for result, _ in outcomes]

    def c(self, library, name, *arguments, returns=ctypes.c_void_p):
        """Calls a C function. Pointers go in and out as ctypes.c_void_p."""
        function = getattr(ctypes.CDLL(library), name)
        function.restype = returns
        result = function(*arguments)
        return ctypes.c_void_p(result) if returns is ctypes.c_void_p else result


if __name__ == "__main__":
    with open(sys.argv[1]) as file:
        job = json.load(file)
    names = {}
    exec(compile(job["source"], sys.argv[1], "exec"), names)
    print("\nRESULT", json.dumps(names[job["name"]](Harness(job), **job["arguments"])))
