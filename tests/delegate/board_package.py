"""What the tests of the tflite_gpu package share."""

import itertools
import json
from pathlib import Path

from tests.delegate.conftest import LIBRARIES
from tflite_forge.models.networks import LINEAR, Layers

RELEASED = Path(__file__).parent / "released/1"
_numbers = itertools.count()


def new_folder(board):
    return f"{board.machine.root}/scratch/{next(_numbers)}"


def with_fault(workshop, board, fault):
    """Puts tests/support/workstation_opencl.c in front of the board's Mesa."""
    from tests.support.workstation import faulty_opencl

    folder = board.machine.upload(faulty_opencl(workshop), "faulty")
    board.machine.link("faulty/libRealOpenCL.so", f"{LIBRARIES}/libOpenCL.so.1")
    return board.env(LD_LIBRARY_PATH=folder, OPENCL_FAULT=fault)


def cosine_in_the_middle(fp16_weights=False):
    """Its second output follows from the cosine, and its first does not."""
    layers = Layers(fp16_weights=fp16_weights)
    graph = layers.graph
    x = graph.input((1, 4, 4, 4), name="x")
    before = graph.op("TANH", [x], name="before")
    y = layers.conv(graph.op("COS", [layers.conv(x, 4)], name="cosine"), 4, activation=LINEAR)
    return graph.finish(before, graph.op("TANH", [y], name="after"))


def cli(board, *arguments):
    """With a cache of its own, since a faulty driver's kernels must reach no other test."""
    fresh = board.env(XDG_CACHE_HOME=new_folder(board))
    return fresh.command(board.python, "-m", "tflite_gpu", *arguments)


def cli_json(board, *arguments):
    result = cli(board, *arguments, "--json")
    assert result.output.startswith("{"), result.output
    answer = json.loads(result.output)
    assert answer["exit_code"] == result.code
    return answer


def software(board):
    return ["--allow-software"] if board.defaults.get("allow_software") else []
