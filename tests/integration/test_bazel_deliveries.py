"""What `test --long` has built with Bazel."""

import json
import re

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from tests.integration.conftest import Checkout
from tflite_forge import project
from tflite_forge.cache import sha256_of
from tflite_forge.deliver import checksums
from tflite_forge.elf import read_elf
from tflite_forge.plan import known_recipes
from tflite_forge.release.stage import make_release
from tflite_forge.tiers import BAZEL_DIST

pytestmark = pytest.mark.long
CMAKE_DIST = project.ROOT / "dist"


def manifest_of(folder):
    return json.loads((folder / "manifest.json").read_text())


@pytest.mark.parametrize("target", ["x86_64", "jetson-nano"])
def test_the_manifest_names_the_builder_of_every_file(target):
    manifest = manifest_of(BAZEL_DIST / target)
    assert {file["builder"] for file in manifest["files"].values()} == {"bazel"}
    assert manifest["inputs"]["bazel"]["file"].startswith("bazel-6.5.0-")
    assert ("-march=armv8-a" in manifest["flags"]["c++"]) == (target == "jetson-nano")


@pytest.mark.parametrize("name", ["libtensorflowlite_gpu_delegate.so", "libtensorflowlite_c.so"])
def test_both_builders_export_the_same_symbols(name):
    def exports(dist):
        return read_elf(name, (dist / "x86_64" / name).read_bytes()).exports

    assert exports(BAZEL_DIST) == exports(CMAKE_DIST) != set()


def test_a_release_holds_bazel_and_names_it_as_a_tool(workshop, tmp_path):
    inputs, files = known_recipes().inputs, tmp_path / "release/files"
    make_release(workshop, [BAZEL_DIST / "jetson-nano"], inputs, files.parent)
    (bazel,) = (item for item in inputs if item.name == "bazel")
    assert sha256_of(files / bazel.sha256) == bazel.sha256
    text = (files / "jetson-nano.cdx.json").read_text()
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
    parts = {part["name"]: part for part in json.loads(text)["components"]}
    assert (parts["bazel"]["version"], parts["bazel"]["scope"]) == ("6.5.0", "excluded")


def test_another_checkout_gets_the_same_files_from_the_disk_cache(workshop, tmp_path):
    checkout = Checkout(tmp_path, workshop)
    checkout.forget("compiled", "packages")
    output = checkout.run("build", "--target=x86_64", "--builder=bazel")
    hits, total = re.search(r"(\d+) of (\d+) actions came from", output).groups()
    assert int(hits) == int(total) > 1000
    assert checkout.delivered() == checksums(BAZEL_DIST / "x86_64")
