"""Other Pythons, packages and programs, for tests. Each is made once, in the cache."""

import asyncio
import subprocess
import sys

import rattler

from tflite_forge.cache import digest

SUBDIRS = {"aarch64": "linux-aarch64", "x86_64": "linux-64"}
GLIBC = 41  # Of the system that they run in.


def conda_package(workshop, spec, arch="x86_64"):
    """A folder that holds a package of conda-forge, and what it needs."""

    async def install(folder):
        system = [
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(number), rattler.BuildString("0")
            )
            for name, number in (("__glibc", f"2.{GLIBC}"), ("__unix", "0"), ("__linux", "5"))
        ]
        records = await rattler.solve(
            ["conda-forge"],
            [spec],
            platforms=[SUBDIRS[arch], "noarch"],
            virtual_packages=system,
        )
        await rattler.install(
            records,
            folder,
            cache_dir=workshop.cache.root / "test-conda",
            platform=rattler.Subdir(SUBDIRS[arch]),
            show_progress=False,
        )

    return workshop.cache.stage(
        "test-pythons", digest(spec, arch), spec, lambda f: asyncio.run(install(f))
    )


def conda_python(workshop, version, arch="x86_64"):
    """A folder that holds conda-forge's CPython, as bin/python3."""
    return conda_package(workshop, f"python={version}", arch)


def _pip(workshop, action, version, arch, requirements):
    def make(folder):
        platforms = ["manylinux1", "manylinux2010", "manylinux2014"]
        platforms += [f"manylinux_2_{minor}" for minor in range(17, GLIBC + 1)]
        command = [sys.executable, "-m", "pip", *action(folder), "--quiet", "--only-binary=:all:"]
        command += [f"--platform={platform}_{arch}" for platform in platforms]
        subprocess.run([*command, f"--python-version={version}", *requirements], check=True)

    key = digest(action(""), version, arch, requirements)
    return workshop.cache.stage("test-packages", key, "Packages", make)


def site_packages(workshop, version, *requirements, arch="x86_64"):
    """A folder for PYTHONPATH."""

    def action(folder):
        return ["install", "--no-compile", f"--target={folder}"]

    return _pip(workshop, action, version, arch, requirements)


def wheelhouse(workshop, version, *requirements):
    """A folder of wheels."""
    return _pip(workshop, lambda f: ["download", f"--dest={f}"], version, "x86_64", requirements)
