"""A float graph that is run on the CPU op by op as it is built, so its values are known."""

from dataclasses import replace

import numpy as np

from tflite_forge.models.flatbuffer import serialize
from tflite_forge.models.graph import Graph, Op, Options

from .cpu import infer, open_model

# The schema's options tables whose names do not follow from the op's.
TABLES = {
    "AVERAGE_POOL_2D": "Pool2DOptions",
    "BATCH_MATMUL": "BatchMatMulOptions",
    "DEPTHWISE_CONV_2D": "DepthwiseConv2DOptions",
    "L2_POOL_2D": "Pool2DOptions",
    "LSTM": "LSTMOptions",
    "MAX_POOL_2D": "Pool2DOptions",
    **dict.fromkeys(("MEAN", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD", "SUM"), "ReducerOptions"),
}
BROADCAST_IN_4D = {
    *("EQUAL", "FLOOR_DIV", "FLOOR_MOD", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL"),
    *("LOGICAL_AND", "LOGICAL_OR", "MUL", "NOT_EQUAL", "POW", "PRELU", "SQUARED_DIFFERENCE"),
}


class Unusable(Exception):
    """The op would not make a fair test."""


def options_of(code, fields):
    table = TABLES.get(code) or code.title().replace("_", "") + "Options"
    return Options(table, fields) if fields else None


def _alone(op):
    """An interpreter of `op` alone, and the tensors that it must be fed."""
    graph, copies = Graph(), {None: None}
    for tensor in dict.fromkeys(filter(None, [*op.inputs, *op.outputs])):
        copies[tensor] = graph.tensor(tensor.shape, tensor.dtype, data=tensor.data)
    fed = [t for t in dict.fromkeys(op.inputs) if t and t.data is None]
    graph.inputs, graph.outputs = [copies[t] for t in fed], [copies[t] for t in op.outputs]
    graph.ops = [replace(op, inputs=[copies[t] for t in op.inputs], outputs=graph.outputs)]
    return open_model(serialize(graph)), fed


class Sketch:
    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)
        self.graph = Graph()
        self.values = {}

    def _noise(self, shape, low, high):
        return np.asarray(self.random.uniform(low, high, shape), np.float32)

    def given(self, values):
        """An input that will be fed `values`."""
        values = np.asarray(values)
        tensor = self.graph.input(values.shape, values.dtype)
        self.values[tensor] = values
        return tensor

    def input(self, *shape, low=-2, high=2):
        return self.given(self._noise(shape, low, high))

    def constant(self, values, dtype=np.float32):
        tensor = self.graph.constant(values, dtype)
        self.values[tensor] = tensor.data
        return tensor

    def ints(self, values):
        return self.constant(values, np.int32)

    def weights(self, *shape, low=-1, high=1):
        return self.constant(self._noise(shape, low, high))

    def admit(self, op, results, run):
        """A subclass may raise Unusable. `run` maps each tensor's values to the op's results."""

    def ops(self, code, inputs, count, dtype=None, **fields):
        """Adds an op with `count` outputs. Keywords are fields of its options table."""
        dtype = dtype or np.float32
        shapes = {tensor.shape for tensor in inputs if tensor}
        if code in BROADCAST_IN_4D and len(shapes) > 1 and max(map(len, shapes)) > 4:
            raise Unusable("the CPU aborts")
        scratch = Graph()
        unsized = [scratch.tensor((), dtype) for _ in range(count)]
        version = 4 if code == "TRANSPOSE_CONV" and fields.get("FusedActivationFunction") else 1
        op = Op(code, inputs, unsized, options_of(code, fields), version)
        try:
            interpreter, fed = _alone(op)

            def run(values):
                return infer(interpreter, [values[tensor] for tensor in fed])

            results = run(self.values)
        except (RuntimeError, ValueError) as error:
            raise Unusable(f"the CPU refuses {code}: {error}") from None
        outputs = [self.graph.tensor(result.shape, dtype) for result in results]
        op = replace(op, outputs=outputs)
        self.admit(op, results, run)
        self.graph.ops.append(op)
        self.values.update(zip(outputs, results, strict=True))
        return outputs

    def op(self, code, *inputs, dtype=None, **fields):
        return self.ops(code, inputs, 1, dtype, **fields)[0]

    def describe(self):
        def name(tensor):
            if tensor is None:
                return "-"
            if tensor.data is None:
                return f"{tensor.name}{list(tensor.shape)}"
            whole = tensor.dtype.kind == "i" or tensor.data.size == 1
            return str(tensor.data.tolist()) if whole else f"const{list(tensor.shape)}"

        lines = [
            f"{' '.join(map(name, op.outputs))} = {op.code}({', '.join(map(name, op.inputs))})"
            + (f" {op.options.fields}" if op.options else "")
            for op in self.graph.ops
        ]
        return "\n".join([*lines, "outputs: " + " ".join(t.name for t in self.graph.outputs)])
