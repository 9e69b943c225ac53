"""How long builds take. Each runs in a new process, as a user's would."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tflite_forge import build_tree, images, pipeline, project, sources
from tflite_forge.bench.metered import USAGE, VOLUME, Metered
from tflite_forge.bench.portable.rows import Row, Table
from tflite_forge.compiler import MEMORY_FOR_A_JOB, PLUGIN, job_count
from tflite_forge.errors import ForgeError
from tflite_forge.plan import make_plans
from tflite_forge.workshop import Workshop

BOARD, SECOND_BOARD = "rk3399", "rk3588"
PROJECT = ("board", "docker", "native", "patches", "src/tflite_gpu", "targets")
# Its file is of a middling size for the GPU delegate.
PATCH = "patches/tensorflow/0015-start-a-max-pool-from-the-lowest-float.patch"
# Each of these would share the compile, or change what is compiled.
UNSET = ("REMOTE_CACHE", "DISTCC", "COLD", "CONFIG")


@dataclass(frozen=True)
class Built:
    seconds: float
    processor_seconds: float
    largest_process: int
    plugin_size: int


def _timed(
    arguments: Sequence[str], folder: Path, settings: Mapping[str, str]
) -> tuple[float, str]:
    unset = {f"TFLITE_FORGE_{name}": "" for name in UNSET}
    started = time.monotonic()
    result = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env={**os.environ, **unset, **settings},
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        raise ForgeError("A build of the benchmark failed; its message is above.")
    return time.monotonic() - started, result.stdout


class Trials:
    """A copy of the project with caches of its own, which have only the unpacked sources."""

    def __init__(self, workshop: Workshop, scratch: Path) -> None:
        self._workshop = workshop
        self._root, self._cache = scratch / "project", scratch / "cache"
        for name in PROJECT:
            shutil.copytree(project.ROOT / name, self._root / name)
        shutil.copy(project.ROOT / "recipes.yaml", self._root)
        (plan,) = make_plans(BOARD)
        sources.unpacked(workshop, plan.compile_inputs)
        images.ensure_image(workshop, images.builder_image(plan))
        self._volumes = {VOLUME, build_tree.volume_for(plan, Metered())}
        self._edits = 0

    def forget(self) -> None:
        shutil.rmtree(self._cache, ignore_errors=True)
        self._cache.mkdir()
        (self._cache / "sources").symlink_to(self._workshop.cache.root / "sources")
        for volume in self._workshop.engine.volume_sizes():
            if volume in self._volumes:
                self._workshop.engine.remove_volume(volume)

    def build(self, target: str = BOARD, settings: str = "ours") -> Built:
        arguments = ("-m", "tflite_forge.bench.metered", str(self._root), target, settings)
        engine = self._workshop.engine.address
        own = {"TFLITE_FORGE_CACHE": str(self._cache), "DOCKER_HOST": engine}
        seconds, output = _timed(arguments, self._root, own)
        folder = Path(output.splitlines()[-1])
        steps = [line.split() for line in (folder / USAGE).read_text().splitlines()]
        return Built(
            seconds,
            sum(float(used) for used, _ in steps),
            max(int(largest) for _, largest in steps) * 1024,
            (folder / PLUGIN).stat().st_size,
        )

    def edit_patch(self) -> None:
        """Changes the code that it adds, so that no compiler cache has seen the result."""
        self._edits += 1
        before, lowest, after = (project.ROOT / PATCH).read_text().rpartition("e38")
        (self._root / PATCH).write_text(f"{before}{self._edits}{lowest}{after}")


def _unchanged(workshop: Workshop, scratch: Path, rounds: int) -> list[float]:
    pipeline.build_each(workshop, make_plans(BOARD), scratch / "dist")
    command = ("-c", "from tflite_forge.tasks import program; program.run()", "build", "-t", BOARD)
    # The build fails if it so much as looks for an engine.
    no_engine = {"DOCKER_HOST": f"unix://{scratch}/no-engine"}
    # The first run is not counted. It leaves Python's bytecode, as a user's earlier build has.
    settings = {**no_engine, "PYTHONDONTWRITEBYTECODE": ""}
    return [_timed(command, scratch, settings)[0] for _ in range(rounds + 1)][1:]


def compare_builds(workshop: Workshop, scratch: Path, rounds: int, compiles: int) -> Table:
    plain, cold, second, edited = [], [], [], []
    with workshop.cache.lock("bench", "Benchmark"):
        trials = Trials(workshop, scratch)
        try:
            for _ in range(compiles):
                trials.forget()
                plain.append(trials.build(settings="plain"))
                cold.append(trials.build())
            second = [trials.build(SECOND_BOARD).seconds for _ in range(rounds)]
            for _ in range(rounds):
                trials.edit_patch()
                edited.append(trials.build().seconds)
        finally:
            trials.forget()
    unchanged = _unchanged(workshop, scratch, rounds)

    def beside_plain(
        what: str, unit: str, field: str, scale: float = 1, goal: float | None = None
    ) -> Row:
        ours, theirs = ([getattr(b, field) / scale for b in builds] for builds in (cold, plain))
        return Row(what, unit, ours, theirs, goal)

    whole = [min(built.seconds for built in cold)]
    memory = [built.largest_process / 2**30 for built in cold]
    rows = [
        beside_plain("Cold compile, processor time", "s", "processor_seconds", goal=0.5),
        Row("A second board, against the cold build", "s", second, whole, 0.02),
        Row("One patch edited, against the cold build", "s", edited, whole, 0.05),
        Row("Nothing changed, against a second", "s", unchanged, [1], 1),
        Row("Largest job, against its allowance", "GiB", memory, [MEMORY_FOR_A_JOB / 2**30], 1),
        beside_plain("Size of the plugin", "MB", "plugin_size", 1e6),
        Row("Size of the plugin, against its allowance", "MB", [cold[0].plugin_size / 1e6], [3], 1),
    ]
    jobs = workshop.settings.jobs or job_count(workshop.engine.info())
    return Table(f"Building {BOARD} with {jobs} jobs, against upstream's CMake settings", rows)
