"""All that one build needs to know. No later stage reads a config file."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from tflite_forge import project
from tflite_forge.config.recipes import Input, Recipe, Use, load_cookbook
from tflite_forge.config.targets import Target, load_targets, select_targets
from tflite_forge.errors import ConfigError, suggest
from tflite_forge.patches import Patch, load_series


@dataclass(frozen=True)
class Plan:
    root: Path
    target: Target
    recipe: Recipe
    inputs: tuple[Input, ...]
    patches: tuple[Patch, ...]
    # The plugin embeds every board's profile.
    profiles: tuple[Target, ...]

    def inputs_for(self, use: Use) -> tuple[Input, ...]:
        return tuple(item for item in self.inputs if use in item.use)


def make_plans(
    targets: str, recipe_name: str = "default", builder: str = "", root: Path = project.ROOT
) -> list[Plan]:
    cookbook = load_cookbook(root / "recipes.yaml")
    known = load_targets(root / "targets")
    if recipe_name not in cookbook.recipes:
        raise ConfigError(
            f"There is no recipe '{recipe_name}'.", suggest(recipe_name, cookbook.recipes)
        )
    recipe = cookbook.recipes[recipe_name]
    if builder:
        recipe = recipe.model_copy(update={"builder": builder})
    sources = [item.name for item in cookbook.inputs]
    for source in recipe.patches:
        if source not in sources:
            raise ConfigError(
                f"The recipe '{recipe.name}' patches '{source}', which is no input.",
                suggest(source, sources),
            )
    patches = tuple(p for source in recipe.patches for p in load_series(root / "patches" / source))
    return [
        Plan(
            root=root,
            target=target,
            recipe=recipe,
            inputs=tuple(item for item in cookbook.inputs if item.arch in (None, target.arch)),
            patches=patches,
            profiles=tuple(known.values()),
        )
        for target in select_targets(known, targets)
    ]
