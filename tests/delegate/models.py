"""Small models, each made to show one thing."""

import numpy as np

from tflite_forge.models.graph import Graph, Options, Quantization
from tflite_forge.models.networks import LINEAR, Layers

ADD = Options("AddOptions")


def one_conv(seed=0, signature=""):
    layers = Layers(seed, graph=Graph(signature))
    x = layers.graph.input((1, 4, 4, 4), name="x")
    return layers.graph.finish(layers.conv(x, 4, activation=LINEAR))


def one_relu():
    graph = Graph()
    return graph.finish(graph.op("RELU", [graph.input((1, 4, 4, 4))]))


def conv_then(code, version=1, fp16_weights=False):
    """A convolution, then the element-wise op `code` on its non-negative result."""
    layers = Layers(fp16_weights=fp16_weights)
    x = layers.conv(layers.graph.input((1, 4, 4, 4)), 4)
    inputs = [x, x] if code == "STABLEHLO_ADD" else [x]
    return layers.graph.finish(layers.graph.op(code, inputs, version=version))


def split_by_cpu_op():
    """Two convolutions, an op that the delegate has never supported, and one more."""
    layers = Layers()
    x = layers.conv(layers.conv(layers.graph.input((1, 4, 4, 4)), 4), 4)
    return layers.graph.finish(layers.conv(layers.graph.op("CEIL", [x]), 4))


def conv_then_tile(fp16_weights=False):
    """Its output is taller than OpenGL ES can dispatch, which only the driver can tell."""
    layers = Layers(fp16_weights=fp16_weights)
    x = layers.conv(layers.graph.input((1, 2, 1, 4)), 4)
    times = layers.graph.constant([1, 2_200_000, 1, 1], np.int32)
    return layers.graph.finish(layers.graph.op("TILE", [x, times], (1, 4_400_000, 1, 4)))


def int8_sum():
    graph = Graph()
    a, b = (graph.input((1, 4, 4, 4), np.int8, quantization=Quantization(0.02)) for _ in "ab")
    return graph.finish(
        graph.op("ADD", [a, b], options=ADD, quantization=Quantization(0.04), version=2)
    )


def with_dynamic_tensor():
    """Picks a convolution's values above 1, whose number is known only at run time."""
    layers = Layers()
    graph = layers.graph
    x = layers.conv(graph.input((1, 4, 4, 4)), 4)
    mask = graph.op("GREATER", [x, graph.constant(1.0)], dtype=bool)
    places = graph.op("WHERE", [mask], (1, 4), dtype=np.int64)
    return graph.finish(graph.op("TANH", [graph.op("GATHER_ND", [x, places], (1,))]))


def needs_resize():
    """Its stored input is 1x1x1x4, and its reshape fits only 1x4x4x4."""
    layers = Layers()
    x = layers.conv(layers.graph.input((1, 1, 1, 4)), 4)
    shape = layers.graph.constant([1, 64], np.int32)
    return layers.graph.finish(layers.graph.op("RESHAPE", [x, shape], (1, 64)))
