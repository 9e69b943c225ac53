"""Our plugin against upstream's delegate, on this machine's GPU. A kit's entry point."""

from __future__ import annotations

import argparse
import ctypes
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from .inference import Contender, Failed, race
from .rows import Table

# Each back end's name, and upstream's experimental_flags for it alone.
BACKENDS = {"cl": ("OpenCL", "3"), "gl": ("OpenGL ES", "5")}
NO_DRIVER_CACHE = {
    "CUDA_CACHE_DISABLE": "1",
    "MESA_SHADER_CACHE_DISABLE": "true",
    "__GL_SHADER_DISK_CACHE": "0",
}


def _stock_environment(scratch: Path) -> dict[str, str]:
    """The help that upstream's delegate needs before it starts at all."""
    environment = {"EGL_PLATFORM": "surfaceless", "LD_PRELOAD": "libEGL.so.1 libGLESv2.so.2"}
    try:
        ctypes.CDLL("libOpenCL.so.1")
    except OSError:
        return environment
    maps = Path("/proc/self/maps").read_text().splitlines()
    loader = next((line.split(None, 5)[5] for line in maps if "/libOpenCL.so" in line), None)
    if loader:
        (scratch / "libOpenCL.so").symlink_to(loader)
    folders = filter(None, (str(scratch), os.environ.get("LD_LIBRARY_PATH")))
    return {**environment, "LD_LIBRARY_PATH": os.pathsep.join(folders)}


def _compare(
    title: str, ours: Contender, stock: Contender, models: Sequence[Path], rounds: int
) -> Table:
    try:
        device = ours.run(models[0], 0)["device"]
    except Failed as failure:
        if "No usable GPU" not in str(failure):
            raise
        return Table(title, (), ["Not measured: this machine has no GPU for it."])
    done = race([ours, stock], models, rounds, seconds=0.3)
    rows = [*done.rows("latency", "Latency", 0.8), *done.rows("start", "Warm start-up", 0.2)]
    if device["software"]:
        done.notes.append("This is a software renderer. Its times say nothing about a GPU.")
    return Table(f"{title} on {device['name']}, fp32, against stock", rows, done.notes)


def compare_on_gpu(
    kit: Path, rounds: int, backends: Sequence[str] = tuple(BACKENDS), allow_software: bool = False
) -> Iterator[Table]:
    models = sorted((kit / "models").glob("*.tflite"))
    if not models:
        raise Failed(f"{kit / 'models'} holds no .tflite file.")
    # PYTHONPATH may be where this Python has NumPy.
    path = [kit / "runtime", *map(Path, filter(None, os.environ.get("PYTHONPATH", "").split(":")))]
    with tempfile.TemporaryDirectory() as scratch:
        helped = {**NO_DRIVER_CACHE, **_stock_environment(Path(scratch))}
        for backend in backends:
            title, flags = BACKENDS[backend]
            options = {"backend": backend, "precision": "fp32", "cache_dir": f"{scratch}/kernels"}
            options["allow_software"] = str(int(allow_software))
            ours = Contender(
                "our plugin",
                path,
                plugin=kit / "ours.so",
                options=options,
                environment=NO_DRIVER_CACHE,
            )
            stock = Contender(
                "stock",
                path,
                plugin=kit / "stock.so",
                options={"experimental_flags": flags, "is_precision_loss_allowed": "0"},
                environment=helped,
            )
            yield _compare(title, ours, stock, models, rounds)


def main(kit: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="how often each model is measured")
    parser.add_argument("--backend", choices=BACKENDS, help="only this back end")
    parser.add_argument("--allow-software", action="store_true", help="accept llvmpipe as a GPU")
    given = parser.parse_args()
    if given.rounds < 1:
        parser.error("--rounds must be 1 or more")
    backends = [given.backend] if given.backend else list(BACKENDS)
    try:
        for table in compare_on_gpu(kit, given.rounds, backends, given.allow_software):
            print(table.text(), flush=True)
    except Failed as failure:
        sys.exit(f"error: {failure}")
