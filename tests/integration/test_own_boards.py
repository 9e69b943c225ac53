"""A user's own board, patches and TensorFlow, in a folder outside the checkout."""

import json
import re
import tarfile

import pytest

from tflite_forge import __version__, project, sources
from tflite_forge.deliver import verify
from tflite_forge.plan import known_targets, make_plans

DOCUMENTED = re.search(r"```yaml\n(.*?)```", (project.ROOT / "docs/boards.md").read_text(), re.S)[1]
VERSION_H = "tensorflow/core/public/version.h"
PATCH = f"""Mark the version

So that a test can see the patch in the binary.

Upstream: not for upstream

--- a/{VERSION_H}
+++ b/{VERSION_H}
@@ -1 +1 @@
-#define TF_VERSION_SUFFIX ""
+#define TF_VERSION_SUFFIX "-patched"
"""


@pytest.fixture
def write(checkout, tmp_path):
    folder = tmp_path / "mes cartes é"
    checkout.environment["TFLITE_FORGE_CONFIG"] = str(folder)

    def write(name, text):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        return folder / name

    return write


def test_the_documented_boards_flags_and_patch_reach_the_binary(checkout, write):
    checkout.shrink()
    write("targets/my-board.yaml", DOCUMENTED)
    write("patches/tensorflow/0001-mark.patch", PATCH)
    output = checkout.run("build", "--target=my-board", "--recipe=small")
    assert "Compile my-board (small): done" in output
    assert b"2.14.1-patched" in checkout.small_library()
    assert b"with dot product" in checkout.small_library()


def test_a_recipe_builds_the_users_tree_or_names_the_hunk(checkout, workshop, write):
    (pinned,) = (item for item in make_plans("x86_64")[0].inputs if item.name == "tensorflow")
    recipe = "version: 1\nrecipes:\n  mine:\n    extends: small\n    source: inputs/tensorflow\n"
    folder = write("recipes.yaml", recipe).parent
    with tarfile.open(sources.unpacked(workshop, [pinned])[0]) as tar:
        tar.extractall(folder, filter="data")
    checkout.shrink()

    def edit(name, old, new):
        path = folder / "inputs/tensorflow" / name
        path.write_text(path.read_text().replace(old, new))

    edit(VERSION_H, 'SUFFIX ""', 'SUFFIX "-mine"')
    checkout.run("build", "--target=x86_64", "--recipe=mine")
    assert b"2.14.1-mine" in checkout.small_library()

    wrapper = "tensorflow/lite/delegates/gpu/cl/opencl_wrapper.cc"
    edit(wrapper, "absl::Status LoadOpenCL() {", "absl::Status LoadOpenCL(int) {")
    output = checkout.run("build", "--target=x86_64", "--recipe=mine", code=1)
    assert "0002-keep-loaded-opencl-functions.patch does not apply: hunk 1" in output
    assert wrapper in output


def test_a_failing_target_does_not_stop_the_others(checkout, write):
    write("targets/broken.yaml", "version: 1\nextends: x86_64\npatches: [../tensorflow]")
    write("tensorflow/0001-mark.patch", PATCH.replace("-#define TF", "-#define NO"))
    output = checkout.run("build", "--target=broken,rk3399", code=1)
    assert re.search(r"^broken .* failed: .*0001-mark.patch does not apply: hunk 1", output, re.M)
    assert re.search(r"^rk3399 .* passed", output, re.M)
    assert "1 of 2 targets failed: broken." in output
    verify(checkout.root / "dist/rk3399")


@pytest.mark.long
def test_a_users_profile_is_embedded_tested_and_named(checkout, write):
    board = "version: 1\nextends: x86_64\ndevice_tree: ['acme,pc']\nbackends: [gl, cl]\n"
    write("targets/acme.yaml", board + "precision: fp16\nsmoke_opencl: mali-g610")
    checkout.run("build", "--target=acme")
    wheels = sorted(path.name.split("-")[1] for path in checkout.root.glob("dist/acme/*.whl"))
    assert wheels == [f"{__version__}+acme", "2.14.1+forge.3.acme"]
    assert (checkout.root / "dist/acme/tflite-2.14.1+forge.3.acme-x86_64-sdk.tar.gz").exists()
    log = (checkout.cache / "logs/smoke-test-acme.log").read_text()
    devices = [json.loads(line) for line in re.findall(r"^DEVICE (.*)", log, re.M)]
    assert [(d["profile"], d["backend"], d["precision"]) for d in devices] == [
        ("acme", "gl", "fp16"),
        ("acme", "cl", "fp16"),
    ]


@pytest.mark.long
def test_every_board_builds_and_passes(checkout):
    checkout.share("smoke")
    checkout.run("build", "--target=all")
    for name, target in known_targets().items():
        manifest = json.loads((checkout.root / "dist" / name / "manifest.json").read_text())
        tests = json.dumps(manifest["tests"])
        assert all(f"emulated {cpu} " in tests for cpu in target.qemu_cpus)
        assert ("simulated vivante" in tests) == name.startswith(("coral", "imx8"))
        assert ("where there is none" in tests) == name.startswith(("jetson", "rpi"))
    checkout.run("release", "--target=all")
    assert len(list(checkout.root.glob("release/index/*.whl"))) == 4
