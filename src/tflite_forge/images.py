"""Renders the Dockerfiles, and makes the images that they describe."""

from __future__ import annotations

import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import jinja2

from tflite_forge import archives, commands, host
from tflite_forge.cache import digest
from tflite_forge.config.targets import DEBIAN_ARCH
from tflite_forge.console import Activity
from tflite_forge.engine.outcome import Outcome
from tflite_forge.errors import ConfigError
from tflite_forge.plan import Plan
from tflite_forge.workshop import Workshop

SUITE = "trixie"
# Podman takes an unqualified name for a remote one; Docker never contacts "localhost" for these.
REPOSITORY = "localhost/tflite-forge"
BASE = f"{REPOSITORY}/base:{SUITE}"

LEFTOVER_LABEL = "tflite-forge.leftover"

OPENCL = "mesa-opencl-icd"
SYSTEM_PACKAGES = (
    "coreutils",
    "dash",
    "libegl-mesa0",
    "libegl1",
    "libgles2",
    OPENCL,
    "python3-pip",
    "python3-venv",
)

NETWORK_CURE = "Check that Debian's packages can be reached, then run the same command again."


@dataclass(frozen=True)
class Image:
    name: str
    dockerfile: str

    @property
    def tag(self) -> str:
        return f"{REPOSITORY}/{self.name}:{digest(self.dockerfile)}"


def _render(plan: Plan, template: str) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(plan.root / "docker"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    has_opencl = plan.target.smoke_opencl != "none"
    # Only values from closed sets are passed, so no config text can become an instruction.
    try:
        return templates.get_template(template).render(
            base=BASE,
            suite=SUITE,
            uid=archives.UID,
            arch=plan.target.arch,
            debian_arch=DEBIAN_ARCH[plan.target.arch],
            packages=[name for name in SYSTEM_PACKAGES if name != OPENCL or has_opencl],
            leftover=LEFTOVER_LABEL,
        )
    except jinja2.TemplateError as error:
        raise ConfigError(f"docker/{template} cannot be rendered: {error}") from None


def builder_image(plan: Plan) -> Image:
    return Image("builder", _render(plan, "builder.Dockerfile.j2"))


def smoke_image(plan: Plan) -> Image:
    return Image(f"smoke-{plan.target.arch}", _render(plan, "smoke.Dockerfile.j2"))


def _bootstrap(workshop: Workshop, activity: Activity, mmdebstrap: str) -> None:
    sudo = host.as_root("bootstrap the base image with mmdebstrap")
    with tempfile.TemporaryDirectory(dir=workshop.cache.root) as scratch:
        tar = Path(scratch, "base.tar")
        with tar.open("wb") as output:
            result = subprocess.run(
                [*sudo, mmdebstrap, "--variant=apt", "--arch=amd64", SUITE, "-"],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                text=True,
                env={**os.environ, "PATH": host.search_path()},
                check=False,
            )
        activity.log(result.stderr)
        if result.returncode != 0:
            outcome = Outcome(result.returncode, result.stderr)
            raise commands.failure("mmdebstrap", outcome, NETWORK_CURE)
        workshop.engine.import_image(tar, BASE)


def ensure_base(workshop: Workshop) -> str:
    """Debian's image from a registry, or one bootstrapped here if none is in reach."""
    engine = workshop.engine
    with workshop.cache.lock("image-base", "Base image"):
        if engine.has_image(BASE):
            return BASE
        with workshop.cache.activity("Look for the base image in a registry") as activity:
            if engine.pull(f"debian:{SUITE}-slim", BASE, activity.log):
                return BASE
        # Any question comes before the progress bar takes the terminal.
        mmdebstrap = host.require_program("mmdebstrap", "mmdebstrap", "debian-archive-keyring")
        host.as_root("bootstrap the base image with mmdebstrap")
        with workshop.cache.activity("No registry in reach; bootstrap the base image") as activity:
            _bootstrap(workshop, activity, mmdebstrap)
    return BASE


def ensure_image(workshop: Workshop, image: Image) -> str:
    engine, title = workshop.engine, f"Image {image.name}"
    with workshop.cache.lock(f"image-{image.name}", title):
        if engine.has_image(image.tag):
            return image.tag
        ensure_base(workshop)
        with workshop.cache.activity(title) as activity:
            lines: list[str] = []

            def on_line(line: str) -> None:
                lines.append(line)
                commands.follow(activity, line)

            if not engine.build_image(image.dockerfile, image.tag, on_line):
                outcome = Outcome(1, "\n".join(lines))
                raise commands.failure(f"Building the {image.name} image", outcome, NETWORK_CURE)
    return image.tag
