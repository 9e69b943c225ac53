"""device="auto": the fastest of the CPU and the back ends that agree with it."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import Sequence

from tflite_gpu import _trial as trial
from tflite_gpu._compare import default_tolerance
from tflite_gpu._model import Model
from tflite_gpu._report import Candidate, PassedOver
from tflite_gpu._saved_choices import SavedChoice
from tflite_gpu._setup import BACKENDS, NAMES, Setup

TIMED_RUNS = 20
TIMED_SECONDS = 1.0


@dataclass(frozen=True)
class Choice:
    candidates: Sequence[Candidate]
    remembered: bool

    @property
    def best(self) -> Candidate:
        sound = [candidate for candidate in self.candidates if candidate.status == trial.OK]
        return min(sound, key=lambda c: c.median_ms or 0, default=Candidate("cpu", trial.OK))

    @property
    def passed_over(self) -> list[PassedOver]:
        best = self.best
        return [
            PassedOver(
                NAMES[other.backend] + (f" on {other.gpu}" if other.gpu else ""),
                other.reason
                or f"slower than {NAMES[best.backend]} "
                f"({other.median_ms:.3g} ms against {best.median_ms:.3g} ms)",
            )
            for other in self.candidates
            if other.backend not in ("cpu", best.backend)
        ]


def _candidate(backend: str, outcome: trial.Outcome) -> Candidate:
    report = outcome.report
    gpu, driver = (report.gpu or "", report.driver or "") if report else ("", "")
    median = outcome.percentile_ms(50) if outcome.status == trial.OK else None
    hint = " (probe_seconds allows more)" if outcome.status == trial.TIMED_OUT else ""
    return Candidate(backend, outcome.status, outcome.reason + hint, median, gpu, driver)


def _probe(model: Model, setup: Setup, seconds: float) -> list[Candidate]:
    backends = BACKENDS if setup.backend == "auto" else (setup.backend,)
    deadline = time.monotonic() + seconds

    def job(backend: str, still_to_try: int) -> trial.Job:
        # An equal share of what is left, so that one that hangs does not starve the next.
        share = max(deadline - time.monotonic(), 0) / still_to_try
        timing = min(TIMED_SECONDS, share / 4)
        return trial.Job(model.source, setup, share, (), TIMED_RUNS, timing).on(backend=backend)

    reference = trial.run(job("cpu", len(backends) + 1))
    candidates = [_candidate("cpu", reference)]
    tolerance = default_tolerance(setup.precision, model.quantized)
    for done, backend in enumerate(backends):
        if reference.status == trial.OK:
            outcome = trial.run_checked(job(backend, len(backends) - done), reference, tolerance)
        else:
            reason = f"there is no CPU result to check it against: {candidates[0].reason}"
            outcome = trial.Outcome(trial.UNUSED, reason)
        candidates.append(_candidate(backend, outcome))
    return candidates


def _recall(saved: SavedChoice, seconds: float) -> Choice | None:
    """A larger budget gives a back end that ran out of time another try."""
    candidates, budget = saved.load() or ([], 0)
    if candidates and (seconds <= budget or all(c.status != trial.TIMED_OUT for c in candidates)):
        return Choice(candidates, remembered=True)
    return None


def choose(model: Model, setup: Setup, seconds: float, *, afresh: bool = False) -> Choice:
    saved = SavedChoice(model, setup)
    earlier = None if afresh else _recall(saved, seconds)
    if earlier:
        return earlier
    with saved.turn(seconds):
        meanwhile = None if afresh else _recall(saved, seconds)
        if meanwhile:
            return meanwhile
        candidates = _probe(model, setup, seconds)
        # Any other failure on the CPU may be a passing one, such as a full disk.
        if candidates[0].status in (trial.OK, trial.TIMED_OUT):
            saved.save(candidates, seconds)
    return Choice(candidates, remembered=False)
