"""The compile stage: patched sources in, native artifacts out."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tflite_forge import archives, images, project, sources
from tflite_forge.builders import builder_named
from tflite_forge.builders.interface import OUTPUT
from tflite_forge.cache import digest
from tflite_forge.commands import run_step
from tflite_forge.config.targets import Target
from tflite_forge.engine.client import EngineInfo
from tflite_forge.plan import Plan
from tflite_forge.workshop import Workshop

PLUGIN = "libtensorflowlite_gpu_delegate.so"
C_LIBRARY = "libtensorflowlite_c.so"
BENCHMARK = "benchmark_model"
EXTENSION = "_pywrap_tensorflow_interpreter_wrapper.abi3.so"

MEMORY_FOR_A_JOB = 2 << 30
CURE = (
    "If you changed a patch or a file under native/, mend the error above. Otherwise please "
    "report it with the log. The next run reuses what was compiled."
)


@dataclass(frozen=True)
class Compiled:
    folder: Path

    @property
    def key(self) -> str:
        return self.folder.name

    @property
    def flags(self) -> dict[str, str]:
        """The compiler and linker flags that every file shares, as the builder reported them."""
        lines = (self.folder / "flags.txt").read_text().splitlines()
        return {name: " ".join(rest.split()) for name, rest in (x.split("=", 1) for x in lines)}

    @property
    def builder_packages(self) -> dict[str, str]:
        """The Debian packages of the image that compiled it, with their versions."""
        lines = (self.folder / "packages.txt").read_text().splitlines()
        return dict(line.split("\t") for line in lines)


def profiles_header(targets: Iterable[Target]) -> str:
    """Initializers for native/plugin/profile.cc."""

    def strings(values: Iterable[str]) -> str:
        return "{" + ", ".join(f"std::string({json.dumps(value)})" for value in values) + "}"

    return "".join(
        f"{{{json.dumps(target.name)}, {strings(target.device_tree)}, "
        f"{{{', '.join(f'Backend::k{backend.title()}' for backend in target.backends)}}}, "
        f"{strings(target.opencl_libraries)}, {strings(target.egl_libraries)}}},\n"
        for target in targets
    )


def job_count(engine: EngineInfo) -> int:
    return max(1, min(engine.cores, engine.memory // MEMORY_FOR_A_JOB))


def compile_plan(workshop: Workshop, plan: Plan) -> Compiled:
    builder, image = builder_named(plan.recipe.builder), images.builder_image(plan)
    inputs = plan.inputs_for("compile")
    ours = {
        f"native/{name}": data for name, data in project.read_tree(plan.root / "native").items()
    }
    ours["generated/profiles.inc"] = profiles_header(plan.profiles).encode()
    key = digest(
        image.dockerfile,
        [sources.unpack_key(item) for item in inputs],
        [(patch.source, patch.text) for patch in plan.patches],
        ours,
        [step.command for step in builder.steps(plan, build_id="", jobs=1)],
        dict(builder.environment),
    )
    title = f"Compile {plan.target.arch}"
    if plan.recipe.name != "default":
        title += f" ({plan.recipe.name})"

    def make(folder: Path) -> None:
        tars = sources.unpacked(workshop, inputs)
        patched = sources.patched_files(workshop, plan)
        tag = images.ensure_image(workshop, image)
        jobs = workshop.settings.jobs or job_count(workshop.engine.info())
        with (
            workshop.cache.activity(title, key) as activity,
            workshop.engine.container(tag, volumes=builder.volumes) as container,
        ):
            for tar in tars:
                container.put_tar(tar)
            container.put(archives.entries_of({**patched, **ours}))
            for step in builder.steps(plan, key, jobs):
                run_step(
                    container,
                    activity,
                    step.what,
                    step.command,
                    seconds=8 * 3600,
                    cure=CURE,
                    environment=builder.environment,
                )
            container.get(OUTPUT, folder)
            listing = ["dpkg-query", "--show"]
            packages = run_step(container, activity, "dpkg-query", listing, seconds=60, cure=CURE)
            (folder / "packages.txt").write_text(packages)

    return Compiled(workshop.cache.stage("compiled", key, title, make))
