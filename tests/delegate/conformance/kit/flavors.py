"""Rewrites a float Sketch in the other forms that converters give to models."""

from dataclasses import replace

import numpy as np

from tflite_forge.models.flatbuffer import serialize
from tflite_forge.models.graph import Graph, Op, Quantization

from .case import COARSE_TOLERANCE, Case
from .sketch import Unusable

# An op's operands and results share one scale.
MOVERS = {
    *("AVERAGE_POOL_2D", "CONCATENATION", "DEPTH_TO_SPACE", "EXPAND_DIMS", "GATHER", "MAXIMUM"),
    *("MAX_POOL_2D", "MINIMUM", "MIRROR_PAD", "PACK", "PAD", "PADV2", "REDUCE_MAX", "REDUCE_MIN"),
    *("RESHAPE", "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR", "REVERSE_V2", "SLICE", "SPLIT"),
    *("SPACE_TO_DEPTH", "SPLIT_V", "SQUEEZE", "STRIDED_SLICE", "TILE", "TRANSPOSE", "UNPACK"),
}
# The position of the data and of the bias, and the weights' axis of output channels.
WEIGHTED = {
    "CONV_2D": (0, 2, 0),
    "DEPTHWISE_CONV_2D": (0, 2, 3),
    "TRANSPOSE_CONV": (2, 3, 0),
    "FULLY_CONNECTED": (0, 2, None),
}
# The scale and int8 zero point that the CPU kernel demands of the result.
FIXED = {"LOGISTIC": (1 / 256, -128), "SOFTMAX": (1 / 256, -128), "TANH": (1 / 128, 0)}
QUANTIZABLE = {
    *MOVERS,
    *WEIGHTED,
    *FIXED,
    *("ABS", "ADD", "BATCH_MATMUL", "ELU", "EXP", "GELU", "HARD_SWISH", "LEAKY_RELU", "MEAN"),
    *("MUL", "PRELU", "RELU", "RELU6", "RELU_0_TO_1", "RELU_N1_TO_1", "RSQRT", "SUB", "SUM"),
    "SQUARED_DIFFERENCE",
}


def _case(sketch, graph, flavor, feeds=None, **tolerance):
    feeds = feeds or [sketch.values[tensor] for tensor in sketch.graph.inputs]
    return Case(serialize(graph), feeds, flavor=flavor, description=sketch.describe(), **tolerance)


def _copy(graph):
    return replace(graph, tensors=list(graph.tensors), ops=[])


def _steps(values, quantization, dtype):
    shape = [-1 if k == quantization.axis else 1 for k in range(values.ndim)]
    several = np.ndim(quantization.scale) > 0
    scale = np.reshape(quantization.scale, shape) if several else quantization.scale
    limits = np.iinfo(dtype)
    steps = np.round(values.astype(float) / scale) + quantization.zero_point
    return np.asarray(np.clip(steps, limits.min, limits.max), dtype)


def _constant(graph, values, quantization, dtype):
    return graph.constant(_steps(values, quantization, dtype), dtype, quantization)


def _spanning(arrays, dtype):
    low, high = min(0, *(a.min() for a in arrays)), max(0, *(a.max() for a in arrays))
    scale = float(max(high - low, 1e-3)) / 255
    return Quantization(scale, int(np.iinfo(dtype).min - round(low / scale)))


def _symmetric(weights, axis):
    others = tuple(k for k in range(weights.ndim) if k != axis)
    scales = np.maximum(np.abs(weights).max(axis=others), 1e-3) / 127
    return Quantization(scales.tolist(), 0, axis or 0)


def float32(sketch):
    return _case(sketch, sketch.graph, "float32")


def fp16_weights(sketch):
    graph, decoded = _copy(sketch.graph), {}
    for op in sketch.graph.ops:
        for tensor in op.inputs:
            if tensor and tensor.data is not None and tensor.dtype == np.float32:
                halves = graph.constant(tensor.data, np.float16)
                decoded[tensor] = graph.op("DEQUANTIZE", [halves], dtype=np.float32, version=3)
        graph.ops.append(replace(op, inputs=[decoded.get(t, t) for t in op.inputs]))
    return _case(sketch, graph, "fp16 weights")


def int8_weights(sketch):
    """The converter's "dynamic range" form, for which the CPU quantizes data as it goes."""
    graph = _copy(sketch.graph)
    for op in sketch.graph.ops:
        inputs = list(op.inputs)
        if op.code in WEIGHTED and op.code != "TRANSPOSE_CONV" and inputs[1].data is not None:
            each_channel = op.code != "CONV_2D" or sketch.random.random() < 0.7
            axis = WEIGHTED[op.code][2] if each_channel else None
            quantization = _symmetric(inputs[1].data, axis)
            inputs[1] = _constant(graph, inputs[1].data, quantization, np.int8)
        graph.ops.append(replace(op, inputs=inputs))
    if len(graph.tensors) == len(sketch.graph.tensors):
        raise Unusable("it has no weights")
    return _case(sketch, graph, "int8 weights", tolerance=COARSE_TOLERANCE)


def _calibrate(sketch, dtype):
    groups = {t: {t} for t in sketch.values if t.dtype == np.float32}
    for op in sketch.graph.ops:
        if op.code in MOVERS:
            shared = set().union(*(groups.get(t, ()) for t in [*op.inputs, *op.outputs]))
            groups.update(dict.fromkeys(shared, shared))
    scales = {t: _spanning([sketch.values[m] for m in group], dtype) for t, group in groups.items()}
    for op in sketch.graph.ops:
        if op.code in FIXED:
            scale, zero = FIXED[op.code]
            fixed = Quantization(scale, zero + (128 if dtype == np.uint8 else 0))
            scales.update(dict.fromkeys(groups[op.outputs[0]], fixed))
    for tensor, quantization in scales.items():
        if tensor.data is None and np.abs(sketch.values[tensor]).max() < 100 * quantization.scale:
            raise Unusable("one step would be a large part of a tensor's range")
    return scales


def _quantize_weights(graph, op, inputs, dtype):
    data, bias, axis = WEIGHTED[op.code]
    if any(t and t.data is None for t in [op.inputs[1], *op.inputs[bias:]]):
        raise Unusable("its weights are not constant")
    weights = op.inputs[1].data
    quantization = _symmetric(weights, axis) if dtype == np.int8 else _spanning([weights], dtype)
    inputs[1] = _constant(graph, weights, quantization, dtype)
    if any(op.inputs[bias:]):
        product = np.multiply(quantization.scale, inputs[data].quantization.scale).tolist()
        inputs[bias] = _constant(graph, op.inputs[bias].data, Quantization(product), np.int32)


def quantized(sketch, dtype=np.int8):
    """A lone op has 8-bit inputs and outputs. A longer graph has float ones."""
    source, scales = sketch.graph, _calibrate(sketch, dtype)
    graph, new = Graph(), {None: None}
    for tensor in sketch.values:
        if tensor not in scales:
            new[tensor] = graph.tensor(tensor.shape, tensor.dtype, data=tensor.data)
        elif tensor.data is None:
            new[tensor] = graph.tensor(tensor.shape, dtype, quantization=scales[tensor])
        else:
            new[tensor] = _constant(graph, tensor.data, scales[tensor], dtype)
    lone, feeds = len(source.ops) == 1, []
    for tensor in source.inputs:
        values = sketch.values[tensor]
        if lone or tensor not in scales:
            graph.inputs.append(new[tensor])
            feeds.append(_steps(values, scales[tensor], dtype) if tensor in scales else values)
        else:
            graph.ops.append(Op("QUANTIZE", [graph.input(tensor.shape)], [new[tensor]]))
            feeds.append(values)
    for op in source.ops:
        inputs = [new[tensor] for tensor in op.inputs]
        if op.code in WEIGHTED:
            _quantize_weights(graph, op, inputs, dtype)
        graph.ops.append(replace(op, inputs=inputs, outputs=[new[t] for t in op.outputs]))
    graph.outputs = [
        new[t] if lone else graph.op("DEQUANTIZE", [new[t]], dtype=np.float32)
        for t in source.outputs
    ]
    return _case(sketch, graph, np.dtype(dtype).name, feeds, tolerance=COARSE_TOLERANCE)
