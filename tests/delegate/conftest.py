"""The systems under test. The factory is imported only by fixtures that need a container."""

import os
import sys
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.delegate.board import HARNESS, PLUGIN, Board, InContainer, OnThisMachine

DIST = Path(__file__).parents[2] / "dist"
BUILDER = "cmake"
LIBRARIES = "/usr/lib/x86_64-linux-gnu"


def pytest_configure(config):
    """Runs before any test module takes DIST from here."""
    global BUILDER, DIST
    BUILDER = config.getoption("--builder")
    if BUILDER != "cmake":
        DIST /= f"_{BUILDER}"


def _compiled(workshop, recipe):
    from tflite_forge.compiler import compile_plan
    from tflite_forge.plan import make_plans

    return compile_plan(workshop, make_plans("x86_64", recipe, BUILDER)[0]).folder


@contextmanager
def _container_board(workshop, target):
    from tflite_forge.deliver import verify
    from tflite_forge.plan import make_plans
    from tflite_forge.smoke_test import system as smoke

    verify(DIST / target)
    with smoke.clean_system(
        workshop, make_plans(target, builder=BUILDER)[0], DIST / target
    ) as system:
        machine = InContainer(system)
        machine.write("harness.py", HARNESS.read_bytes())
        installed = machine.execute(system.install_wheels(), {}, 300)
        assert installed.code == 0, installed.output
        defaults = {"allow_software": 1, "cache_dir": ""}
        yield Board(machine, smoke.PYTHON, smoke.DIST, smoke.ENVIRONMENT, defaults)


def _real_gpu_board(folder):
    machine = OnThisMachine(folder)
    machine.write("harness.py", HARNESS.read_bytes())
    wheels = list((DIST / "x86_64").glob("*.whl"))
    assert wheels, "Run ./forge build --target x86_64 first."
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(folder / "site")
    path = os.pathsep.join(filter(None, (str(folder / "site"), os.environ.get("PYTHONPATH"))))
    environment = {"PYTHONPATH": path, "XDG_CACHE_HOME": str(folder / "cache")}
    return Board(machine, sys.executable, str(DIST / "x86_64"), environment, {"cache_dir": ""})


@pytest.fixture(scope="session")
def plain_board(request, tmp_path_factory):
    if request.config.getoption("--real-gpu"):
        yield _real_gpu_board(tmp_path_factory.mktemp("board"))
    else:
        with _container_board(request.getfixturevalue("workshop"), "x86_64") as board:
            yield board


@pytest.fixture(scope="session")
def board(request, plain_board):
    """dist/x86_64: in a clean system with Mesa, or with --real-gpu on this machine."""
    if not request.config.getoption("--asan"):
        return plain_board
    files = plain_board.machine.upload(
        _compiled(request.getfixturevalue("workshop"), "asan"), "asan"
    )
    # Python and Mesa keep memory to the end, so leaks are left to test_endurance.py. The check of
    # the link order looks only at the runtime's file name.
    return plain_board.but(plugin=f"{files}/{PLUGIN}").env(
        LD_PRELOAD=f"{files}/asan-runtime.so libstdc++.so.6",
        ASAN_OPTIONS="detect_leaks=0:quarantine_size_mb=16:exitcode=99:verify_asan_link_order=0",
    )


@pytest.fixture(scope="session")
def arm_board(workshop):
    """dist/rk3399, under QEMU."""
    with _container_board(workshop, "rk3399") as board:
        yield board


@pytest.fixture(scope="session")
def bare_stock(workshop, plain_board):
    """Upstream's delegate, with none of the workarounds that its users come to need."""
    files = plain_board.machine.upload(_compiled(workshop, "stock"), "stock")
    return plain_board.but(files=files, stock=True, defaults={})


@pytest.fixture(scope="session")
def stock(bare_stock):
    """Upstream's delegate, helped as far as starting."""
    bare_stock.machine.write("unversioned/.keep", b"")
    bare_stock.machine.link("unversioned/libOpenCL.so", f"{LIBRARIES}/libOpenCL.so.1")
    return bare_stock.env(
        LD_PRELOAD="libEGL.so.1 libGLESv2.so.2",
        LD_LIBRARY_PATH="/work/unversioned",
        EGL_PLATFORM="surfaceless",
        RUSTICL_DEVICE_TYPE="gpu",
    )


@pytest.fixture(scope="session")
def testkit(workshop, plain_board):
    return plain_board.machine.upload(_compiled(workshop, "default") / "testkit", "testkit")


@pytest.fixture(scope="session")
def simulate(plain_board, testkit):
    """Puts native/testing/simulated_opencl.cc, with these settings, in front of a board's Mesa."""
    machine = plain_board.machine
    machine.write("simulated/.keep", b"")
    machine.link("simulated/libRealOpenCL.so", f"{LIBRARIES}/libOpenCL.so.1")
    for name in ("libOpenCL.so", "libOpenCL.so.1"):
        machine.link(f"simulated/{name}", f"{testkit}/simulated_opencl.so")

    def on(board, **settings):
        variables = {f"SIMULATED_{name.upper()}": value for name, value in settings.items()}
        return board.env(LD_LIBRARY_PATH="/work/simulated", RUSTICL_FEATURES="fp16", **variables)

    return on


@pytest.fixture(scope="session")
def with_python(workshop):
    """A board with another CPython and other packages, ahead of our wheels."""
    from tflite_forge.pythons import conda_python, site_packages

    uploaded = set()

    def upload(board, folder):
        name = f"other/{folder.name}"
        if (board.machine, name) not in uploaded:
            uploaded.add((board.machine, name))
            board.machine.upload(folder, name)
        return f"/work/{name}"

    def make(board, version, *requirements):
        arch = board.machine.system.target.arch
        python = upload(board, conda_python(workshop, version, arch))
        packages = upload(board, site_packages(workshop, version, *requirements, arch=arch))
        return board.but(python=f"{python}/bin/python3").env(PYTHONPATH=f"{packages}:/work/site")

    return make


@pytest.fixture(scope="session")
def google_runtime(board, with_python):
    return with_python(board, "3.11", "tflite-runtime==2.14.0", "numpy==1.26.4")


@pytest.fixture(scope="session")
def litert(board, with_python):
    return with_python(board, "3.11", "ai-edge-litert==2.4.1").but(runtime="ai_edge_litert")


@pytest.fixture(params=["cl", "gl"])
def backend(request):
    return request.param
