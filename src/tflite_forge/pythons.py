"""Other Pythons, packages and programs, for tests and benchmarks. Each is made once."""

from __future__ import annotations

import asyncio
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import rattler

from tflite_forge.cache import digest
from tflite_forge.errors import InputError
from tflite_forge.workshop import Workshop

SUBDIRS = {"aarch64": "linux-aarch64", "x86_64": "linux-64"}
GLIBC = 41  # Of the system that they run in.


def conda_package(workshop: Workshop, spec: str, arch: str = "x86_64") -> Path:
    """A folder that holds a package of conda-forge, and what it needs."""

    async def install(folder: Path) -> None:
        system = [
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(number), rattler.BuildString("0")
            )
            for name, number in (("__glibc", f"2.{GLIBC}"), ("__unix", "0"), ("__linux", "5"))
        ]
        records = await rattler.solve(
            ["conda-forge"],
            [spec],
            platforms=[rattler.Subdir(SUBDIRS[arch]), rattler.Subdir("noarch")],
            virtual_packages=system,
        )
        await rattler.install(
            records,
            folder,
            cache_dir=workshop.cache.root / "test-conda",
            platform=rattler.Subdir(SUBDIRS[arch]),
            show_progress=False,
        )

    def make(folder: Path) -> None:
        try:
            asyncio.run(install(folder))
        except Exception as error:  # rattler's errors share no base class.
            raise InputError(f"{spec} did not come from conda-forge: {error}") from None

    return workshop.cache.stage("test-pythons", digest(spec, arch), spec, make)


def conda_python(workshop: Workshop, version: str, arch: str = "x86_64") -> Path:
    """A folder that holds conda-forge's CPython, as bin/python3."""
    return conda_package(workshop, f"python={version}", arch)


def _pip(
    workshop: Workshop,
    action: Callable[[object], list[str]],
    version: str,
    arch: str,
    requirements: Sequence[str],
) -> Path:
    def make(folder: Path) -> None:
        platforms = ["manylinux1", "manylinux2010", "manylinux2014"]
        platforms += [f"manylinux_2_{minor}" for minor in range(17, GLIBC + 1)]
        command = [sys.executable, "-m", "pip", *action(folder), "--quiet", "--only-binary=:all:"]
        command += [f"--platform={platform}_{arch}" for platform in platforms]
        command += [f"--python-version={version}", *requirements]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            raise InputError(f"pip did not get {' '.join(requirements)}:\n{result.stderr.strip()}")

    key = digest(action(""), version, arch, requirements)
    return workshop.cache.stage("test-packages", key, "Packages", make)


def site_packages(
    workshop: Workshop, version: str, *requirements: str, arch: str = "x86_64"
) -> Path:
    """A folder for PYTHONPATH."""

    def action(folder: object) -> list[str]:
        return ["install", "--no-compile", f"--target={folder}"]

    return _pip(workshop, action, version, arch, requirements)


def wheelhouse(workshop: Workshop, version: str, *requirements: str) -> Path:
    """A folder of wheels."""
    return _pip(workshop, lambda f: ["download", f"--dest={f}"], version, "x86_64", requirements)
