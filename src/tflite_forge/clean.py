"""Lists and removes what this tool has stored, knowing it by name. It touches nothing else."""

from __future__ import annotations

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Literal

from tflite_forge import build_tree, console, images, sources
from tflite_forge.bench import metered
from tflite_forge.builders import BUILDERS
from tflite_forge.cache import Cache
from tflite_forge.compiler import compile_key
from tflite_forge.engine.client import Engine
from tflite_forge.engine.discovery import find_engine, usual_sockets
from tflite_forge.engine.private import private_engine
from tflite_forge.errors import EngineError
from tflite_forge.plan import known_recipes, make_plans
from tflite_forge.settings import Settings

Depth = Literal["show", "trim", "all"]

KEY = re.compile(r"[0-9a-f]{24}(\.partial)?")
# Each folder of the cache, and the names that we give to what is in it.
FOLDERS = {
    "downloads": re.compile(r"[0-9a-f]{64}"),
    **dict.fromkeys(("sources", "compiled", "packages", "smoke"), KEY),
    **dict.fromkeys(("test-pythons", "test-packages"), KEY),
    "logs": re.compile(
        r"(compile|engine|fetch|image|install-on|look-for|no-registry|package-and|release"
        r"|smoke-test|tflite-gpu|unpack)[\w-]*\.log"
    ),
}
# Nothing says which of these are still wanted. An old download may be the last copy there is.
UNTRIMMED = ("downloads", "smoke", "test-pythons", "test-packages", "logs")


@dataclass(frozen=True)
class Item:
    kind: str
    size: int
    stale: bool
    remove: Callable[[], None]


def _wanted() -> set[str]:
    """The keys and image tags of every target, recipe and builder, as they now are."""
    names = {images.BASE}
    for recipe, builder in product(known_recipes().recipes, BUILDERS):
        for plan in make_plans("all", recipe, builder):
            names |= {compile_key(plan), images.builder_image(plan).tag}
            names |= {images.smoke_image(plan).tag, *map(sources.unpack_key, plan.inputs)}
    return names


def _stored(kind: str, path: Path, stale: bool) -> Item:
    if path.is_symlink() or not path.is_dir():
        return Item(kind, path.lstat().st_size, stale, path.unlink)
    size = sum(inner.lstat().st_size for inner in path.rglob("*"))
    return Item(kind, size, stale, partial(shutil.rmtree, path))


def _in_cache(cache: Cache, wanted: set[str]) -> Iterator[Item]:
    for kind, ours in FOLDERS.items():
        for path in sorted((cache.root / kind).glob("*")):
            if ours.fullmatch(path.name):
                unused = kind not in UNTRIMMED and path.name not in wanted
                yield _stored(kind, path, unused or path.suffix == ".partial")
    for name, stale in (("downloads.partial", True), ("test-conda", False)):
        if (cache.root / name).exists():
            yield _stored(name, cache.root / name, stale)


def _in_engine(engine: Engine, wanted: set[str]) -> Iterator[Item]:
    engine.sweep()
    for name, size in engine.nameless_images(images.LEFTOVER_LABEL).items():
        yield Item("images", size, True, partial(engine.remove_image, name))
    for tag, size in engine.named_images(images.REPOSITORY).items():
        yield Item("images", size, tag not in wanted, partial(engine.remove_image, tag))
    ours = {name for builder in BUILDERS.values() for name in builder.volumes} | {metered.VOLUME}
    for name, size in engine.volume_sizes().items():
        if name in ours:
            yield Item("compiler cache", size, False, partial(engine.remove_volume, name))
        elif build_tree.VOLUME.fullmatch(name):
            yield Item("build trees", size, True, partial(engine.remove_volume, name))


def _engine(stack: ExitStack, cache: Cache) -> Engine | None:
    """Starts the private engine only if it has run before."""
    if running := find_engine(usual_sockets()):
        return stack.enter_context(closing(running))
    return stack.enter_context(private_engine(cache)) if (cache.root / "engine").exists() else None


def _show(cache: Cache, items: list[Item]) -> None:
    rows = []
    for kind in dict.fromkeys(item.kind for item in items):
        group = [item for item in items if item.kind == kind]
        stale = [item.size for item in group if item.stale]
        sizes = (f"{size / 1e6:.0f} MB" for size in (sum(i.size for i in group), sum(stale)))
        rows.append((kind, str(len(group)), next(sizes), f"{len(stale)}, {next(sizes)}"))
    console.table(f"In {cache.root} and the engine", ("What", "Count", "Size", "Stale"), rows)


def _remove(item: Item) -> bool:
    """Someone else's container may be using an image or a volume of ours."""
    try:
        item.remove()
    except EngineError as error:
        console.warn(str(error))
        return False
    return True


def clean(settings: Settings, depth: Depth) -> None:
    cache = Cache(settings.cache)
    wanted = set() if depth == "all" else _wanted()
    with ExitStack() as stack:
        stack.enter_context(cache.in_use(alone=depth != "show"))
        items = list(_in_cache(cache, wanted))
        if engine := _engine(stack, cache):
            items += _in_engine(engine, wanted)
        _show(cache, items)
        if depth == "show":
            console.say(
                "Nothing was removed. --trim removes what is stale, and --all the rest too."
            )
            return
        doomed = [item for item in items if item.stale or depth == "all"]
        console.say(f"Removed {sum(map(_remove, doomed))} of {len(items)} items.")
