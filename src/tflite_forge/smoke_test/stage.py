"""The smoke stage: every delivered binary runs a convolutional model, or nothing is delivered."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from tflite_forge import archives, images, models, project, sources
from tflite_forge.cache import digest
from tflite_forge.commands import run_step
from tflite_forge.compiler import BENCHMARK, C_LIBRARY
from tflite_forge.config.targets import Backend
from tflite_forge.deliver import checksums
from tflite_forge.errors import CommandError
from tflite_forge.evidence import API_NAMES
from tflite_forge.plan import Plan
from tflite_forge.smoke_test.likeness import likeness_of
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
    backend: Backend | None = None


def _trials(system: System) -> Iterator[Trial]:
    target, script = system.target, (f"/work/{SCRIPT}", MODEL)
    c_library = f"{DIST}/{C_LIBRARY}"
    yield Trial("pip installs the wheels", system.install_wheels())
    for cpu in target.qemu_cpus or ("",):
        command = system.launch(PYTHON, *script, "cpu", c_library, cpu=cpu)
        yield Trial("XNNPACK and the C library match the reference", command, cpu)
    for backend in target.backends:
        # Where the device tree can name the board, its profile must make the first choice.
        detected = backend == target.backends[0] and target.device_tree
        profile = re.escape(target.name) if detected else ".*"
        yield Trial(
            f"{API_NAMES[backend]} takes every op and matches the CPU",
            system.launch(PYTHON, *script, "auto" if detected else backend),
            proof=rf'^DEVICE .*"backend": "{backend}".*"profile": "{profile}"',
            backend=backend,
        )
    if target.smoke_opencl == "none":
        yield Trial(
            "Asking for OpenCL, where there is none, names the cause",
            system.launch(PYTHON, *script, "no-opencl"),
            proof="libOpenCL.so.1: not installed",
        )
    once = ["--num_runs=1", "--min_secs=0", "--warmup_runs=1", "--warmup_min_secs=0"]
    yield Trial(
        f"{BENCHMARK} runs with --use_gpu",
        system.launch(f"{DIST}/{BENCHMARK}", f"--graph={MODEL}", "--use_gpu=true", *once),
        proof="completely executed by the delegate",
        environment={"TFLITE_GPU_OPTIONS": f"allow_software=1;profile={target.name}"},
        backend=target.backends[0],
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
    if not trial.backend:
        return Check(trial.what, cpu, "none")
    device = re.search(r"^DEVICE (.*)", output, re.MULTILINE)
    name = json.loads(device[1])["name"].split()[0] if device else "Mesa"
    simulated = system.target.simulated_gpu
    if trial.backend != "cl" or not simulated:
        return Check(trial.what, cpu, f"software renderer ({name})")
    if device and name.lower() != simulated:
        raise CommandError(f"OpenCL ran on {name}, not on the simulated {simulated} driver.", CURE)
    return Check(trial.what, cpu, f"simulated {simulated} driver, on a software renderer")


def run_smoke(workshop: Workshop, plan: Plan, files: Path) -> list[Check]:
    from tflite_forge.models.flatbuffer import serialize
    from tflite_forge.models.networks import small_convnet

    prepare(workshop, plan)
    likeness = likeness_of(workshop, plan)
    checks = []
    with (
        workshop.cache.activity(f"Smoke test {plan.target.name}") as activity,
        clean_system(workshop, plan, files) as system,
    ):
        payload = {**project.own_code(SCRIPT), "model.tflite": serialize(small_convnet())}
        system.container.put([*archives.entries_of(payload), *likeness.files])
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
                environment={
                    **ENVIRONMENT,
                    **likeness.environment(trial.backend),
                    **trial.environment,
                },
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
        project.own_code(*models.CODE),
        project.own_code(SCRIPT, *(f"smoke_test/{n}.py" for n in ("likeness", "stage", "system"))),
    )

    def make(folder: Path) -> None:
        checks = [asdict(check) for check in run_smoke(workshop, plan, files)]
        (folder / "checks.json").write_text(json.dumps(checks))

    folder = workshop.cache.stage("smoke", key, f"Smoke test {plan.target.name}", make)
    return [Check(**check) for check in json.loads((folder / "checks.json").read_text())]
