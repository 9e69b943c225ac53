"""The package stage: compiled files in; audited wheels, libraries and licences out."""

from __future__ import annotations

import json
from pathlib import Path

from tflite_forge import models, project, sources
from tflite_forge.cache import digest
from tflite_forge.compiler import Compiled
from tflite_forge.plan import Plan
from tflite_forge.workshop import Workshop

CODE = ("__init__.py", "assemble.py", "wheels.py", "sdk.py", "audit.py", "elf.py", *models.CODE)


def _gpu_package(plan: Plan) -> dict[str, bytes]:
    """All that is not generated or compiled. Nothing in it depends on which board is the target."""
    fields = {"name", "description", "device_tree"}
    boards = [target.model_dump(mode="json", include=fields) for target in plan.profiles]
    return {
        **project.read_tree(plan.root / "src/tflite_gpu"),
        "data/boards.json": json.dumps(boards, indent=2).encode(),
    }


def package(workshop: Workshop, plan: Plan, compiled: Compiled) -> Path:
    gpu_package = _gpu_package(plan)
    board_files = project.read_tree(plan.root / "board")
    key = digest(
        compiled.key,
        (plan.runtime_version, plan.gpu_version),
        [item.licenses for item in plan.inputs],
        gpu_package,
        board_files,
        project.own_code(*CODE),
    )
    title = f"Package and audit {plan.compile_name}"

    def make(folder: Path) -> None:
        from tflite_forge.assemble import assemble
        from tflite_forge.audit import audit

        sources.unpacked(workshop, plan.inputs_for("compile"))
        with workshop.cache.activity(title, key) as activity:
            assemble(workshop, plan, compiled, gpu_package, board_files, folder)
            activity.log(f"wrote {' '.join(sorted(path.name for path in folder.iterdir()))}")
            audit(folder, plan.target.arch)
            activity.log("the audit passed")

    return workshop.cache.stage("packages", key, title, make)
