"""The compile stage: patched sources in, native artifacts out."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tflite_forge import build_tree, console, images, project, sources
from tflite_forge.builders import BUILDERS, builder_named
from tflite_forge.builders.interface import OUTPUT, Builder, invocation
from tflite_forge.cache import digest
from tflite_forge.commands import run_step
from tflite_forge.config.targets import Profile
from tflite_forge.plan import Plan
from tflite_forge.sharing import sharing_for
from tflite_forge.workshop import Workshop

if TYPE_CHECKING:
    from tflite_forge.engine.client import EngineInfo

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


def own_files(plan: Plan) -> dict[str, bytes]:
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


def _key(plan: Plan, ours: Mapping[str, bytes], builder: Builder) -> str:
    return digest(
        images.builder_image(plan).dockerfile,
        [sources.unpack_key(item) for item in plan.compile_inputs],
        [(patch.source, patch.text) for patch in plan.patches],
        dict(ours),
        *invocation(builder, plan),
    )


def compile_key(plan: Plan) -> str:
    """Plans with the same key share one compile."""
    return _key(plan, own_files(plan), builder_named(plan.recipe.builder))


def _build_id(key: str) -> dict[str, bytes]:
    """In a file of its own, so that a new value recompiles nothing else."""
    text = f'namespace forge {{ extern const char kBuildId[] = "{key}"; }}\n'
    return {"generated/build_id.cc": text.encode()}


def compile_plan(workshop: Workshop, plan: Plan, builder: Builder | None = None) -> Compiled:
    """`builder` stands in for the recipe's."""
    builder, settings = builder or builder_named(plan.recipe.builder), workshop.settings
    ours = own_files(plan)
    key = _key(plan, ours, builder)
    title = f"Compile {plan.compile_name}"
    if plan.recipe.name != "default":
        title += f" ({plan.recipe.name})"
    if plan.recipe.builder != "cmake":
        title += f" with {plan.recipe.builder}"

    def make(folder: Path) -> None:
        sharing, files = sharing_for(plan.recipe.builder, settings), ours | _build_id(key)
        with (
            build_tree.opened(workshop, plan, builder, files, sharing.needs_network) as tree,
            workshop.cache.activity(title, key) as activity,
        ):
            container, kept = tree.container, tree.changed is not None
            if kept:
                console.note(f"{title}: going on from the last compile's build tree")
                activity.log(f"Changed: {' '.join(tree.changed or ['nothing'])}")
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
                for step in builder.steps(plan, shared.jobs)
                if not (kept and step.once)
            ]
            sharing.report(container, title, "\n".join(outputs))
            container.get(OUTPUT, folder)
            (folder / "packages.txt").write_text(tree.packages)

    return Compiled(workshop.cache.stage("compiled", key, title, make))
