"""The compile stage: patched sources in, native artifacts out."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tflite_forge import archives, images, project, sources
from tflite_forge.builders import BUILDERS, builder_named
from tflite_forge.builders.interface import OUTPUT, Builder
from tflite_forge.cache import digest
from tflite_forge.commands import run_step
from tflite_forge.config.targets import Profile
from tflite_forge.engine.client import Container, EngineInfo
from tflite_forge.plan import Plan
from tflite_forge.sharing import sharing_for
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


def profiles_header(profiles: Iterable[Profile]) -> str:
    """Initializers for native/plugin/profile.cc."""

    def strings(values: Iterable[str]) -> str:
        return "{" + ", ".join(f"std::string({json.dumps(value)})" for value in values) + "}"

    def initializer(profile: Profile) -> str:
        members = (
            json.dumps(profile.name),
            strings(profile.device_tree),
            strings(profile.kernel_drivers),
            "{" + ", ".join(f"Backend::k{name.title()}" for name in profile.backends) + "}",
            strings(profile.opencl_libraries),
            strings(profile.egl_libraries),
            json.dumps(profile.precision == "fp16"),
        )
        return "{" + ", ".join(members) + "},\n"

    return "".join(map(initializer, profiles))


def job_count(engine: EngineInfo) -> int:
    return max(1, min(engine.cores, engine.memory // MEMORY_FOR_A_JOB))


def _own_files(plan: Plan) -> dict[str, bytes]:
    other_builders = tuple(f"{name}/" for name in BUILDERS if name != plan.recipe.builder)
    files = {
        f"native/{name}": data
        for name, data in project.read_tree(plan.root / "native").items()
        if not name.startswith(other_builders)
    }
    # The first match wins. A kernel driver tells only the family, unless we build for one board.
    first = [plan.target] if plan.custom else []
    others = [target for target in plan.profiles if target not in first]
    files["generated/profiles.inc"] = profiles_header([*first, *plan.families, *others]).encode()
    return files


def _key(plan: Plan, own_files: Mapping[str, bytes], builder: Builder) -> str:
    return digest(
        images.builder_image(plan).dockerfile,
        [sources.unpack_key(item) for item in plan.compile_inputs],
        [(patch.source, patch.text) for patch in plan.patches],
        dict(own_files),
        [step.command for step in builder.steps(plan, build_id="", jobs=1)],
        dict(builder.environment),
    )


def compile_key(plan: Plan) -> str:
    """Plans with the same key share one compile."""
    return _key(plan, _own_files(plan), builder_named(plan.recipe.builder))


@contextmanager
def builder_container(
    workshop: Workshop,
    plan: Plan,
    ours: Mapping[str, bytes] | None = None,
    network: bool = False,
    builder: Builder | None = None,
) -> Iterator[Container]:
    """A container that is ready for the builder's steps."""
    tars = sources.unpacked(workshop, plan.compile_inputs)
    files = {**sources.patched_files(workshop, plan), **(ours or _own_files(plan))}
    tag = images.ensure_image(workshop, images.builder_image(plan))
    builder = builder or builder_named(plan.recipe.builder)
    volumes = {} if workshop.settings.cold else builder.volumes
    with workshop.engine.container(tag, volumes=volumes, network=network) as container:
        for tar in tars:
            container.put_tar(tar)
        container.put(archives.entries_of(files))
        yield container


def compile_plan(workshop: Workshop, plan: Plan, builder: Builder | None = None) -> Compiled:
    """`builder` stands in for the recipe's."""
    builder, settings = builder or builder_named(plan.recipe.builder), workshop.settings
    ours = _own_files(plan)
    key = _key(plan, ours, builder)
    title = f"Compile {plan.compile_name}"
    if plan.recipe.name != "default":
        title += f" ({plan.recipe.name})"
    if plan.recipe.builder != "cmake":
        title += f" with {plan.recipe.builder}"

    def make(folder: Path) -> None:
        sharing = sharing_for(plan.recipe.builder, settings)
        with (
            builder_container(workshop, plan, ours, sharing.needs_network, builder) as container,
            workshop.cache.activity(title, key) as activity,
        ):
            shared = sharing.prepare(container, settings.jobs or job_count(workshop.engine.info()))
            outputs = [
                run_step(
                    container,
                    activity,
                    step.what,
                    step.command,
                    seconds=8 * 3600,
                    cure=CURE,
                    environment={**builder.environment, **shared.environment},
                )
                for step in builder.steps(plan, key, shared.jobs)
            ]
            sharing.report(container, title, "\n".join(outputs))
            container.get(OUTPUT, folder)
            listing = ["dpkg-query", "--show"]
            packages = run_step(container, activity, "dpkg-query", listing, seconds=60, cure=CURE)
            (folder / "packages.txt").write_text(packages)

    return Compiled(workshop.cache.stage("compiled", key, title, make))
