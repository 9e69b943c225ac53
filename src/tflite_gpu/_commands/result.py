"""What a command hands back to be printed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Iterable, Sequence

from tflite_gpu import _trial as trial

FORMAT_VERSION = 1
SUCCESS, FAULT, BAD_INPUT, NO_GPU = range(4)


@dataclass(frozen=True)
class Result:
    code: int
    data: dict[str, Any]
    lines: Sequence[str]


def exit_code(gpu_statuses: Iterable[str]) -> int:
    statuses = set(gpu_statuses)
    if statuses.intersection(trial.FAULTS):
        return FAULT
    return SUCCESS if trial.OK in statuses else NO_GPU


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Every row has the same number of cells."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
