"""Everything that the factory prints."""

from __future__ import annotations

import io
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from tflite_forge.errors import ForgeError

# A board's description or a path may hold letters that the locale lacks.
if isinstance(sys.stdout, io.TextIOWrapper):
    sys.stdout.reconfigure(errors="backslashreplace")

# Users' text and compilers' output are never markup.
_out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
_err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def say(text: str) -> None:
    _out.print(text)


def note(text: str) -> None:
    _err.print(text)


def warn(text: str) -> None:
    _err.print(f"warning: {text}", style="yellow")


def show_error(error: ForgeError) -> None:
    _err.print(f"error: {error}", style="red")
    if error.log:
        _err.print(f"Log: {error.log}")
    if error.cure:
        _err.print(error.cure)


def confirm(question: str) -> bool:
    """False unless a person at a terminal says yes."""
    return sys.stdin.isatty() and _err.input(f"{question} [y/N] ").lower().startswith("y")


def table(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    _out.print(f"\n{title}", style="bold")
    grid = Table(box=None, pad_edge=False)
    for column in columns:
        grid.add_column(column, overflow="fold", justify="right" if column == "Size" else "left")
    for row in rows:
        grid.add_row(*row)
    wide = _out if _out.is_terminal else Console(markup=False, emoji=False, width=200)
    wide.print(grid)


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


class Activity:
    """A running stage's log file and progress display."""

    def __init__(self, title: str, log: TextIO, bar: Progress) -> None:
        self._title = title
        self._log = log
        self._bar = bar
        self._task = bar.add_task(title, total=None)
        self._tenths_shown = 0

    def log(self, line: str) -> None:
        self._log.write(line.rstrip("\n") + "\n")

    def progress(self, done: int, total: int) -> None:
        self._bar.update(self._task, completed=done, total=total)
        tenths = 10 * done // max(total, 1)
        if not _err.is_terminal and self._tenths_shown < tenths < 10 <= total:
            self._tenths_shown = tenths
            note(f"{self._title}: {done}/{total}")


@contextmanager
def activity(title: str, log_path: Path) -> Iterator[Activity]:
    """Shows a bar on a terminal and plain lines elsewhere. A failure inside names the log."""
    log_path.parent.mkdir(parents=True, exist_ok=True)
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=_err,
        transient=True,
        disable=not _err.is_terminal,
    )
    if not _err.is_terminal:
        note(f"{title}: started")
    started = time.monotonic()
    try:
        with log_path.open("w", encoding="utf-8", errors="replace", buffering=1) as log, bar:
            yield Activity(title, log, bar)
    except ForgeError as error:
        error.log = error.log or log_path
        raise
    note(f"{title}: done in {duration(time.monotonic() - started)}")
