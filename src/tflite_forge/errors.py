"""Failures that the user can act on. tasks.py prints them, without a traceback."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from pathlib import Path

DISK_FULL_CURE = (
    "Free some space, or set TFLITE_FORGE_CACHE to a folder on a larger disk, then run the same "
    "command again. Finished work is kept."
)


class ForgeError(Exception):
    """What went wrong, and in `cure` what to do next."""

    def __init__(self, message: str, cure: str = "") -> None:
        super().__init__(message)
        self.cure = cure
        self.log: Path | None = None


class ConfigError(ForgeError):
    """A setting, an argument or a YAML file is wrong."""


class EngineError(ForgeError):
    """The container engine is missing, or failed."""


class NameTakenError(EngineError):
    """Another container has the name that was asked for."""


class InputError(ForgeError):
    """A pinned input cannot be had, or cannot be unpacked."""


class PatchError(ForgeError):
    """A patch is malformed, or does not fit."""


class CommandError(ForgeError):
    """A program that a stage ran has failed. If `orderly`, it found the fault itself, and ended."""

    def __init__(self, message: str, cure: str = "", orderly: bool = False) -> None:
        super().__init__(message, cure)
        self.orderly = orderly


class AuditError(ForgeError):
    """A built file breaks the rules for delivery."""


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """The closest choice, if any is close, and then all of them."""
    names = sorted(choices)
    close = difflib.get_close_matches(wrong.lower(), names, n=1)
    guess = f"Did you mean '{close[0]}'? " if close else ""
    return f"{guess}The choices are: {', '.join(names)}."
