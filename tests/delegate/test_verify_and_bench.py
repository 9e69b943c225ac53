"""tflite-gpu verify and tflite-gpu bench."""

import io

import numpy as np
import pytest

from tests.delegate import models
from tests.delegate.board_package import cli, cli_json, cosine_in_the_middle, software, with_fault
from tests.support.odd_models import custom_op
from tflite_forge.models.flatbuffer import serialize
from tflite_forge.models.graph import Graph
from tflite_forge.models.networks import small_convnet

mesa = pytest.mark.mesa
BRIEFLY = ("--runs", "10", "--seconds", "1")


def npy(board, name, values):
    buffer = io.BytesIO()
    np.save(buffer, values)
    return board.machine.write(name, buffer.getvalue())


def only_cosine(signature=""):
    graph = Graph(signature)
    return graph.finish(graph.op("COS", [graph.input((1, 2, 2, 4), name="x")], name="y"))


def test_verify_compares_each_output_on_each_back_end(board):
    answer = cli_json(board, "verify", board.model(cosine_in_the_middle()), *software(board))
    assert (answer["exit_code"], answer["text"][-1]) == (0, "The GPU agrees with the CPU.")
    assert [entry["backend"] for entry in answer["backends"]] == ["cl", "gl"]
    for entry in answer["backends"]:
        assert [output["output"] for output in entry["outputs"]] == ["before", "after"]
        assert all(output["error"] < 1e-3 for output in entry["outputs"])
        assert entry["report"]["gpu_ops"] > 0


def test_verify_takes_a_quantized_model(board):
    model = board.model(models.int8_sum())
    assert cli(board, "verify", model, "--backend=gl", *software(board)).code == 0


@mesa
def test_verify_finds_the_first_op_that_differs(workshop, board):
    graph = cosine_in_the_middle(fp16_weights=True)
    index = [op.code for op in graph.ops].index("COS")
    faulty = with_fault(workshop, board, "wrong")
    result = cli(faulty, "verify", board.model(graph), "--backend=cl", "--allow-software")
    assert result.code == 1
    assert "agrees   before" in result.output
    assert "DIFFERS  after" in result.output
    assert f"The first op that differs is COS #{index} (output 'cosine')." in result.output


@mesa
def test_verify_uses_the_given_input_and_checks_other_signatures(workshop, board):
    # Only here is the faulty driver right.
    values = npy(board, "quarter=pi.npy", np.full((1, 2, 2, 4), np.pi / 4))
    model = board.model(only_cosine("main"), only_cosine("other"))
    arguments = ("verify", model, "--backend=cl", "--allow-software", "--input", values)
    answer = cli_json(with_fault(workshop, board, "wrong"), *arguments)
    outputs = answer["backends"][0]["outputs"]
    assert [(o["signature"], o["agrees"]) for o in outputs] == [("", True), ("other", False)]
    assert answer["exit_code"] == 1


@mesa
def test_verify_does_not_pass_when_nothing_ran_on_a_gpu(board):
    graph = Graph()
    ceil = board.model(graph.finish(graph.op("CEIL", [graph.input((1, 4))])))
    for arguments, why in [
        ([board.model(small_convnet())], "software renderer"),
        ([ceil, "--allow-software"], "it takes none of the ops (CEIL"),
    ]:
        result = cli(board, "verify", "--backend=gl", *arguments)
        assert result.code == 3
        assert why in result.output


@pytest.mark.parametrize(
    ("command", "content", "cause"),
    [
        ("verify", None, "does not exist"),
        ("bench", b"", "is empty"),
        ("verify", serialize(small_convnet())[:900], "is truncated"),
        ("bench", b"<html>", "is not a TensorFlow Lite model"),
        ("verify", custom_op("FlexErf"), "needs Flex ops"),
        ("bench", custom_op("edgetpu-custom-op"), "Edge TPU"),
        ("verify", custom_op("MyOwnOp"), "unresolved custom op: MyOwnOp"),
        ("bench", serialize(models.needs_resize()), "give it one with --input-shape"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_model_gets_one_line(board, command, content, cause):
    path = "/none.tflite" if content is None else board.machine.write("bad.tflite", content)
    result = cli(board, command, path)
    (line,) = result.output.splitlines()
    assert (result.code, line.startswith(f"error: {path} ")) == (2, True)
    assert cause in line


def test_a_bad_input_gets_one_line(board):
    model = board.model(models.one_conv())
    for given, cause in [
        (npy(board, "flat.npy", np.zeros(64)), "has the shape [1, 4, 4, 4], and its file [64]"),
        ("z=" + npy(board, "z.npy", np.zeros(1)), "has no input 'z'"),
        (model, "is not a sound .npy file"),
    ]:
        result = cli(board, "verify", model, "--input", given)
        (line,) = result.output.splitlines()
        assert result.code == 2
        assert cause in line


def test_bench_times_every_way_and_its_advice_runs(board):
    def follow(h, call):
        import tflite_gpu

        interpreter = eval(call, {"tflite_gpu": tflite_gpu})
        interpreter.allocate_tensors()
        return interpreter.report.backend

    model = board.model(models.needs_resize())
    options = ("--threads=1,2", "--input-shape=1,4,4,4", *BRIEFLY, *software(board))
    answer = cli_json(board, "bench", model, *options)
    assert answer["exit_code"] == 0
    rows = [row for row in answer["rows"] if row["status"] == "ok"]
    assert [row["num_threads"] for row in rows if row["backend"] == "cpu"] == [1, 2]
    ways = {(row["backend"], row["precision"]) for row in rows}
    assert ways >= {("cl", "fp32"), ("gl", "fp32"), ("gl", "fp16")}
    for row in rows:
        assert 0 < row["median_ms"] <= row["p95_ms"]
        assert row["startup_ms"] > 0
        assert row["peak_memory_mb"] > 10
    best = min(rows, key=lambda row: row["median_ms"])
    assert board.run(follow, call=answer["text"][-1].strip()) == best["backend"]


@mesa
def test_bench_does_not_recommend_a_wrong_back_end(workshop, board):
    options = ("--backend=cl", "--threads=1", "--allow-software", *BRIEFLY)
    faulty = with_fault(workshop, board, "wrong")
    result = cli(faulty, "bench", board.model(only_cosine()), *options)
    assert result.code == 1
    assert "OpenCL, fp32: wrong: it disagrees with the CPU" in result.output
    assert "Recommended: CPU, 1 thread" in result.output


@mesa
@pytest.mark.long
def test_verify_on_emulated_aarch64(arm_board):
    def scenario(h, model, python):
        import sys

        from tflite_gpu._commands.cli import main

        sys.executable = python
        return main(["verify", model, "--backend=gl", "--allow-software"])

    # Each trial needs an emulator of its own.
    launch = " ".join(arm_board.machine.launch([arm_board.python]))
    script = f'#!/forge/bin/busybox sh\nexec {launch} "$@"\n'
    python = arm_board.machine.write("emulated-python", script.encode())
    assert arm_board.run(scenario, model=models.one_conv(), python=python) == 0
