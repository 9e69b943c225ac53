"""tflite-gpu doctor, on made-up system trees. No board's driver runs: only Mesa's llvmpipe."""

import pytest

from tests.delegate.board_package import RELEASED, cli, cli_json, new_folder, with_fault

pytestmark = pytest.mark.mesa

LIB = "usr/lib/aarch64-linux-gnu"
COMPATIBLE, RENDER = "proc/device-tree/compatible", "dev/dri/renderD128"
MESA = dict.fromkeys(f"{LIB}/lib{name}" for name in ("EGL.so.1", "GLESv2.so.2", "EGL_mesa.so.0"))
LIBMALI = f"{LIB}/mali/libmali.so.1"
GLVND = "usr/share/glvnd/egl_vendor.d/10_nvidia.json"
NVIDIA_EGL = f"{LIB}/tegra-egl/libEGL_nvidia.so.0"
LOCKED, GONE = "a file that may not be opened", "no such file"


def kernel_driver(name):
    return {RENDER: None, "sys/class/drm/renderD128/device/driver": f"-> ../drivers/{name}"}


RK3399 = {
    COMPATIBLE: "pine64,rockpro64\0rockchip,rk3399\0",
    "proc/device-tree/model": "Pine64 RockPro64\0",
}
TREES = {
    "libmali": {
        **RK3399,
        **kernel_driver("rockchip-drm"),
        "dev/mali0": None,
        LIBMALI: None,
        "etc/OpenCL/vendors/mali.icd": "libmali.so.1\n",
    },
    "panfrost": {**RK3399, **kernel_driver("panfrost"), **MESA},
    "jetson": {
        COMPATIBLE: "nvidia,p3450-0000\0nvidia,jetson-nano\0nvidia,tegra210\0",
        **dict.fromkeys(["dev/nvmap", "dev/nvhost-ctrl-gpu", NVIDIA_EGL, *list(MESA)[:2]]),
        GLVND: '{"ICD": {"library_path": "libEGL_nvidia.so.0"}}',
    },
    "vivante": {
        COMPATIBLE: "fsl,imx8mp-evk\0fsl,imx8mp\0",
        **dict.fromkeys(["dev/galcore", "usr/lib/libGAL.so", "usr/lib/libVivanteOpenCL.so"]),
        "etc/OpenCL/vendors/Vivante.icd": "libVivanteOpenCL.so\n",
    },
}


def in_tree(board, name, changes=()):
    from tflite_forge.archives import Entry

    root = new_folder(board)
    files = {k: v or "" for k, v in {**TREES[name], **dict(changes)}.items() if v != GONE}
    board.machine.system.container.put(
        Entry(
            f"{root.removeprefix('/work/')}/{path}",
            b"" if text.startswith("-> ") else text.encode(),
            link=text[3:] if text.startswith("-> ") else "",
        )
        for path, text in files.items()
    )
    for path in (path for path, text in files.items() if text == LOCKED):
        board.command("chmod", "0", f"{root}/{path}")
    return board.env(TFLITE_GPU_SYSTEM_ROOT=root)


@pytest.fixture(scope="module")
def no_driver(plain_board):
    """Nothing starts, as on a board whose driver is at fault."""
    return plain_board.env(RUSTICL_ENABLE=None, __EGL_VENDOR_LIBRARY_DIRS="/none")


def test_lists_a_sound_board_and_runs_each_back_end(plain_board, simulate):
    mali = in_tree(simulate(plain_board, gpu="mali-t860"), "libmali")
    # As the wheel installed it.
    result = mali.command("/work/site/bin/tflite-gpu", "doctor")
    assert result.code == 0, result.output
    for text in (
        "Pine64 RockPro64, Rockchip RK3399 (Mali-T860)",
        f"Arm Mali: /{LIBMALI}",
        "/etc/OpenCL/vendors/mali.icd: libmali.so.1",
        "/dev/mali0: -rw-r--r--, group 1000, usable",
        "/dev/dri/renderD128 (rockchip-drm)",
        "works on Mali-T860",
        "is a software renderer",
        "No faults were found.",
    ):
        assert text in result.output


@pytest.mark.parametrize(
    ("tree", "changes", "cures"),
    [
        ("libmali", {"dev/mali0": LOCKED}, ['/dev/mali0 && sudo usermod -aG video "$USER"']),
        ("libmali", {LIBMALI: GONE}, ["mali.icd.off", "sudo apt install ./libmali-"]),
        ("libmali", {"dev/mali0": GONE}, ["sudo modprobe panfrost"]),
        ("libmali", {COMPATIBLE: "rockchip,rk3588s\0"}, ["sudo cp mali_csffw.bin /lib/firmware/"]),
        ("panfrost", {LIBMALI: None}, ["sudo apt remove 'libmali*'"]),
        (
            "panfrost",
            {f"{LIB}/libGLESv2.so.2": GONE, f"{LIB}/libRusticlOpenCL.so.1": None},
            ["sudo apt install libegl1 libegl-mesa0 libgles2", "export RUSTICL_ENABLE=panfrost"],
        ),
        ("jetson", {GLVND: GONE, "dev/nvmap": LOCKED}, ["usermod -aG", "nvidia-l4t-3d-core"]),
        (
            "jetson",
            {"dev/nvmap": GONE, "dev/nvhost-ctrl-gpu": GONE, ".dockerenv": None},
            ["docker run --runtime nvidia"],
        ),
        ("vivante", {"dev/galcore": GONE}, ["sudo modprobe galcore"]),
        (
            "vivante",
            {"dev/galcore": GONE, **kernel_driver("etnaviv")},
            ["sudo modprobe -r etnaviv"],
        ),
        (
            "vivante",
            dict.fromkeys(list(TREES["vivante"])[2:], GONE),
            ["imx-gpu-viv"],
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_gives_the_cure_for_each_fault_and_no_other(no_driver, tree, changes, cures):
    answer = cli_json(in_tree(no_driver, tree, changes), "doctor")
    assert answer["exit_code"] == 3
    assert len(answer["faults"]) == len(cures), answer["faults"]
    for fault, cure in zip(answer["faults"], cures, strict=True):
        assert cure in fault["cure"]
        assert no_driver.command("sh", "-n", "-c", fault["cure"]).code == 0


def test_a_crashing_driver_is_a_fault(workshop, plain_board):
    faulty = in_tree(with_fault(workshop, plain_board, "crash"), "libmali")
    result = cli(faulty, "doctor", "--allow-software")
    assert result.code == 1
    assert "OpenCL is faulty: it crashed with SIGSEGV" in result.output
    assert "works on llvmpipe" in result.output


def test_warns_of_another_boards_installation(no_driver):
    venv = new_folder(no_driver)
    assert no_driver.command("python3", "-m", "venv", "--without-pip", venv).code == 0
    note = "tflite-gpu-target.json"
    no_driver.machine.write(f"{venv[6:]}/{note}", (RELEASED / note).read_bytes())
    installed = no_driver.but(python=f"{venv}/bin/python")
    right, wrong = (cli(in_tree(installed, tree), "doctor") for tree in ("libmali", "jetson"))
    assert "Installed for  rk3399" in right.output
    assert "warning: The wheel" not in right.output
    assert "warning: The wheel was installed for rk3399, and this board is" in wrong.output
    assert "unavailable, as on every Jetson" in wrong.output


def test_warns_of_another_architectures_wheel(no_driver):
    from tests.delegate.conftest import DIST

    (wheel,) = (DIST / "rk3399").glob("tflite_gpu-*.whl")
    folder = new_folder(no_driver)
    path = no_driver.machine.write("other.whl", wheel.read_bytes())
    assert no_driver.command("python3", "-m", "zipfile", "-e", path, folder).code == 0
    result = cli(
        no_driver.env(PYTHONPATH=f"{folder}:{no_driver.environment['PYTHONPATH']}"), "doctor"
    )
    assert result.code == 3
    assert "The wheel is for aarch64, and this Python is x86_64." in result.output
