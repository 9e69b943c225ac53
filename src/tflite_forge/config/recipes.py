"""recipes.yaml: the pinned inputs, and the recipes that build from them."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field, model_validator

from tflite_forge.config import document
from tflite_forge.config.document import Frozen, Name, Word
from tflite_forge.config.targets import Arch

Artifact = Literal["plugin", "python", "c_api", "benchmark_model", "testkit"]
# "oldest" is the part of the smoke test that runs on glibc 2.17.
Use = Literal["compile", "smoke", "oldest"]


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
    builder: Name = "cmake"
    patches: tuple[Name, ...] = ()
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


def load_cookbook(path: Path) -> Cookbook:
    file = document.read(path)
    file.refuse_unknown(("recipes", "inputs"))
    sections = file.child("recipes").children()
    recipes = {
        name: document.inherit(name, sections.__getitem__, sections).parse(Recipe, name)
        for name in sections
    }
    inputs = file.child("inputs").children()
    return Cookbook(recipes, tuple(item.parse(Input, name) for name, item in inputs.items()))
