"""TensorFlow's own interpreter_test.py, taken from the pinned source."""

import re
from pathlib import Path

import numpy as np
import pytest

from tflite_forge.models.flatbuffer import serialize
from tflite_forge.models.graph import Graph, Options, Quantization

NEEDS_THE_CONVERTER = ["testEmptyInputTensor"]
SKIPPED_BY_UPSTREAM = ["testDestructionOrder"]

FROM_SOURCE = (
    "python/interpreter_test.py",
    "python/testdata/pc_conv.bin",
    "testdata/sparse_tensor.bin",
)


def reverser(dtype):
    graph = Graph()
    unit = Quantization(1.0) if dtype == np.uint8 else None
    x = graph.input((1, 4), dtype, "input", unit)
    weights = graph.constant(np.eye(4)[::-1], dtype, unit)
    bias = graph.constant(np.zeros(4), np.int32 if unit else dtype, unit)
    options = Options("FullyConnectedOptions")
    return graph.finish(
        graph.op(
            "FULLY_CONNECTED", [x, weights, bias], None, options, name="output", quantization=unit
        )
    )


def string_gatherer(shape):
    graph = Graph()
    table = graph.input(shape, "S1", "input")
    indices = graph.input((3,), np.int64, "indices")
    if not shape:
        table = graph.constant([b"abcd"], "S4")
    options = Options("GatherOptions")
    return graph.finish(graph.op("GATHER", [table, indices], (3,), options, name="output"))


# Upstream's build makes these four with the converter.
GENERATED = {
    "permute_float": reverser(np.float32),
    "permute_uint8": reverser(np.uint8),
    "gather_string": string_gatherer((10,)),
    "gather_string_0d": string_gatherer(()),
}


@pytest.mark.mesa
def test_upstreams_interpreter_test_passes(workshop, plain_board, testkit):
    from tflite_forge.plan import make_plans
    from tflite_forge.sources import read_patched

    machine = plain_board.machine
    paths = [f"tensorflow/lite/{name}" for name in FROM_SOURCE]
    files = read_patched(workshop, make_plans("x86_64")[0], "tensorflow", paths)
    for name, content in zip(FROM_SOURCE, files, strict=True):
        machine.write(f"upstream/{name}", content)
    for name, graph in GENERATED.items():
        machine.write(f"upstream/python/testdata/{name}.tflite", serialize(graph))
    for name in ("test_delegate.so", "test_registerer.so"):
        machine.link(f"upstream/python/testdata/{name}", f"{testkit}/{name}")
    shim = machine.write(
        "shim.py", (Path(__file__).parent / "on_board/upstream_shim.py").read_bytes()
    )

    result = plain_board.command(plain_board.python, shim, "/work/upstream/python")

    assert result.code == 0, result.output
    expected = dict.fromkeys(re.findall(r"def (test\w+)", files[0].decode()), "passed")
    expected |= dict.fromkeys(NEEDS_THE_CONVERTER, "failed")
    expected |= dict.fromkeys(SKIPPED_BY_UPSTREAM, "skipped")
    assert dict(re.findall(r"^CASE (\w+) (\w+)", result.output, re.M)) == expected, result.output
