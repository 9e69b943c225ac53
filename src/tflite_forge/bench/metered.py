"""A build up to its smoke test, whose compile reports what it used.

python -m tflite_forge.bench.metered PROJECT TARGET ours|plain prints the compile's folder.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tflite_forge import console
from tflite_forge.builders.cmake import CMake
from tflite_forge.builders.interface import OUTPUT, Step
from tflite_forge.compiler import compile_plan
from tflite_forge.errors import ForgeError
from tflite_forge.package import package
from tflite_forge.plan import Plan, make_plans
from tflite_forge.workshop import Workshop

VOLUME = "tflite-forge-bench-ccache"
# A line for each step: its processor seconds, and the KiB of its largest process.
USAGE = "usage.txt"

METER = f"""
import resource, subprocess, sys
if status := subprocess.call(sys.argv[1:]):
    sys.exit(status)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
with open("{OUTPUT}/{USAGE}", "a") as file:
    print(used.ru_utime + used.ru_stime, used.ru_maxrss, file=file)
"""


class Metered(CMake):
    @property
    def volumes(self) -> Mapping[str, str]:
        return dict.fromkeys([VOLUME], *super().volumes.values())

    @property
    def environment(self) -> Mapping[str, str]:
        # Filling a compiler cache takes time, and upstream's build has none.
        return {"CCACHE_DISABLE": "1"} if self.plain else super().environment

    @property
    def tree_prefix(self) -> str | None:
        return "tflite-forge-bench-tree"

    def steps(self, plan: Plan, jobs: int) -> Sequence[Step]:
        steps = super().steps(plan, jobs)
        return [replace(step, command=["python3", "-c", METER, *step.command]) for step in steps]


def main(root: str, target: str, settings: str) -> None:
    try:
        with Workshop() as workshop:
            (plan,) = make_plans(target, root=Path(root))
            compiled = compile_plan(workshop, plan, Metered(plain=settings == "plain"))
            package(workshop, plan, compiled)
    except ForgeError as error:
        console.show_error(error)
        sys.exit(1)
    console.say(str(compiled.folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
