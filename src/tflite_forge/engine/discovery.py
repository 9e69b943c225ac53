"""Finds the Docker or Podman engine that answers."""

from __future__ import annotations

import os
import socket
from collections.abc import Sequence
from pathlib import Path

from tflite_forge.engine.client import Engine
from tflite_forge.errors import EngineError


def usual_sockets() -> list[Path]:
    runtime = Path(os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}")
    sockets = [
        Path("/var/run/docker.sock"),
        runtime / "docker.sock",
        Path.home() / ".docker/run/docker.sock",
        Path.home() / ".docker/desktop/docker.sock",
        runtime / "podman/podman.sock",
    ]
    # Podman's system socket is for root alone, so others are not refused by it.
    return [*sockets, Path("/run/podman/podman.sock")] if os.getuid() == 0 else sockets


def listens(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        try:
            probe.connect(str(path))
        except PermissionError:
            raise EngineError(
                f"Permission denied on the container engine's socket, {path}.",
                "Run 'sudo usermod -aG docker $USER' and log in again, or set DOCKER_HOST to an "
                "engine that you may use.",
            ) from None
        except OSError:
            return False
    return True


def find_engine(sockets: Sequence[Path]) -> Engine | None:
    """The engine at DOCKER_HOST if that is set; otherwise the first at `sockets`, if any."""
    if address := os.environ.get("DOCKER_HOST"):
        cure = "Start that engine, or unset DOCKER_HOST."
        if address.startswith("unix://") and not listens(Path(address.removeprefix("unix://"))):
            raise EngineError(f"DOCKER_HOST is {address}, but no engine answers there.", cure)
        try:
            return Engine(address)
        except EngineError as error:
            raise EngineError(f"DOCKER_HOST cannot be used. {error}", cure) from None
    refusal = None
    for path in sockets:
        try:
            if listens(path):
                return Engine(f"unix://{path}")
        except EngineError as error:
            refusal = refusal or error
    if refusal:
        raise refusal
    return None
