"""manifest.json: what a delivery was made from, and what was tested where."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from tflite_forge import __version__
from tflite_forge.builders import builder_named
from tflite_forge.compiler import Compiled
from tflite_forge.deliver import checksums
from tflite_forge.evidence import evidence_for
from tflite_forge.plan import Plan
from tflite_forge.smoke_test.stage import Check

FORMAT_VERSION = 1


def make_manifest(
    plan: Plan, compiled: Compiled, files: Path, checks: Sequence[Check]
) -> dict[str, object]:
    """Holds no time and no path of this PC."""
    steps = builder_named(plan.recipe.builder).steps(plan, jobs=1)
    return {
        "version": FORMAT_VERSION,
        "tflite_forge": __version__,
        "target": plan.target.model_dump(mode="json"),
        "recipe": plan.recipe.model_dump(mode="json"),
        "build_id": compiled.key,
        "files": {
            name: {
                "sha256": sha256,
                "size": (files / name).stat().st_size,
                "builder": plan.recipe.builder,
            }
            for name, sha256 in checksums(files).items()
        },
        "tested_on": asdict(evidence_for(plan.target)),
        "tests": [asdict(check) for check in checks],
        "inputs": {
            item.name: {
                "from": "local" if item.path else item.origin,
                "file": item.file,
                "sha256": item.sha256,
                "spdx": item.spdx,
            }
            for item in plan.inputs
        },
        "patches": {
            f"{patch.source}/{patch.name}": hashlib.sha256(
                patch.text.encode("utf-8", "surrogateescape")
            ).hexdigest()
            for patch in plan.patches
        },
        "commands": [list(step.command) for step in steps],
        "flags": compiled.flags,
        "builder_packages": compiled.builder_packages,
    }
