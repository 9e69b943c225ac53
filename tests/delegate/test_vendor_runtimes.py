"""tflite_gpu over a runtime that the board's vendor has installed."""

import zipfile

import pytest

from tests.delegate import models
from tests.delegate.board_package import cli, cli_json, new_folder
from tflite_forge.models.networks import small_convnet

pytestmark = pytest.mark.mesa
NUMPY = "/work/inputs/smoke-numpy"
# Or `pip install --target` goes by the Python that runs it.
FOR_ANOTHER_PYTHON = "--ignore-requires-python"


def alone(board, *folders):
    """With tflite_gpu and `folders`, and without our runtime."""
    board.machine.write("alone/.keep", b"")
    board.command("ln", "-sfn", "/work/site/tflite_gpu", "/work/alone/tflite_gpu")
    return board.env(PYTHONPATH=":".join(["/work/alone", *folders]))


def auto(h, model):
    import tflite_gpu

    interpreter = tflite_gpu.Interpreter(model, input_shapes={"x": [1, 4, 4, 4]}, **h.defaults)
    return interpreter.report.to_dict()


def check_in_full(board, version):
    report = board.run(auto, model=models.one_conv(signature="main"))
    assert report["runtime"] == f"tflite_runtime {version}"
    assert [candidate["status"] for candidate in report["candidates"]] == ["ok"] * 3
    model = board.model(small_convnet(fp16_weights=True))
    answer = cli_json(board, "verify", model, "--allow-software", "--backend=gl")
    assert (answer["exit_code"], answer["backends"][0]["report"]["gpu_ops"]) == (0, 4)


def test_python_3_7_with_the_oldest_runtime_on_pypi(plain_board, with_python):
    old = with_python(
        plain_board, "3.7", FOR_ANOTHER_PYTHON, "tflite-runtime==2.7.0", "numpy==1.21.6"
    )
    check_in_full(old, "2.7.0")


@pytest.mark.long
def test_the_release_that_coral_has(workshop, plain_board, with_python):
    """Coral's own wheel is on no index, so this is put together from TensorFlow's."""
    from tflite_forge.pythons import wheelhouse

    (wheel,) = wheelhouse(workshop, "3.7", "--no-deps", "tensorflow-cpu==2.5.0").iterdir()
    wrapper = "interpreter_wrapper/_pywrap_tensorflow_interpreter_wrapper.so"
    names = [f"lite/python/{name}" for name in ("interpreter.py", "metrics_interface.py", wrapper)]
    with zipfile.ZipFile(wheel) as archive:
        for name in [*names, "libtensorflow_framework.so.2"]:
            content = archive.read(f"tensorflow/{name}")
            plain_board.machine.write(f"coral/tflite_runtime/{name.rpartition('/')[2]}", content)
    # That wheel lacks metrics_portable.py, which ours has.
    start = b"__version__ = '2.5.0.post1'; __path__.append('/work/site/tflite_runtime')"
    plain_board.machine.write("coral/tflite_runtime/__init__.py", start)
    old = with_python(plain_board, "3.7", "numpy==1.19.5")
    check_in_full(old.env(PYTHONPATH=f"/work/coral:{old.environment['PYTHONPATH']}"), "2.5.0.post1")


def test_names_the_cure_for_no_runtime(plain_board):
    bare = alone(plain_board, NUMPY)
    result = cli(bare, "verify", bare.model(models.one_relu()))
    assert result.code == 2
    assert result.output.startswith("error: tflite_gpu needs a TensorFlow Lite runtime")
    answer = cli_json(bare, "doctor")
    assert (answer["exit_code"], answer["runtime"]) == (1, None)
    assert answer["faults"][0]["cure"] == "sh install.sh"


@pytest.mark.parametrize(
    ("version", "cure"),
    [
        ("2.1.0.post1", "is too old for tflite_gpu, which needs 2.5 or later. Install the"),
        ("2.14.0", "-m pip install 'numpy<2'"),
    ],
)
def test_names_the_cure_for_an_unfit_runtime(plain_board, version, cure):
    """The verdict goes by the version, so this is our runtime under another's."""
    folder = new_folder(plain_board)
    start = f"__version__ = '{version}'; __path__ = ['/work/site/tflite_runtime']"
    plain_board.machine.write(f"{folder[6:]}/tflite_runtime/__init__.py", start.encode())
    code = "import sys, tflite_gpu; tflite_gpu.Interpreter(sys.argv[1])"
    model = plain_board.model(models.one_relu())
    result = alone(plain_board, folder, NUMPY).command(plain_board.python, "-c", code, model)
    result.assert_fails(f"ImportError: tflite_runtime {version} ")
    result.assert_fails(cure)


def test_the_wheel_needs_only_numpy_and_is_the_same_for_every_board(workshop):
    from dataclasses import replace

    from tests.delegate.conftest import BUILDER, DIST
    from tflite_forge.compiler import compile_plan
    from tflite_forge.package import package
    from tflite_forge.plan import make_plans

    (plan,) = make_plans("x86_64", builder=BUILDER)
    changes = {"name": "another", "description": "Another", "device_tree": ("acme,board",)}
    other = replace(plan, target=plan.target.model_copy(update=changes))
    (wheel,) = package(workshop, other, compile_plan(workshop, other)).glob("tflite_gpu-*.whl")
    assert wheel.read_bytes() == (DIST / "x86_64" / wheel.name).read_bytes()
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith("/METADATA"))
        lines = archive.read(name).decode().splitlines()
    assert [line for line in lines if line.startswith("Requires-Dist")] == ["Requires-Dist: numpy"]
