"""Runs the chosen groups of benchmarks, and prints each table as it is ready."""

from __future__ import annotations

import platform
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tflite_forge import console
from tflite_forge.bench.building import compare_builds
from tflite_forge.bench.cpu import compare_on_cpu
from tflite_forge.bench.kit import write_kit, write_models
from tflite_forge.bench.portable.gpu import compare_on_gpu
from tflite_forge.bench.portable.inference import Failed
from tflite_forge.bench.portable.rows import Table
from tflite_forge.errors import ConfigError, ForgeError, suggest
from tflite_forge.workshop import Workshop

GROUPS = ("build", "cpu", "gpu")


def _tables(
    workshop: Workshop, group: str, scratch: Path, rounds: int, compiles: int
) -> Iterator[Table]:
    if group == "build":
        yield compare_builds(workshop, scratch, rounds, compiles)
    elif (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        yield Table(group.upper(), (), ["Not measured: it needs Linux on x86-64."])
    elif group == "cpu":
        yield compare_on_cpu(workshop, scratch, write_models(workshop, scratch / "models"), rounds)
    else:
        write_kit(workshop, "x86_64", scratch)
        yield from compare_on_gpu(scratch, rounds)


def run_benchmarks(workshop: Workshop, only: str, rounds: int, compiles: int) -> None:
    groups = only.replace(",", " ").split() or GROUPS
    for group in groups:
        if group not in GROUPS:
            raise ConfigError(f"There is no benchmark '{group}'.", suggest(group, GROUPS))
    if min(rounds, compiles) < 1:
        raise ConfigError("--rounds and --compiles must be 1 or more.")
    for group in groups:
        console.note(f"Benchmark: {group}")
        with tempfile.TemporaryDirectory(prefix="tflite-forge-bench-") as scratch:
            try:
                for table in _tables(workshop, group, Path(scratch), rounds, compiles):
                    console.say(table.text())
            except Failed as failure:
                raise ForgeError(str(failure)) from None
