"""Runs commands on a board through OpenSSH, so the user's keys, agent and ~/.ssh/config apply."""

from __future__ import annotations

import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tflite_forge import host
from tflite_forge.errors import ConfigError, ForgeError

ADDRESS = re.compile(r"[\w\[][\w.@:%/\[\]+-]*", re.ASCII)
SSH_FAILED = 255
# A login script may print anything before this.
MARK = "tflite-forge-output"
IN_FOLDER = f'echo {MARK} && cd -- "$1" && shift && exec "$@"'

CURES = {
    "IDENTIFICATION HAS CHANGED": (
        "The board's host key is not the known one. If you have put a new system on the board, "
        "remove the old key with `ssh-keygen -R HOST`. If not, another machine is answering."
    ),
    "Host key verification failed": (
        "The board's host key is not known. Log in once with ssh, and check the fingerprint."
    ),
    "Permission denied": "Check the user's name, and give the board your key with ssh-copy-id.",
}


class SshError(ForgeError):
    """The board cannot be reached, or the connection broke."""


@dataclass(frozen=True)
class Reply:
    code: int
    output: str
    errors: str


@dataclass(frozen=True)
class Connection:
    address: str
    ssh: Sequence[str]

    def run(self, command: Sequence[str], folder: str = ".", feed: bytes = b"") -> Reply:
        """Each word of `command` arrives as it is. `folder` is from the user's home."""
        remote = shlex.join(["sh", "-c", IN_FOLDER, "sh", folder, *command])
        # Not a pipe, which the process that keeps the connection open might hold.
        with tempfile.TemporaryFile() as file:
            done = subprocess.run(
                [*self.ssh, "--", self.address, remote],
                input=feed,
                stdout=subprocess.PIPE,
                stderr=file,
                check=False,
            )
            file.seek(0)
            errors = file.read().decode(errors="replace").strip()
        _, started, output = done.stdout.decode(errors="replace").partition(f"{MARK}\n")
        if done.returncode == SSH_FAILED or not started:
            cure = next((cure for sign, cure in CURES.items() if sign in errors), "")
            raise SshError(
                f"SSH to {self.address} failed: {errors or 'the connection was closed.'}",
                cure or f"Check that the board is on, and that `ssh {self.address}` gives a shell.",
            )
        return Reply(done.returncode, output, errors)


@contextmanager
def connect(address: str, config: Path | None = None) -> Iterator[Connection]:
    """Logs in at the first command, once. An unknown host key needs a yes at a terminal."""
    if not ADDRESS.fullmatch(address):
        raise ConfigError(
            f"'{address}' is not a host's name." if address else "Name the board with --host.",
            "Write user@board, ssh://user@board:port, or a name from ~/.ssh/config.",
        )
    attended = sys.stdin.isatty()
    # Not in TMPDIR, because a socket's path may have only about 100 bytes.
    with tempfile.TemporaryDirectory(prefix="tflite-forge-ssh-", dir="/tmp") as sockets:
        # These outrank the user's configuration.
        options = {
            "StrictHostKeyChecking": "ask" if attended else "yes",
            "NoHostAuthenticationForLocalhost": "no",
            "BatchMode": "no" if attended else "yes",
            "ConnectTimeout": "30",
            "ServerAliveInterval": "30",
            "RequestTTY": "no",
            "RemoteCommand": "none",
            "ClearAllForwardings": "yes",
            "ForwardX11": "no",
            "LogLevel": "ERROR",
            "ControlMaster": "auto",
            "ControlPath": f"{sockets}/socket",
            "ControlPersist": "60",
        }
        ssh = [host.require_program("ssh", "openssh-client")]
        ssh += ["-F", str(config)] if config else []
        ssh += [f"-o{name}={value}" for name, value in options.items()]
        try:
            yield Connection(address, ssh)
        finally:
            subprocess.run([*ssh, "-O", "exit", "--", address], capture_output=True, check=False)
