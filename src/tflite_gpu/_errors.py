"""Failures that the user can act on."""

from __future__ import annotations


class ModelError(ValueError):
    """The model, or an input or shape given for it, cannot be used. The message is one line."""


class NoGpuError(RuntimeError):
    """There is no GPU that can take the model. The message says what was tried."""

    def _lines_between(self, start: str, end: str | None) -> list[str]:
        rest = str(self).partition(start)[2]
        return [line.strip() for line in (rest.partition(end)[0] if end else rest).splitlines()]

    @property
    def cures(self) -> list[str]:
        return self._lines_between("What may cure it:\n", None)

    @property
    def brief(self) -> str:
        """The most telling of what was tried, on one line."""
        tried = self._lines_between("Tried:\n", "What may cure it:")
        if not tried:
            return one_line(self)
        renderers = [line.partition(": ")[2] for line in tried if "software renderer" in line]
        found = [line for line in tried if not line.endswith(": not installed")]
        return "; ".join(dict.fromkeys(renderers or found)) or "no driver is installed"


def one_line(error: object) -> str:
    return " ".join(str(error).split()) or type(error).__name__
