"""Decides whether a GPU's outputs agree with the CPU's."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Sequence

import numpy as np

TOLERANCES = {"fp32": 1e-3, "fp16": 5e-2}
# Each op of a quantized model may round one step from the CPU, and in a deep one that adds up.
QUANTIZED_TOLERANCE = 1e-1


@dataclass(frozen=True)
class Output:
    """One output's values, from each run in turn."""

    name: str
    runs: Sequence[Any]
    # None unless it is quantized.
    zero_point: int | None = None
    # Empty for the main graph.
    signature: str = ""


@dataclass(frozen=True)
class Difference:
    """`error` is None where no number fits; `note` then says what is wrong."""

    output: str
    agrees: bool
    error: float | None
    note: str = ""
    signature: str = ""

    def __str__(self) -> str:
        name = f"{self.signature}/{self.output}" if self.signature else self.output
        return f"{name}: {self.note or format(self.error, '.2g')}"


def default_tolerance(precision: str, quantized: bool) -> float:
    return QUANTIZED_TOLERANCE if quantized else TOLERANCES[precision]


def _error(actual: Any, expected: Any, zero_point: int | None) -> float | None:
    """The largest difference over the largest value; for labels, the share that differ."""
    if not expected.size:
        return 0.0
    if zero_point is None and expected.dtype.kind not in "fc":
        return float(np.mean(actual != expected))
    # What a GPU makes of an undefined value is up to its driver.
    defined = np.isfinite(expected)
    if not defined.any():
        return None
    wide = np.result_type(expected.dtype, np.float64)
    actual, expected = actual[defined].astype(wide), expected[defined].astype(wide)
    if not np.isfinite(actual).all():
        return math.inf
    gap = float(np.abs(actual - expected).max())
    if zero_point is not None:
        gap = max(gap - 1, 0)  # One step is only rounding.
    return gap / (float(np.abs(expected - (zero_point or 0)).max()) or 1)


def _difference(actual: Output | None, expected: Output, tolerance: float) -> Difference:
    def wrong(note: str) -> Difference:
        return Difference(expected.name, False, None, note, expected.signature)

    if actual is None:
        return wrong("the GPU failed to compute it")
    errors = []
    for got, wanted in zip(actual.runs, expected.runs):
        if got.shape != wanted.shape:
            return wrong(f"its shape is {list(got.shape)}, and {list(wanted.shape)} on the CPU")
        errors.append(_error(got, wanted, expected.zero_point))
    worst = max((error for error in errors if error is not None), default=None)
    if worst is None:
        return wrong("the CPU gives only NaN or infinity for these inputs, so it cannot be checked")
    if worst == math.inf:
        return wrong("NaN or infinity where the CPU has a number")
    return Difference(expected.name, worst <= tolerance, worst, "", expected.signature)


def compare(
    actual: Sequence[Output], expected: Sequence[Output], tolerance: float
) -> list[Difference]:
    # Names need not be unique, so the main graph's outputs are paired by position.
    main = iter([output for output in actual if not output.signature])
    named = {(output.signature, output.name): output for output in actual}
    return [
        _difference(
            named.get((wanted.signature, wanted.name)) if wanted.signature else next(main, None),
            wanted,
            tolerance,
        )
        for wanted in expected
    ]
