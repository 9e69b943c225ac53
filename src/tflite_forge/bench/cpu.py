"""Our runtime against Google's, on this PC's processor."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from tflite_forge.bench.kit import write_runtime
from tflite_forge.bench.portable.inference import Contender, race
from tflite_forge.bench.portable.rows import Table
from tflite_forge.plan import make_plans
from tflite_forge.pythons import conda_python, site_packages
from tflite_forge.workshop import Workshop

# The newest that tflite-runtime 2.14.0 runs with.
PYTHON, NUMPY = "3.11", "numpy==1.26.4"
OLD, NEW = "tflite-runtime==2.14.0", "ai-edge-litert==2.4.1"


def compare_on_cpu(workshop: Workshop, scratch: Path, models: Sequence[Path], rounds: int) -> Table:
    write_runtime(workshop, make_plans("x86_64")[0], scratch)
    python = str(conda_python(workshop, PYTHON) / "bin/python3")
    old, new = site_packages(workshop, PYTHON, OLD, NUMPY), site_packages(workshop, PYTHON, NEW)
    contenders = [
        Contender("our runtime", [scratch, old], python=python),
        Contender(OLD, [old], python=python),
        Contender(NEW, [new], "ai_edge_litert", python),
    ]
    done = race(contenders, models, rounds, seconds=0.5)
    rows = done.rows("latency", f"Against {OLD}", 0.9)
    rows += done.rows("latency", f"Against {NEW}", None, baseline=2)
    return Table("Latency on this PC's processor, one thread", rows, done.notes)
