"""The command line. Tasks parse arguments and call the library.

A task imports what only it needs, so that a build with nothing to do starts quickly.
"""

from __future__ import annotations

import errno
import json
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple
from pathlib import Path

from invoke import Collection, Context, Program, task

from tflite_forge import __version__, console, deliver, images, pipeline, sources
from tflite_forge.compiler import compile_plan
from tflite_forge.config.targets import select_targets
from tflite_forge.errors import DISK_FULL_CURE, ConfigError, ForgeError
from tflite_forge.evidence import evidence_for
from tflite_forge.matrix import make_matrix
from tflite_forge.plan import known_recipes, known_targets, make_plans
from tflite_forge.settings import DISTCC_PORT
from tflite_forge.smoke_test.stage import run_smoke
from tflite_forge.tiers import Tier, run_tier
from tflite_forge.workshop import Workshop

DIST = Path("dist")
HELP = {
    "target": "A board's name, several with commas between them, or 'all'",
    "recipe": "A recipe from recipes.yaml",
    "builder": "cmake or bazel, in place of the recipe's",
}


@contextmanager
def _workshop() -> Iterator[Workshop]:
    """The one place where failures become messages and exit statuses."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with Workshop() as workshop:
            yield workshop
    except KeyboardInterrupt:
        console.note("Interrupted. Run the same command again to carry on.")
        sys.exit(130)
    except ForgeError as error:
        console.show_error(error)
        sys.exit(2 if isinstance(error, ConfigError) else 1)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        message = ": ".join(map(str, filter(None, (error.filename, error.strerror or error))))
        console.show_error(ForgeError(message, DISK_FULL_CURE if full else ""))
        sys.exit(1)


@task(help=dict(HELP))
def build(_: Context, target: str = "", builder: str = "", recipe: str = "default") -> None:
    """Build, audit and test the wheels and the GPU plugin, into dist/<target>/."""
    with _workshop() as workshop:
        pipeline.build_each(workshop, make_plans(target, recipe, builder), DIST)


@task(name="compile", help=dict(HELP))
def compile_only(_: Context, target: str = "", recipe: str = "default", builder: str = "") -> None:
    """Compile into the cache, and deliver nothing."""
    with _workshop() as workshop:
        for plan in make_plans(target, recipe, builder):
            console.say(f"{plan.target.name}: {compile_plan(workshop, plan).folder}")


@task
def targets(_: Context) -> None:
    """List the boards, and what stands in for each in its test."""
    with _workshop():
        rows = [
            (t.name, t.description, ", ".join(t.backends), *astuple(evidence_for(t)))
            for t in known_targets().values()
        ]
        columns = ("Name", "Board", "Back ends", "Emulated", "Simulated", "On hardware")
        console.table("Targets", columns, rows)


@task(help={"github": "Print name=value lines, for $GITHUB_OUTPUT"})
def matrix(_: Context, github: bool = False) -> None:
    """Print the CI matrix as JSON: each distinct compile, and each board."""
    with _workshop():
        parts = make_matrix(make_plans("all"))
        lines = (f"{name}={json.dumps(part)}" for name, part in parts.items())
        console.say("\n".join(lines) if github else json.dumps(parts, indent=2))


@task(
    help={"target": f"{HELP['target']} (default: those in dist/)", "output": "The folder to make"}
)
def release(_: Context, target: str = "", output: str = "release") -> None:
    """Gather tested builds with their SBOMs, licences, inputs and pip indexes."""
    from tflite_forge.release.stage import make_release

    with _workshop() as workshop:
        known = known_targets()
        built = [name for name in known if (DIST / name).exists()]
        names = [item.name for item in select_targets(known, target)] if target else built
        make_release(workshop, [DIST / n for n in names], known_recipes().inputs, Path(output))


@task(
    help={
        "listen": "This machine's address",
        "port": f"The port (default: {DISTCC_PORT})",
        "allow": "The address or network of the machines that may send work",
    }
)
def distcc_server(
    _: Context, listen: str = "127.0.0.1", port: int = DISTCC_PORT, allow: str = "127.0.0.1"
) -> None:
    """Compile for other machines' builds, until Ctrl-C."""
    from tflite_forge.sharing.server import serve

    with _workshop() as workshop:
        serve(workshop, listen, port, allow)


@task(help={"trim": "Remove what no target or recipe now needs", "all": "Remove everything"})
def clean(_: Context, trim: bool = False, all: bool = False) -> None:
    """Show the cache and the images that this tool made, or remove some."""
    from tflite_forge.clean import clean as clean_up

    with _workshop() as workshop:
        clean_up(workshop.settings, "all" if all else "trim" if trim else "show")


@task(help={"target": HELP["target"]})
def render(_: Context, target: str = "") -> None:
    """Show a target's Dockerfiles."""
    with _workshop():
        for plan in make_plans(target):
            for image in (images.builder_image(plan), images.smoke_image(plan)):
                console.say(f"# {plan.target.name}: {image.tag}\n{image.dockerfile}")


@task(help=dict(HELP))
def fetch(_: Context, target: str = "all", recipe: str = "default", builder: str = "") -> None:
    """Download the pinned inputs into the cache."""
    from tflite_forge.fetch import fetch as fetch_inputs

    with _workshop() as workshop:
        plans = make_plans(target, recipe, builder)
        inputs = {item.name: item for plan in plans for item in plan.inputs}
        fetch_inputs(workshop, list(inputs.values()))
        console.say(f"{len(inputs)} inputs are in {workshop.cache.downloads}")


@task(help={"recipe": HELP["recipe"]})
def check_patches(_: Context, recipe: str = "default") -> None:
    """Check that every patch has its header and applies with no fuzz."""
    with _workshop() as workshop:
        plan = make_plans("all", recipe)[0]
        files = sources.patched_files(workshop, plan)
        console.say(f"{len(plan.patches)} patches apply, and change {len(files)} files.")


@task(help={"target": HELP["target"], "builder": "The one that built it (default: cmake)"})
def smoke(_: Context, target: str = "", builder: str = "") -> None:
    """Run the smoke test again on what is in dist/<target>/."""
    with _workshop() as workshop:
        for plan in make_plans(target, builder=builder):
            deliver.verify(DIST / plan.target.name)
            pipeline.show_checks(run_smoke(workshop, plan, DIST / plan.target.name))


@task(
    auto_shortflags=False,
    help={
        "target": "The board's name",
        "host": "user@board, ssh://user@board:port, or a name from ~/.ssh/config",
        "model": "The .tflite file to verify and time (default: a generated MobileNet v1)",
        "venv": "The virtual environment on the board (default: ~/tflite-venv)",
        "offline": "A folder on this PC with a NumPy wheel, for a board with no network",
        "ssh_config": "A file in place of ~/.ssh/config",
        "keep_runtime": "Use the board's own tflite_runtime, and install only tflite_gpu",
        "allow_software": "Accept llvmpipe and its like as a GPU",
    },
)
def deploy(
    _: Context,
    target: str = "",
    host: str = "",
    model: str = "",
    venv: str = "tflite-venv",
    offline: str = "",
    ssh_config: str = "",
    keep_runtime: bool = False,
    allow_software: bool = False,
) -> None:
    """Install dist/<target>/ on a board over SSH, and run doctor, verify and bench there."""
    from tflite_forge.deploy import Deployment
    from tflite_forge.deploy import deploy as deploy_to_board

    with _workshop() as workshop:
        job = Deployment(
            host=host,
            model=Path(model) if model else None,
            venv=venv,
            offline=Path(offline) if offline else None,
            ssh_config=Path(ssh_config) if ssh_config else None,
            keep_runtime=keep_runtime,
            allow_software=allow_software,
        )
        deploy_to_board(workshop.cache, make_plans(target), DIST, job)


@task(
    help={
        "unit": "Only the static checks and unit tests; needs no engine",
        "long": "Also the tests that are too slow for CI",
        "gpu": "The delegate's tests on this PC's own GPU",
    }
)
def test(_: Context, unit: bool = False, long: bool = False, gpu: bool = False) -> None:
    """Run the checks and tests."""
    with _workshop() as workshop:
        flags: dict[Tier, bool] = {"unit": unit, "long": long, "gpu": gpu}
        chosen = [tier for tier, given in flags.items() if given]
        if len(chosen) > 1:
            raise ConfigError("Give only one of --unit, --long and --gpu.")
        run_tier(workshop, chosen[0] if chosen else "default")


@task(
    auto_shortflags=False,
    help={
        "only": "Some of build, cpu and gpu, with commas between them",
        "rounds": "How often each is measured (default: 3)",
        "compiles": "How often the cold compile and its baseline are (default: 1)",
        "kit": "Measure nothing; fill this folder with the GPU benchmark, for another machine",
        "target": "The board that the kit is for (default: x86_64)",
    },
)
def bench(
    _: Context, only: str = "", rounds: int = 3, compiles: int = 1, kit: str = "", target: str = ""
) -> None:
    """Measure the build, the runtime and the GPU delegate, each beside its baseline."""
    from tflite_forge.bench.kit import write_kit
    from tflite_forge.bench.run import run_benchmarks

    with _workshop() as workshop:
        if kit:
            write_kit(workshop, target or "x86_64", Path(kit))
            console.say(
                f"Copy {kit} to the machine with the GPU, and run: python3 {Path(kit).name}"
            )
        elif target:
            raise ConfigError("--target is only for a kit.", "Add --kit FOLDER, or leave it out.")
        else:
            run_benchmarks(workshop, only, rounds, compiles)


@task
def doctor(_: Context) -> None:
    """Check that this PC can build."""
    from tflite_forge.doctor import examine

    with _workshop():
        findings = list(examine())
        for finding in findings:
            console.say(f"{finding.level:8}{finding.subject:8}{finding.text}")
        if any(finding.level == "error" for finding in findings):
            raise ForgeError("This PC cannot build until the errors above are mended.")


namespace = Collection(
    build,
    compile_only,
    targets,
    matrix,
    release,
    distcc_server,
    clean,
    render,
    fetch,
    check_patches,
    smoke,
    deploy,
    test,
    bench,
    doctor,
)
program = Program(version=__version__, namespace=namespace, name="tflite-forge")
