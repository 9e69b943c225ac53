"""A measurement beside its baseline, and how it is shown."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

COLUMNS = ("What", "Ours", "Baseline", "Ratio", "Spread", "Goal")


def _number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


@dataclass(frozen=True)
class Row:
    """`ours` and `baseline` hold a figure from each round."""

    what: str
    unit: str
    ours: Sequence[float]
    baseline: Sequence[float]
    # The largest ratio that we aim for.
    goal: float | None = None

    @property
    def ratios(self) -> list[float]:
        """A baseline that was measured once stands for every round."""
        baseline = self.baseline if len(self.baseline) > 1 else [*self.baseline] * len(self.ours)
        return [ours / theirs for ours, theirs in zip(self.ours, baseline)]

    def cells(self) -> tuple[str, ...]:
        ratios = self.ratios
        ratio = median(ratios)
        verdict = "" if self.goal is None else "met" if ratio <= self.goal else "MISSED"
        return (
            self.what,
            f"{_number(median(self.ours))} {self.unit}",
            f"{_number(median(self.baseline))} {self.unit}",
            f"{_number(ratio)}x",
            f"{_number(min(ratios))} to {_number(max(ratios))}" if len(ratios) > 1 else "one run",
            f"{self.goal:g}x {verdict}" if verdict else "",
        )


def geometric_mean(what: str, rows: Sequence[Row], goal: float | None) -> Row:
    def each_round(figures: Sequence[Sequence[float]]) -> list[float]:
        return [math.exp(sum(map(math.log, round_)) / len(round_)) for round_ in zip(*figures)]

    ours, baseline = each_round([r.ours for r in rows]), each_round([r.baseline for r in rows])
    return Row(what, rows[0].unit, ours, baseline, goal)


@dataclass(frozen=True)
class Table:
    title: str
    rows: Sequence[Row]
    notes: Sequence[str] = ()

    def text(self) -> str:
        grid = [COLUMNS, *(row.cells() for row in self.rows)]
        widths = [max(map(len, column)) for column in zip(*grid)]
        lines = ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in grid]
        return "\n".join(["", self.title, *(lines if self.rows else ()), *self.notes])
