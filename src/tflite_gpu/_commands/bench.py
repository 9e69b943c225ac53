"""Times a model on the CPU and on each back end and precision, and recommends one."""

from __future__ import annotations

import tempfile
from dataclasses import asdict, dataclass, replace
from typing import Iterator, Sequence

from tflite_gpu import _trial as trial
from tflite_gpu._commands.result import Result, exit_code, table
from tflite_gpu._compare import default_tolerance
from tflite_gpu._model import Model
from tflite_gpu._setup import NAMES, PRECISIONS, Setup, cores

COLUMNS = ("", "GPU ops", "Start-up ms", "Cached ms", "Median ms", "p95 ms", "Memory MB", "Runs")


@dataclass(frozen=True)
class Row:
    backend: str
    precision: str | None
    num_threads: int
    status: str
    reason: str
    gpu: str | None
    gpu_ops: int | None
    total_ops: int | None
    startup_ms: float | None
    cached_startup_ms: float | None
    median_ms: float | None
    p95_ms: float | None
    peak_memory_mb: float | None
    runs: int

    @property
    def label(self) -> str:
        threads = f"{self.num_threads} thread{'s' * (self.num_threads > 1)}"
        return f"{NAMES[self.backend]}, {self.precision or threads}"


def thread_counts() -> list[int]:
    return sorted({cores(), *(count for count in (1, 2, 4, 8) if count < cores())})


def _row(setup: Setup, outcome: trial.Outcome, cached_startup_ms: float | None = None) -> Row:
    report = outcome.report
    return Row(
        setup.backend,
        None if setup.backend == "cpu" else setup.precision,
        setup.threads,
        outcome.status,
        outcome.reason,
        report.gpu_label if report else None,
        report.gpu_ops if report else None,
        report.total_ops if report else None,
        outcome.startup_ms,
        cached_startup_ms,
        outcome.percentile_ms(50),
        outcome.percentile_ms(95),
        outcome.peak_memory_mb,
        len(outcome.latencies_ms),
    )


def _gpu_row(model: Model, job: trial.Job, reference: trial.Outcome) -> Row:
    wanted = job.setup.precision
    with tempfile.TemporaryDirectory(prefix="tflite-gpu-") as empty:
        job = job.on(cache_dir=empty)
        outcome = trial.run_checked(job, reference, default_tolerance(wanted, model.quantized))
        if outcome.status != trial.OK:
            return _row(job.setup, outcome)
        if outcome.report and wanted not in str(outcome.report.precision):
            reason = f"the driver ran it in {outcome.report.precision}"
            return _row(job.setup, trial.Outcome(trial.UNAVAILABLE, reason))
        again = trial.run(replace(job, timed_runs=0, all_signatures=False))
    if again.status != trial.OK:
        return _row(job.setup, replace(again, reason=f"from the kernel cache, {again.reason}"))
    return _row(job.setup, outcome, again.startup_ms)


def _arguments(best: Row, setup: Setup) -> dict[str, object]:
    """For tflite_gpu.Interpreter."""
    arguments: dict[str, object] = {"device": "cpu", "num_threads": best.num_threads}
    if best.backend != "cpu":
        arguments = {"device": "gpu", "backend": best.backend, "precision": best.precision}
        if setup.allow_software:
            arguments["allow_software"] = True
    if setup.shapes:
        arguments["input_shapes"] = {key: list(shape) for key, shape in setup.shapes}
    return arguments


def _lines(rows: Sequence[Row]) -> Iterator[str]:
    def cells(row: Row) -> list[str]:
        times = (row.startup_ms, row.cached_startup_ms, row.median_ms, row.p95_ms)
        return [
            row.label,
            f"{row.gpu_ops} of {row.total_ops}" if row.gpu else "-",
            *("-" if ms is None else f"{ms:.{3 if ms < 1 else 1}f}" for ms in times),
            "-" if row.peak_memory_mb is None else f"{row.peak_memory_mb:.0f}",
            str(row.runs),
        ]

    yield from table([COLUMNS, *(cells(row) for row in rows if row.status == trial.OK)])
    yield ""
    yield from dict.fromkeys(f"{NAMES[row.backend]} is {row.gpu}." for row in rows if row.gpu)
    yield from (f"{row.label}: {row.status}: {row.reason}" for row in rows if row.reason)


def bench(model: Model, job: trial.Job, backends: Sequence[str], threads: Sequence[int]) -> Result:
    rows = []
    for count in threads:
        reference = trial.run_reference(job.on(threads=count))
        rows.append(_row(Setup(threads=count), reference))
    for backend in backends:
        for precision in PRECISIONS:
            rows.append(_gpu_row(model, job.on(backend=backend, precision=precision), reference))
            if rows[-1].status in (trial.UNAVAILABLE, trial.UNUSED):
                break

    best = min((row for row in rows if row.status == trial.OK), key=lambda r: r.median_ms or 0)
    arguments = _arguments(best, job.setup)
    call = ", ".join([repr(model.source.name), *(f"{k}={v!r}" for k, v in arguments.items())])
    lines = [*_lines(rows), f"Recommended: {best.label}", f"  tflite_gpu.Interpreter({call})"]
    data = {"model": model.source.name, "rows": list(map(asdict, rows)), "recommended": arguments}
    return Result(exit_code(row.status for row in rows if row.backend != "cpu"), data, lines)
