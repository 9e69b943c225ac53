"""Loading the plugin, in each runtime that it is meant for."""

import pytest

from tests.delegate import models
from tests.delegate.board import PLUGIN, prove
from tflite_forge.models.networks import small_convnet

mesa = pytest.mark.mesa


@pytest.mark.parametrize("fp16_weights", [False, True])
def test_takes_every_op_of_a_convnet(board, backend, fp16_weights):
    report = board.run(prove, model=small_convnet(fp16_weights=fp16_weights), backend=backend)
    assert (report["gpu_ops"], report["total_ops"]) == (4, 4)
    assert report["partitions"][0]["device"]["backend"] == backend


def test_runs_a_quantized_model(board, backend):
    assert (
        board.run(prove, model=models.int8_sum(), tolerance=2e-2, backend=backend)["gpu_ops"] == 1
    )


@mesa
def test_needs_no_ld_preload(board, bare_stock):
    def scenario(h):
        h.delegate()

    board.run(scenario)
    bare_stock.attempt(scenario).assert_fails("undefined symbol")


@mesa
def test_destroy_is_safe_on_null(board, stock):
    def scenario(h):
        h.c(h.plugin, "tflite_plugin_destroy_delegate", None)
        h.c(h.plugin, "TfLiteGpuDelegateV2Delete", None)

    board.run(scenario)
    assert stock.attempt(scenario).crashed


@mesa
@pytest.mark.parametrize("runtime", ["board", "google_runtime", "litert"])
def test_the_python_package_works_over_each_runtime(request, runtime, backend):
    def scenario(h, model, backend):
        import tflite_gpu

        delegate = tflite_gpu.load_delegate(backend=backend, allow_software=True, cache_dir=None)
        assert isinstance(delegate, h.runtime.Delegate)
        h.check(h.open(model, delegate), model)
        return tflite_gpu.delegate_report(delegate)["graphs"][0]["gpu_ops"], h.runtime.__file__

    taken, origin = request.getfixturevalue(runtime).run(
        scenario, model=small_convnet(fp16_weights=True), backend=backend
    )
    assert taken == 4
    assert origin.startswith("/work/site/") == (runtime == "board")


def _as_external_delegate(board, options):
    return board.benchmark(
        board.model(small_convnet()),
        f"--external_delegate_path={board.files}/{PLUGIN}",
        f"--external_delegate_options={options}",
    )


def test_benchmark_model_loads_it_as_an_external_delegate(plain_board, backend):
    software = plain_board.defaults.get("allow_software", 0)
    result = _as_external_delegate(plain_board, f"backend:{backend};allow_software:{software}")
    assert result.code == 0, result.output
    assert "EXTERNAL delegate, and the model graph will be completely executed" in result.output


def test_benchmark_model_shows_why_the_plugin_refused(plain_board):
    result = _as_external_delegate(plain_board, "backend:vulkan")
    assert not result.crashed
    assert "Bad value 'vulkan'" in result.output
    assert "applied EXTERNAL delegate" not in result.output


@mesa
@pytest.mark.parametrize(
    ("code", "version", "reason"),
    [
        ("STABLEHLO_ADD", 1, "its op code is newer than this plugin"),
        ("SQRT", 2, "version 2 is newer than this plugin, which knows up to 1"),
    ],
)
def test_declines_what_is_newer_than_itself(litert, code, version, reason):
    report = litert.run(prove, model=models.conv_then(code, version))
    assert report["gpu_ops"] == 1
    assert [op["reason"] for op in report["declined"]] == [reason]


def test_leaves_subnormal_numbers_alone(board, backend):
    def scenario(h, model, backend):
        h.prove(model, backend=backend)
        return float(h.np.float32(1e-38) / h.np.float32(10))

    assert board.run(scenario, model=models.one_conv(), backend=backend) > 0


@mesa
def test_names_the_cure_when_no_runtime_is_installed(plain_board):
    code = (
        "import sys, shutil; shutil.copytree('site/tflite_gpu', '/tmp/alone/tflite_gpu');"
        "sys.path.insert(0, '/tmp/alone'); import tflite_gpu; tflite_gpu.load_delegate()"
    )
    result = plain_board.env(PYTHONPATH="/work/inputs/smoke-numpy").command(
        plain_board.python, "-c", code
    )
    result.assert_fails("ImportError: tflite_gpu needs a TensorFlow Lite runtime")
