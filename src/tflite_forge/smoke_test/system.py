"""A clean Debian system of the target's architecture, with Mesa's software GPU."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tflite_forge import archives, images, sources
from tflite_forge.config.targets import Target
from tflite_forge.engine.client import Container
from tflite_forge.plan import Plan
from tflite_forge.workshop import Workshop

DIST = "/work/dist"
SITE = "/work/site"
PYTHON = "/usr/bin/python3"
NUMPY = "/work/inputs/smoke-numpy"

ENVIRONMENT = {"RUSTICL_ENABLE": "llvmpipe", "PYTHONPATH": f"{SITE}:{NUMPY}"}
LOADERS = {"aarch64": "ld-linux-aarch64.so.1", "x86_64": "ld-linux-x86-64.so.2"}


@dataclass(frozen=True)
class System:
    """Builds the command lines that start the target's programs in `container`."""

    container: Container
    target: Target
    wheels: tuple[str, ...]

    def launch(self, *command: str, cpu: str = "") -> list[str]:
        if not self.target.qemu_cpus:
            return list(command)
        return [f"qemu-{self.target.arch}", "-cpu", cpu or self.target.qemu_cpus[0], *command]

    def install_wheels(self) -> list[str]:
        pip = (PYTHON, "-m", "pip", "install", "--no-index", "--no-deps", "--no-compile")
        return self.launch(*pip, f"--target={SITE}", *self.wheels)

    def on_oldest_glibc(self, *command: str) -> list[str]:
        """Starts `command` through glibc 2.17's own loader, which shares nothing with Debian's."""
        triple = f"{self.target.arch}-conda-linux-gnu"
        toolchain = "/work/inputs/toolchain"
        glibc = f"{toolchain}/{triple}/sysroot/lib64"
        search = f"{glibc}:/work/inputs/python/lib:{self._gcc_libraries(toolchain, triple)}"
        return self.launch(
            f"{glibc}/{LOADERS[self.target.arch]}", "--library-path", search, *command
        )

    def find(self, pattern: str) -> str:
        """The first path in the container that matches a shell pattern of ours."""
        listing = ["busybox", "sh", "-c", f"set -- {pattern}; echo $1"]
        return self.container.run(listing, seconds=60).output

    def _gcc_libraries(self, toolchain: str, triple: str) -> str:
        return self.find(f"{toolchain}/lib/gcc/{triple}/*")


def prepare(workshop: Workshop, plan: Plan) -> tuple[str, list[Path]]:
    """The system's image, and the inputs to unpack in it."""
    tars = sources.unpacked(workshop, plan.inputs_for("smoke") + plan.inputs_for("oldest"))
    return images.ensure_image(workshop, images.smoke_image(plan)), tars


@contextmanager
def clean_system(workshop: Workshop, plan: Plan, files: Path) -> Iterator[System]:
    """With `files` in DIST, and no network."""
    image, tars = prepare(workshop, plan)
    with workshop.engine.container(image) as container:
        for tar in tars:
            container.put_tar(tar)
        container.put(archives.read_folder(files, "dist"))
        wheels = tuple(f"{DIST}/{wheel.name}" for wheel in sorted(files.glob("*.whl")))
        yield System(container, plan.target, wheels)
