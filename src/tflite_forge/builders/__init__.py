"""Build systems, behind one interface."""

from __future__ import annotations

from tflite_forge.builders.cmake import CMake
from tflite_forge.builders.interface import Builder
from tflite_forge.errors import ConfigError, suggest

BUILDERS: dict[str, Builder] = {"cmake": CMake()}


def builder_named(name: str) -> Builder:
    if name not in BUILDERS:
        raise ConfigError(f"There is no builder '{name}'.", suggest(name, BUILDERS))
    return BUILDERS[name]
