"""Runs contenders in turn, each model in a new process, and compares their times."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .rows import Row, geometric_mean

# Beyond this distance from the CPU's answer, a time counts for nothing.
TOLERANCE = 1e-2
WORST_MODEL = 1.05


class Failed(Exception):
    """A contender did not run a model, or ran it wrongly."""


@dataclass(frozen=True)
class Contender:
    name: str
    # Folders that hold the runtime, and NumPy if `python` lacks it.
    path: Sequence[Path]
    runtime: str = "tflite_runtime"
    python: str = sys.executable
    plugin: Path | None = None
    options: Mapping[str, str] = field(default_factory=dict)
    environment: Mapping[str, str] = field(default_factory=dict)

    def run(self, model: Path, seconds: float) -> dict[str, Any]:
        job = {"runtime": self.runtime, "model": str(model), "seconds": seconds}
        if self.plugin:
            job.update(plugin=str(self.plugin), options=dict(self.options))
        path = os.pathsep.join(map(str, self.path))
        result = subprocess.run(
            [self.python, str(Path(__file__).with_name("probe.py")), json.dumps(job)],
            env={**os.environ, **self.environment, "PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode != 0:
            error = re.search(r".*^\w*Error: (.*)", result.stderr, re.DOTALL | re.MULTILINE)
            reason = error[1].strip() if error else f"it ended with status {result.returncode}"
            raise Failed(f"{self.name} did not run {model.stem}: {reason}")
        found: dict[str, Any] = json.loads(result.stdout.splitlines()[-1])
        if not found.get("error", 0) <= TOLERANCE:
            raise Failed(f"{self.name} gets {model.stem} wrong, by {found['error']:.2g}")
        return found


@dataclass
class Race:
    """For each model, each contender's result from each round. Ours is the first contender."""

    results: dict[str, list[list[dict[str, Any]]]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def rows(self, figure: str, what: str, goal: float | None, baseline: int = 1) -> list[Row]:
        """A row for each model, in milliseconds, and their geometric mean."""
        limit = WORST_MODEL if goal and figure == "latency" else None
        rows = []
        for model, runs in self.results.items():
            ours, theirs = ([run[figure] * 1000 for run in runs[k]] for k in (0, baseline))
            rows.append(Row(f"  {model}", "ms", ours, theirs, limit))
        return [geometric_mean(f"{what}, geometric mean", rows, goal), *rows] if rows else []


def race(
    contenders: Sequence[Contender], models: Sequence[Path], rounds: int, seconds: float
) -> Race:
    """A model that a baseline cannot run is left out, with a note. One that we cannot, raises."""
    done = Race()
    for model in models:
        runs: list[list[dict[str, Any]]] = [[] for _ in contenders]
        k = 0
        try:
            if contenders[0].plugin:
                contenders[0].run(model, 0)  # Fills the kernel cache.
            for round_ in range(rounds):
                # Whatever drifts in the machine then favours nobody.
                for k in range(len(contenders))[:: -1 if round_ % 2 else 1]:
                    runs[k].append(contenders[k].run(model, seconds))
        except Failed as failure:
            if k == 0:
                raise
            done.notes.append(f"Left out: {str(failure).splitlines()[0]}")
        else:
            done.results[model.stem] = runs
    return done
