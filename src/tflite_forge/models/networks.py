"""Convolutional networks with seeded weights."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from tflite_forge.models.graph import Graph, Options, Tensor

SAME, VALID = 0, 1
LINEAR, RELU6 = 0, 3


@dataclass
class Layers:
    """Weights are scaled so that values keep their size from one layer to the next."""

    seed: int = 0
    fp16_weights: bool = False
    graph: Graph = field(default_factory=Graph)

    def __post_init__(self) -> None:
        self._random = np.random.default_rng(self.seed)

    def weights(self, shape: tuple[int, ...], fan_in: int) -> Tensor:
        values = self._random.normal(0, math.sqrt(2 / fan_in), shape)
        if not self.fp16_weights:
            return self.graph.constant(values)
        halves = self.graph.constant(values, np.float16)
        return self.graph.op("DEQUANTIZE", [halves], dtype=np.float32, version=3)

    def _convolve(
        self, code: str, x: Tensor, kernel: Tensor, channels: int, stride: int, options: Options
    ) -> Tensor:
        batch, height, width, _ = x.shape
        shape = (batch, math.ceil(height / stride), math.ceil(width / stride), channels)
        fields = {"Padding": SAME, "StrideW": stride, "StrideH": stride, **options.fields}
        bias = self.weights((channels,), 200)
        return self.graph.op(code, [x, kernel, bias], shape, Options(options.table, fields))

    def conv(
        self, x: Tensor, channels: int, size: int = 1, stride: int = 1, activation: int = RELU6
    ) -> Tensor:
        kernel = self.weights((channels, size, size, x.shape[3]), size * size * x.shape[3])
        options = Options("Conv2DOptions", {"FusedActivationFunction": activation})
        return self._convolve("CONV_2D", x, kernel, channels, stride, options)

    def depthwise(self, x: Tensor, stride: int = 1) -> Tensor:
        kernel = self.weights((1, 3, 3, x.shape[3]), 9)
        fields = {"DepthMultiplier": 1, "FusedActivationFunction": RELU6}
        options = Options("DepthwiseConv2DOptions", fields)
        return self._convolve("DEPTHWISE_CONV_2D", x, kernel, x.shape[3], stride, options)

    def classify(self, x: Tensor, classes: int) -> Tensor:
        batch, height, width, channels = x.shape
        window = {"FilterWidth": width, "FilterHeight": height, "StrideW": 1, "StrideH": 1}
        options = Options("Pool2DOptions", {"Padding": VALID, **window})
        x = self.graph.op("AVERAGE_POOL_2D", [x], (batch, 1, 1, channels), options)
        x = self.conv(x, classes, activation=LINEAR)
        flat = self.graph.constant([-1, classes], np.int32)
        x = self.graph.op("RESHAPE", [x, flat], (batch, classes))
        return self.graph.op("SOFTMAX", [x], options=Options("SoftmaxOptions", {"Beta": 1.0}))


def small_convnet(seed: int = 0, fp16_weights: bool = False) -> Graph:
    """A convolution, a separable one and a residual sum: small enough to run under QEMU."""
    layers = Layers(seed, fp16_weights)
    x = layers.conv(layers.graph.input((1, 16, 16, 3), name="image"), 8, size=3, stride=2)
    y = layers.conv(layers.depthwise(x), 8, activation=LINEAR)
    total = layers.graph.op("ADD", [x, y], options=Options("AddOptions"), name="features")
    return layers.graph.finish(total)


def mobilenet_v1(seed: int = 0) -> Graph:
    """The 1.0 224 float graph, as in Howard et al., arXiv:1704.04861."""
    layers = Layers(seed)
    x = layers.conv(layers.graph.input((1, 224, 224, 3), name="image"), 32, size=3, stride=2)
    blocks = [(64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2)]
    for channels, stride in [*blocks, *[(512, 1)] * 5, (1024, 2), (1024, 1)]:
        x = layers.conv(layers.depthwise(x, stride), channels)
    return layers.graph.finish(layers.classify(x, 1001))
