"""The boards' profiles, on made-up /proc and /sys trees."""

import itertools

import pytest

from tflite_forge.models.networks import small_convnet

pytestmark = pytest.mark.mesa
_numbers = itertools.count()


def system(board, compatible="", drivers=(), idle=()):
    root = f"system-{next(_numbers)}"
    board.machine.write(f"{root}/proc/device-tree/compatible", f"{compatible}\0".encode())
    for names, inside in ((drivers, "ff9a0000.gpu/driver"), (idle, "module/drivers")):
        for name in names:
            board.machine.write(f"{root}/sys/bus/platform/drivers/{name}/{inside}", b"")
    return f"{board.machine.root}/{root}"


def profiles_of(h, roots):
    import os

    found = []
    for root in roots:
        os.environ["TFLITE_GPU_SYSTEM_ROOT"] = root
        found.append(h.report(h.delegate(backend="gl"))["profile"])
    return found


def test_each_device_tree_name_picks_its_board(board):
    from tflite_forge.plan import known_targets

    boards = {name: t.name for t in known_targets().values() for name in t.device_tree}
    roots = [system(board, f"acme,board\0{name}") for name in boards]
    assert board.run(profiles_of, roots=roots) == list(boards.values())


def test_with_no_known_device_tree_the_kernel_driver_picks_the_family(board):
    cases = [
        ("mali", system(board, drivers=["panfrost"])),
        ("tegra", system(board, "acme,unheard-of", ["gk20a"])),
        ("vivante", system(board, drivers=["galcore"])),
        ("videocore", system(board, drivers=["v3d"])),
        # On an A311D, galcore drives the NPU.
        ("mali", system(board, drivers=["galcore", "mali"])),
        ("generic", system(board, idle=["panfrost"])),
        ("rpi5", system(board, "brcm,bcm2712", ["panfrost"])),
    ]
    assert board.run(profiles_of, roots=[root for _, root in cases]) == [n for n, _ in cases]


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, "gl"), ({"profile": "rk3588"}, "cl"), ({"backend": "cl"}, "cl")],
)
def test_a_jetson_takes_gles_unless_told_otherwise(board, options, expected):
    def scenario(h, model, options):
        return h.prove(model, **options)["partitions"][0]["device"]["backend"]

    jetson = board.env(TFLITE_GPU_SYSTEM_ROOT=system(board, "nvidia,tegra210"))
    assert jetson.run(scenario, model=small_convnet(), options=options) == expected


@pytest.mark.parametrize(
    ("profile", "library"), [("imx8mp", "libVivanteOpenCL.so"), ("generic", "libOpenCL.so.1")]
)
def test_a_profiles_driver_is_tried_first(board, profile, library):
    def scenario(h, profile):
        return h.report(h.delegate(backend="cl", profile=profile))["device"]["route"]

    board.machine.write("vendor/.keep", b"")
    board.machine.link("vendor/libVivanteOpenCL.so", "/usr/lib/x86_64-linux-gnu/libOpenCL.so.1")
    route = board.env(LD_LIBRARY_PATH="/work/vendor").run(scenario, profile=profile)
    assert route.startswith(f"{library}, ")
