"""Bazel's disk cache and remote cache, with the real toolchain on a few files."""

import re
import uuid
from contextlib import contextmanager

import pytest

from tests.integration.conftest import Checkout
from tests.integration.engines import answers, free_port, server
from tflite_forge import host

pytestmark = pytest.mark.long

# "open sesame'$", which takes quoting in an address, a shell and a bazelrc.
LOGIN = "me:open%20sesame'$"
NGINX = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log off;
    client_body_temp_path temp; fastcgi_temp_path temp; proxy_temp_path temp;
    scgi_temp_path temp; uwsgi_temp_path temp;
    server {
        listen 127.0.0.1:%d;
        root store;
        auth_basic cache; auth_basic_user_file users;
        location /cache/ { dav_methods PUT; create_full_put_path on; client_max_body_size 0; }
        location /read-only/ { }
    }
}
"""


@contextmanager
def nginx(folder, port):
    folder.mkdir()
    (folder / "nginx.conf").write_text(NGINX % port)
    (folder / "users").write_text("me:{PLAIN}open sesame'$\n")
    command = [host.require_program("nginx", "nginx-light"), "-p", folder, "-c", "nginx.conf"]
    with server([*command, "-e", "stderr"], lambda: answers(port)):
        yield


@pytest.fixture
def small(tmp_path, workshop):
    made = Checkout(tmp_path, workshop)
    made.shrink()
    made.share("downloads")
    made.share("sources")
    return made


def build(checkout, remote="", cold=True):
    """The output; how many actions were cached, how many there are, and how many were remote."""
    checkout.forget("compiled")
    checkout.environment["TFLITE_FORGE_REMOTE_CACHE"] = remote
    checkout.environment["TFLITE_FORGE_COLD"] = str(int(cold))
    output = checkout.run(*checkout.SMALL, "--builder=bazel")
    logs = [log.read_text() for log in checkout.cache.glob("logs/*")]
    # The second is how the password starts in an Authorization header.
    assert not re.search("sesame|bWU6b3Blb", "".join([output, *logs]))
    found = re.search(r"(\d+) of (\d+) actions came from Bazel's cache(?:, (\d+) of them)?", output)
    return output, tuple(int(number or 0) for number in found.groups())


@pytest.mark.root
def test_a_second_machine_takes_every_action_from_nginx(small, tmp_path):
    port = free_port()
    address = f"http://{LOGIN}@127.0.0.1:{port}/cache"
    # No earlier run has left this in the disk cache.
    for name in ("plain.c", "plain.cc"):
        small.append(f"native/bazel/{name}", f"int run_{uuid.uuid4().hex} = 1;\n")
    with nginx(tmp_path / "nginx", port):
        assert build(small, address, cold=False)[1] == (0, 3, 0)
        first = small.small_library()
        output, counts = build(small, address)
        assert counts == (3, 3, 3)
        assert "warning" not in output
        assert small.small_library() == first

    output, counts = build(small, address, cold=False)
    assert f"the remote cache at http://127.0.0.1:{port}/cache cannot be used" in output
    assert counts == (3, 3, 0)
    assert small.small_library() == first


@pytest.mark.root
def test_a_server_that_refuses_us_costs_only_time(small, tmp_path):
    port = free_port()
    with nginx(tmp_path / "nginx", port):
        output, counts = build(small, f"http://me:wrong-sesame@127.0.0.1:{port}/cache")
        assert "cannot be used (HTTP status 401)" in output
        assert counts == (0, 3, 0)
        first = small.small_library()
        output, counts = build(small, f"http://{LOGIN}@127.0.0.1:{port}/read-only")
        assert "the remote cache did not answer, or refused us" in output
        assert counts == (0, 3, 0)
        assert small.small_library() == first


def test_a_compile_error_is_shown(small):
    small.append("native/bazel/plain.cc", "int broken = missing;\n")
    output = small.run(*small.SMALL, "--builder=bazel", code=1)
    assert "error: use of undeclared identifier 'missing'" in output


def test_a_targets_flags_reach_the_compiler(small):
    small.append("targets/rk3588.yaml", "flags: [-mcpu=cortex-a76]\n")
    for target, tuned in (("rk3399", False), ("rk3588", True)):
        small.forget("compiled")
        small.run("compile", f"--target={target}", "--recipe=small", "--builder=bazel")
        assert (b"with dot product" in small.small_library()) == tuned
