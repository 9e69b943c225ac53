"""Whatever ends a build, the previous dist/ and the cache stay sound and the next run goes on."""

import resource
import signal
import subprocess
import sys

import pytest

from tflite_forge.cache import sha256_of


def compiling(checkout):
    for log in checkout.cache.glob("logs/compile-*"):
        log.unlink()
    process = checkout.start()
    checkout.wait_for_log(process, "compile-*", "compiler identification")
    return process


def containers_of(workshop, process):
    return [key for key, pid in workshop.engine.containers_by_owner().items() if pid == process.pid]


def test_an_interrupted_compile_is_carried_on_by_two_builds_at_once(checkout, workshop):
    before = checkout.delivered()
    checkout.append("native/cmake/artifacts.cmake", "# Another build.\n")

    interrupted = compiling(checkout)
    interrupted.send_signal(signal.SIGINT)
    assert "Run the same command again" in checkout.finish(interrupted, 130)
    assert not containers_of(workshop, interrupted)
    assert not checkout.unfinished()
    assert checkout.delivered() == before

    bereft = compiling(checkout)
    workshop.engine.remove(*containers_of(workshop, bereft))
    assert "was killed: its container was stopped" in checkout.finish(bereft, 1)
    assert checkout.delivered() == before

    killed = compiling(checkout)
    killed.kill()
    checkout.finish(killed, -signal.SIGKILL)
    assert checkout.unfinished()
    assert checkout.delivered() == before

    both = "".join(checkout.finish(process) for process in [checkout.start(), checkout.start()])
    assert both.count("Compile x86_64: done") == 1
    assert "Compile x86_64: waiting for another build" in both
    assert not containers_of(workshop, killed)
    assert not checkout.unfinished()
    plugin = "libtensorflowlite_gpu_delegate.so"
    assert checkout.delivered()[plugin] != before[plugin]


def test_a_compiler_error_is_shown_with_its_log(checkout):
    before = checkout.delivered()
    checkout.shrink()
    checkout.append("native/cmake/plain.cc", "int broken = no_such_name;\n")
    output = checkout.run(code=1)
    assert "plain.cc:4:14: error: use of undeclared identifier 'no_such_name'" in output
    (log,) = checkout.cache.glob("logs/compile-*")
    assert f"Log: {log}\nIf you changed" in output
    assert checkout.delivered() == before


def test_files_that_fail_the_smoke_test_are_not_delivered(checkout):
    before = checkout.delivered()

    checkout.replace(
        "src/tflite_gpu/_plugin.py", "plugin_path(), texts)", 'plugin_path(), {**texts, "x": "1"})'
    )
    output = checkout.run(code=1)
    assert "The smoke test 'OpenCL takes every op and matches the CPU' failed" in output
    assert checkout.delivered() == before


def test_a_patch_that_does_not_fit_stops_the_build(checkout):
    assert "patches apply" in checkout.run("check-patches")
    patch = "patches/tensorflow/0002-keep-loaded-opencl-functions.patch"
    checkout.replace(patch, " absl::Status LoadOpenCL() {", " absl::Status LoadOpenCl() {")
    for task in (("check-patches",), ()):
        assert f"{patch} does not apply: hunk 1" in checkout.run(*task, code=1)


def test_a_write_that_fails_half_way_loses_nothing(checkout):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    before = checkout.delivered()
    assert "File too large" in checkout.run(code=1, preexec_fn=limit_file_size)
    assert checkout.delivered() == before


@pytest.mark.root
@pytest.mark.parametrize("full", ["dist", "cache"])
def test_a_full_disk_loses_nothing(checkout, full):
    folder = checkout.dist.parent if full == "dist" else checkout.cache / "packages"

    def mount(*arguments):
        subprocess.run(["mount", *arguments, folder], check=True)

    mount("-t", "tmpfs", "-o", "size=200m", "tmpfs")
    try:
        checkout.run()
        before = checkout.delivered()
        used = sum(path.stat().st_blocks * 512 for path in folder.rglob("*"))
        mount("-o", f"remount,size={used + (1 << 20)}")
        checkout.append("board/install.sh", "# Another build.\n")

        output = checkout.run(code=1)
        assert "No space left on device\nFree some space" in output
        assert checkout.delivered() == before
        assert not checkout.unfinished()

        mount("-o", "remount,size=200m")
        checkout.run()
        assert sha256_of(checkout.root / "board/install.sh") == checkout.delivered()["install.sh"]
    finally:
        subprocess.run(["umount", folder], check=True)


@pytest.mark.root
def test_after_fetch_and_the_images_a_build_needs_no_network(checkout):
    checkout.forget("packages", "smoke")
    offline = ("unshare", "--net")
    interfaces = [*offline, sys.executable, "-c", "import socket; print(socket.if_nameindex())"]
    assert "eth" not in subprocess.check_output(interfaces, text=True)
    assert "Smoke test x86_64: done" in checkout.run(prefix=offline)


def test_a_finished_build_needs_no_engine(checkout):
    before = checkout.delivered()
    checkout.environment["DOCKER_HOST"] = "unix:///no/such/socket"
    assert "tflite_runtime-2.14.1+forge.3-cp37-abi3" in checkout.run()
    assert checkout.delivered() == before


def test_a_finished_build_loads_no_library_of_a_stage(checkout):
    checkout.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    loaded = {line.rpartition(" ")[2] for line in checkout.run().splitlines()}
    assert "pydantic" in loaded
    assert not loaded & {"debian", "docker", "elftools", "numpy", "rattler", "requests"}
