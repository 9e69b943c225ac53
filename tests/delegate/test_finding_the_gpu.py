import pytest

from tests.delegate import models
from tests.delegate.board import load_error, prove
from tests.delegate.conftest import LIBRARIES

mesa = pytest.mark.mesa
OPENCL = ("libOpenCL.so.1", "libRusticlOpenCL.so.1")


def without(board, *libraries):
    """The loader stops at a broken file of the same name, so the real one stays hidden."""
    folder = "without-" + "-".join(libraries)
    for name in libraries:
        board.machine.write(f"{folder}/{name}", b"")
    return board.env(LD_LIBRARY_PATH=f"{board.machine.root}/{folder}")


def route_of(report):
    return report["partitions"][0]["device"]["route"]


@mesa
def test_finds_the_versioned_opencl_library(board, stock):
    job = {"model": models.one_conv(), "backend": "cl"}
    assert route_of(board.run(prove, **job)) == "libOpenCL.so.1, platform rusticl"
    stock.env(LD_LIBRARY_PATH=None).attempt(prove, **job).assert_fails(
        "Can not open OpenCL library"
    )


@mesa
def test_finds_the_unversioned_opencl_library(board):
    hidden = without(board, "libOpenCL.so.1")
    board.machine.link("without-libOpenCL.so.1/libOpenCL.so", f"{LIBRARIES}/libOpenCL.so.1")
    report = hidden.run(prove, model=models.one_conv(), backend="cl")
    assert route_of(report).startswith("libOpenCL.so,")


@mesa
def test_uses_a_vendors_library_that_has_no_icd_file(board):
    report = board.env(OCL_ICD_VENDORS="/tmp/none").run(
        prove, model=models.one_conv(), backend="cl"
    )
    assert route_of(report).startswith("libRusticlOpenCL.so.1,")


@mesa
def test_looks_past_a_platform_with_no_device(board, stock, simulate):
    job = {"model": models.one_conv(), "backend": "cl"}
    assert "Simulated" in route_of(simulate(board, empty_first=1).run(prove, **job))
    simulate(stock).run(prove, **job)
    simulate(stock, empty_first=1).attempt(prove, **job).assert_fails("clGetDeviceIDs")


@pytest.mark.parametrize("display", [None, ":77"])
def test_gles_starts_headless(board, display):
    report = board.env(DISPLAY=display).run(prove, model=models.one_conv(), backend="gl")
    assert ", device " in route_of(report)


@mesa
@pytest.mark.parametrize("display", [None, ":77"])
def test_stock_gles_does_not_start_headless(stock, display):
    headless = stock.env(EGL_PLATFORM=None, DISPLAY=display)
    headless.attempt(prove, model=models.one_conv(), backend="gl").assert_fails("EGL")


@mesa
@pytest.mark.parametrize(
    ("offered", "environment", "route"),
    [
        ("EGL_MESA_platform_surfaceless", {}, "surfaceless"),
        ("", {"EGL_PLATFORM": "surfaceless"}, "default display"),
        ("EGL_KHR_platform_gbm", {"GBM_ALWAYS_SOFTWARE": 1}, "GBM on /work/gbm/dev/dri/renderD129"),
    ],
)
def test_tries_each_egl_platform(board, testkit, offered, environment, route):
    machine = board.machine
    machine.write("limited/libEGL.so", b"")
    machine.link("limited/libEGL.so.1", f"{testkit}/limited_egl.so")
    machine.link("limited/libRealEGL.so", f"{LIBRARIES}/libEGL.so.1")
    # The first node is no GPU. Mesa's software GBM accepts any character device.
    machine.write("gbm/dev/dri/renderD128", b"")
    machine.link("gbm/dev/dri/renderD129", "/dev/null")
    limited = board.env(
        LD_LIBRARY_PATH="/work/limited",
        LIMITED_EGL_EXTENSIONS=f"EGL_EXT_platform_base {offered}",
        TFLITE_GPU_SYSTEM_ROOT="/work/gbm",
        **environment,
    )
    report = limited.run(prove, model=models.one_conv(), backend="gl")
    assert route_of(report) == f"libEGL.so.1, {route}"


@mesa
def test_auto_goes_on_to_gles_where_there_is_no_opencl(board):
    report = without(board, *OPENCL).run(prove, model=models.one_conv())
    assert report["partitions"][0]["device"]["backend"] == "gl"


@mesa
def test_software_renderers_are_refused_unless_allowed(board, stock, backend):
    message = board.run(load_error, backend=backend, allow_software=None)
    assert "llvmpipe" in message
    assert "is a software renderer, which runs on the CPU (allow_software=1 accepts it)" in message
    stock.run(prove, model=models.one_conv(), backend=backend)


@mesa
def test_allowing_software_once_does_not_allow_it_for_others(board, backend):
    def scenario(h, backend):
        h.delegate(backend=backend)
        return h.error_of(h.delegate, backend=backend, allow_software=0)

    assert "software renderer" in board.run(scenario, backend=backend)


@mesa
def test_a_failure_lists_each_thing_tried(board):
    message = without(board, *OPENCL, "libEGL.so.1").run(load_error)
    for line in (
        "No usable GPU was found",
        "libOpenCL.so.1: /work/without-",
        "file too short",
        "libMaliOpenCL.so.1: not installed",
        "libVivanteOpenCL.so: not installed",
        "libEGL.so: not installed",
        "There is no GPU device node",
    ):
        assert line in message


@mesa
def test_names_the_cure_for_rusticl(board):
    message = board.env(RUSTICL_ENABLE=None).run(load_error, backend="cl")
    assert "platform rusticl: has no device" in message
    assert "export RUSTICL_ENABLE=panfrost" in message


@mesa
def test_names_the_cure_for_a_missing_icd_file(board):
    bare = without(board, "libRusticlOpenCL.so.1").env(OCL_ICD_VENDORS="/tmp/none")
    cure = "There is no ICD file in /etc/OpenCL/vendors"
    assert cure in bare.env(TFLITE_GPU_SYSTEM_ROOT="/tmp/none").run(load_error, backend="cl")
    assert cure not in bare.run(load_error, backend="cl")


@mesa
def test_names_the_cure_for_a_node_without_permission(board):
    node = board.machine.write("locked/dev/mali0", b"")
    locked = board.env(TFLITE_GPU_SYSTEM_ROOT="/work/locked")
    assert "No permission" not in locked.run(load_error, allow_software=0)
    board.command("chmod", "0", node)
    message = locked.run(load_error, allow_software=0)
    assert f"No permission to use {node}" in message
    assert "sudo usermod -aG video $USER" in message


@mesa  # Some drivers, such as PoCL, set variables of their own.
def test_leaves_the_environment_alone(board, backend):
    def scenario(h, model, backend):
        import ctypes
        import itertools

        def variables():
            table = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ")
            return sorted(itertools.takewhile(bool, (table[i] for i in itertools.count())))

        before = variables()
        h.prove(model, backend=backend)
        assert b"DISPLAY=:77" in before
        assert variables() == before, set(variables()) ^ set(before)

    board.env(DISPLAY=":77").run(scenario, model=models.one_conv(), backend=backend)
