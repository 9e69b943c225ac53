"""The project's checks and tests, by tier."""

from __future__ import annotations

import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from tflite_forge import console, project
from tflite_forge.errors import ForgeError
from tflite_forge.pipeline import build_each
from tflite_forge.plan import make_plans
from tflite_forge.workshop import Workshop

Tier = Literal["unit", "default", "long", "gpu"]

PYTEST_ARGUMENTS: dict[Tier, list[str]] = {
    "default": ["tests/integration", "tests/delegate", "-m", "not long"],
    "long": ["tests/integration", "tests/delegate"],
    "gpu": ["tests/delegate", "--real-gpu", "-m", "not mesa"],
}


def _run(tool: str, *arguments: str) -> None:
    command = [str(Path(sys.executable).with_name(tool)), *arguments]
    console.note(f"$ {shlex.join([tool, *arguments])[:100]}")
    if subprocess.run(command, cwd=project.ROOT, check=False).returncode != 0:
        raise ForgeError(f"{tool} failed; its report is above.")


def _native_sources() -> Sequence[str]:
    files = project.read_tree(project.ROOT / "native")
    return [f"native/{name}" for name in files if name.endswith((".c", ".cc", ".h"))]


def run_tier(workshop: Workshop, tier: Tier) -> None:
    if not (project.ROOT / "tests").is_dir():
        raise ForgeError("The tests are not installed.", "Run ./forge test in a checkout.")
    if tier != "gpu":
        _run("ruff", "check")
        _run("ruff", "format", "--check")
        _run("mypy")
        _run("clang-format", "--dry-run", "--Werror", *_native_sources())
        _run("pytest", "tests/unit")
    if tier != "unit":
        targets = "x86_64" if tier == "gpu" else "x86_64,rk3399"
        build_each(workshop, make_plans(targets), project.ROOT / "dist")
        _run("pytest", *PYTEST_ARGUMENTS[tier])
