"""recipes.yaml: the pinned inputs, and the recipes that build from them."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field, model_validator

from tflite_forge.config import document
from tflite_forge.config.document import Frozen, LocalPath, Name, Section, Series, Word
from tflite_forge.config.targets import Arch
from tflite_forge.errors import ConfigError

BuilderName = Literal["cmake", "bazel"]
Artifact = Literal["plugin", "python", "c_api", "benchmark_model", "testkit"]
# "oldest" is the part of the smoke test that runs on glibc 2.17, and "bazel" a compile by Bazel.
Use = Literal["compile", "smoke", "oldest", "bazel"]


class Input(Frozen):
    name: Name
    origin: Literal["debian-source", "debian-package", "conda", "pypi"] = Field(alias="from")
    file: Word = Field(pattern="^[^/]+$")
    sha256: str = Field(pattern="^[0-9a-f]{64}$")
    suites: tuple[Name, ...] = ()
    subdir: Name | None = None
    arch: Arch | None = None
    use: tuple[Use, ...] = ("compile",)
    into: Name | None = None
    strip: int = Field(default=0, ge=0)
    keep: tuple[Word, ...] = ()
    drop: tuple[Word, ...] = ()
    licenses: tuple[Word, ...] = ()
    # Given for an input whose code ends up in the delivered files.
    spdx: str | None = None
    # The user's own tree or tarball, when a recipe's `source` stands in for this input.
    path: Path | None = Field(default=None, exclude=True)

    @property
    def folder(self) -> str:
        return self.into or self.name

    @model_validator(mode="after")
    def _check_origin(self) -> Input:
        if self.origin.startswith("debian") and not self.suites:
            raise ValueError("an input from Debian needs 'suites', such as [trixie]")
        if self.origin == "conda" and not self.subdir:
            raise ValueError("an input from conda needs 'subdir', such as noarch")
        if self.origin == "pypi" and not self.file.endswith(".whl"):
            raise ValueError("an input from PyPI must be a wheel")
        return self


class Recipe(Frozen):
    name: Name
    tensorflow: str = Field(pattern=r"^\d+(\.\d+)*$")
    revision: int = Field(ge=1)
    builder: BuilderName = "cmake"
    source: LocalPath | None = None
    patches: tuple[Series, ...] = ()
    delegate: Literal["forge", "upstream"] = "forge"
    sanitizer: Literal["address"] | None = None
    artifacts: tuple[Artifact, ...] = Field(min_length=1)

    @property
    def runtime_version(self) -> str:
        return f"{self.tensorflow}+forge.{self.revision}"

    @property
    def deliverable(self) -> bool:
        """False for a recipe that exists only to be tested against."""
        complete = {"plugin", "python", "c_api", "benchmark_model"} <= set(self.artifacts)
        return complete and self.delegate == "forge" and not self.sanitizer


@dataclass(frozen=True)
class Cookbook:
    recipes: dict[str, Recipe]
    inputs: tuple[Input, ...]


def load_cookbook(*paths: Path) -> Cookbook:
    """A later file adds to the earlier ones, and may extend their recipes."""
    recipes: dict[str, Section] = {}
    inputs: dict[str, Section] = {}
    for file in map(document.read, paths):
        file.refuse_unknown(("recipes", "inputs"))
        for key, known in (("recipes", recipes), ("inputs", inputs)):
            for name, section in file.child(key).children().items():
                if name in known:
                    raise ConfigError(
                        f"{section.place}: '{name}' is already given at {known[name].place}.",
                        "Give yours another name.",
                    )
                known[name] = section
    return Cookbook(
        {n: document.inherit(n, recipes.__getitem__, recipes).parse(Recipe, n) for n in recipes},
        tuple(section.parse(Input, name) for name, section in inputs.items()),
    )
