"""The files of models with a custom op, or with state."""

import numpy as np

from tflite_forge.models.flatbuffer import serialize
from tflite_forge.models.graph import Custom, Graph, Options


def custom_op(name):
    graph = Graph()
    return serialize(graph.finish(graph.op(Custom(name), [graph.input((1, 4))])))


def running_sum():
    """The sum of tanh(x) over every call so far, kept as the state of an RNN op."""
    graph = Graph()
    x, identity = graph.op("TANH", [graph.input((1, 4))]), graph.constant(np.eye(4))
    inputs = [x, identity, identity, graph.constant([0] * 4), graph.tensor((1, 4), variable=True)]
    return serialize(graph.finish(graph.op("RNN", inputs, options=Options("RNNOptions"))))
