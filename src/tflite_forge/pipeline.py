"""The whole job: fetch, patch, compile, package, audit, smoke test, deliver."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path

from tflite_forge import console
from tflite_forge.compiler import compile_key, compile_plan
from tflite_forge.deliver import checksums, deliver
from tflite_forge.errors import ForgeError
from tflite_forge.manifest import make_manifest
from tflite_forge.package import package
from tflite_forge.plan import Plan
from tflite_forge.smoke_test.stage import Check, smoke_tested
from tflite_forge.workshop import Workshop


def show_checks(checks: Sequence[Check]) -> None:
    rows = [(check.what, check.cpu, check.gpu) for check in checks]
    console.table("Passed", ("Test", "CPU", "GPU"), rows)


def _show_files(folder: Path) -> None:
    rows = [
        (name, f"{(folder / name).stat().st_size / 1e6:.2f} MB", sha256[:12])
        for name, sha256 in checksums(folder).items()
        if "/" not in name
    ]
    console.table(str(folder), ("File", "Size", "SHA-256"), rows)


def build(workshop: Workshop, plan: Plan, dist: Path) -> Path:
    """Returns the folder of the result, which is in `dist` only if it has passed every test."""
    started = time.monotonic()
    compiled = compile_plan(workshop, plan)
    if not plan.recipe.deliverable:
        console.say(f"The recipe '{plan.recipe.name}' is for comparison, so it stays out of dist/.")
        _show_files(compiled.folder)
        return compiled.folder
    files = package(workshop, plan, compiled)
    checks = smoke_tested(workshop, plan, files)
    destination = dist / plan.target.name
    deliver(workshop.cache, files, make_manifest(plan, compiled, files, checks), destination)
    show_checks(checks)
    _show_files(destination)
    console.say(
        f"Built {plan.target.name} in {console.duration(time.monotonic() - started)}. "
        f"Copy {destination} to the board and run: sh {plan.target.name}/install.sh"
    )
    return destination


def build_each(workshop: Workshop, plans: Sequence[Plan], dist: Path) -> None:
    """With several targets, carries on past one that fails."""
    if len(plans) == 1:
        build(workshop, plans[0], dist)
        return
    failed, rows = [], []
    broken_compiles: dict[str, str] = {}
    for plan in plans:
        name, key, started = plan.target.name, compile_key(plan), time.monotonic()
        result = broken_compiles.get(key)
        if not result:
            try:
                build(workshop, plan, dist)
            except ForgeError as error:
                console.show_error(error)
                result = f"failed: {str(error).splitlines()[0].rstrip(':')}"
                if not workshop.cache.holds("compiled", key):
                    broken_compiles[key] = f"failed: it shares the compile of {name}"
        if result:
            failed.append(name)
        rows.append((name, console.duration(time.monotonic() - started), result or "passed"))
    console.table("Targets", ("Target", "Time", "Result"), rows)
    if failed:
        raise ForgeError(f"{len(failed)} of {len(plans)} targets failed: {', '.join(failed)}.")
