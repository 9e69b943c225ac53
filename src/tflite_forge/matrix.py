"""The CI matrix: each distinct compile once, and then every board."""

from __future__ import annotations

from collections.abc import Sequence

from tflite_forge.compiler import compile_key
from tflite_forge.plan import Plan


def make_matrix(plans: Sequence[Plan]) -> dict[str, list[dict[str, str]]]:
    """In `compiles`, `target` is any one of the boards that share the compile."""
    compiles: dict[str, dict[str, str]] = {}
    boards = []
    for plan in plans:
        entry = {"compile": plan.compile_name, "target": plan.target.name}
        shared = compiles.setdefault(compile_key(plan), entry)
        boards.append({**shared, "target": plan.target.name})
    return {"compiles": list(compiles.values()), "boards": boards}
