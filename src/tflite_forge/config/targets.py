"""A board, from targets/<name>.yaml. A file whose name starts with _ is a family to extend."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, model_validator

from tflite_forge.config import document
from tflite_forge.config.document import Frozen, Name, Word
from tflite_forge.errors import ConfigError, suggest

Arch = Literal["aarch64", "x86_64"]
Backend = Literal["cl", "gl"]

DEBIAN_ARCH: dict[Arch, str] = {"aarch64": "arm64", "x86_64": "amd64"}


def _check_library(name: str) -> str:
    if not re.fullmatch(r"[\w./+-]+", name, re.ASCII):
        raise ValueError(f"{name!r} is not a library's name or path")
    return name


Library = Annotated[str, AfterValidator(_check_library)]


class Target(Frozen):
    name: Name
    description: str = ""
    arch: Arch
    qemu_cpus: tuple[Word, ...] = ()
    backends: tuple[Backend, ...] = Field(default=("cl", "gl"), min_length=1)
    device_tree: tuple[Word, ...] = ()
    opencl_libraries: tuple[Library, ...] = ()
    egl_libraries: tuple[Library, ...] = ()

    @model_validator(mode="after")
    def _check_cpus(self) -> Target:
        if (self.arch == "aarch64") != bool(self.qemu_cpus):
            raise ValueError("aarch64 needs qemu_cpus, such as [cortex-a53], and x86_64 takes none")
        return self


def load_targets(folder: Path) -> dict[str, Target]:
    paths = [path for path in sorted(folder.glob("[!.]*")) if path.suffix in (".yaml", ".yml")]
    files = {path.stem.lower(): path for path in paths}
    if len(files) != len(paths):
        twin = next(path for path in paths if files[path.stem.lower()] != path)
        raise ConfigError(f"{twin} and {files[twin.stem.lower()]} name the same target.")
    return {
        name: document.inherit(name, lambda n: document.read(files[n]), files).parse(Target, name)
        for name in files
        if not name.startswith("_")
    }


def select_targets(targets: dict[str, Target], names: str) -> list[Target]:
    """`names` is 'all', or one or more names with commas between them."""
    wanted = list(dict.fromkeys(names.lower().replace(",", " ").split()))
    if wanted == ["all"]:
        return list(targets.values())
    if not wanted:
        raise ConfigError("Name a board with --target.", suggest("", targets))
    for name in wanted:
        if name not in targets:
            raise ConfigError(f"There is no target '{name}'.", suggest(name, targets))
    return [targets[name] for name in wanted]
