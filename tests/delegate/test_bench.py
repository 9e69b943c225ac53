"""The benchmarks run and judge rightly. No test here holds a time against a limit."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.delegate import models
from tflite_forge import project
from tflite_forge.models.flatbuffer import serialize
from tflite_forge.models.graph import Graph, Options
from tflite_forge.models.networks import small_convnet

pytestmark = pytest.mark.mesa
ROW = r" +[\d.]+ (?:ms|s|MB|GiB) +[\d.]+ \w+ +[\d.]+x +"


def bench(*arguments):
    command = [sys.executable, "-m", "invoke", "bench", *map(str, arguments)]
    done = subprocess.run(command, cwd=project.ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def lowest_pool():
    """Upstream's OpenCL max pool never gives less than -10000."""
    graph = Graph()
    low = graph.op("ADD", [graph.input((1, 4, 4, 4)), graph.constant(-1e6)], options=models.ADD)
    window = {"FilterWidth": 2, "FilterHeight": 2, "StrideW": 2, "StrideH": 2}
    pool = graph.op("MAX_POOL_2D", [low], (1, 2, 2, 4), Options("Pool2DOptions", window))
    return graph.finish(pool)


@pytest.fixture(scope="module")
def kit(workshop, plain_board, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    bench("--kit", folder)
    assert len(list(folder.glob("models/*.tflite"))) == 13
    shutil.rmtree(folder / "models")
    (folder / "models").mkdir()
    for name, graph in (("net", small_convnet()), ("pool", lowest_pool())):
        (folder / f"models/{name}.tflite").write_bytes(serialize(graph))
    return plain_board.machine.upload(folder, "my kit")


def run_kit(board, kit, *flags):
    numpy_only = board.environment["PYTHONPATH"].split(":")[-1]
    helped = board.env(PYTHONPATH=numpy_only, RUSTICL_DEVICE_TYPE="gpu")
    return helped.command(board.python, kit, *flags)


def test_a_kit_compares_each_back_end_and_leaves_out_a_wrong_baseline(plain_board, kit):
    result = run_kit(plain_board, kit, "--rounds=2", "--allow-software")
    assert result.code == 0, result.output
    opencl, gles = result.output.split("OpenGL ES on llvmpipe")
    for table in (opencl, gles):
        for what in ("Latency, geometric mean", "Warm start-up, geometric mean", "  net"):
            assert re.search(rf"^{what}{ROW}[\d.]+ to [\d.]+", table, re.MULTILINE), table
        assert "Its times say nothing about a GPU" in table
    assert "Left out: stock gets pool wrong" in opencl
    assert "  pool" not in opencl


def test_a_kit_takes_no_software_renderer_for_a_gpu(plain_board, kit):
    result = run_kit(plain_board, kit)
    assert (result.code, result.output.count("Not measured: this machine has no GPU")) == (0, 2)


def test_the_cpu_is_held_against_both_of_googles_runtimes(workshop, tmp_path):
    from tflite_forge.bench.cpu import compare_on_cpu

    (model := tmp_path / "net.tflite").write_bytes(serialize(small_convnet()))
    text = compare_on_cpu(workshop, tmp_path / "runtime", [model], rounds=1).text()
    for baseline in ("tflite-runtime==2.14.0", "ai-edge-litert==2.4.1"):
        assert re.search(rf"Against {baseline}, geometric mean{ROW}one run", text), text


@pytest.mark.long
def test_every_row_of_the_build_is_measured(workshop):
    assert len(re.findall(ROW, bench("--only=build", "--rounds=1"))) == 7
