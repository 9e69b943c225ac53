"""Builds TensorFlow Lite's own Bazel targets, in the workspace native/bazel."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tflite_forge.builders.interface import OUTPUT, Step
from tflite_forge.plan import Plan

INSTALLED = "/work/inputs/bazel"
# Bazel has no flag that names the workspace.
BAZEL = (
    "env",
    "--chdir=/work/native/bazel",
    f"{INSTALLED}/bin/bazel-real",
    f"--server_javabase={INSTALLED}/lib/jvm",
    "--output_user_root=/work/build/bazel",
    "--bazelrc=bazelrc",
)
# The image's folder for a compiler cache, whoever's it is.
DISK_CACHE = "/ccache"


def command(verb: str, plan: Plan, *arguments: str) -> list[str]:
    """A Bazel command in the plan's configuration."""
    recipe = plan.recipe
    options = [f"--config={plan.target.arch}", f"--define=delegate={recipe.delegate}"]
    options += [f"--config={recipe.sanitizer}" if recipe.sanitizer else "--define=sanitizer=none"]
    options += [f"--{kind}={flag}" for kind in ("copt", "linkopt") for flag in plan.target.flags]
    if not any(flag.startswith("-O") for flag in plan.target.flags):
        options.append("--config=small")
    return [*BAZEL, verb, *options, *arguments]


def labels(plan: Plan) -> list[str]:
    extra = ["flags", "sanitizer_runtime"] if plan.recipe.sanitizer else ["flags"]
    return [f"//:{name}" for name in (*plan.recipe.artifacts, *extra)]


class Bazel:
    @property
    def volumes(self) -> Mapping[str, str]:
        return {"tflite-forge-bazel": DISK_CACHE}

    @property
    def environment(self) -> Mapping[str, str]:
        return {"HOME": "/work", "USER": "forge", "LD_LIBRARY_PATH": f"{INSTALLED}/lib"}

    @property
    def tree_prefix(self) -> str | None:
        # What Bazel has analysed ends with its server, and the disk cache holds the rest.
        return None

    def layout_in(self, name: str, content: bytes) -> bytes:
        return content

    def steps(self, plan: Plan, jobs: int) -> Sequence[Step]:
        options = [f"--jobs={jobs}", f"--local_cpu_resources={jobs}", f"--disk_cache={DISK_CACHE}"]
        copy = ["cp", "--recursive", "--dereference", "/work/build/bazel-bin/out", OUTPUT]
        return [
            Step("Bazel", command("build", plan, *options, *labels(plan))),
            Step("Copying Bazel's files", copy),
        ]
