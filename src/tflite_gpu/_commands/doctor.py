"""Examines the board, and runs a tiny model on each back end."""

from __future__ import annotations

import os
import shlex
import sys
from dataclasses import asdict
from typing import Iterator, Mapping

from tflite_gpu import _system as system
from tflite_gpu import _trial as trial
from tflite_gpu._commands.board import DATA, identify
from tflite_gpu._commands.faults import Facts, Fault, find_faults
from tflite_gpu._commands.result import FAULT, Result, exit_code, table
from tflite_gpu._compare import TOLERANCES
from tflite_gpu._errors import ModelError, one_line
from tflite_gpu._model import Source
from tflite_gpu._runtime import describe, interpreter_module
from tflite_gpu._setup import BACKENDS, NAMES, Setup


def _try_backends(allow_software: bool, seconds: float) -> dict[str, trial.Outcome]:
    source = Source("The tiny model", path=os.path.join(DATA, "tiny.tflite"))
    job = trial.Job(source, Setup(cache_dir="", allow_software=allow_software), seconds)
    reference = trial.run_reference(job)
    return {
        backend: trial.run_checked(job.on(backend=backend), reference, TOLERANCES["fp32"])
        for backend in BACKENDS
    }


def _backend_faults(outcomes: Mapping[str, trial.Outcome], explained: bool) -> Iterator[Fault]:
    for backend, outcome in outcomes.items():
        if outcome.status in trial.FAULTS:
            tool = "clinfo" if backend == "cl" else "eglinfo"
            yield Fault(
                f"{NAMES[backend]} is faulty: {outcome.reason}.",
                f"{tool}  # if it fails too, install the driver that matches this kernel",
            )
    if not explained and all(o.status == trial.UNAVAILABLE for o in outcomes.values()):
        for cure in dict.fromkeys(cure for outcome in outcomes.values() for cure in outcome.cures):
            yield Fault("No driver offers a GPU.", cure)


def _rows(
    facts: Facts, runtime: str | None, outcomes: Mapping[str, trial.Outcome]
) -> Iterator[tuple[str, str]]:
    yield "Board", facts.board.name
    if facts.board.installed_for:
        yield "Installed for", facts.board.installed_for
    yield "Runtime", f"{runtime or 'none that can be used'}, on Python {sys.version.split()[0]}"
    for library in facts.libraries:
        yield "Driver", f"{library.kind}: {library.path}"
    for path, name in facts.icd_files.items():
        yield "ICD file", f"{path}: {name}"
    for node in facts.nodes:
        driver = f" ({node.kernel_driver})" if node.kernel_driver else ""
        access = "usable" if node.usable else "NO PERMISSION"
        yield "Node", f"{node.path}{driver}: {node.mode}, group {node.group}, {access}"
    for backend, outcome in outcomes.items():
        text = f"{outcome.status}: {outcome.reason}"
        if outcome.status == trial.OK and outcome.report:
            text = f"works on {outcome.report.gpu_label}; {outcome.report.driver}"
        elif (outcome.status, backend, facts.board.family) == (trial.UNAVAILABLE, "cl", "tegra"):
            text = "unavailable, as on every Jetson"
        yield NAMES[backend], text


def doctor(allow_software: bool, seconds: float) -> Result:
    runtime, faults = None, []
    outcomes: dict[str, trial.Outcome] = {}
    try:
        runtime = describe(interpreter_module())
        outcomes = _try_backends(allow_software, seconds)
    except (ImportError, ModelError) as error:
        problem, _, command = one_line(error).partition(" Run: ")
        venv = f" --venv {shlex.quote(sys.prefix)}" if sys.prefix != sys.base_prefix else ""
        faults.append(Fault(problem, command or f"sh install.sh{venv}"))

    working = [
        backend
        for backend, outcome in outcomes.items()
        if outcome.status == trial.OK and outcome.report and not outcome.report.software
    ]
    facts = Facts(identify(), system.nodes(), system.libraries(), system.icd_files(), working)
    faults += find_faults(facts)
    faults += list(_backend_faults(outcomes, explained=bool(faults)))

    lines = table(list(_rows(facts, runtime, outcomes)))
    for fault in faults:
        lines += ["", f"warning: {fault.problem}", f"  {fault.cure}"]
    data = {
        "board": asdict(facts.board),
        "runtime": runtime,
        "drivers": [asdict(library) for library in facts.libraries],
        "icd_files": facts.icd_files,
        "nodes": [asdict(node) for node in facts.nodes],
        "backends": [
            {
                "backend": backend,
                "status": outcome.status,
                "reason": outcome.reason,
                "report": outcome.report.to_dict() if outcome.report else None,
            }
            for backend, outcome in outcomes.items()
        ],
        "faults": [asdict(fault) for fault in faults],
    }
    code = exit_code(outcome.status for outcome in outcomes.values()) if outcomes else FAULT
    return Result(code, data, lines if faults else [*lines, "", "No faults were found."])
