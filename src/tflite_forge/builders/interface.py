"""What the compile stage asks of a build system.

The container holds the patched sources in /work/inputs, our own in /work/native and generated
ones in /work/generated. The steps leave the recipe's artifacts in OUTPUT, with a flags.txt
of name=flags lines. A builder's own files are in native/<its name>, which no other builder sees.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from tflite_forge.plan import Plan

OUTPUT = "/work/build/out"


@dataclass(frozen=True)
class Step:
    what: str
    command: Sequence[str]
    # A kept build tree has had this step, and needs it no more.
    once: bool = False


class Builder(Protocol):
    @property
    def volumes(self) -> Mapping[str, str]:
        """The compiler caches: each volume's name, and where it is mounted."""

    @property
    def environment(self) -> Mapping[str, str]: ...

    @property
    def tree_prefix(self) -> str | None:
        """How the names of the volumes that keep its build trees start, if it keeps any."""

    def layout_in(self, name: str, content: bytes) -> bytes:
        """The part of this file under /work in which a kept tree cannot follow an edit."""

    def steps(self, plan: Plan, jobs: int) -> Sequence[Step]: ...


def invocation(builder: Builder, plan: Plan) -> tuple[list[Sequence[str]], dict[str, str]]:
    """Its commands and environment, for a key. The number of jobs changes no result."""
    return [step.command for step in builder.steps(plan, jobs=1)], dict(builder.environment)
