import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tflite_forge import archives, images, project
from tflite_forge.cache import Cache
from tflite_forge.deliver import checksums
from tflite_forge.engine.discovery import listens
from tflite_forge.engine.private import private_engine
from tflite_forge.plan import make_plans


@pytest.fixture(scope="module")
def container(workshop):
    image = images.ensure_image(workshop, images.builder_image(make_plans("x86_64")[0]))
    with workshop.engine.container(image) as opened:
        yield opened


def test_a_container_has_no_privileges_and_no_network(container):
    status = container.run(["cat", "/proc/self/status"], seconds=10).output
    for line in ("Uid:\t1000", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1"):
        assert line in status
    assert len(container.run(["cat", "/proc/net/route"], seconds=10).output.splitlines()) <= 1


def test_files_come_back_owned_by_the_caller(container, tmp_path):
    container.put([archives.Entry("out/a b/é", b"bytes")])
    container.get("/work/out", tmp_path)
    assert (tmp_path / "a b/é").read_bytes() == b"bytes"
    assert (tmp_path / "a b/é").stat().st_uid == os.getuid()


def test_a_command_is_stopped_at_its_time_limit(container):
    assert container.run(["sleep", "60"], seconds=1).timed_out


@pytest.mark.parametrize("target", ["rk3399", "x86_64"])
def test_the_manifest_describes_the_delivery(target):
    folder = project.ROOT / "dist" / target
    manifest = json.loads((folder / "manifest.json").read_text())
    sums = checksums(folder)
    assert {name: file["sha256"] for name, file in manifest["files"].items()}.items() < sums.items()
    assert {file["builder"] for file in manifest["files"].values()} == {"cmake"}
    assert "bazel" not in manifest["inputs"]
    assert "licenses/tensorflow/LICENSE" in manifest["files"]
    assert "clang-19" in manifest["builder_packages"]
    assert ("-march=armv8-a" in manifest["flags"]["c++"]) == (target == "rk3399")
    cpus = {test["cpu"] for test in manifest["tests"]}
    assert ("emulated cortex-a72 (QEMU)" in cpus) == (target == "rk3399")


def host_networking():
    forwarding = Path("/proc/sys/net/ipv4/ip_forward").read_text()
    return forwarding, sorted(os.listdir("/sys/class/net")), Path("/proc/net/route").read_text()


@pytest.mark.root
def test_the_private_engine_ends_with_its_last_user(tmp_path):
    cache, before = Cache(tmp_path / "a cache"), host_networking()
    with private_engine(cache) as first:
        with private_engine(cache) as second:
            assert second.address == first.address
        assert first.info().name.startswith("Docker")
        assert host_networking() == before
    assert not listens(Path(first.address.removeprefix("unix://")))


USER = """
import pathlib, sys, time
from tflite_forge.cache import Cache
from tflite_forge.engine.private import private_engine
with private_engine(Cache(pathlib.Path(sys.argv[1]))) as engine:
    print(engine.address.removeprefix("unix://"), flush=True)
    time.sleep(600)
"""


@pytest.mark.root
def test_the_private_engine_ends_when_its_user_is_killed(tmp_path):
    with subprocess.Popen([sys.executable, "-c", USER, tmp_path], stdout=subprocess.PIPE) as user:
        socket = Path(user.stdout.readline().decode().strip())
        assert listens(socket)
        user.kill()
    deadline = time.monotonic() + 60
    while socket.with_name("docker.pid").exists() and time.monotonic() < deadline:
        time.sleep(0.2)
    assert not listens(socket)
