"""A board, from targets/<name>.yaml. A file whose name starts with _ is a family to extend."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from tflite_forge.config import document
from tflite_forge.config.document import Frozen, Name, Section, Series, Word
from tflite_forge.errors import ConfigError, suggest

Arch = Literal["aarch64", "x86_64"]
Backend = Literal["cl", "gl"]

DEBIAN_ARCH: dict[Arch, str] = {"aarch64": "arm64", "x86_64": "amd64"}
RESERVED = ("all", "generic")


def _check_library(name: str) -> str:
    if not re.fullmatch(r"[\w./+-]+", name, re.ASCII):
        raise ValueError(f"{name!r} is not a library's name or path")
    return name


def _check_flag(flag: str) -> str:
    if not re.fullmatch(r"-[mOfDUg][\w+=.,-]*", flag, re.ASCII):
        raise ValueError(
            f"{flag!r} is not one flag that starts with -m, -O, -f, -D, -U or -g and holds only "
            "letters, digits and the marks _+=.,-"
        )
    return flag


Library = Annotated[str, AfterValidator(_check_library)]
Flag = Annotated[str, AfterValidator(_check_flag)]
# The plugin drops the space that some vendor kernels put after the comma.
Compatible = Annotated[
    Word, BeforeValidator(lambda name: name.replace(", ", ",") if isinstance(name, str) else name)
]


class Profile(Frozen):
    """What the plugin is told about a board or a family."""

    name: Name
    backends: tuple[Backend, ...] = Field(default=("cl", "gl"), min_length=1)
    precision: Literal["fp32", "fp16"] = "fp32"
    device_tree: tuple[Compatible, ...] = ()
    kernel_drivers: tuple[Name, ...] = ()
    opencl_libraries: tuple[Library, ...] = ()
    egl_libraries: tuple[Library, ...] = ()

    @field_validator("device_tree")
    @classmethod
    def _check_commas(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if len(names) > 1 and not any("," in name for name in names):
            raise ValueError(f'YAML split this at its commas; write ["{names[0]},{names[1]}"]')
        return names


class Target(Profile):
    description: str = ""
    arch: Arch
    qemu_cpus: tuple[Word, ...] = ()
    # The OpenCL of the smoke test: Mesa's, none, or a GPU of native/testing/simulated_opencl.cc.
    smoke_opencl: Literal["mesa", "none", "vivante", "mali-t860", "mali-g52", "mali-g610"] = "mesa"
    flags: tuple[Flag, ...] = ()
    patches: tuple[Series, ...] = ()

    @property
    def simulated_gpu(self) -> str | None:
        tested = "cl" in self.backends and self.smoke_opencl not in ("mesa", "none")
        return self.smoke_opencl if tested else None

    @model_validator(mode="after")
    def _check_smoke_test(self) -> Target:
        if (self.arch == "aarch64") != bool(self.qemu_cpus):
            raise ValueError("aarch64 needs qemu_cpus, such as [cortex-a53], and x86_64 takes none")
        if self.smoke_opencl == "none" and "cl" in self.backends:
            raise ValueError("the back end cl cannot be tested while smoke_opencl is none")
        return self


def _files(folders: Iterable[Path]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in (path for folder in folders for path in sorted(folder.glob("[!.]*"))):
        name = path.stem.lower()
        if path.suffix.lower() not in (".yaml", ".yml"):
            continue
        if not re.fullmatch(r"_?[a-z0-9]+([_.-][a-z0-9]+)*", name) or name in RESERVED:
            raise ConfigError(
                f"{path}: '{name}' cannot be a target's name.",
                f"Rename the file, with letters, digits and -, and not {' or '.join(RESERVED)}.",
            )
        if name in files:
            raise ConfigError(
                f"{path} and {files[name]} name the same target.",
                f"Rename one. It can start from the other with 'extends: {name}'.",
            )
        files[name] = path
    return files


def _sections(folders: Iterable[Path]) -> dict[str, Section]:
    plain = {name: document.read(path) for name, path in _files(folders).items()}
    return {name: document.inherit(name, plain.__getitem__, plain) for name in plain}


def load_targets(*folders: Path) -> dict[str, Target]:
    sections = _sections(folders).items()
    return {name: s.parse(Target, name) for name, s in sections if not name.startswith("_")}


def load_families(folder: Path) -> tuple[Profile, ...]:
    """The profiles for a board whose device tree is unknown or hidden, but whose driver shows."""
    return tuple(
        section.only(Profile.model_fields).parse(Profile, name.removeprefix("_"))
        for name, section in _sections([folder]).items()
        if name.startswith("_") and "kernel_drivers" in section.values
    )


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
