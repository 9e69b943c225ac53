"""A small model for each kind of fault that upstream's delegate has, or that ours has had."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from . import flavors
from .arithmetic import RELU_N1_TO_1
from .case import FLOAT_TOLERANCE
from .layers import SAME, VALID
from .sketch import Sketch

IMAGE = (1, 4, 6, 8)
BORDER = [[0, 0], [1, 2], [2, 1], [0, 0]]
UNIT = {"StrideH": 1, "StrideW": 1}


@dataclass(frozen=True)
class Fault:
    # Adds ops to a Sketch, and returns the model's outputs.
    draw: Callable
    store: Callable = flavors.float32
    # The ops that must stay on the CPU. All others must be on the GPU.
    on_cpu: tuple = ()

    def make(self):
        sketch = Sketch()
        outputs = self.draw(sketch)
        sketch.graph.finish(*(outputs if isinstance(outputs, (list, tuple)) else [outputs]))
        return self.store(sketch)


def _pair(code, first, second, constant=None, positive=False, **fields):
    """`constant` is the position of the operand that is one."""

    def draw(s):
        low = 0.5 if positive else -2
        makers = [s.weights if constant == position else s.input for position in (0, 1)]
        return s.op(code, makers[0](*first), makers[1](*second, low=low, high=2), **fields)

    return Fault(draw)


def _on(shape, code, *integers, low=-2, high=2, store=flavors.float32, **fields):
    def draw(s):
        return s.op(code, s.input(*shape, low=low, high=high), *map(s.ints, integers), **fields)

    return Fault(draw, store)


def _conv(s, x, depth=8, weights=None, bias=None, padding=SAME):
    weights, bias = weights or s.weights(8, 3, 3, depth), bias or s.weights(8)
    return s.op("CONV_2D", x, weights, bias, Padding=padding, **UNIT)


def _pad(s, value=None):
    fill = [] if value is None else [s.constant(value)]
    return s.op("PADV2" if fill else "PAD", s.input(*IMAGE), s.ints(BORDER), *fill)


def _pool(s, code, x):
    return s.op(code, x, Padding=VALID, FilterHeight=3, FilterWidth=3, StrideH=2, StrideW=2)


def _layer_norm(s):
    x, last = s.input(1, 6, 8), s.ints([-1])
    mean = s.op("MEAN", x, last, KeepDims=True)
    variance = s.op("MEAN", s.op("SQUARED_DIFFERENCE", x, mean), last, KeepDims=True)
    scale = s.op("MUL", s.op("RSQRT", s.op("ADD", variance, s.constant(1e-3))), s.weights(8))
    shift = s.op("SUB", s.weights(8), s.op("MUL", mean, scale))
    return s.op("ADD", s.op("MUL", x, scale), shift)


def _add_padded(s, x, y):
    more = s.ints([[0, 0], [0, 4]])
    return s.op("ADD", s.op("PAD", x, more), s.op("PAD", y, more))


def _transpose_conv(s, size):
    x, weights = s.input(1, 3, 4, 4), s.weights(4, 3, 3, 4)
    shape = s.ints([1, *size, 4])
    return s.op("TRANSPOSE_CONV", shape, weights, x, s.weights(4), StrideH=2, StrideW=2)


FUSION = {
    "intermediate_is_output": Fault(lambda s: (x := s.op("TANH", s.input(*IMAGE)), s.op("ABS", x))),
    "conv_also_feeds_cpu_op": Fault(
        lambda s: (s.op("ADD", x := _conv(s, s.input(*IMAGE)), s.weights(8)), s.op("CEIL", x)),
        on_cpu=("CEIL",),
    ),
    "pad_then_max_pool": Fault(lambda s: _pool(s, "MAX_POOL_2D", _pad(s))),
    "pad_then_average_pool": Fault(lambda s: _pool(s, "AVERAGE_POOL_2D", _pad(s))),
    "add_of_two_padded": Fault(
        lambda s: _add_padded(s, s.op("RELU", s.op("DIV", x := s.input(3, 4), s.constant(2))), x)
    ),
    "pad_value_then_conv": Fault(lambda s: _conv(s, _pad(s, 1.5), padding=VALID)),
    "mul_then_grouped_conv": Fault(
        lambda s: _conv(s, s.op("MUL", s.input(*IMAGE), s.weights(8)), depth=4)
    ),
}

BROADCASTING = {
    "layer_norm": Fault(_layer_norm),
    "add_both_ways": _pair("ADD", (1, 4, 1, 8), (1, 1, 6, 8)),
    "add_plane": _pair("ADD", IMAGE, (1, 4, 6, 1)),
    "add_vector": _pair("ADD", IMAGE, (8,)),
    "add_vectors": _pair("ADD", (7,), (7,)),
    "add_constant_matrix": _pair("ADD", (3, 8), (3, 8), constant=1),
    "add_constant_batch": _pair("ADD", (2, 4, 6, 8), (2, 4, 6, 8), constant=1),
    "div_by_plane": _pair("DIV", IMAGE, (1, 4, 6, 1), positive=True),
    "floor_mod_constant": _pair("FLOOR_MOD", IMAGE, (8,), constant=1, positive=True),
    "mul_constant_plane": _pair("MUL", IMAGE, (1, 4, 6, 1), constant=1),
    "mul_constant_widens": _pair("MUL", (1, 4, 6, 1), (8,), constant=1),
    "mul_scalar_input": _pair("MUL", IMAGE, ()),
    "prelu_shared": _pair("PRELU", IMAGE, (1, 1, 1), constant=1),
    "sub_column": _pair("SUB", (3, 8), (3, 1)),
    "sub_from_constant": _pair("SUB", IMAGE, IMAGE, constant=0),
    "sub_from_scalar": _pair("SUB", (), IMAGE, constant=0),
}

OPTIONS = {
    "matmul_adj_x": _pair("BATCH_MATMUL", (1, 8, 8), (1, 8, 6), AdjX=True),
    # Here it was the CPU's kernel that was wrong.
    "matmul_adj_x_broadcast": _pair("BATCH_MATMUL", (3, 6, 8), (1, 6, 4), AdjX=True),
    "matmul_constant_adj_y": _pair("BATCH_MATMUL", (1, 4, 8), (8, 8), constant=1, AdjY=True),
    "cumsum_exclusive": _on(IMAGE, "CUMSUM", 2, Exclusive=True),
    "cumsum_reverse": _on(IMAGE, "CUMSUM", 2, Reverse=True),
    "cumsum_negative_axis": _on(IMAGE, "CUMSUM", -1),
    "mean_drops_axis": _on(IMAGE, "MEAN", [-1]),
    "gelu_approximate": _on(IMAGE, "GELU", low=-3, high=-1.5, Approximate=True),
    "softmax_beta": _on(IMAGE, "SOFTMAX", Beta=2.0),
    "pad_value": Fault(lambda s: _pad(s, 1.5)),
    "int8_pad_value": Fault(lambda s: s.op("RELU", _pad(s, 1.5)), flavors.quantized),
    "sub_relu_n1_to_1": _pair("SUB", IMAGE, IMAGE, FusedActivationFunction=RELU_N1_TO_1),
    "leaky_relu_steep": _on(IMAGE, "LEAKY_RELU", Alpha=1.5),
}

FORMULAS = {
    "transpose_conv_odd_input": Fault(lambda s: _transpose_conv(s, (6, 8))),
    "transpose_conv_odd_output": Fault(lambda s: _transpose_conv(s, (5, 7))),
    "select": Fault(
        lambda s: s.op(
            "SELECT_V2",
            s.op("GREATER", x := s.input(*IMAGE), s.constant(0), dtype=bool),
            x,
            s.input(*IMAGE),
        )
    ),
    "pow_of_negative": Fault(lambda s: s.op("POW", s.input(*IMAGE), s.constant(2))),
    "int8_bilinear": _on((1, 3, 18, 4), "RESIZE_BILINEAR", [16, 100], store=flavors.quantized),
    "softmax_of_vector": _on((7,), "SOFTMAX", Beta=1.0),
    "matmul_matrices": _pair("BATCH_MATMUL", (4, 8), (8, 6)),
    "matmul_constant_rank_3": _pair("BATCH_MATMUL", (1, 4, 8), (1, 8, 6), constant=1),
    "dense_flattens": Fault(
        lambda s: s.op("FULLY_CONNECTED", s.input(1, 2, 2, 4), s.weights(5, 16), s.weights(5))
    ),
    "strided_slice_reverses": _on(
        IMAGE, "STRIDED_SLICE", [0] * 4, [0] * 4, [1, 1, 1, -1], BeginMask=15, EndMask=15
    ),
    # Channels are padded to a multiple of four, and the padding must stay out of results.
    "log_of_padding_then_conv": Fault(
        lambda s: _conv(s, s.op("LOG", s.input(1, 4, 6, 3, low=0.5)), depth=3)
    ),
    "pad_channels_past_padding": Fault(
        lambda s: s.op("PAD", s.op("COS", s.input(3, 3)), s.ints([[0, 0], [0, 2]]))
    ),
    "softmax_far_below_padding": _on((1, 7), "SOFTMAX", low=-205, high=-200, Beta=1.0),
}

LARGE_VALUES = {
    f"{code.lower()}_of_large_values": _on(IMAGE, code, low=-500, high=500, **fields)
    for code, fields in (
        ("TANH", {}),
        ("LOGISTIC", {}),
        ("ELU", {}),
        ("HARD_SWISH", {}),
        ("GELU", {"Approximate": True}),
        ("SOFTMAX", {"Beta": 1.0}),
    )
}


def _masked_softmax(s, masked):
    mask = s.constant(np.triu(np.full((8, 8), masked), 1))
    return s.op("SOFTMAX", s.op("ADD", s.input(2, 8, 8), mask), Beta=1.0)


EXTREME_VALUES = {
    "max_pool_far_below_zero": Fault(
        lambda s: _pool(s, "MAX_POOL_2D", s.input(*IMAGE, low=-2e6, high=-1e6))
    ),
    "softmax_far_below_zero": _on((2, 8), "SOFTMAX", low=-100_002, high=-100_000, Beta=1.0),
    "softmax_masked": Fault(lambda s: _masked_softmax(s, -1e9)),
    "softmax_masked_by_infinity": Fault(lambda s: _masked_softmax(s, -np.inf)),
    "tiny_factor": Fault(lambda s: s.op("MUL", s.input(*IMAGE), s.constant(1e-12))),
    "tiny_epsilon": Fault(
        lambda s: s.op("RSQRT", s.op("ADD", s.input(3, 4, low=0, high=0), s.constant(1e-12)))
    ),
    "tiny_sigmoid": _on(IMAGE, "LOGISTIC", low=-30, high=-20),
    "tiny_tanh": _on(IMAGE, "TANH", low=-1e-6, high=1e-6),
    "tiny_elu": _on(IMAGE, "ELU", low=-1e-6, high=0),
    "log_near_one": _on(IMAGE, "LOG", low=0.99, high=1.01),
    "sine_of_many_turns": _on(IMAGE, "SIN", low=-3000, high=3000),
    "log_of_zero": _on(IMAGE, "LOG", low=0, high=0),
    "division_by_zero": Fault(lambda s: s.op("DIV", s.input(3, 4), s.constant([1, 0, 2, 0]))),
    "floor_mod_of_large_values": Fault(
        lambda s: s.op("FLOOR_MOD", s.input(*IMAGE, low=-1e4, high=1e4), s.constant(6.283))
    ),
}

LONG_AXES = {
    "mean_of_long_axis": _on((1, 40_001), "MEAN", [1], low=0, KeepDims=True),
    "softmax_of_long_axis": _on((2, 30_001), "SOFTMAX", Beta=1.0),
    "cumsum_of_long_axis": _on((1, 20_001), "CUMSUM", 1, low=0, Exclusive=True, Reverse=True),
    "long_waveform": _on((1, 1, 80_000, 1), "ABS"),
}


def _hybrid(draw):
    """The CPU rounds the data of these to 8 bits, and the GPU must do so too."""
    return Fault(draw, lambda s: replace(flavors.int8_weights(s), tolerance=FLOAT_TOLERANCE))


def _dense(s, **fields):
    return s.op("FULLY_CONNECTED", s.input(3, 2, 8), s.weights(5, 16), s.weights(5), **fields)


def _depthwise(s):
    x, weights = s.input(2, 4, 6, 8, low=-0.5), s.weights(1, 3, 3, 8)
    return s.op("DEPTHWISE_CONV_2D", x, weights, s.weights(8), DepthMultiplier=1, **UNIT)


INT8_WEIGHTS = {
    "int8_weights_dense": _hybrid(_dense),
    "int8_weights_asymmetric": _hybrid(lambda s: _dense(s, AsymmetricQuantizeInputs=True)),
    "int8_weights_conv": _hybrid(lambda s: _conv(s, s.input(2, 4, 6, 8, low=-0.5))),
    "int8_weights_depthwise": _hybrid(_depthwise),
}

ON_MALI = {
    "batch_of_grey_images": Fault(lambda s: _conv(s, s.input(2, 4, 6, 1), depth=1)),
}

RUN_TIME_OPERANDS = {
    "conv_run_time_bias": Fault(lambda s: _conv(s, s.input(*IMAGE), bias=s.input(8))),
    "conv_run_time_weights": Fault(
        lambda s: _conv(s, s.input(*IMAGE), weights=s.input(8, 3, 3, 8))
    ),
    "dense_run_time_bias": Fault(
        lambda s: s.op("FULLY_CONNECTED", s.input(1, 8), s.weights(5, 8), s.input(5))
    ),
    "dense_run_time_weights": Fault(
        lambda s: s.op("FULLY_CONNECTED", s.input(3, 8), s.input(5, 8), s.weights(5))
    ),
}

ONE_TENSOR_TWICE = {
    "sub_itself": Fault(lambda s: s.op("SUB", x := s.input(*IMAGE), x)),
    "add_through_two_pads": Fault(lambda s: _add_padded(s, x := s.input(3, 4), x)),
    "add_through_identity_reshape": Fault(
        lambda s: s.op("ADD", x := s.input(*IMAGE), s.op("RESHAPE", x, s.ints(IMAGE)))
    ),
}

MISSING_SHADERS = {
    "transpose": _on(IMAGE, "TRANSPOSE", [0, 3, 1, 2]),
    "split": Fault(lambda s: s.ops("SPLIT", [s.ints(-1), s.input(1, 4, 6, 6)], 2, NumSplits=2)),
    "unpack": Fault(lambda s: s.ops("UNPACK", [s.input(*IMAGE)], 4, Num=4, Axis=1)),
    "reduce_max_channels": _on((1, 4, 6, 5), "REDUCE_MAX", [3], KeepDims=True),
    "cumsum": _on(IMAGE, "CUMSUM", 2),
    "concatenate_constant": Fault(
        lambda s: s.op("CONCATENATION", s.input(*IMAGE), s.weights(1, 4, 6, 2), Axis=3)
    ),
    "concatenate_constant_rank_3": Fault(
        lambda s: s.op("CONCATENATION", s.weights(1, 1, 8), s.input(1, 6, 8), Axis=1)
    ),
    "gather_channels": _on(IMAGE, "GATHER", [7, 0, 2], Axis=3),
    "gather_embedding": Fault(
        lambda s: s.op("GATHER", s.weights(10, 8), s.given(np.int32([9, 0, 4])))
    ),
    "cast_truncates": Fault(lambda s: s.op("CAST", s.op("CAST", s.input(*IMAGE), dtype=np.int32))),
    "matmul_batches": _pair("BATCH_MATMUL", (1, 2, 4, 8), (1, 2, 8, 6)),
    "bilinear_shrinks": _on(IMAGE, "RESIZE_BILINEAR", [3, 4]),
    "grouped_conv": Fault(lambda s: _conv(s, s.input(*IMAGE), depth=4)),
    "conv_of_batch": Fault(lambda s: _conv(s, s.input(2, 4, 6, 8))),
    "pad_rank_3": _on((1, 6, 8), "PAD", [[0, 0], [1, 2], [0, 0]]),
    "reshape_changes_batch": _on(IMAGE, "RESHAPE", [24, 8]),
}

UPSTREAM_FAULTS = {
    **FUSION,
    **BROADCASTING,
    **OPTIONS,
    **FORMULAS,
    **RUN_TIME_OPERANDS,
    **ONE_TENSOR_TWICE,
    **MISSING_SHADERS,
}
FAULTS = {
    **UPSTREAM_FAULTS,
    **LARGE_VALUES,
    **EXTREME_VALUES,
    **LONG_AXES,
    **INT8_WEIGHTS,
    **ON_MALI,
}
