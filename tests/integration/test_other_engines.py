"""Podman, Buildah and BuildKit. Every other test uses Docker's classic builder."""

import json
import os
import subprocess
from contextlib import closing
from functools import partial

import pytest

from tests.integration.engines import (
    ULIMITS,
    api_of,
    container_tools,
    copy_image,
    own_docker,
    own_podman,
)
from tflite_forge import build_tree, host, images
from tflite_forge.engine.client import Engine
from tflite_forge.errors import NameTakenError
from tflite_forge.plan import make_plans

pytestmark = [pytest.mark.long, pytest.mark.root]

PLAN = make_plans("rk3399")[0]
(FXDIV,) = (item for item in PLAN.inputs if item.name == "fxdiv")
# Each image, a command that shows it to be whole, and what that prints.
PROOFS = [
    (images.builder_image(PLAN), ["sh", "-c", "touch /work/x /ccache/x && clang -v"], "clang"),
    (
        images.smoke_image(PLAN),
        [
            "qemu-aarch64",
            "/usr/bin/python3",
            "-c",
            "import os; os.mkdir('/work/x'); print(os.uname())",
        ],
        "aarch64",
    ),
]


def run(command, environment, text=""):
    done = subprocess.run(
        command,
        input=text,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def test_buildkit_builds_both_dockerfiles(workshop):
    host.require_program("dockerd", "docker.io")
    with own_docker() as address, closing(Engine(address)) as engine:
        copy_image(images.ensure_base(workshop), workshop.engine.address, address)
        # Debian's client, which another on the PATH may not match.
        build = ["/usr/bin/docker", "build", "--network=host", "--progress=plain"]
        environment = {**os.environ, "DOCKER_HOST": address, "DOCKER_BUILDKIT": "1"}
        for image, command, proof in PROOFS:
            log = run([*build, f"--tag={image.tag}", "-"], environment, image.dockerfile)
            assert "[internal] load build definition" in log
            with engine.container(image.tag) as container:
                outcome = container.run(command, seconds=60)
            assert (outcome.code, proof in outcome.output) == (0, True), outcome.output


def test_a_new_docker_engine_gets_the_base_image(checkout):
    with own_docker() as address, closing(Engine(address)) as engine:
        checkout.environment["DOCKER_HOST"] = address
        (checkout.cache / "downloads" / FXDIV.sha256).unlink()
        assert "Fetch: done" in checkout.run("fetch", "--target=x86_64")
        assert engine.has_image(images.BASE)


def test_buildah_builds_both_dockerfiles(workshop, tmp_path):
    with container_tools() as (folder, environment):
        with api_of(workshop.engine.address) as api, (folder / "base.tar").open("wb") as tar:
            tar.writelines(api.get_image(images.ensure_base(workshop)))
        run(["buildah", "pull", f"docker-archive:{folder}/base.tar"], environment)
        build = ["buildah", "build", "--network=host", *(f"--ulimit={item}" for item in ULIMITS)]
        for image, command, proof in PROOFS:
            (tmp_path / "Dockerfile").write_text(image.dockerfile)
            run([*build, f"--tag={image.tag}", tmp_path], environment)
            start = ["podman", "run", "--rm", "--init", "--network=none", image.tag]
            assert proof in run([*start, *command], environment)


def test_podman_does_every_stage(checkout):
    with own_podman() as address:
        checkout.environment["DOCKER_HOST"] = address
        assert "Podman" in checkout.run("doctor")

        (checkout.cache / "downloads" / FXDIV.sha256).unlink()
        assert "Fetch: done" in checkout.run("fetch", "--target=x86_64")

        checkout.forget("smoke")
        assert "Smoke test x86_64: done" in checkout.run()
        assert json.loads((checkout.dist / "manifest.json").read_text())["tests"]

        checkout.shrink()
        assert "Compile x86_64 (small): done" in checkout.run(*checkout.SMALL)
        checkout.append("native/cmake/plain.c", "int edited;\n")
        assert "going on from the last compile" in checkout.run(*checkout.SMALL)
        with api_of(address) as api:
            assert api.containers(all=True) == []
            ccache, tree = sorted(item["Name"] for item in api.volumes()["Volumes"])
        assert ccache == "tflite-forge-ccache"
        assert build_tree.VOLUME.fullmatch(tree)
        with closing(Engine(address)) as engine:
            named = partial(engine.container, images.BASE, name=tree)
            with named(), pytest.raises(NameTakenError), named():
                pass
