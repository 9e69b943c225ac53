"""Checks this PC, and changes nothing on it."""

from __future__ import annotations

import os
import platform
import shutil
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

from tflite_forge import host
from tflite_forge.compiler import MEMORY_FOR_A_JOB, job_count
from tflite_forge.engine.discovery import find_engine, usual_sockets
from tflite_forge.errors import ForgeError
from tflite_forge.plan import make_plans
from tflite_forge.settings import Settings

DISK_NEEDED = 8e9


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "warning", "error"]
    subject: str
    text: str


def check_platform(system: str, machine: str) -> Finding:
    if system == "Linux" and machine == "x86_64":
        return Finding("ok", "Host", f"Linux x86_64, Python {platform.python_version()}")
    return Finding(
        "warning",
        "Host",
        f"{system} {machine}: macOS and ARM hosts emulate the linux/amd64 images, which is slow "
        "and untested. A remote x86-64 engine (DOCKER_HOST) avoids that.",
    )


def _check_engine() -> Finding:
    if engine := find_engine(usual_sockets()):
        with closing(engine):
            info = engine.info()
        text = f"{info.name} at {engine.address}, compiling with {job_count(info)} jobs"
        if info.memory < MEMORY_FOR_A_JOB:
            return Finding("warning", "Engine", f"{text}; a compile needs 2 GiB of memory")
        return Finding("ok", "Engine", text)
    installed = host.find_program("dockerd")
    if not installed and not shutil.which("apt-get"):
        raise ForgeError("None is running.", "Start Docker or Podman, or set DOCKER_HOST.")
    plan = "start a private one" if installed else "install docker.io and start a private one"
    if os.getuid() == 0:
        return Finding("ok", "Engine", f"None is running, so a build will {plan}")
    return Finding("warning", "Engine", f"None is running, so a build will ask for sudo to {plan}")


def _check_cache() -> Finding:
    cache = Settings.from_environment().cache
    existing = next(folder for folder in (cache, *cache.parents) if folder.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise ForgeError(f"{cache} cannot be written.", "Set TFLITE_FORGE_CACHE to another folder.")
    free = shutil.disk_usage(existing).free
    text = f"{cache}, {free / 1e9:.0f} GB free"
    if free < DISK_NEEDED:
        return Finding(
            "warning", "Cache", f"{text}; a first build needs {DISK_NEEDED / 1e9:.0f} GB"
        )
    return Finding("ok", "Cache", text)


def _check_config() -> Finding:
    plans = make_plans("all")
    return Finding("ok", "Config", f"{len(plans)} targets, {len(plans[0].patches)} patches")


def examine() -> Iterator[Finding]:
    yield check_platform(platform.system(), platform.machine())
    checks = {"Engine": _check_engine, "Cache": _check_cache, "Config": _check_config}
    for subject, check in checks.items():
        try:
            yield check()
        except ForgeError as error:
            yield Finding("error", subject, f"{error} {error.cure}")
