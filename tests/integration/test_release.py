import functools
import http.server
import json
import shutil
import subprocess
import sys
import tarfile
import threading

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from tflite_forge import project
from tflite_forge.cache import sha256_of
from tflite_forge.deliver import checksums, verify, write_checksums
from tflite_forge.errors import ForgeError
from tflite_forge.plan import known_recipes
from tflite_forge.release.stage import make_release

TARGETS = ("rk3399", "x86_64")


@pytest.fixture(scope="module")
def release(workshop, tmp_path_factory):
    folder = tmp_path_factory.mktemp("a user's folder")
    for target in TARGETS:
        # As a CI system's artifact store hands them back: with no modes.
        source = project.ROOT / "dist" / target
        shutil.copytree(source, folder / "dist" / target, copy_function=shutil.copyfile)
    command = [sys.executable, "-m", "invoke", f"--search-root={project.ROOT}", "release"]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "release"


@pytest.fixture(scope="module")
def site(release):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=release)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def pip_install(index, folder, *flags):
    command = [sys.executable, "-m", "pip", "--isolated", "install", "--no-deps", "--no-compile"]
    command += [f"--index-url={index}", f"--target={folder}", *flags]
    done = subprocess.run(
        [*command, "tflite-runtime", "tflite-gpu"],
        env={"PIP_CONFIG_FILE": "/dev/null"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


def test_pip_installs_from_each_boards_index(site, tmp_path):
    pip_install(f"{site}/index/x86_64/", tmp_path / "pc")
    use = "import tflite_gpu, tflite_runtime.interpreter; print(tflite_runtime.__version__)"
    version = subprocess.check_output([sys.executable, "-c", use], cwd=tmp_path / "pc", text=True)
    assert version == "2.14.1+forge.3\n"

    pip_install(f"{site}/index/rk3399/", tmp_path / "arm", "--platform=manylinux2014_aarch64")
    plugin = "libtensorflowlite_gpu_delegate.so"
    delivered = project.ROOT / "dist/rk3399" / plugin
    assert sha256_of(tmp_path / "arm/tflite_gpu" / plugin) == sha256_of(delivered)


def test_a_tarball_is_the_tested_folder(release, tmp_path):
    subprocess.run(["sha256sum", "-c", "--quiet", "SHA256SUMS"], cwd=release / "files", check=True)
    subprocess.run(["tar", "-xf", release / "files/rk3399.tar.gz", "-C", tmp_path], check=True)
    assert checksums(tmp_path / "rk3399") == checksums(project.ROOT / "dist/rk3399")
    assert (tmp_path / "rk3399/benchmark_model").stat().st_mode & 0o100
    with tarfile.open(release / "files/licenses.tar.gz") as licenses:
        assert "licenses/xnnpack/LICENSE" in licenses.getnames()


def test_the_sbom_is_valid_and_names_what_is_compiled_in(release):
    text = (release / "files/rk3399.cdx.json").read_text()
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
    parts = {part["name"]: part for part in json.loads(text)["components"]}
    assert parts["tensorflow"]["purl"] == "pkg:deb/debian/tensorflow@2.14.1%2Bdfsg?arch=source"
    assert parts["tensorflow"]["properties"][0]["value"].startswith("tensorflow/0001-")
    assert [parts[name]["scope"] for name in ("xnnpack", "numpy")] == ["required", "excluded"]
    assert "timestamp" not in text


def test_a_release_serves_as_the_mirror(site, checkout):
    checkout.forget("downloads")
    checkout.environment["TFLITE_FORGE_MIRROR"] = f"{site}/files"
    output = checkout.run("fetch")
    assert "Fetch from the mirror: done" in output
    assert "The mirror gave" not in output


def resign(folder):
    (folder / "SHA256SUMS").unlink()
    write_checksums(folder)


def edit_manifest(folder, edit):
    manifest = json.loads((folder / "manifest.json").read_text())
    edit(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))
    resign(folder)


CHANGES = {
    "has changed since it was built": lambda f: (f / "install.sh").write_text("edited"),
    "has changed since the tests": lambda f: [(f / "install.sh").write_text("edited"), resign(f)],
    "extra.whl was added after the tests": lambda f: (f / "extra.whl").touch(),
    "shows no tested build: tests": lambda f: edit_manifest(f, lambda m: m["tests"].clear()),
    "was tested as rpi4": lambda f: edit_manifest(f, lambda m: m["target"].update(name="rpi4")),
    "is no longer pinned": lambda f: edit_manifest(
        f, lambda m: m["inputs"]["abseil"].update(sha256="0" * 64)
    ),
}


@pytest.mark.parametrize("message", CHANGES)
def test_a_changed_build_is_refused_and_the_last_release_stays(
    workshop, release, tmp_path, message
):
    folder = shutil.copytree(project.ROOT / "dist/x86_64", tmp_path / "x86_64")
    CHANGES[message](folder)
    with pytest.raises(ForgeError, match=message):
        make_release(workshop, [folder], known_recipes().inputs, release)
    verify(release / "files")


def test_one_wheel_name_may_not_mean_two_files(workshop, tmp_path):
    first, second = project.ROOT / "dist/x86_64", tmp_path / "twin"
    wheel = next(shutil.copytree(first, second).glob("tflite_gpu*.whl"))
    wheel.write_bytes(b"another build")

    def edit(manifest):
        manifest["target"]["name"] = "twin"
        manifest["files"][wheel.name]["sha256"] = sha256_of(wheel)

    edit_manifest(second, edit)
    with pytest.raises(ForgeError, match="twin and x86_64 hold different files"):
        make_release(workshop, [first, second], known_recipes().inputs, tmp_path / "release")


def test_a_strangers_folder_is_not_replaced(workshop, tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(ForgeError, match="is no release of ours"):
        make_release(workshop, [project.ROOT / "dist/x86_64"], known_recipes().inputs, tmp_path)
    assert (tmp_path / "notes.txt").exists()
