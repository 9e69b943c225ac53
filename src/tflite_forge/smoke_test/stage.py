"""The smoke stage: every delivered binary runs a convolutional model, or nothing is delivered."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from tflite_forge import archives, images, project, sources
from tflite_forge.cache import digest
from tflite_forge.commands import run_step
from tflite_forge.compiler import BENCHMARK, C_LIBRARY
from tflite_forge.deliver import checksums
from tflite_forge.errors import CommandError
from tflite_forge.models.flatbuffer import serialize
from tflite_forge.models.networks import small_convnet
from tflite_forge.plan import Plan
from tflite_forge.smoke_test.system import (
    DIST,
    ENVIRONMENT,
    PYTHON,
    System,
    clean_system,
    prepare,
)
from tflite_forge.workshop import Workshop

SCRIPT = "smoke_test/on_board.py"
MODEL = "/work/model.tflite"
API_NAMES = {"cl": "OpenCL", "gl": "OpenGL ES"}
CURE = "Nothing was delivered. If you changed a patch, a target or native/, look there first."


@dataclass(frozen=True)
class Check:
    """A test that passed, and what it ran on."""

    what: str
    cpu: str
    gpu: str


@dataclass(frozen=True)
class Trial:
    what: str
    command: Sequence[str]
    cpu: str = ""
    # A pattern that the output must hold.
    proof: str = ""
    environment: Mapping[str, str] = field(default_factory=dict)


def _trials(system: System) -> Iterator[Trial]:
    target, script = system.target, (f"/work/{SCRIPT}", MODEL)
    c_library = f"{DIST}/{C_LIBRARY}"
    yield Trial("pip installs the wheels", system.install_wheels())
    for cpu in target.qemu_cpus or ("",):
        command = system.launch(PYTHON, *script, "cpu", c_library, cpu=cpu)
        yield Trial("XNNPACK and the C library match the reference", command, cpu)
    for backend in target.backends:
        what = f"{API_NAMES[backend]} takes every op and matches the CPU"
        yield Trial(what, system.launch(PYTHON, *script, backend))
    once = ["--num_runs=1", "--min_secs=0", "--warmup_runs=1", "--warmup_min_secs=0"]
    yield Trial(
        f"{BENCHMARK} runs with --use_gpu",
        system.launch(f"{DIST}/{BENCHMARK}", f"--graph={MODEL}", "--use_gpu=true", *once),
        proof="completely executed by the delegate",
        environment={"TFLITE_GPU_OPTIONS": f"allow_software=1;profile={target.name}"},
    )
    yield Trial(
        "The wheels and the C library run on glibc 2.17",
        system.oldest_python(*script, "cpu", "plugin", c_library),
        system.oldest_cpu,
        proof=r"^GLIBC 2\.17$",
    )


def _describe(trial: Trial, system: System, output: str) -> Check:
    model = trial.cpu or next(iter(system.target.qemu_cpus), "")
    cpu = f"emulated {model} (QEMU)" if model else "this PC"
    device = re.search(r"^DEVICE (.*)", output, re.MULTILINE)
    name = json.loads(device[1]).split()[0] if device else "Mesa"
    uses_gpu = device or "TFLITE_GPU_OPTIONS" in trial.environment
    return Check(trial.what, cpu, f"software renderer ({name})" if uses_gpu else "none")


def run_smoke(workshop: Workshop, plan: Plan, files: Path) -> list[Check]:
    prepare(workshop, plan)
    checks = []
    with (
        workshop.cache.activity(f"Smoke test {plan.target.name}") as activity,
        clean_system(workshop, plan, files) as system,
    ):
        payload = {**project.own_code(SCRIPT), "model.tflite": serialize(small_convnet())}
        system.container.put(archives.entries_of(payload))
        trials = list(_trials(system))
        for done, trial in enumerate(trials):
            activity.progress(done, len(trials))
            what = f"The smoke test '{trial.what}'"
            output = run_step(
                system.container,
                activity,
                what,
                trial.command,
                seconds=900,
                cure=CURE,
                environment={**ENVIRONMENT, **trial.environment},
            )
            if not re.search(trial.proof, output, re.MULTILINE):
                raise CommandError(f"{what} failed: its output lacks '{trial.proof}'.", CURE)
            checks.append(_describe(trial, system, output))
    return checks


def smoke_tested(workshop: Workshop, plan: Plan, files: Path) -> list[Check]:
    """Runs the smoke test unless these very files have passed this very test."""
    key = digest(
        checksums(files),
        plan.target.model_dump(mode="json"),
        images.smoke_image(plan).dockerfile,
        [sources.unpack_key(item) for item in plan.inputs_for("smoke") + plan.inputs_for("oldest")],
        serialize(small_convnet()),
        project.own_code(SCRIPT, "smoke_test/stage.py", "smoke_test/system.py"),
    )

    def make(folder: Path) -> None:
        checks = [asdict(check) for check in run_smoke(workshop, plan, files)]
        (folder / "checks.json").write_text(json.dumps(checks))

    folder = workshop.cache.stage("smoke", key, f"Smoke test {plan.target.name}", make)
    return [Check(**check) for check in json.loads((folder / "checks.json").read_text())]
