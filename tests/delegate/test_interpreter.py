"""tflite_gpu.Interpreter: its choice of device, and its report."""

import json

import pytest

from tests.delegate import models
from tests.delegate.board_package import RELEASED, cosine_in_the_middle, new_folder, with_fault
from tests.support.odd_models import custom_op, running_sum
from tflite_forge.models.graph import Graph
from tflite_forge.models.networks import small_convnet

mesa = pytest.mark.mesa


def opened(h, model, tolerance=1e-3, **options):
    """Checks the answer against the plain CPU's, and returns the report."""
    import json
    import time

    import tflite_gpu

    started = time.monotonic()
    # On a busy machine, threads that wait for each other can lose to anything.
    interpreter = tflite_gpu.Interpreter(model, **{**h.defaults, "num_threads": 1, **options})
    seconds = time.monotonic() - started
    interpreter.allocate_tensors()
    h.agree(h.infer(interpreter), h.infer(h.open(model)), tolerance)
    report = interpreter.report
    with open("/proc/self/maps") as maps:
        plugin_loaded = "gpu_delegate" in maps.read()
    extra = {"text": str(report), "seconds": seconds, "plugin_loaded": plugin_loaded}
    return {**json.loads(report.to_json()), **extra}


def statuses(report):
    return {candidate["backend"]: candidate["status"] for candidate in report["candidates"]}


def many_cosines():
    """Even llvmpipe is several times faster at these than the CPU's scalar kernel."""
    graph = Graph()
    x = graph.input((1, 128, 128, 4))
    for _ in range(60):
        x = graph.op("COS", [x])
    return graph.finish(x)


def test_gpu_reports_what_stays_on_the_cpu_and_cache_hits(board, backend):
    job = {"model": board.model(models.conv_then("CEIL")), "cache_dir": new_folder(board)}
    first, second = (board.run(opened, device="gpu", backend=backend, **job) for _ in "12")
    assert (first["version"], first["device"], first["backend"]) == (1, "gpu", backend)
    assert (first["gpu_ops"], first["total_ops"]) == (1, 2)
    (op,) = first["cpu_ops"]
    assert (op["op"], op["index"]) == ("CEIL", 1)
    assert [(r["cache_hits"], r["cache_misses"]) for r in (first, second)] == [(0, 1), (1, 0)]
    for text in (first["gpu"], first["driver"], op["reason"]):
        assert text
        assert text in second["text"]
    assert "1 of 2" in second["text"]


@mesa
def test_gpu_says_why_it_went_past_opencl(board):
    report = board.env(RUSTICL_ENABLE=None).run(opened, model=models.one_relu(), device="gpu")
    assert report["backend"] == "gl"
    assert "platform rusticl: has no device" in report["text"]
    assert not any("EGL" in item["what"] for item in report["passed_over"])


def test_cpu_starts_no_driver(board):
    report = board.run(opened, model=small_convnet(), device="cpu", num_threads=3)
    assert (report["device"], report["num_threads"], report["total_ops"]) == ("cpu", 3, 4)
    assert not report["plugin_loaded"]


def test_has_upstreams_methods(board):
    def scenario(h, model):
        import pathlib

        import tflite_gpu

        content = pathlib.Path(model).read_bytes()
        expected = h.open(model).get_signature_runner()(x=h.np.ones((1, 4, 4, 4), "f"))
        for how in ({"model": content}, {"model_path": pathlib.Path(model)}):
            interpreter = tflite_gpu.Interpreter(device="gpu", **how, **h.defaults)
            public = [name for name in dir(h.runtime.Interpreter) if name[0] != "_"]
            assert all(callable(getattr(interpreter, name)) for name in public)
            actual = interpreter.get_signature_runner()(x=h.np.ones((1, 4, 4, 4), "f"))
            h.agree(list(actual.values()), list(expected.values()))
            assert h.is_delegated(interpreter)
        return public

    assert "invoke" in board.run(scenario, model=models.one_conv(signature="main"))


@mesa
def test_a_software_renderer_is_no_gpu(board):
    def scenario(h, model):
        import tflite_gpu

        return h.error_of(tflite_gpu.Interpreter, model, "gpu")

    model = board.model(small_convnet())
    assert board.run(scenario, model=model).startswith("NoGpuError: No usable GPU was found")
    report = board.run(opened, model=model, allow_software=False)
    assert statuses(report) == {"cpu": "ok", "cl": "unavailable", "gl": "unavailable"}
    assert ["software renderer" in item["reason"] for item in report["passed_over"]] == [True] * 2
    assert "Passed over     OpenCL: llvmpipe" in report["text"]


def test_auto_keeps_a_tiny_model_on_the_cpu_and_says_why(board):
    report = board.run(opened, model=models.one_relu())
    assert statuses(report) == {"cpu": "ok", "cl": "ok", "gl": "ok"}
    assert report["device"] == "cpu"
    assert report["text"].count("slower than CPU") == 2
    assert not report["plugin_loaded"]


def test_auto_takes_a_faster_gpu_and_remembers(board):
    job = {"model": board.model(many_cosines()), "cache_dir": new_folder(board), "backend": "gl"}
    first, second = (board.run(opened, **job) for _ in "12")
    assert (first["backend"], first["choice"]) == ("gl", "measured"), first["text"]
    assert (second["backend"], second["choice"]) == ("gl", "remembered")
    assert second["candidates"] == first["candidates"]
    # The trial left its kernels behind.
    assert first["cache_hits"] == 1


@mesa
@pytest.mark.parametrize(
    ("fault", "status", "reason"),
    [("wrong", "wrong", "disagrees with the CPU"), ("crash", "crashed", "SIGSEGV")],
)
def test_auto_drops_a_faulty_back_end(workshop, board, fault, status, reason):
    report = with_fault(workshop, board, fault).run(opened, model=cosine_in_the_middle())
    assert statuses(report) == {"cpu": "ok", "cl": status, "gl": "ok"}
    assert reason in report["passed_over"][0]["reason"]


@mesa
def test_a_hang_costs_only_the_budget_and_a_larger_one_tries_again(workshop, board):
    job = {"model": board.model(models.one_relu()), "cache_dir": new_folder(board), "backend": "cl"}
    hanging = with_fault(workshop, board, "hang")
    report = hanging.run(opened, probe_seconds=6, **job)
    assert statuses(report) == {"cpu": "ok", "cl": "timed out"}
    assert report["seconds"] < 8
    assert hanging.run(opened, probe_seconds=6, **job)["choice"] == "remembered"
    assert statuses(hanging.env(OPENCL_FAULT=None).run(opened, **job))["cl"] == "ok"


@mesa
def test_a_choice_holds_for_one_model_driver_and_build(board):
    def scenario(h, models):
        import os
        import shutil
        import sys

        home = h.folder()
        shutil.copytree("/work/site/tflite_gpu", f"{home}/tflite_gpu")
        sys.path.insert(0, home)
        os.environ["TFLITE_GPU_SYSTEM_ROOT"] = home
        os.makedirs(f"{home}/usr/lib")
        import tflite_gpu

        def choice(model=models[0], **options):
            made = tflite_gpu.Interpreter(model, backend="gl", cache_dir=home, **options)
            return made.report.choice

        def after_writing(name):
            with open(f"{home}/{name}", "a") as file:
                file.write("1")
            return choice()

        return {
            "first": after_writing("usr/lib/libmali.so.1"),
            "same": after_writing("usr/lib/libunrelated.so"),
            "model": choice(models[1]),
            "threads": choice(num_threads=7),
            "driver": after_writing("usr/lib/libmali.so.1"),
            "build": after_writing("tflite_gpu/data/build-id"),
        }

    choices = board.run(scenario, models=[board.model(models.one_conv(seed)) for seed in (0, 1)])
    assert [name for name, choice in choices.items() if choice != "measured"] == ["same"]


@mesa
def test_a_stored_choice_opens_and_a_damaged_or_stale_one_is_replaced(board, simulate):
    mali = simulate(board, gpu="mali-t860")
    folder = new_folder(board)
    job = {"model": board.model(models.one_relu()), "cache_dir": folder, "backend": "cl"}
    here = mali.run(opened, **job)["candidates"][1]
    name = f"{folder}/choices/{board.command('ls', f'{folder}/choices').output}"

    def after_storing(text, on=mali):
        board.machine.write(name.removeprefix("/work/"), text.encode())
        report = on.run(opened, **job)
        return report["choice"], report["backend"]

    sample = (RELEASED / "choice.json").read_text().replace("DRIVER", here["driver"])
    assert after_storing(sample) == ("remembered", "cl")
    assert after_storing(sample, simulate(board, gpu="mali-g52")) == ("measured", "cpu")
    assert after_storing(sample[:-20]) == ("measured", "cpu")
    assert json.loads(board.command("cat", name).output)["version"] == 1


def test_threads_share_one_probe_after_the_driver_has_started(board):
    """A forked trial would fail here."""

    def scenario(h, model):
        import tflite_gpu

        h.prove(model, backend="gl")
        options = {**h.defaults, "backend": "gl", "cache_dir": h.folder()}
        made = h.in_threads(*[lambda: tflite_gpu.Interpreter(model, **options)] * 3)
        return sorted([item.report.choice, item.report.candidates[1].status] for item in made)

    results = board.run(scenario, model=models.one_conv())
    assert results == [["measured", "ok"], ["remembered", "ok"], ["remembered", "ok"]]


def test_probing_leaves_state_alone(board):
    def scenario(h, model):
        import tflite_gpu

        # A cache that cannot be written costs only time.
        options = {**h.defaults, "backend": "gl", "cache_dir": "/proc/none"}
        interpreter, plain = tflite_gpu.Interpreter(model, **options), h.open(model)
        interpreter.allocate_tensors()
        first, second = h.infer(plain), h.infer(plain)
        h.agree(second, [2 * first[0]])
        h.agree(h.infer(interpreter) + h.infer(interpreter), first + second)
        return interpreter.report.to_dict()

    report = board.run(scenario, model=board.machine.write("sum.tflite", running_sum()))
    assert statuses(report) == {"cpu": "ok", "gl": "ok"}


def resized(h, model):
    import tflite_gpu

    plain = h.open(model, allocate=False)
    plain.resize_tensor_input(0, [1, 4, 4, 4])
    plain.allocate_tensors()
    options = {**h.defaults, "backend": "gl"}
    for device, shapes in (("gpu", [[1, 4, 4, 4]]), ("auto", {"t0": (1, 4, 4, 4)})):
        interpreter = tflite_gpu.Interpreter(model, device, input_shapes=shapes, **options)
        interpreter.allocate_tensors()
        h.agree(h.infer(interpreter), h.infer(plain))
        assert device == "auto" or h.is_delegated(interpreter)
    return interpreter.report.to_dict()


def test_input_shapes_resizes_before_delegating(board):
    assert statuses(board.run(resized, model=models.needs_resize())) == {"cpu": "ok", "gl": "ok"}


@mesa
@pytest.mark.parametrize(
    ("runtime", "name"),
    [("google_runtime", "tflite_runtime 2.14.0"), ("litert", "ai_edge_litert 2.4.1")],
)
def test_works_over_googles_runtimes(request, runtime, name):
    report = request.getfixturevalue(runtime).run(resized, model=models.needs_resize())
    assert report["runtime"] == name
    assert statuses(report) == {"cpu": "ok", "gl": "ok"}


def test_a_program_with_no_python_executable_gets_the_cpu(board):
    def scenario(h, model):
        import sys

        import tflite_gpu

        sys.executable = "/usr/bin/uwsgi"
        return str(tflite_gpu.Interpreter(model, **h.defaults).report)

    text = board.run(scenario, model=models.one_relu())
    assert text.startswith("Device          CPU")
    assert "no Python executable" in text


def test_bad_arguments_name_their_cause(board):
    def scenario(h, model, cases):
        import tflite_gpu

        base = {"model": model, "device": "cpu"}
        return [h.error_of(tflite_gpu.Interpreter, **{**base, **case}) for case in cases]

    flex = board.machine.write("flex.tflite", custom_op("FlexErf"))
    cases = [
        ({"device": "cuda"}, "ValueError: device must be one of auto, gpu, cpu"),
        ({"backend": "vulkan"}, "ValueError: backend must be one of auto, cl, gl"),
        ({"precision": "int8"}, "ValueError: precision must be one of fp32, fp16"),
        ({"num_threads": 0}, "ValueError: num_threads must be"),
        ({"probe_seconds": 0}, "ValueError: probe_seconds must be"),
        ({"input_shapes": [1, 4, 4, 4]}, "ValueError: input_shapes must be a list of shapes"),
        ({"input_shapes": {"y": [1]}}, "ModelError: The model has no input 'y'. Its inputs are: 0"),
        ({"model": 3}, "TypeError: The model must be a path or bytes"),
        ({"model": "/none.tflite"}, "ModelError: /none.tflite does not exist."),
        ({"model": flex, "device": "auto"}, f"ModelError: {flex} needs Flex ops (FlexErf)"),
    ]
    errors = board.run(scenario, model=models.one_conv(), cases=[case for case, _ in cases])
    assert [error[: len(start)] for error, (_, start) in zip(errors, cases, strict=True)] == [
        start for _, start in cases
    ]
