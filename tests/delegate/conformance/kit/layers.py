"""Draws ops on images and matrices. Each function adds one to its Draw."""

import math

from .arithmetic import activation
from .movement import pad

SAME, VALID = 0, 1


def _image(d):
    return pad(d, d.operand(4)) if d.chance(0.12) else d.operand(4)


def _both(d, *choices):
    """Mostly the same down and across."""
    first = d.choose(*choices)
    return first, first if d.chance(0.75) else d.choose(*choices)


def _window(d, x, size, dilated=True):
    stride, dilation = _both(d, 1, 1, 1, 2, 2, 3), _both(d, 1, 1, 1, 1, 1, 2, 3)
    # The CPU crashes on a window that is larger than its unpadded image.
    fits = all(x.shape[1 + k] > (size[k] - 1) * dilation[k] for k in (0, 1))
    padding = d.choose(SAME, VALID) if fits else SAME
    fields = {"Padding": padding, "StrideH": stride[0], "StrideW": stride[1]}
    if dilated:
        fields |= {"DilationHFactor": dilation[0], "DilationWFactor": dilation[1]}
    return {**fields, "FusedActivationFunction": activation(d)}


def _weights(d, shape, fan_in):
    limit = 1.5 / math.sqrt(fan_in)
    make = d.input if d.chance(0.08) else d.weights
    return make(*shape, low=-limit, high=limit)


def convolve(d):
    x, size = _image(d), _both(d, 1, 1, 2, 3, 3, 3, 5)
    channels = x.shape[3]
    groups = d.choose(*(n for n in (1, 1, 1, 1, 2, 3, 4, channels) if channels % n == 0))
    outputs = d.channels() if groups == 1 else groups * d.choose(1, 2, 3, 4, 8)
    shape = (outputs, *size, channels // groups)
    weights = _weights(d, shape, math.prod(shape[1:]))
    d.op("CONV_2D", x, weights, _weights(d, [outputs], 4), **_window(d, x, size))


def convolve_wide(d):
    """Large enough for the kernels that upstream picks by size, such as Winograd's."""
    size, channels, outputs = d.choose(1, 3, 3), d.choose(16, 32, 34, 64), d.choose(16, 32, 35, 64)
    x = d.input(1, d.between(14, 30), d.between(14, 30), channels)
    weights = _weights(d, (outputs, size, size, channels), size * size * channels)
    fields = {"StrideH": 1, "StrideW": 1, "FusedActivationFunction": activation(d)}
    d.op("CONV_2D", x, weights, d.weights(outputs), Padding=d.choose(SAME, VALID), **fields)


def depthwise(d):
    x, size, times = d.operand(4), _both(d, 1, 2, 3, 3, 3, 5), d.choose(1, 1, 1, 1, 2, 3, 4)
    if d.chance(0.15):
        x = d.op("PAD", x, d.ints([[0, 0], [d.between(0, 2), 1], [1, d.between(0, 2)], [0, 0]]))
    outputs = x.shape[3] * times
    weights = _weights(d, (1, *size, outputs), math.prod(size))
    bias = _weights(d, [outputs], 4)
    d.op("DEPTHWISE_CONV_2D", x, weights, bias, DepthMultiplier=times, **_window(d, x, size))


def separable(d):
    """Upstream fuses such chains into one kernel."""
    x = d.operand(4)
    window = {"Padding": SAME, "StrideH": 1, "StrideW": 1, "FusedActivationFunction": activation(d)}
    channels = x.shape[3]
    weights = _weights(d, (1, 3, 3, channels), 9)
    y = d.op("DEPTHWISE_CONV_2D", x, weights, d.weights(channels), DepthMultiplier=1, **window)
    for outputs in [d.channels(), channels][d.between(0, 1) :]:
        weights = _weights(d, (outputs, 1, 1, y.shape[3]), y.shape[3])
        y = d.op("CONV_2D", y, weights, d.weights(outputs), **window)
    if d.chance(0.5):
        d.op("ADD", x, y)


def widening_residual(d):
    """Upstream's OpenCL back end drops the padding, and lets the sum imply it."""
    x = d.operand(2, 3, 4, 4)

    def widened(tensor, more):
        return d.op("PAD", tensor, d.ints([[0, 0]] * (len(x.shape) - 1) + [[0, more]]))

    more = d.choose(1, 4, 4, 8)
    wide = widened(x, more)
    if d.chance(0.3):
        other = widened(d.partner(x.shape, constant=0), more)
    else:
        other = d.op("TANH", d.partner(wide.shape, constant=0)) if d.chance(0.5) else wide
    d.op("ADD", *d.choose((wide, other), (other, wide)), FusedActivationFunction=activation(d))


def transpose_conv(d):
    x, size = d.operand(4), _both(d, 1, 2, 2, 3, 3, 4, 5)
    fields, outputs, sides = _window(d, x, (1, 1), dilated=False), d.channels(), []
    strides = (fields["StrideH"], fields["StrideW"])
    for side, window, stride in zip(x.shape[1:3], size, strides, strict=True):
        spare = d.choose(0, 0, d.between(0, stride - 1))
        same = fields["Padding"] == SAME
        sides.append(side * stride - spare if same else (side - 1) * stride + window + spare)
    weights = _weights(d, (outputs, *size, x.shape[3]), math.prod(size) * x.shape[3] / 2)
    bias = [_weights(d, [outputs], 4)] if d.chance(0.6) else []
    d.op("TRANSPOSE_CONV", d.ints([x.shape[0], *sides, outputs]), weights, x, *bias, **fields)


def pool(d):
    x = _image(d)
    size = x.shape[1:3] if d.chance(0.15) else _both(d, 1, 2, 3, 4)
    code = d.choose("AVERAGE_POOL_2D", "MAX_POOL_2D")
    d.op(code, x, FilterHeight=size[0], FilterWidth=size[1], **_window(d, x, size, dilated=False))


def resize(d):
    x = d.operand(4)
    sides = [side * 2 if d.chance(0.4) else d.between(1, 16) for side in x.shape[1:3]]
    mode = d.choose("plain", "corners", "centers")
    fields = {"AlignCorners": mode == "corners", "HalfPixelCenters": mode == "centers"}
    d.op(d.choose("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"), x, d.ints(sides), **fields)


def dense(d):
    x, units, keep = d.operand(1, 2, 2, 2, 3, 3, 4, 4), d.channels(), d.chance(0.4)
    depth = math.prod(x.shape[-1 if keep else -d.between(1, len(x.shape)) :])
    bias = _weights(d, [units], 4) if d.chance(0.75) else None
    fields = {"KeepNumDims": keep, "FusedActivationFunction": activation(d)}
    d.op("FULLY_CONNECTED", x, _weights(d, (units, depth), depth), bias, **fields)


def matmul(d):
    x, adj_x, adj_y = d.operand(2, 2, 3, 3, 4, 4, 5), d.chance(0.25), d.chance(0.35)
    depth, columns = x.shape[-2 if adj_x else -1], d.channels()
    batches = d.choose([], x.shape[:-2], d.broadcast(x.shape[:-2]))
    shape = [*batches, *((columns, depth) if adj_y else (depth, columns))]
    if d.chance(0.1):
        d.op("BATCH_MATMUL", x, x, AdjX=False, AdjY=True)
    elif d.chance(0.1):
        d.op("BATCH_MATMUL", d.weights(columns, x.shape[-2]), x)
    else:
        d.op("BATCH_MATMUL", x, d.partner(shape), AdjX=adj_x, AdjY=adj_y)


WEIGHTS = {
    convolve: 8,
    convolve_wide: 1,
    depthwise: 4,
    separable: 2,
    widening_residual: 1,
    transpose_conv: 4,
    pool: 4,
    resize: 4,
    dense: 4,
    matmul: 4,
}
