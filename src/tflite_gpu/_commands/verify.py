"""Compares each GPU back end with the CPU, and finds the op where a mismatch starts."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import Iterator, Sequence

from tflite_gpu import _trial as trial
from tflite_gpu._commands.result import FAULT, NO_GPU, SUCCESS, Result, exit_code
from tflite_gpu._compare import default_tolerance
from tflite_gpu._model import Model, Source
from tflite_gpu._prefix import Prefixes
from tflite_gpu._setup import NAMES

VERDICTS = {
    SUCCESS: "The GPU agrees with the CPU.",
    FAULT: "Do not use a back end that failed above for this model.",
    NO_GPU: "Nothing ran on a GPU, so nothing was verified. Run: tflite-gpu doctor",
}


@dataclass(frozen=True)
class Culprit:
    index: int
    op: str
    output: str


def _first_difference(
    model: Model, job: trial.Job, tolerance: float, op_names: Sequence[str]
) -> Culprit | None:
    """Bisects over ever shorter models.

    Making every value an output would take one run, but would keep the delegate from fusing ops,
    and so hide the faults of fusion.
    """
    prefixes = Prefixes(model.content)
    if not prefixes.steps:
        return None

    def differs(step: int) -> bool:
        source = Source(model.source.name, content=prefixes.through(prefixes.steps[step]))
        short = replace(job, source=source, all_signatures=False).on(cache_dir="")
        reference = trial.run(short.on(backend="cpu"))
        return (
            reference.status == trial.OK
            and trial.run_checked(short, reference, tolerance).status in trial.FAULTS
        )

    agreeing, differing = -1, len(prefixes.steps) - 1
    while differing - agreeing > 1:
        middle = (agreeing + differing) // 2
        agreeing, differing = (agreeing, middle) if differs(middle) else (middle, differing)
    index = prefixes.steps[differing]
    return Culprit(index, op_names[index], prefixes.output_name(index))


def _lines(backend: str, outcome: trial.Outcome, first: Culprit | None) -> Iterator[str]:
    report = outcome.report
    if not report or not outcome.differences:
        yield f"{NAMES[backend]}: {outcome.status}: {outcome.reason}"
        return
    yield (
        f"{NAMES[backend]} on {report.gpu_label}: {report.precision}, "
        f"{report.gpu_ops} of {report.total_ops} ops"
    )
    for difference in outcome.differences:
        yield f"  {'agrees ' if difference.agrees else 'DIFFERS'}  {difference}"
    if first:
        yield f"  The first op that differs is {first.op} #{first.index} (output '{first.output}')."


def verify(
    model: Model, job: trial.Job, backends: Sequence[str], tolerance: float | None
) -> Result:
    if tolerance is None:
        tolerance = default_tolerance(job.setup.precision, model.quantized)
    reference = trial.run_reference(job)
    inputs = "the given inputs" if job.inputs else "random inputs"
    lines = [f"{model.source.name} with {inputs}; errors up to {tolerance:g} pass."]
    entries = []
    for backend in backends:
        outcome = trial.run_checked(job.on(backend=backend), reference, tolerance)
        first = None
        if any(not item.agrees and not item.signature for item in outcome.differences):
            first = _first_difference(model, job.on(backend=backend), tolerance, reference.op_names)
        lines += _lines(backend, outcome, first)
        entries.append(
            {
                "backend": backend,
                "status": outcome.status,
                "reason": outcome.reason,
                "outputs": [asdict(difference) for difference in outcome.differences],
                "first_difference": asdict(first) if first else None,
                "report": outcome.report.to_dict() if outcome.report else None,
            }
        )
    code = exit_code(str(entry["status"]) for entry in entries)
    data = {"model": model.source.name, "tolerance": tolerance, "backends": entries}
    return Result(code, data, [*lines, VERDICTS[code]])
