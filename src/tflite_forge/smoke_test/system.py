"""A clean Debian system of the target's architecture, with Mesa's software GPU."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tflite_forge import archives, images, sources
from tflite_forge.config.targets import Target
from tflite_forge.plan import Plan
from tflite_forge.workshop import Workshop

if TYPE_CHECKING:
    from tflite_forge.engine.client import Container

DIST = "/work/dist"
SITE = "/work/site"
PYTHON = "/usr/bin/python3"
NUMPY = "/work/inputs/smoke-numpy"

ENVIRONMENT = {"RUSTICL_ENABLE": "llvmpipe", "PYTHONPATH": f"{SITE}:{NUMPY}"}
# A processor with no AVX.
OLD_PC = "Nehalem"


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

    @property
    def oldest_cpu(self) -> str:
        return self.target.qemu_cpus[0] if self.target.qemu_cpus else OLD_PC

    def oldest_python(self, *arguments: str) -> list[str]:
        """Starts conda-forge's Python on glibc 2.17, whose folder QEMU puts in front of /."""
        toolchain = "/work/inputs/toolchain"
        triple = f"{self.target.arch}-conda-linux-gnu"
        return [
            f"qemu-{self.target.arch}",
            *("-cpu", self.oldest_cpu),
            *("-L", f"{toolchain}/{triple}/sysroot"),
            *("-E", f"LD_LIBRARY_PATH={self._find(f'{toolchain}/lib/gcc/{triple}/*')}"),
            *("-E", f"PYTHONPATH={SITE}:/work/inputs/numpy"),
            self._find("/work/inputs/python/bin/python3.?"),
            *arguments,
        ]

    def _find(self, pattern: str) -> str:
        """The first path in the container that matches a shell pattern of ours."""
        listing = ["busybox", "sh", "-c", f"set -- {pattern}; echo $1"]
        return self.container.run(listing, seconds=60).output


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
