import numpy as np
import pytest

from tests.delegate.conformance import structures
from tests.delegate.models import one_conv
from tflite_forge.models.graph import Graph, Options, Quantization


def several_runs(h, model, backend):
    delegate = h.delegate(backend=backend)
    pair = h.open(model, delegate), h.open(model)
    for seed in range(6):
        h.agree(*(h.infer(interpreter, seed) for interpreter in pair))
        if seed == 3:
            for interpreter in pair:
                interpreter.reset_all_variables()
    return h.report(delegate)["graphs"]


@pytest.mark.parametrize(
    ("make", "ops_on_the_gpu"),
    [
        (structures.branches, 5),
        (structures.loop, 2),
        (structures.growing_loop, 1),
        (structures.resource_variable, 1),
        (structures.lstm, 3),
        (structures.lstm_with_extras, 3),
        (structures.coupled_lstm, 3),
        (structures.basic_lstm, 1),
        (structures.sequence_lstm, 1),
        (structures.passes_input_and_constant_through, 1),
        (structures.computes_from_constants, 2),
        (structures.reshapes_by_its_own_shape, 1),
        (structures.joins_an_empty_tensor, 2),
        (structures.has_an_unread_branch, 1),
        (structures.residual_blocks, 23),
        (structures.wide_and_deep_layers, 6),
        (structures.many_heads, 19),
        (structures.largest_of_two, 2),
    ],
)
def test_matches_the_cpu_run_after_run(board, backend, make, ops_on_the_gpu):
    graphs = board.run(several_runs, model=make(), backend=backend)
    assert sum(graph["gpu_ops"] for graph in graphs) >= ops_on_the_gpu, graphs


def resized_between_runs(h, model, backend):
    pair = h.open(model, h.delegate(backend=backend)), h.open(model)
    for side in (4, 6, 3):
        for interpreter in pair:
            index = interpreter.get_input_details()[0]["index"]
            interpreter.resize_tensor_input(index, [1, side, side, 4])
            interpreter.allocate_tensors()
        for seed in range(2):
            h.agree(*(h.infer(interpreter, seed) for interpreter in pair))
    return h.is_delegated(pair[0])


@pytest.mark.parametrize("make", [structures.branches, structures.loop])
def test_a_resize_reaches_the_gpu_parts_of_inner_graphs(board, backend, make):
    assert board.run(resized_between_runs, model=make(), backend=backend)


@pytest.mark.mesa
def test_a_runtime_that_skips_that_gets_an_error_and_no_wrong_answer(google_runtime):
    result = google_runtime.attempt(resized_between_runs, model=structures.loop(), backend="gl")
    result.assert_fails("resized a tensor without applying the GPU delegate again")


def test_every_signature_runs_on_the_gpu(board, backend):
    def scenario(h, model, backend):
        delegate = h.delegate(backend=backend)
        pair = h.open(model, delegate), h.open(model)
        for name, side in (("first", 4), ("second", 4), ("second", 7), ("first", 4)):
            x = h.np.random.uniform(-2, 2, (1, side, side, 4)).astype("float32")
            h.agree(*(list(each.get_signature_runner(name)(x=x).values()) for each in pair))
        return [graph["gpu_ops"] for graph in h.report(delegate)["graphs"]]

    model = (one_conv(0, "first"), one_conv(1, "second"))
    assert board.run(scenario, model=model, backend=backend) == [1, 1]


def test_the_cpu_refuses_a_grouped_convolution_whose_scales_it_would_overrun(board):
    def scenario(h, model):
        return h.error_of(h.open, model)

    graph = Graph()
    weights = graph.constant(np.ones((8, 1, 1, 4)), np.int8, Quantization(0.01))
    options = Options("Conv2DOptions", {"StrideH": 1, "StrideW": 1})
    inputs = [graph.input((1, 2, 2, 8)), weights, graph.constant([0] * 8)]
    model = graph.finish(graph.op("CONV_2D", inputs, options=options))
    assert "needs per-channel scales" in board.run(scenario, model=model)
