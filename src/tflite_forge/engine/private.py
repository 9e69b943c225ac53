"""A Docker engine of our own, for a PC where none is running.

Every process that uses it holds a shared lock on one file. The script that starts the engine waits
for that file's exclusive lock and then stops it, so it ends with its last user, however that ends.
"""

from __future__ import annotations

import fcntl
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO

from tflite_forge import console, host
from tflite_forge.cache import Cache, digest
from tflite_forge.engine.client import Engine
from tflite_forge.engine.discovery import listens
from tflite_forge.errors import EngineError

PATIENCE = 90

SUPERVISOR = """
exec 9<"$1"
shift
"$@" 9<&- &
engine=$!
(flock 9 && kill $engine) &
wait $engine
kill $! 2>/dev/null
"""


def _runtime_folder(cache: Cache) -> Path:
    """Outside the cache, because a socket's path may have only 107 bytes."""
    folder = Path(f"/tmp/tflite-forge-{os.getuid()}-{digest(str(cache.root))[:8]}")
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.is_symlink() or folder.stat().st_uid != os.getuid():
        raise EngineError(f"{folder} belongs to someone else.", "Remove it, then try again.")
    return folder


def dockerd_command(dockerd: str, home: Path, runtime: Path) -> list[str]:
    (runtime / "daemon.json").write_text("{}")
    # Told to use no bridge, Docker deletes one named docker0.
    bridge = "docker0" if Path("/sys/class/net/docker0").exists() else "none"
    return [
        dockerd,
        f"--config-file={runtime}/daemon.json",
        f"--host=unix://{runtime}/docker.sock",
        f"--group={os.getgid()}",
        f"--pidfile={runtime}/docker.pid",
        f"--exec-root={runtime}/run",
        f"--data-root={home}/engine",
        f"--containerd-namespace=tflite-forge-{digest(str(runtime))[:12]}",
        f"--bridge={bridge}",
        "--iptables=false",
        "--ip6tables=false",
        "--ip-forward=false",
        "--ip-masq=false",
    ]


def _start(cache: Cache, runtime: Path) -> None:
    console.note("No container engine is running, so a private one is started for this run.")
    command = dockerd_command(host.require_program("dockerd", "docker.io"), cache.root, runtime)
    sudo = host.as_root("start a private Docker engine")
    log = cache.root / "logs" / "engine.log"
    log.parent.mkdir(exist_ok=True)
    # setsid keeps Ctrl-C from the engine while we still need it to remove containers.
    supervise = ["setsid", "--wait", "sh", "-c", SUPERVISOR, "sh", str(runtime / "users")]
    with log.open("wb") as output:
        process = subprocess.Popen(
            [*sudo, *supervise, *command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env={**os.environ, "PATH": host.search_path()},
        )
    deadline = time.monotonic() + PATIENCE
    while process.poll() is None and time.monotonic() < deadline:
        if listens(runtime / "docker.sock"):
            try:
                Engine(f"unix://{runtime}/docker.sock").close()
                return
            except EngineError:
                pass  # It listens before it has finished starting.
        time.sleep(0.1)
    last_words = "\n".join(log.read_text(errors="replace").splitlines()[-3:])
    error = EngineError(
        f"The private Docker engine did not start:\n{last_words}",
        "Start Docker or Podman yourself, or set DOCKER_HOST to a remote engine.",
    )
    error.log = log
    raise error


def _can_lock(file: IO[str], kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    fcntl.flock(file, fcntl.LOCK_UN)
    return True


def _wait_for_stop(users: IO[str], runtime: Path) -> None:
    """Returns when the engine has stopped, or at once if others still use it."""
    deadline = time.monotonic() + PATIENCE
    while (runtime / "docker.pid").exists() and time.monotonic() < deadline:
        time.sleep(0.1)
        if _can_lock(users, fcntl.LOCK_SH):
            return


@contextmanager
def private_engine(cache: Cache) -> Iterator[Engine]:
    runtime = _runtime_folder(cache)
    with (runtime / "users").open("a+") as users:
        fcntl.flock(users, fcntl.LOCK_SH)
        try:
            with cache.lock("engine", "Starting the engine"):
                if not listens(runtime / "docker.sock"):
                    _start(cache, runtime)
            with closing(Engine(f"unix://{runtime}/docker.sock")) as engine:
                yield engine
        finally:
            fcntl.flock(users, fcntl.LOCK_UN)
            _wait_for_stop(users, runtime)
