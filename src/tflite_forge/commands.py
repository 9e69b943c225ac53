"""Runs a stage's command in a container, and turns a failure into its first real error."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from tflite_forge.console import Activity
from tflite_forge.engine.outcome import KILLED, Outcome
from tflite_forge.errors import DISK_FULL_CURE, CommandError

if TYPE_CHECKING:
    from tflite_forge.engine.client import Container

# Ninja's, Bazel's and the classic image builder's.
PROGRESS = re.compile(r"(?:\[|Step |STEP )(\d[\d,]*) ?/ ?(\d[\d,]*)\b")
ERROR = re.compile(r"(^|: )(fatal )?error:|^CMake Error|^E: |^\w+Error\b|^qemu: uncaught")
# Ninja's or Bazel's next job, or Python's next exception.
NEXT_JOB = re.compile(
    r"\[[\d, ]+/[\d, ]+\]|ninja: |INFO: |During handling|The above exception|Traceback"
)


def follow(activity: Activity, line: str) -> None:
    activity.log(line)
    if step := PROGRESS.match(line):
        activity.progress(*(int(count.replace(",", "")) for count in step.groups()))


def first_error(output: str) -> str:
    """The first error and the few lines that explain it; failing that, the last lines."""
    lines = output.splitlines()
    start = next((i for i, line in enumerate(lines) if ERROR.search(line)), None)
    if start is None:
        return "\n".join(lines[-8:])
    shown = [lines[start]]
    for line in lines[start + 1 : start + 8]:
        if NEXT_JOB.match(line) or ERROR.search(line):
            break
        shown.append(line)
    return "\n".join(line[:400] for line in shown).rstrip()


def failure(what: str, outcome: Outcome, cure: str) -> CommandError:
    if "no space left on device" in outcome.output.lower():
        return CommandError(f"{what} failed: the container engine's disk is full.", DISK_FULL_CURE)
    if outcome.timed_out:
        return CommandError(f"{what} ran past its time limit.", cure)
    if outcome.code == KILLED or re.search(r"\bKilled\b", outcome.output):
        return CommandError(
            f"{what} was killed: its container was stopped, or ran out of memory.",
            "Run the same command again; finished work is kept. If memory is short, lower "
            "TFLITE_FORGE_JOBS.",
        )
    message = f"{what} failed with exit status {outcome.code}:\n{first_error(outcome.output)}"
    return CommandError(message, cure, orderly=True)


def run_step(
    container: Container,
    activity: Activity,
    what: str,
    command: Sequence[str],
    *,
    seconds: int,
    cure: str,
    environment: Mapping[str, str] | None = None,
) -> str:
    """The command's output, if it succeeds."""
    activity.log(f"$ {shlex.join(command)}")
    outcome = container.run(
        command,
        seconds=seconds,
        environment=environment,
        on_line=lambda line: follow(activity, line),
    )
    if outcome.code != 0:
        raise failure(what, outcome, cure)
    return outcome.output
