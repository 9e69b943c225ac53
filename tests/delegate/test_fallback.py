"""What happens when a GPU cannot build a model, or a model's shapes are not yet known."""

import pytest

from tests.delegate import models
from tests.delegate.board import prove
from tflite_forge.models.networks import mobilenet_v1, small_convnet

mesa = pytest.mark.mesa
VIVANTE_ERROR = "conversion between different vector types not allowed"


def placement(report):
    return [(item["device"]["backend"], item["precision"]) for item in report["partitions"]]


@pytest.fixture(scope="module")
def mobilenet(board):
    return board.model(mobilenet_v1())


@mesa
def test_mobilenet_on_vivante_is_retried_in_fp32(board, stock, simulate, mobilenet):
    job = {"model": mobilenet, "backend": "cl", "precision": "fp16"}
    simulate(stock, gpu="vivante", reject="fp16").attempt(prove, **job).assert_fails(VIVANTE_ERROR)
    result = simulate(board, gpu="vivante", reject="fp16").attempt(prove, **job)
    assert placement(result.value) == [("cl", "fp32")]
    assert result.value["gpu_ops"] == 31
    assert "tflite-gpu: building with OpenCL in fp16 failed" in result.output
    assert "Retried with OpenCL in fp32, which worked." in result.output


@mesa
def test_benchmark_model_runs_mobilenet_on_vivante(plain_board, stock, simulate, mobilenet):
    def use_gpu(board):
        # As in the report, where the stock build had no OpenGL to fall back on.
        vivante = simulate(board, gpu="vivante", reject="fp16")
        return vivante.benchmark(mobilenet, "--use_gpu=true", "--gpu_backend=cl")

    use_gpu(stock).assert_fails(VIVANTE_ERROR)
    result = use_gpu(plain_board)
    assert result.code == 0, result.output
    assert "GPU delegate, and the model graph will be completely executed" in result.output
    assert VIVANTE_ERROR not in result.output


@mesa
@pytest.mark.parametrize(
    ("gpu", "fp16", "options", "precision"),
    [
        ("vivante", 1, {}, "fp32"),
        ("vivante", 1, {"is_precision_loss_allowed": 1}, "fp32"),
        ("vivante", 1, {"precision": "fp16"}, "fp16"),
        ("vivante", 0, {"precision": "fp16"}, "fp32"),
        ("mali-t860", 1, {}, "fp32"),
        ("mali-t860", 1, {"is_precision_loss_allowed": 1}, "fp16"),
        ("mali-g52", 0, {"precision": "fp16"}, "fp32"),
        ("mali-g610", 1, {"precision": "fp16"}, "fp16"),
    ],
)
def test_which_gpus_get_fp16_kernels(board, simulate, gpu, fp16, options, precision):
    def scenario(h, model, **options):
        import os
        import pathlib

        os.environ["SIMULATED_DUMP"] = dump = h.folder()
        report = h.prove(model, 2e-2, allow_software=0, **options)
        return report, any("half4" in path.read_text() for path in pathlib.Path(dump).iterdir())

    simulated = simulate(board, gpu=gpu, fp16=fp16)
    report, has_half = simulated.run(scenario, model=small_convnet(), **options)
    assert placement(report) == [("cl", precision)]
    assert has_half == (precision == "fp16")
    assert not report["retries"]


@mesa
def test_the_retry_is_for_any_gpu(board, simulate):
    mali = simulate(board, gpu="mali-g52", reject="fp16")
    report = mali.run(prove, model=small_convnet(), precision="fp16")
    assert placement(report) == [("cl", "fp32")]


@mesa
def test_after_opencl_comes_gles(board, simulate):
    broken = simulate(board, reject="all")
    report = broken.run(prove, model=small_convnet(), tolerance=2e-2, precision="fp16")
    assert placement(report) == [("gl", "fp16")]
    assert [text.split(" failed")[0] for text in report["retries"]] == [
        "building with OpenCL in fp16",
        "building with OpenCL in fp32",
    ]


@mesa
@pytest.mark.parametrize("fp16_weights", [False, True])
def test_after_every_gpu_comes_the_cpu(board, simulate, fp16_weights):
    def scenario(h, model):
        delegate = h.delegate()
        interpreter = h.open(model, delegate)
        assert not h.is_delegated(interpreter)
        h.agree(h.infer(interpreter), h.infer(h.open(model)))
        return h.error_of(h.open, model, h.delegate(strict=1))

    # GLES 3.0 has no compute shaders.
    broken = simulate(board, reject="all").env(MESA_GLES_VERSION_OVERRIDE="3.0")
    result = broken.attempt(scenario, model=small_convnet(fp16_weights=fp16_weights))
    assert VIVANTE_ERROR in result.value
    assert "tflite-gpu: 4 of 4 ops stay on the CPU" in result.output


@mesa
@pytest.mark.parametrize("fp16_weights", [False, True])
def test_only_the_op_that_cannot_be_built_leaves_the_gpu(board, fp16_weights):
    report = board.run(prove, model=models.conv_then_tile(fp16_weights), backend="gl")
    assert report["gpu_ops"] == 1
    assert [op["op"] for op in report["declined"]] == ["TILE"]


@mesa
def test_asks_before_enabling_3d_image_writes(board, stock, simulate):
    job = {"model": small_convnet(), "backend": "cl"}
    assert simulate(board, reject="3d").run(prove, **job)["gpu_ops"] == 4
    simulate(stock, reject="3d").attempt(prove, **job).assert_fails("cl_khr_3d_image_writes")


@mesa
def test_the_compilers_log_is_not_a_format(board, stock, simulate):
    def scenario(h, model):
        return h.error_of(h.open, model, h.delegate(backend="cl", strict=1))

    log = "x % y " + "%s%n" * 20 + "é" * 900
    rejecting = {"reject": "all", "build_log": log}
    assert log in simulate(board, **rejecting).run(scenario, model=models.one_conv())
    assert simulate(stock, **rejecting).attempt(prove, model=models.one_conv()).crashed


def _dynamic(h, model, backend):
    delegate = h.delegate(backend=backend)
    # With the default delegates on, as most callers have them.
    interpreter = h.runtime.Interpreter(model, experimental_delegates=[delegate])
    interpreter.allocate_tensors()
    for seed in range(3):
        h.check(interpreter, model, seed=seed)
    return {op["op"]: op["reason"] for op in h.report(delegate)["graphs"][0]["declined"]}


def test_a_model_with_dynamic_tensors_runs_its_static_part_on_the_gpu(board, backend):
    declined = board.run(_dynamic, model=models.with_dynamic_tensor(), backend=backend)
    assert "CONV_2D" not in declined
    assert declined["TANH"] == "its shapes are known only while the model runs"


def _resize_first(h, model, backend):
    delegate = h.delegate(backend=backend)
    interpreters = [h.runtime.Interpreter(model, experimental_delegates=[delegate])]
    assert "num_input_elements != num_output_elements" in h.error_of(
        interpreters[0].allocate_tensors
    )
    interpreters.append(h.open(model, allocate=False))
    for interpreter in interpreters:
        interpreter.resize_tensor_input(0, [1, 4, 4, 4])
        interpreter.allocate_tensors()
    h.agree(*map(h.infer, interpreters))
    return h.report(delegate)["graphs"][0]["gpu_ops"]


def test_a_model_that_needs_a_resize_first_can_be_opened(board, backend):
    assert board.run(_resize_first, model=models.needs_resize(), backend=backend) == 2


@mesa
def test_googles_runtime_refuses_both(google_runtime):
    dynamic = google_runtime.attempt(_dynamic, model=models.with_dynamic_tensor(), backend="cl")
    assert dynamic.output.endswith("\nRuntimeError")
    unsized = google_runtime.attempt(_resize_first, model=models.needs_resize(), backend="cl")
    unsized.assert_fails("ModifyGraphWithDelegate")


@mesa
def test_another_delegate_refused_by_a_dynamic_model_gets_a_message(stock):
    result = stock.attempt(_dynamic, model=models.with_dynamic_tensor(), backend="cl")
    result.assert_fails("RuntimeError: The delegate supports only static-sized tensors")


def test_a_resize_builds_the_gpu_graph_again(board, backend):
    def scenario(h, model, backend):
        delegate = h.delegate(backend=backend)
        interpreters = [h.open(model, delegate), h.open(model)]
        for size in (32, 8):
            for interpreter in interpreters:
                interpreter.resize_tensor_input(0, [1, size, size, 3])
                interpreter.allocate_tensors()
            assert h.is_delegated(interpreters[0])
            h.agree(*map(h.infer, interpreters))
        return [graph["gpu_ops"] for graph in h.report(delegate)["graphs"]]

    assert board.run(scenario, model=small_convnet(fp16_weights=True), backend=backend) == [4]
