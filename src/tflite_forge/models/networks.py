"""Convolutional networks with seeded weights."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from flatbuffers import flexbuffers

from tflite_forge.models.graph import Custom, Graph, Op, Options, Tensor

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

    def depthwise(self, x: Tensor, stride: int = 1, dilation: int = 1) -> Tensor:
        kernel = self.weights((1, 3, 3, x.shape[3]), 9)
        fields = {"DepthMultiplier": 1, "FusedActivationFunction": RELU6}
        fields |= {"DilationWFactor": dilation, "DilationHFactor": dilation}
        options = Options("DepthwiseConv2DOptions", fields)
        return self._convolve("DEPTHWISE_CONV_2D", x, kernel, x.shape[3], stride, options)

    def average(self, x: Tensor) -> Tensor:
        batch, height, width, channels = x.shape
        window = {"FilterWidth": width, "FilterHeight": height, "StrideW": 1, "StrideH": 1}
        options = Options("Pool2DOptions", {"Padding": VALID, **window})
        return self.graph.op("AVERAGE_POOL_2D", [x], (batch, 1, 1, channels), options)

    def rows(self, x: Tensor, *inner: int) -> Tensor:
        """Reshapes each item of the batch to [n, *inner], or with no `inner` flattens it."""
        shape = (x.shape[0], math.prod(x.shape[1:]) // math.prod(inner), *inner)
        return self.graph.op("RESHAPE", [x, self.graph.constant(shape, np.int32)], shape)

    def join(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        shape = list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        options = Options("ConcatenationOptions", {"Axis": axis})
        return self.graph.op("CONCATENATION", parts, shape, options)

    def enlarge(self, x: Tensor, side: int) -> Tensor:
        size = self.graph.constant([side, side], np.int32)
        options = Options("ResizeBilinearOptions", {"AlignCorners": True})
        shape = (x.shape[0], side, side, x.shape[3])
        return self.graph.op("RESIZE_BILINEAR", [x, size], shape, options)

    def classify(self, x: Tensor, classes: int) -> Tensor:
        x = self.rows(self.conv(self.average(x), classes, activation=LINEAR))
        return self.graph.op("SOFTMAX", [x], options=Options("SoftmaxOptions", {"Beta": 1.0}))


def small_convnet(seed: int = 0, fp16_weights: bool = False) -> Graph:
    """A convolution, a separable one and a residual sum: small enough to run under QEMU."""
    layers = Layers(seed, fp16_weights)
    x = layers.conv(layers.graph.input((1, 16, 16, 3), name="image"), 8, size=3, stride=2)
    y = layers.conv(layers.depthwise(x), 8, activation=LINEAR)
    total = layers.graph.op("ADD", [x, y], options=Options("AddOptions"), name="features")
    return layers.graph.finish(total)


def _mobilenet_blocks(layers: Layers, side: int) -> list[Tensor]:
    x = layers.conv(layers.graph.input((1, side, side, 3), name="image"), 32, size=3, stride=2)
    early = [(64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2)]
    blocks = []
    for channels, stride in [*early, *[(512, 1)] * 5, (1024, 2), (1024, 1)]:
        x = layers.conv(layers.depthwise(x, stride), channels)
        blocks.append(x)
    return blocks


def mobilenet_v1(seed: int = 0) -> Graph:
    """The 1.0 224 float graph, as in Howard et al., arXiv:1704.04861."""
    layers = Layers(seed)
    return layers.graph.finish(layers.classify(_mobilenet_blocks(layers, 224)[-1], 1001))


def ssd_mobilenet_v1(seed: int = 0) -> Graph:
    """The 300x300 detector of 90 classes, down to its ten best boxes."""
    layers, classes, best = Layers(seed), 90, 10
    graph = layers.graph
    blocks = _mobilenet_blocks(layers, 300)
    maps = [blocks[10], blocks[12]]
    for channels in (512, 256, 256, 128):
        maps.append(layers.conv(layers.conv(maps[-1], channels // 2), channels, size=3, stride=2))

    def predict(width: int) -> Tensor:
        heads = [
            layers.conv(x, (3 if x is maps[0] else 6) * width, activation=LINEAR) for x in maps
        ]
        return layers.join([layers.rows(head, width) for head in heads], 1)

    boxes, scores = predict(4), graph.op("LOGISTIC", [predict(classes + 1)])
    anchors = graph.constant(np.random.default_rng(seed).uniform(0.1, 0.9, boxes.shape[1:]))
    options = {"max_detections": best, "max_classes_per_detection": 1, "num_classes": classes}
    limits = {"nms_score_threshold": 0.3, "nms_iou_threshold": 0.6}
    scales = {"y_scale": 10.0, "x_scale": 10.0, "h_scale": 5.0, "w_scale": 5.0}
    decode = Custom(
        "TFLite_Detection_PostProcess", bytes(flexbuffers.Dumps({**options, **limits, **scales}))
    )
    found = [graph.tensor(shape) for shape in ((1, best, 4), (1, best), (1, best), (1,))]
    graph.ops.append(Op(decode, [boxes, scores, anchors], found))
    return graph.finish(*found)


def deeplab_v3(seed: int = 0) -> Graph:
    """The 257x257 segmenter of 21 classes, on a half-width MobileNet v2 with dilated blocks."""
    layers = Layers(seed)
    x = layers.conv(layers.graph.input((1, 257, 257, 3), name="image"), 16, size=3, stride=2)
    x = layers.conv(layers.depthwise(x), 8, activation=LINEAR)
    # Channels, blocks, the first block's stride, and dilation.
    stages = [(12, 2, 2, 1), (16, 3, 2, 1), (32, 4, 1, 2), (48, 3, 1, 2), (80, 3, 1, 4)]
    for channels, count, stride, dilation in [*stages, (160, 1, 1, 4)]:
        for block in range(count):
            y = layers.depthwise(layers.conv(x, 6 * x.shape[3]), 1 if block else stride, dilation)
            y = layers.conv(y, channels, activation=LINEAR)
            x = layers.graph.op("ADD", [x, y], options=Options("AddOptions")) if block else y
    whole = layers.enlarge(layers.conv(layers.average(x), 256), x.shape[1])
    x = layers.conv(layers.join([whole, layers.conv(x, 256)], 3), 256)
    x = layers.enlarge(layers.conv(x, 21, activation=LINEAR), x.shape[1])
    return layers.graph.finish(layers.enlarge(x, 257))
