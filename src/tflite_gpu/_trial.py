"""Runs a model in a freshly executed process, where a driver's crash or hang harms nobody.

A fork would not do: a child of a process that has started a GPU driver hangs in it.
"""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Sequence

import numpy as np

from tflite_gpu._compare import Difference, Output, compare
from tflite_gpu._errors import ModelError
from tflite_gpu._model import Source
from tflite_gpu._report import Report
from tflite_gpu._runtime import interpreter_module
from tflite_gpu._setup import InputKey, Setup

# The child finds its modules where the parent does.
START = (
    "import sys; sys.path[:] = sys.argv[2:]; from tflite_gpu._worker import main; main(sys.argv[1])"
)
JOB, OUTCOME, LOG = "job", "outcome", "log"

# How a trial ends.
OK, UNAVAILABLE, UNUSED, BAD_MODEL = "ok", "unavailable", "unused", "bad model"
WRONG, FAILED, CRASHED, TIMED_OUT = "wrong", "failed", "crashed", "timed out"
FAULTS = (WRONG, FAILED, CRASHED, TIMED_OUT)


@dataclass(frozen=True)
class Job:
    source: Source
    setup: Setup
    # The limit for the whole process.
    seconds: float
    inputs: Sequence[tuple[InputKey, Any]] = ()
    # Timing stops at whichever of these comes first.
    timed_runs: int = 0
    timed_seconds: float = 0
    all_signatures: bool = True

    def on(self, **changes: Any) -> Job:
        return replace(self, setup=replace(self.setup, **changes))


@dataclass(frozen=True)
class Outcome:
    status: str
    reason: str = ""
    cures: Sequence[str] = ()
    report: Report | None = None
    outputs: Sequence[Output] = ()
    differences: Sequence[Difference] = ()
    op_names: Sequence[str] = ()
    startup_ms: float | None = None
    latencies_ms: Sequence[float] = field(default=(), repr=False)
    peak_memory_mb: float | None = None

    def percentile_ms(self, percent: int) -> float | None:
        return float(np.percentile(self.latencies_ms, percent)) if self.latencies_ms else None


def _ending(code: int, log: str) -> Outcome:
    with open(log, errors="replace") as file:
        last = [line.strip() for line in file if line.strip()][-1:]
    if code < 0:
        names = {member.value: member.name for member in signal.Signals}
        return Outcome(CRASHED, f"it crashed with {names.get(-code, f'signal {-code}')}")
    return Outcome(FAILED, ": ".join([f"its process ended with status {code}", *last]))


def _run_in(folder: str, job: Job) -> Outcome:
    with open(os.path.join(folder, JOB), "wb") as file:
        pickle.dump((interpreter_module().__name__, job), file)
    log, result = os.path.join(folder, LOG), os.path.join(folder, OUTCOME)
    with open(log, "wb") as output:
        child = subprocess.Popen(
            [sys.executable, "-c", START, folder, *map(str, sys.path)],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        code = child.wait(job.seconds)
    except subprocess.TimeoutExpired:
        return Outcome(TIMED_OUT, f"it did not finish in {job.seconds:.3g} s")
    finally:
        child.kill()
        # A process that is stuck in a kernel driver cannot be ended.
        with suppress(subprocess.TimeoutExpired):
            child.wait(2)
    # A crash on the way out counts: it would take the application with it.
    if code != 0 or not os.path.exists(result):
        return _ending(code, log)
    with open(result, "rb") as answer:
        outcome: Outcome = pickle.load(answer)
    return outcome


def run(job: Job) -> Outcome:
    # The executable of a frozen program, or of one that embeds Python, is the application itself.
    if getattr(sys, "frozen", False) or "python" not in os.path.basename(sys.executable or ""):
        return Outcome(FAILED, "this program has no Python executable to run a trial with")
    try:
        with tempfile.TemporaryDirectory(prefix="tflite-gpu-") as folder:
            return _run_in(folder, job)
    except OSError as error:
        return Outcome(FAILED, f"its process could not be started: {error}")


def run_reference(job: Job) -> Outcome:
    """On the CPU. Raises ModelError unless it runs."""
    outcome = run(job.on(backend="cpu"))
    if outcome.status == BAD_MODEL:
        raise ModelError(outcome.reason)
    if outcome.status != OK:
        misfit = "failed to prepare" in outcome.reason and "custom op" not in outcome.reason
        hint = " If an input has no fixed size, give it one with --input-shape." if misfit else ""
        raise ModelError(f"{job.source.name} does not run on the CPU: {outcome.reason}{hint}")
    return outcome


def run_checked(job: Job, reference: Outcome, tolerance: float) -> Outcome:
    """Ends as OK only if the outputs agree with those of `reference`."""
    outcome = run(job)
    if outcome.status != OK:
        return outcome
    differences = compare(outcome.outputs, reference.outputs, tolerance)
    wrong = [str(difference) for difference in differences if not difference.agrees]
    if not wrong:
        return replace(outcome, differences=differences)
    reason = f"it disagrees with the CPU by more than {tolerance:g} ({'; '.join(wrong)})"
    return replace(outcome, status=WRONG, reason=reason, differences=differences)
