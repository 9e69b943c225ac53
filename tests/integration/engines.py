"""Engines of a test's own, which start empty and are removed with all that they hold."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import docker
from tflite_forge import host
from tflite_forge.cache import Cache
from tflite_forge.engine.discovery import listens
from tflite_forge.engine.private import private_engine

# Podman's and Buildah's defaults are above the hard limits of some machines.
ULIMITS = ["nofile=4096:4096", "nproc=4096:4096"]


def api_of(address):
    return closing(docker.APIClient(address, version="auto", timeout=600))


def copy_image(tag, source, destination):
    with api_of(source) as giver, api_of(destination) as taker:
        list(taker.load_image(giver.get_image(tag)))


@contextmanager
def scratch_folder():
    """With a path short enough for a socket."""
    folder = Path(tempfile.mkdtemp(prefix="forge-"))
    try:
        yield folder
    finally:
        mounts = [line.split()[1] for line in Path("/proc/mounts").read_text().splitlines()]
        for mount in reversed(mounts):
            if Path(mount).is_relative_to(folder):
                subprocess.run(["umount", mount], check=True)
        shutil.rmtree(folder)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as unused:
        return unused.getsockname()[1]


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def server(command, ready, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            deadline = time.monotonic() + 300
            while not ready():
                assert process.poll() is None, f"{command} ended with {process.returncode}"
                assert time.monotonic() < deadline, f"{command} did not start"
                time.sleep(0.1)
            yield process
        finally:
            process.terminate()


@contextmanager
def own_docker():
    """Gives its address."""
    with scratch_folder() as folder, private_engine(Cache(folder)) as engine:
        yield engine.address


@contextmanager
def container_tools():
    """Gives a folder, and the variables that keep Podman's and Buildah's state in it."""
    host.require_program("podman", "podman", "runc", "catatonit")
    host.require_program("buildah", "buildah")
    with scratch_folder() as folder:
        (folder / "containers.conf").write_text(
            f"[containers]\ndefault_ulimits = {ULIMITS}\n"
            # crun refuses a machine that has both versions of cgroups.
            f"[engine]\nruntime = 'runc'\ntmp_dir = '{folder}/tmp'\nevents_logger = 'file'\n"
        )
        (folder / "storage.conf").write_text(
            f"[storage]\ndriver = 'overlay'\ngraphroot = '{folder}/root'\n"
            f"runroot = '{folder}/run'\n"
        )
        variables = {
            "BUILDAH_RUNTIME": "runc",
            "CONTAINERS_CONF": str(folder / "containers.conf"),
            "CONTAINERS_STORAGE_CONF": str(folder / "storage.conf"),
        }
        yield folder, {**os.environ, **variables}


@contextmanager
def own_podman():
    """Gives its address."""
    with container_tools() as (folder, environment):
        socket = folder / "podman.sock"
        command = ["podman", "system", "service", "--time=0", f"unix://{socket}"]
        with server(command, lambda: listens(socket), env=environment):
            yield f"unix://{socket}"
