"""How a command ended."""

from __future__ import annotations

from dataclasses import dataclass

KILLED = 137


@dataclass(frozen=True)
class Outcome:
    """`output` holds both of the command's streams."""

    code: int
    output: str
    timed_out: bool = False
