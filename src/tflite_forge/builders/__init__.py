"""Build systems, behind one interface."""

from __future__ import annotations

from tflite_forge.builders.bazel import Bazel
from tflite_forge.builders.cmake import CMake
from tflite_forge.builders.interface import Builder
from tflite_forge.config.recipes import BuilderName

BUILDERS: dict[BuilderName, Builder] = {"cmake": CMake(), "bazel": Bazel()}


def builder_named(name: BuilderName) -> Builder:
    return BUILDERS[name]
