"""All that one build needs to know. No later stage reads a config file."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from tflite_forge import __version__, own_source, project
from tflite_forge.config.recipes import BuilderName, Cookbook, Input, Recipe, Use, load_cookbook
from tflite_forge.config.targets import Profile, Target, load_families, load_targets, select_targets
from tflite_forge.errors import ConfigError, suggest
from tflite_forge.patches import Patch, load_series
from tflite_forge.settings import Settings


@dataclass(frozen=True)
class Plan:
    root: Path
    target: Target
    recipe: Recipe
    inputs: tuple[Input, ...]
    patches: tuple[Patch, ...]
    # The plugin embeds these: the project's boards, after this one if it is the user's own.
    profiles: tuple[Target, ...]
    families: tuple[Profile, ...]
    # Whether the target has its own flags, patches or profile, and so its own compile.
    custom: bool

    def inputs_for(self, use: Use) -> tuple[Input, ...]:
        return tuple(item for item in self.inputs if use in item.use)

    @property
    def compile_inputs(self) -> tuple[Input, ...]:
        """The sources and the toolchain, and the builder itself if it is an input."""
        return tuple(item for item in self.inputs if {"compile", self.recipe.builder} & {*item.use})

    @property
    def compile_name(self) -> str:
        return self.target.name if self.custom else self.target.arch

    @property
    def _variant(self) -> list[str]:
        """What sets these wheels apart from the usual ones, so that no two share a file name."""
        names = [self.target.name] if self.custom else []
        names += [self.recipe.name] if self.recipe.name != "default" else []
        names += [self.recipe.builder] if self.recipe.builder != "cmake" else []
        parts = re.findall(r"[a-z0-9]+", " ".join(names).lower())
        return [str(int(part)) if part.isdigit() else part for part in parts]

    @property
    def runtime_version(self) -> str:
        return ".".join((self.recipe.runtime_version, *self._variant))

    @property
    def gpu_version(self) -> str:
        return f"{__version__}+{'.'.join(self._variant)}" if self._variant else __version__


def _with_users(root: Path, name: str) -> list[Path]:
    """The project's file or folder of this name, then the user's if there is one."""
    users = Settings.from_environment().config / name
    return (
        [root / name, users]
        if users.exists() and not users.samefile(root / name)
        else [root / name]
    )


def known_targets(root: Path = project.ROOT) -> dict[str, Target]:
    return load_targets(*_with_users(root, "targets"))


def known_recipes(root: Path = project.ROOT) -> Cookbook:
    return load_cookbook(*_with_users(root, "recipes.yaml"))


def _patches(root: Path, owner: Recipe | Target, inputs: Iterable[Input]) -> tuple[Patch, ...]:
    sources = [item.name for item in inputs]
    for series in owner.patches:
        if series.name not in sources:
            raise ConfigError(
                f"'{owner.name}' has the patches {series}, but '{series.name}' is no input.",
                f"Name the folder after the input that it changes. {suggest(series.name, sources)}",
            )
    return tuple(p for series in owner.patches for p in load_series(root / "patches" / series))


def make_plans(
    targets: str, recipe_name: str = "default", builder: str = "", root: Path = project.ROOT
) -> list[Plan]:
    cookbook = known_recipes(root)
    chosen = select_targets(known_targets(root), targets)
    if recipe_name not in cookbook.recipes:
        raise ConfigError(
            f"There is no recipe '{recipe_name}'.", suggest(recipe_name, cookbook.recipes)
        )
    recipe = cookbook.recipes[recipe_name]
    builders = get_args(BuilderName)
    if builder:
        if builder not in builders:
            raise ConfigError(f"There is no builder '{builder}'.", suggest(builder, builders))
        recipe = recipe.model_copy(update={"builder": builder})
    other_builders = set(builders) - {recipe.builder}
    inputs = [
        own_source.stand_in(item, recipe.source)
        if recipe.source and item.name == "tensorflow"
        else item
        for item in cookbook.inputs
        if not item.use or not other_builders.issuperset(item.use)
    ]
    patches = _patches(root, recipe, inputs)
    ours, families = load_targets(root / "targets"), load_families(root / "targets")
    return [
        Plan(
            root=root,
            target=target,
            recipe=recipe,
            inputs=tuple(item for item in inputs if item.arch in (None, target.arch)),
            patches=patches + _patches(root, target, inputs),
            profiles=tuple(ours.values()) if target.name in ours else (target, *ours.values()),
            families=families,
            custom=bool(target.flags or target.patches) or target.name not in ours,
        )
        for target in chosen
    ]
