"""With inference_preference=1, upstream's OpenCL back end fuses runs of thin convolutions.

It does so on NVIDIA's GPUs, and in fp16 on later Malis.
"""

import random

import pytest

from tests.delegate.conformance.suite import assert_right, judge
from tests.delegate.models import ADD
from tflite_forge.models.networks import LINEAR, RELU6, Layers


def thin_blocks(seed, most_channels):
    layers, choose = Layers(seed), random.Random(seed).choice
    graph, widths = layers.graph, range(1, most_channels + 1)
    x = graph.input((choose((1, 1, 2)), choose((1, 5, 8)), choose((2, 7)), choose(widths)))
    made = [x]

    def conv(size):
        channels, activation = choose((x.shape[3], choose(widths))), choose((LINEAR, RELU6))
        return layers.conv(x, channels, size, choose((1, 1, 1, 2)), activation)

    def residual():
        earlier = choose([other for other in made if other.shape == x.shape])
        return graph.op("ADD", choose(([x, earlier], [earlier, x])), options=ADD)

    between = [
        lambda: x,
        residual,
        lambda: graph.op("PRELU", [x, layers.weights((1, 1, x.shape[3]), 8)]),
        lambda: graph.op(choose(("TANH", "LOGISTIC", "HARD_SWISH", "RELU", "ABS", "NEG")), [x]),
    ]
    opening = [lambda: conv(3), lambda: layers.depthwise(x, choose((1, 2)), choose((1, 2)))]
    for _ in range(2):
        for step in (choose(opening), *[None, lambda: conv(1)] * choose((1, 2)), None):
            x = (step or choose(between))()
            made.append(x)
    return graph.finish(*dict.fromkeys((x, choose(made[1:]))))


def judged(request, board, most_channels, sample, **options):
    seeds = request.config.getoption("--seeds") or sample
    models = [board.model(thin_blocks(seed, most_channels)) for seed in seeds]
    verdicts = judge(board, models, backend="cl", inference_preference=1, **options)
    assert_right(verdicts)
    declined = [str(verdict) for verdict in verdicts if verdict.declined]
    assert not declined, "\n".join(declined)


def test_in_fp32(request, board):
    judged(request, board, 16, range(25 if request.config.getoption("--real-gpu") else 2))


@pytest.mark.mesa
def test_on_a_mali_in_fp16(request, board, simulate):
    judged(request, simulate(board, gpu="mali-g610"), 4, range(6), precision="fp16")
