"""More than one machine. TFLITE_FORGE_COLD makes a build as empty-handed as a new machine's."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import requests.certs

from tests.integration.engines import answers, copy_image, free_port, scratch_folder, server
from tflite_forge import host, images
from tflite_forge.engine.private import dockerd_command
from tflite_forge.plan import make_plans

ON_ARM = ("build", "--target=rk3399", "--recipe=small")


@pytest.fixture
def redis(tmp_path):
    port, program = free_port(), host.require_program("redis-server", "redis-server")
    command = [program, "--bind", "127.0.0.1", "--port", str(port), "--requirepass", "sesame"]
    with server([*command, "--save", ""], lambda: answers(port), cwd=tmp_path):
        yield f"redis://sesame@127.0.0.1:{port}"


def counts(output):
    """How many files came from ccache, how many there are, and how many came from the server."""
    found = re.search(r"(\d+) of (\d+) files came from ccache(?:, (\d+) of them)?", output)
    return tuple(int(number or 0) for number in found.groups())


@pytest.mark.root
def test_a_second_machine_takes_every_file_from_redis(checkout, redis):
    checkout.shrink()
    checkout.environment |= {"TFLITE_FORGE_COLD": "1", "TFLITE_FORGE_REMOTE_CACHE": redis}
    assert counts(checkout.run(*checkout.SMALL)) == (0, 4, 0)
    first = checkout.small_library()
    checkout.forget("compiled")
    assert counts(checkout.run(*checkout.SMALL)) == (4, 4, 4)
    assert checkout.small_library() == first
    assert not any("sesame" in log.read_text() for log in checkout.cache.glob("logs/*"))


@pytest.mark.long
@pytest.mark.root
def test_a_warm_machine_fills_redis_with_the_whole_of_tensorflow(checkout, redis):
    before = checkout.delivered()
    checkout.environment["TFLITE_FORGE_REMOTE_CACHE"] = redis
    for cold in "01":
        checkout.environment["TFLITE_FORGE_COLD"] = cold
        checkout.forget("compiled", "packages")
        hits, total, remote = counts(checkout.run())
    assert hits == total == remote > 200
    assert checkout.delivered() == before


def test_distcc_compiles_each_kind_of_file_to_the_same_bytes(checkout, tmp_path):
    checkout.shrink()
    checkout.environment |= {"TFLITE_FORGE_COLD": "1", "TFLITE_FORGE_JOBS": "2"}
    port, log = free_port(), tmp_path / "distccd.log"
    checkout.environment["TFLITE_FORGE_DISTCC"] = f"127.0.0.1:{port}/8"
    command = [sys.executable, "-m", "invoke", "distcc-server", f"--port={port}"]
    options = {"cwd": checkout.root, "env": checkout.environment}
    with log.open("w") as file, server(command, lambda: answers(port), stderr=file, **options):
        assert "warning" not in checkout.run(*ON_ARM)
    done = re.findall(r"COMPILE_OK .*/(\S+)$", log.read_text(), re.M)
    assert sorted(done) == ["plain.c", "plain.cc", "with_header.cc"], log.read_text()
    spread = checkout.small_library()

    # Now both servers are down.
    checkout.forget("compiled")
    checkout.environment["TFLITE_FORGE_REMOTE_CACHE"] = f"redis://127.0.0.1:{port}"
    output = checkout.run(*ON_ARM)
    assert f"no distcc server answers at 127.0.0.1:{port}" in output
    assert "the remote cache did not answer" in output
    assert checkout.small_library() == spread


@pytest.mark.long
@pytest.mark.root
def test_a_remote_engine_needs_none_of_our_files(checkout, workshop, tmp_path):
    port, plan = free_port(), make_plans("x86_64")[0]
    address = f"tcp://127.0.0.1:{port}"
    with scratch_folder() as folder:
        # One self-signed certificate is the authority, the server's and the client's.
        key, certificate = folder / "key.pem", folder / "cert.pem"
        request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
        request += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
        subprocess.run(request, check=True, capture_output=True)
        (folder / "ca.pem").symlink_to(certificate)
        engine = dockerd_command(host.require_program("dockerd", "docker.io"), folder, folder)
        engine += [f"--host={address}", "--tlsverify", f"--tlskey={key}"]
        engine += [f"--tlscacert={certificate}", f"--tlscert={certificate}"]
        hide = 'mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && shift 2 && exec "$@"'
        blind = ["unshare", "--mount", "sh", "-c", hide, "sh", tmp_path, workshop.cache.root]
        local = folder / "docker.sock"
        with server([*blind, *engine], lambda: answers(port) and local.exists()) as process:
            assert not list(Path(f"/proc/{process.pid}/root{tmp_path}").iterdir())
            for image in (images.builder_image(plan), images.smoke_image(plan)):
                tag = images.ensure_image(workshop, image)
                copy_image(tag, workshop.engine.address, f"unix://{local}")
            checkout.environment |= {
                "DOCKER_HOST": address,
                "REQUESTS_CA_BUNDLE": requests.certs.where(),
                "DOCKER_TLS_VERIFY": "1",
                "DOCKER_CERT_PATH": str(folder),
            }
            before = checkout.delivered()
            checkout.forget("smoke")
            assert "Smoke test x86_64: done" in checkout.run()
            assert checkout.delivered() == before
            checkout.shrink()
            assert counts(checkout.run(*checkout.SMALL)) == (0, 4, 0)
            assert b"2.14.1" in checkout.small_library()
