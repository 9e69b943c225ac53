"""Draws element-wise ops and reductions. Each function adds one to its Draw."""

import numpy as np

NONE, RELU, RELU_N1_TO_1, RELU6 = range(4)


def activation(d):
    return d.choose(NONE, NONE, NONE, RELU, RELU_N1_TO_1, RELU6)


def _pair(d, x, positive=False):
    other = x if d.chance(0.08) else d.partner(d.broadcast(x.shape), positive)
    return (x, other) if d.chance(0.6) else (other, x)


def unary(d):
    codes = "ABS COS ELU EXP FLOOR HARD_SWISH LOGISTIC NEG RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1"
    d.op(d.choose(*codes.split(), "SIGN", "SIN", "SQUARE", "TANH"), d.operand())


def of_positive(d):
    d.op(d.choose("LOG", "RSQRT", "SQRT"), d.operand(positive=True))


def bend(d):
    x, code = d.operand(), d.choose("LEAKY_RELU", "PRELU", "GELU")
    if code == "PRELU":
        d.op(code, x, d.partner(d.broadcast(x.shape), constant=0.85))
    elif code == "GELU":
        d.op(code, x, Approximate=d.chance(0.5))
    else:
        d.op(code, x, Alpha=d.choose(0.0, 0.01, 0.2, 0.2, 1.0, 1.5, -0.5))


def arithmetic(d):
    code = d.choose("ADD", "ADD", "SUB", "MUL", "MUL")
    d.op(code, *_pair(d, d.operand()), FusedActivationFunction=activation(d))


def binary(d):
    d.op(d.choose("MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE"), *_pair(d, d.operand()))


def divide(d):
    code = d.choose("DIV", "DIV", "FLOOR_DIV", "FLOOR_MOD")
    if d.chance(0.7):
        x = d.operand()
        sizes = d.broadcast(x.shape)
        signed = d.numbers(sizes, positive=True) * d.random.choice(np.float32([1, 1, -1]), sizes)
        y = d.constant(signed) if d.chance(0.5) else d.given(signed)
    else:
        y = d.operand(positive=True)
        x = d.partner(d.broadcast(y.shape))
    d.op(code, x, y, **({"FusedActivationFunction": activation(d)} if code == "DIV" else {}))


def power(d):
    if d.chance(0.5):
        d.op("POW", d.operand(), d.constant(d.choose(0, 1, 2, 2, 3)))
    else:
        d.op("POW", *_pair(d, d.operand(positive=True), positive=True))


def add_many(d):
    x = d.operand()
    d.op("ADD_N", x, *(d.partner(x.shape, constant=0.15) for _ in range(d.between(1, 3))))


def compare(d):
    code = d.choose("EQUAL", "NOT_EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL")
    if d.chance(0.85):
        return d.op(code, *_pair(d, d.operand()), dtype=bool)
    whole = d.given(d.random.integers(-3, 4, d.shape(d.between(1, 4)), np.int32))
    return d.op(code, whole, d.ints(d.between(-2, 2)), dtype=bool)


def logic(d):
    x, code = compare(d), d.choose("LOGICAL_AND", "LOGICAL_OR", "LOGICAL_NOT")
    others = [] if code == "LOGICAL_NOT" else [d.mask(d.broadcast(x.shape))]
    d.op(code, x, *others, dtype=bool)


def select(d):
    x = d.operand()
    if d.chance(0.5):
        d.op("GREATER", x, d.constant(0.25), dtype=bool)
    if d.chance(0.4):
        d.op("SELECT", d.mask(d.choose(x.shape, x.shape, x.shape[:1])), x, d.partner(x.shape))
    else:
        d.op("SELECT_V2", d.mask(d.broadcast(x.shape)), *_pair(d, x))


def cast(d):
    x = compare(d) if d.chance(0.3) else d.operand()
    middle = d.choose(np.int32, np.int32, bool, np.float32, np.int8, np.int16, np.int64)
    x = d.op("CAST", x, dtype=middle)
    if d.chance(0.7):
        d.op("CAST", x, dtype=d.choose(np.float32, np.float32, np.int32, bool))


def reduce(d):
    x = d.operand(1, 2, 3, 3, 4, 4, 4, 5)
    rank = len(x.shape)
    axes = [d.axis(rank) for _ in range(d.between(1, min(rank, 4)))]
    code = d.choose("MEAN", "MEAN", "MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD")
    d.op(code, x, d.ints([1, 2] if rank == 4 and d.chance(0.4) else axes), KeepDims=d.chance(0.5))


def running_sum(d):
    x = d.operand(1, 2, 3, 4)
    axis = d.ints(d.axis(len(x.shape)))
    d.op("CUMSUM", x, axis, Exclusive=d.chance(0.4), Reverse=d.chance(0.4))


def softmax(d):
    d.op("SOFTMAX", d.operand(1, 2, 3, 4), Beta=d.choose(1.0, 1.0, 1.0, 0.5, 2.0))


def layer_norm(d):
    x, last = d.operand(2, 3, 4), d.ints([-1])
    mean = d.op("MEAN", x, last, KeepDims=True)
    variance = d.op("MEAN", d.op("SQUARED_DIFFERENCE", x, mean), last, KeepDims=True)
    scale = d.op("RSQRT", d.op("ADD", variance, d.constant(0.5)))
    d.op("MUL", d.op("SUB", x, mean), scale)


def never_on_the_gpu(d):
    """These split a graph into partitions."""
    x = d.operand(1, 2, 3, 4)
    code = d.choose("CEIL", "ROUND", "LOG_SOFTMAX", "REVERSE_V2", "ARG_MAX")
    if code == "ARG_MAX":
        d.op(code, x, d.ints(-1), dtype=np.int32, OutputType=2)
    else:
        d.op(code, x, *([d.ints([0])] if code == "REVERSE_V2" else []))


WEIGHTS = {
    unary: 7,
    of_positive: 2,
    bend: 3,
    arithmetic: 12,
    binary: 3,
    divide: 3,
    power: 1,
    add_many: 1,
    compare: 1,
    logic: 1,
    select: 2,
    cast: 1,
    reduce: 5,
    running_sum: 1,
    softmax: 2,
    layer_norm: 1,
    never_on_the_gpu: 2,
}
