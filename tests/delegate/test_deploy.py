"""invoke deploy, against OpenSSH's server in a container, on this machine's loopback."""

import json
import os
import pty
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.delegate import models
from tests.delegate.board_package import RELEASED
from tests.delegate.conftest import DIST
from tflite_forge.models.flatbuffer import serialize

pytestmark = pytest.mark.mesa


def new_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return Path(f"{path}.pub").read_text()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def terminal(answer):
    """One at which somebody types `answer` to ssh's question about a host key."""
    screen, device = pty.openpty()

    def reply():
        shown = b""
        with suppress(OSError):
            while b"(yes/no" not in shown:
                shown += os.read(screen, 4096)
            os.write(screen, f"{answer}\n".encode())

    person = threading.Thread(target=reply)
    person.start()
    try:
        yield device
    finally:
        os.close(device)
        person.join()
        os.close(screen)


@dataclass(frozen=True)
class Server:
    machine: object
    port: int
    host_key: str
    user_key: Path

    def listing(self):
        return self.machine.run("ls", "-A", "/work", "/tmp")


@pytest.fixture(scope="module")
def server(workshop, tmp_path_factory):
    from tests.support.workstation import workstation
    from tflite_forge.host import require_program

    require_program("ssh-keygen", "openssh-client")
    key, port = tmp_path_factory.mktemp("keys") / "user", free_port()
    with workstation(workshop, network=True) as machine:
        machine.write(".ssh/authorized_keys", new_key(key).encode())
        # Many boards greet every login.
        machine.run("sh", "-c", "echo 'echo Welcome {' > .ssh/rc")
        machine.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "host")
        settings = [f"ListenAddress=127.0.0.1:{port}", "HostKey=/work/host", "PidFile=none"]
        settings += ["PasswordAuthentication=no", "KbdInteractiveAuthentication=no"]
        machine.run("/usr/sbin/sshd", "-f", "/dev/null", *(f"-o{item}" for item in settings))
        yield Server(machine, port, machine.run("cat", "host.pub"), key)


@pytest.fixture
def deploy(workshop, server, tmp_path):
    from tflite_forge import project
    from tflite_forge.pythons import wheelhouse

    (tmp_path / "dist").mkdir()
    (tmp_path / "dist/x86_64").symlink_to(DIST / "x86_64")
    wheels = wheelhouse(workshop, "3.13", "numpy==2.2.6")

    def deploy(
        *arguments,
        host="owner@board",
        host_key=server.host_key,
        user_key=server.user_key,
        port=server.port,
        answer=None,
    ):
        known = tmp_path / "known_hosts"
        known.write_text(f"[127.0.0.1]:{port} {host_key}\n" if host_key else "")
        # The last two would let any host through.
        (tmp_path / "config").write_text(
            f"HostName 127.0.0.1\nPort {port}\nIdentityFile {user_key}\nIdentitiesOnly yes\n"
            f"IdentityAgent none\nUserKnownHostsFile {known}\nGlobalKnownHostsFile /dev/null\n"
            "StrictHostKeyChecking no\nNoHostAuthenticationForLocalhost yes\n"
        )
        command = [sys.executable, "-m", "invoke", "--search-root", project.ROOT, "deploy"]
        command += ["--target=x86_64", f"--host={host}", "--ssh-config=config"]
        command += [f"--offline={wheels}", *arguments]
        with terminal(answer) if answer else nullcontext(subprocess.DEVNULL) as keyboard:
            done = subprocess.run(
                ["setsid", "--wait", *(["--ctty"] if answer else []), *command],
                cwd=tmp_path,
                stdin=keyboard,
                capture_output=True,
                text=True,
                timeout=900,
            )
        assert "Traceback" not in done.stderr, done.stderr
        return done.returncode, done.stdout + done.stderr

    return deploy


def saved_report(folder):
    (path,) = (folder / "dist/x86_64-reports").iterdir()
    return json.loads(path.read_text())


def fields(value, path=""):
    if isinstance(value, list):
        return {name for item in value for name in fields(item, path)}
    if isinstance(value, dict) and path not in ("/wheels", "/results/recommended"):
        return {name for key, item in value.items() for name in fields(item, f"{path}/{key}")}
    return {path}


def test_installs_judges_and_saves_the_report(deploy, server, tmp_path):
    from tflite_forge.deploy import BoardReport

    model, venv = "-it's $(touch oops) é.tflite", "a venv; touch oops"
    (tmp_path / model).write_bytes(serialize(models.conv_then("CEIL")))
    code, output = deploy(f"--model=./{model}", f"--venv=~/{venv}", "--allow-software")
    assert code == 0, output
    for text in ("Installed for  x86_64", "The GPU agrees with the CPU.", "Recommended: "):
        assert text in output
    report = saved_report(tmp_path)
    assert [item["command"] for item in report["results"]] == ["doctor", "verify", "bench"]
    assert report["results"][1]["model"] == model
    assert sorted(report["wheels"]) == sorted(path.name for path in (DIST / "x86_64").glob("*.whl"))
    server.machine.run(f"{venv}/bin/python", "-c", "import tflite_gpu")
    assert "oops" not in server.listing().splitlines()
    assert "tflite-forge." not in server.listing()

    # The stored sample opens, and a program that reads it finds each of its fields today.
    sample = (RELEASED / "board-report.json").read_text()
    assert BoardReport.model_validate_json(sample).version == report["version"]
    assert fields(json.loads(sample)) <= fields(report)


def test_a_board_with_no_gpu_fails_and_its_report_is_kept(deploy, tmp_path):
    (tmp_path / "empty.tflite").touch()
    code, output = deploy("--model=empty.tflite", "--venv=a venv; touch oops")
    assert code == 1
    assert "doctor found no GPU to use, verify cannot run" in output
    assert "empty.tflite is empty." in output
    assert [item["exit_code"] for item in saved_report(tmp_path)["results"]] == [3, 2]


def test_a_failed_installation_shows_its_cause(deploy, server):
    code, output = deploy("--venv=/proc/venv")
    assert code == 1
    assert "could not make a virtual environment in /proc/venv" in output
    assert "tflite-forge." not in server.listing()


@pytest.mark.parametrize("fault", ["unknown host", "changed host", "unknown user", "no server"])
def test_touches_nothing_unless_both_keys_are_known(deploy, server, tmp_path, fault):
    other = new_key(tmp_path / "other")
    change, cure = {
        "unknown host": ({"host_key": ""}, "host key is not known"),
        "changed host": ({"host_key": other}, "host key is not the known one"),
        "unknown user": ({"user_key": tmp_path / "other"}, "ssh-copy-id"),
        "no server": ({"port": free_port()}, "Check that the board is on"),
    }[fault]
    before = server.listing()
    code, output = deploy(**change)
    assert code == 1
    assert cure in output
    assert server.listing() == before


@pytest.mark.parametrize("answer", ["yes", "no"])
def test_at_a_terminal_an_unknown_host_key_needs_a_yes(deploy, server, tmp_path, answer):
    host = f"ssh://owner@board:{server.port}"
    _, output = deploy("--venv=/proc/venv", host=host, host_key="", answer=answer)
    assert ("install.sh failed" if answer == "yes" else "host key is not known") in output
    saved = server.host_key.split()[1] in (tmp_path / "known_hosts").read_text()
    assert saved == (answer == "yes")


@pytest.mark.long
def test_keep_runtime_on_a_board_that_has_none(deploy):
    code, output = deploy("--keep-runtime", "--venv=alone")
    assert code == 1
    assert "tflite_gpu needs a TensorFlow Lite runtime, and none is installed" in output


@pytest.mark.long
def test_the_default_model(deploy, tmp_path):
    code, output = deploy("--allow-software")
    assert code == 0, output
    assert saved_report(tmp_path)["results"][1]["backends"][1]["report"]["gpu_ops"] == 31
