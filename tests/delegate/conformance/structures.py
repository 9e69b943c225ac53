"""Models with control flow, state, several signatures or odd wiring."""

import numpy as np

from tests.delegate.models import ADD, one_conv
from tflite_forge.models.graph import Graph, Op, Options
from tflite_forge.models.networks import LINEAR, Layers

IMAGE = (1, 4, 4, 4)
TANH = 4


def branches():
    """Takes one of two convolutions, by the sign of its input's sum."""
    layers = Layers()
    graph = layers.graph
    x = graph.input(IMAGE)
    total = graph.op("SUM", [x, graph.constant(range(4), np.int32)], ())
    positive = graph.op("GREATER", [total, graph.constant(0)], dtype=bool)
    options = Options("IfOptions", {"ThenSubgraphIndex": 1, "ElseSubgraphIndex": 2})
    y = graph.op("IF", [positive, layers.conv(x, 4)], IMAGE, options, dtype=np.float32)
    return graph.finish(graph.op("TANH", [y])), one_conv(1), one_conv(2)


def loop(grows=False):
    """Three rounds of a convolution. With `grows`, each also doubles the image's height."""
    layers, condition, inner = Layers(), Graph(), Layers(1)
    graph, body = layers.graph, inner.graph
    start = [graph.constant(0, np.int32), layers.conv(graph.input(IMAGE), 4)]
    results = [graph.tensor((), np.int32), graph.tensor(IMAGE)]
    options = Options("WhileOptions", {"CondSubgraphIndex": 1, "BodySubgraphIndex": 2})
    graph.ops.append(Op("WHILE", start, results, options))

    count, _ = condition.input((), np.int32), condition.input(IMAGE)
    condition.finish(condition.op("LESS", [count, condition.constant(3, np.int32)], dtype=bool))

    count, x = body.input((), np.int32), inner.conv(body.input(IMAGE), 4, activation=LINEAR)
    following = body.op("ADD", [count, body.constant(1, np.int32)], options=ADD)
    body.finish(following, inner.join([x, x], 1) if grows else x)
    return graph.finish(graph.op("TANH", [results[1]])), condition, body


def growing_loop():
    return loop(grows=True)


def resource_variable():
    """Adds a convolution's result to a stored total, as streaming audio models do."""
    layers, setup = Layers(), Graph()
    graph = layers.graph

    def handle(within):
        made = within.tensor((), object)
        within.ops.append(Op("VAR_HANDLE", [], [made], Options("VarHandleOptions")))
        return made

    setup.ops.append(Op("ASSIGN_VARIABLE", [handle(setup), setup.constant(np.ones(IMAGE))], []))
    graph.ops.append(Op("CALL_ONCE", [], [], Options("CallOnceOptions", {"InitSubgraphIndex": 1})))
    x, stored = layers.conv(graph.input(IMAGE), 4), handle(graph)
    before = graph.op("READ_VARIABLE", [stored], IMAGE, dtype=np.float32)
    total = graph.op("ADD", [x, before], options=ADD)
    graph.ops.append(Op("ASSIGN_VARIABLE", [stored, total], []))
    return graph.finish(layers.conv(total, 4)), setup


def lstm(batch=1, *, extras=False, coupled=False, sequence=False):
    """`extras` are peepholes, layer norms, a projection and clipping."""
    layers, units, depth = Layers(), 6, 5
    graph, outputs = layers.graph, 7 if extras else units

    def each_gate(*shape, wanted=True, gates=4):
        made = [layers.weights((units, *shape), 10) if wanted else None for _ in range(gates)]
        return [None if coupled else made[0], *made[1:]]

    x = graph.op("TANH", [graph.input((batch, 3, depth) if sequence else (batch, depth))])
    inputs = [x, *each_gate(depth), *each_gate(outputs), *each_gate(wanted=extras, gates=3)]
    inputs += each_gate()
    inputs += [layers.weights(s, 5) if extras else None for s in ((outputs, units), (outputs,))]
    inputs += [graph.tensor((batch, size), variable=True) for size in (outputs, units)]
    inputs += each_gate(wanted=extras)
    code = "UNIDIRECTIONAL_SEQUENCE_LSTM" if sequence else "LSTM"
    table = "UnidirectionalSequenceLSTMOptions" if sequence else "LSTMOptions"
    clips = {"CellClip": 0.4, "ProjClip": 0.5} if extras else {}
    options = Options(table, {"FusedActivationFunction": TANH, **clips})
    y = graph.op(code, inputs, (*x.shape[:-1], outputs), options)
    return graph.finish(graph.op("NEG", [y]))


def lstm_with_extras():
    return lstm(batch=2, extras=True)


def coupled_lstm():
    return lstm(extras=True, coupled=True)


def sequence_lstm():
    return lstm(sequence=True)


def basic_lstm():
    layers = Layers()
    graph = layers.graph
    x, last, state = graph.input((2, 5)), graph.input((2, 6)), graph.input((2, 6))
    inputs = [x, last, layers.weights((24, 11), 11), layers.weights((24,), 10), state]
    outputs = [graph.tensor((2, size)) for size in (6, 6, 11, 24)]
    options = Options("LSTMOptions", {"FusedActivationFunction": TANH, "KernelType": 1})
    graph.ops.append(Op("LSTM", inputs, outputs, options, version=2))
    return graph.finish(*outputs[:2])


def passes_input_and_constant_through():
    layers = Layers(fp16_weights=True)
    x = layers.graph.input(IMAGE)
    y = layers.conv(x, 4)
    return layers.graph.finish(y, x, layers.weights((4,), 1), layers.graph.constant([1, 2]), y)


def computes_from_constants():
    layers = Layers()
    graph = layers.graph
    offset = graph.op("TANH", [layers.weights(IMAGE, 1)])
    return graph.finish(graph.op("ADD", [layers.conv(graph.input(IMAGE), 4), offset], options=ADD))


def reshapes_by_its_own_shape():
    layers = Layers()
    graph = layers.graph
    x = layers.conv(graph.input(IMAGE), 4)
    options = Options("ShapeOptions", {"OutType": 2})
    shape = graph.op("SHAPE", [x], (4,), options, dtype=np.int32)
    return graph.finish(layers.conv(graph.op("RESHAPE", [layers.rows(x), shape], IMAGE), 4))


def joins_an_empty_tensor():
    layers = Layers()
    x = layers.conv(layers.graph.input(IMAGE), 4)
    return layers.graph.finish(layers.join([x, layers.graph.input((1, 0, 4, 4))], 1))


def has_an_unread_branch():
    layers = Layers()
    x = layers.graph.input(IMAGE)
    layers.conv(layers.graph.op("CEIL", [layers.conv(x, 4)]), 4)
    return layers.graph.finish(layers.conv(x, 4))


def residual_blocks():
    """Each way in which a sum, a padding or a PRELU is joined to a convolution, or must not be."""
    layers = Layers()
    graph = layers.graph

    def add(a, b):
        return graph.op("ADD", [a, b], options=ADD)

    def pad(x, *amounts):
        shape = [size + sum(pair) for size, pair in zip(x.shape, amounts, strict=True)]
        return graph.op("PAD", [x, graph.constant(amounts, np.int32)], shape)

    def prelu(x):
        return graph.op("PRELU", [x, layers.weights((1, 1, x.shape[3]), 8)])

    def linear(x, channels, size=1):
        return layers.conv(x, channels, size, activation=LINEAR)

    none = (0, 0)
    x = prelu(linear(graph.input((1, 5, 7, 3)), 8, 3))
    x = prelu(prelu(add(x, linear(x, 8, 3))))
    x = add(linear(layers.depthwise(x), 14), pad(x, none, none, none, (0, 6)))
    x = add(pad(x, none, none, none, (0, 2)), linear(x, 16))
    x = add(pad(x, none, none, none, (4, 0)), linear(x, 20))
    also_returned = linear(x, 20)
    x = add(add(linear(x, 20), linear(x, 20, 3)), also_returned)
    padded = pad(x, none, (2, 0), (1, 3), none)
    return graph.finish(linear(padded, 5), layers.depthwise(padded, 2), also_returned)


def wide_and_deep_layers():
    """Outputs so large that a thread takes several pixels, and so small that threads share one."""
    layers = Layers()
    x = layers.conv(layers.conv(layers.graph.input((1, 45, 47, 3)), 10, 3), 9)
    deep = layers.conv(x, 150, 3, stride=16)
    return layers.graph.finish(x, layers.conv(deep, 7, 3), layers.conv(layers.average(deep), 5))


def many_heads():
    """More pieces of output than one shader can gather."""
    layers = Layers()
    x = layers.graph.input(IMAGE)
    heads = [layers.rows(layers.conv(x, channels), 1) for channels in (1, 2, 3, 5, 6, 7, 9, 10)]
    joined = layers.join([*heads[:5], layers.rows(x, 1)], 1)
    return layers.graph.finish(heads[0], joined, layers.join([joined, heads[5]], 1), *heads[6:])


def largest_of_two():
    """Once its loop is unrolled, every index of this shader is a constant."""
    graph = Graph()
    x = graph.op("TANH", [graph.input((1, 1, 2, 1))])
    return graph.finish(graph.op("REDUCE_MAX", [x, graph.constant(range(4), np.int32)], ()))
