"""With inference_preference=1, upstream's OpenCL back end fuses runs of thin convolutions.

It does so on NVIDIA's GPUs, and on later Malis if even the sums are in fp16. That takes
is_precision_loss_allowed=1, since precision=fp16 sums in fp32.
"""

import posixpath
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


def residual_block(batch, size):
    layers = Layers()
    x = layers.graph.input((batch, 5, 7, 4))
    total = layers.graph.op("ADD", [layers.conv(x, 4, size, activation=LINEAR), x], options=ADD)
    return layers.graph.finish(layers.conv(total, 4, activation=LINEAR))


def check(board, graphs, **options):
    models = [board.model(graph) for graph in graphs]
    verdicts = judge(board, models, backend="cl", inference_preference=1, **options)
    assert_right(verdicts)
    declined = [str(verdict) for verdict in verdicts if verdict.declined]
    assert not declined, "\n".join(declined)


@pytest.fixture
def check_on_a_mali(request, board, simulate):
    """Also proves that a fused kernel was compiled, by a name that only those have."""

    def run(graphs):
        kept = board.machine.write(f"kernels/{request.node.name}/.keep", b"")
        folder = posixpath.dirname(kept)
        check(simulate(board, gpu="mali-g610", dump=folder), graphs, is_precision_loss_allowed=1)
        assert board.command("grep", "-r", "conv_res_0_link", folder).code == 0, "nothing was fused"

    return run


def test_in_fp32(request, board):
    sample = range(25 if request.config.getoption("--real-gpu") else 2)
    check(board, [thin_blocks(seed, 16) for seed in request.config.getoption("--seeds") or sample])


@pytest.mark.mesa
def test_on_a_mali_in_fp16(request, check_on_a_mali):
    seeds = request.config.getoption("--seeds") or range(6)
    check_on_a_mali([thin_blocks(seed, 4) for seed in seeds])


@pytest.mark.mesa
@pytest.mark.parametrize(("batch", "size"), [(1, 3), (2, 1), (2, 3)])
def test_a_sum_between_two_convolutions(check_on_a_mali, batch, size):
    check_on_a_mali([residual_block(batch, size)])
