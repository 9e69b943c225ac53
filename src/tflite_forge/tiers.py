"""The project's checks and tests, by tier."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from tflite_forge import console, project
from tflite_forge.compiler import compile_plan
from tflite_forge.errors import ForgeError
from tflite_forge.pipeline import build_each
from tflite_forge.plan import make_plans
from tflite_forge.workshop import Workshop

Tier = Literal["unit", "default", "long", "gpu"]

# No target's name starts with this mark. tests/delegate/conftest.py looks here too.
BAZEL_DIST = project.ROOT / "dist/_bazel"

SANITIZED = [
    f"tests/delegate/test_{name}.py"
    for name in (
        "c_api",
        "endurance",
        "fallback",
        "finding_the_gpu",
        "kernel_cache",
        "options",
        "threads",
    )
]


def _run(tool: str, *arguments: str) -> None:
    command = [str(Path(sys.executable).with_name(tool)), *arguments]
    console.note(f"$ {shlex.join([tool, *arguments])[:100]}")
    if subprocess.run(command, cwd=project.ROOT, check=False).returncode != 0:
        raise ForgeError(f"{tool} failed; its report is above.")


def _native_sources() -> Sequence[str]:
    files = project.read_tree(project.ROOT / "native")
    return [f"native/{name}" for name in files if name.endswith((".c", ".cc", ".h"))]


def _selection(tier: Tier) -> Sequence[str]:
    if tier == "long":
        return ()
    if os.getuid() == 0:
        return ("-m", "not long")
    console.warn("tests that need root are left out; `sudo ./forge test` runs them.")
    return ("-m", "not long and not root")


def _build_with_bazel(workshop: Workshop) -> None:
    build_each(workshop, make_plans("x86_64,rk3399,jetson-nano", builder="bazel"), BAZEL_DIST)
    compile_plan(workshop, make_plans("x86_64", "stock", "bazel")[0])


def run_tier(workshop: Workshop, tier: Tier) -> None:
    if not (project.ROOT / "tests").is_dir():
        raise ForgeError("The tests are not installed.", "Run ./forge test in a checkout.")
    if tier != "gpu":
        _run("ruff", "check")
        _run("ruff", "format", "--check")
        _run("mypy")
        _run("clang-format", "--dry-run", "--Werror", *_native_sources())
        _run("pytest", "tests/unit")
    if tier == "gpu":
        build_each(workshop, make_plans("x86_64"), project.ROOT / "dist")
        _run("pytest", "tests/delegate", "--real-gpu", "-m", "not mesa")
    elif tier != "unit":
        build_each(workshop, make_plans("x86_64,rk3399"), project.ROOT / "dist")
        # Here the user can answer sudo's question and see the progress; under pytest, not.
        compile_plan(workshop, make_plans("x86_64", "stock")[0])
        if tier == "long":
            _build_with_bazel(workshop)
        console.note(f"Testing with {workshop.engine.info().name}")
        _run("pytest", "tests/integration", "tests/delegate", *_selection(tier))
    if tier == "long":
        compile_plan(workshop, make_plans("x86_64", "asan")[0])
        _run("pytest", "--asan", *SANITIZED)
        compile_plan(workshop, make_plans("x86_64", "asan", "bazel")[0])
        _run("pytest", "--asan", "--builder=bazel", "tests/delegate/test_c_api.py")
        _run("pytest", "--builder=bazel", "tests/delegate", "-m", "not long")
