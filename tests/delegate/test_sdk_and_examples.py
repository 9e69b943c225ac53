"""Builds and runs examples/ against the delivered files, on Mesa's llvmpipe."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.delegate.conftest import DIST
from tflite_forge.models.flatbuffer import serialize
from tflite_forge.models.networks import small_convnet

pytestmark = pytest.mark.mesa

ROOT = Path(__file__).parents[2]
SDK = "/work/sdk"
ON_GLES = ("model.tflite", "backend", "gl", "allow_software", "1")


@pytest.fixture(scope="module")
def expected(plain_board):
    """The CPU's largest output for inputs of 0, 0.1, and so on."""

    def scenario(h, model):
        interpreter, results = h.open(model), []
        for frame in range(10):
            interpreter.set_tensor(0, h.np.full((1, 16, 16, 3), frame / 10, "f"))
            interpreter.invoke()
            output = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
            results.append(float(output.max()))
        return results

    return plain_board.run(scenario, model=small_convnet())


@pytest.fixture(scope="module")
def machine(workshop):
    from tests.support.workstation import workstation

    (tarball,) = (DIST / "x86_64").glob("*-sdk.tar.gz")
    with workstation(workshop) as machine:
        machine.write("sdk.tar.gz", tarball.read_bytes())
        machine.write("model.tflite", serialize(small_convnet()))
        machine.upload(ROOT / "examples", "examples")
        machine.run("tar", "xf", "sdk.tar.gz", "--one-top-level=sdk", "--strip-components=1")
        yield machine


def largest(output):
    return [float(value) for value in re.findall(r"largest output: (\S+)", output)]


def check_native(machine, expected, *program, **environment):
    on_gpu = machine.run(*program, *ON_GLES, **environment)
    assert '"gpu_ops":4' in on_gpu
    on_cpu = machine.run(*program, "model.tflite", **environment)
    assert "No usable GPU was found" in on_cpu
    assert largest(on_gpu + on_cpu) == pytest.approx([expected[5]] * 2, rel=1e-3)
    assert machine.attempt(*program, "none.tflite", **environment).code == 1


def test_c_with_pkg_config(machine, expected):
    query = ("pkg-config", "--cflags", "--libs", "tflite-gpu >= 2.14")
    flags = machine.run(*query, PKG_CONFIG_PATH=f"{SDK}/lib/pkgconfig").split()
    strictly = ("-std=c11", "-Wall", "-Wextra", "-Werror")
    machine.run("gcc", *strictly, "examples/run_model.c", *flags, "-o", "run_model")
    check_native(machine, expected, "./run_model", LD_LIBRARY_PATH=f"{SDK}/lib")


def test_c_with_cmake(machine, expected):
    machine.run("cmake", "-GNinja", "-Sexamples", "-Bbuild", f"-DCMAKE_PREFIX_PATH={SDK}")
    machine.run("cmake", "--build", "build")
    check_native(machine, expected, "build/run_model")


def test_c_sharp(machine, expected):
    machine.run("mcs", "-warnaserror", "examples/RunModel.cs", "-out:RunModel.exe")
    check_native(machine, expected, "mono", "RunModel.exe", LD_LIBRARY_PATH=f"{SDK}/lib")


def test_each_public_header_stands_alone(machine):
    from tflite_forge.sdk import PUBLIC_HEADERS

    names = [*PUBLIC_HEADERS, "tflite_gpu.h"]
    files = [
        machine.write(f"use/{i}.cc", f'#include "{n}"\n'.encode()) for i, n in enumerate(names)
    ]
    assert machine.run("clang++", "-fsyntax-only", f"-I{SDK}/include", *files) == ""


@pytest.mark.parametrize(("name", "frames"), [("run_model", [5]), ("thread_pool", range(10))])
def test_python(plain_board, expected, name, frames):
    script = plain_board.machine.write(f"{name}.py", (ROOT / f"examples/{name}.py").read_bytes())
    gles = plain_board.env(RUSTICL_ENABLE=None)
    model = plain_board.model(small_convnet())
    result = gles.command(gles.python, script, model, "--device=gpu", "--allow-software")
    assert result.code == 0, result.output
    assert "OpenGL ES" in result.output
    assert "4 of 4" in result.output
    assert largest(result.output) == pytest.approx([expected[n] for n in frames], rel=1e-3)


def test_our_c_files_are_formatted():
    files = [*ROOT.glob("examples/*.c"), *ROOT.glob("board/**/*.h"), *ROOT.glob("tests/**/*.c")]
    assert files
    tool = Path(sys.executable).with_name("clang-format")
    subprocess.run([tool, "--dry-run", "--Werror", *files], check=True)
