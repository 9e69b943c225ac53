"""A compile's container, and the sources and build folder in its /work.

A builder may keep that tree in a volume, so that the compile after an edit does only what the edit
needs. Contents decide what has changed; file times serve only to tell the builder. The tree is
trusted only while it holds a record, which a compile takes out first and puts back last.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tflite_forge import archives, console, images, sources
from tflite_forge.builders.interface import Builder, invocation
from tflite_forge.cache import digest
from tflite_forge.commands import failure
from tflite_forge.errors import CommandError, NameTakenError
from tflite_forge.plan import Plan
from tflite_forge.workshop import Workshop

if TYPE_CHECKING:
    from tflite_forge.engine.client import Container

VOLUME = re.compile(r"tflite-forge-(bench-)?tree-[0-9a-f]{24}")
RECORD = "tree.json"
CURE = "Run ./forge clean --trim, then the same command again."

TAKE_RECORD = f"[ ! -e {RECORD} ] || {{ cat {RECORD} && rm {RECORD}; }}"
# Fails if the clock has gone back, so that the builder would miss the change.
TOUCH = """
import os, sys
built = [f"{folder}/{name}" for folder, _, names in os.walk("build") for name in names]
newest = max(os.lstat(path).st_mtime_ns for path in built)
for path in sys.argv[1:]:
    os.utime(path)
    if os.stat(path).st_mtime_ns <= newest:
        sys.exit(1)
"""


@dataclass(frozen=True)
class Tree:
    container: Container
    # The image's Debian packages and their versions, as dpkg-query lists them.
    packages: str
    # The files that differ from the last compile's, or None if nothing of that is left.
    changed: Sequence[str] | None = None


def volume_for(plan: Plan, builder: Builder) -> str | None:
    """One for each compile that a user may go back to, however often its sources change."""
    key = digest(plan.compile_name, plan.recipe.name, plan.recipe.artifacts)
    return f"{builder.tree_prefix}-{key}" if builder.tree_prefix else None


def _ask(container: Container, *command: str) -> str:
    outcome = container.run(command, seconds=600)
    if outcome.code != 0:
        raise failure("Preparing the build tree", outcome, CURE)
    return outcome.output


def _fill(container: Container, tars: Sequence[Path], files: Mapping[str, bytes]) -> None:
    for tar in tars:
        container.put_tar(tar)
    container.put(archives.entries_of(files))


def _update(
    container: Container, layout: str, files: Mapping[str, bytes], hashes: Mapping[str, str]
) -> list[str] | None:
    """Brings the last compile's tree up to date, if it can. Returns the files that it replaced."""
    try:
        old_layout, old_hashes = json.loads(_ask(container, "sh", "-c", TAKE_RECORD))
    except ValueError:
        return None
    if old_layout != layout:
        return None
    changed = {name: data for name, data in files.items() if old_hashes[name] != hashes[name]}
    container.put(archives.entries_of(changed))
    touched = container.run(["python3", "-c", TOUCH, *changed], seconds=600)
    return list(changed) if touched.code == 0 else None


@contextmanager
def _kept(
    tree: Tree, layout: str, tars: Sequence[Path], files: Mapping[str, bytes]
) -> Iterator[Tree]:
    container = tree.container
    hashes = {name: digest(data) for name, data in files.items()}
    changed = _update(container, layout, files, hashes)
    if changed is None:
        _ask(container, "find", "/work", "-mindepth", "1", "-delete")
        _fill(container, tars, files)
    record = [archives.Entry(RECORD, json.dumps([layout, hashes]).encode())]
    try:
        yield Tree(container, tree.packages, changed)
    except CommandError as error:
        # The builder knows what failed, so mending a mistake is as quick as making it.
        if changed is not None and error.orderly:
            container.put(record)
        raise
    container.put(record)


@contextmanager
def opened(
    workshop: Workshop,
    plan: Plan,
    builder: Builder,
    ours: Mapping[str, bytes],
    network: bool = False,
) -> Iterator[Tree]:
    """A tree that is ready for the builder's steps. `ours` is laid over the patched inputs."""
    tars = sources.unpacked(workshop, plan.compile_inputs)
    files = {**sources.patched_files(workshop, plan), **ours}
    image = images.ensure_image(workshop, images.builder_image(plan))
    engine, settings = workshop.engine, workshop.settings
    caches = {} if settings.cold else builder.volumes
    volume = None if settings.cold else volume_for(plan, builder)
    with ExitStack() as stack:
        if volume:
            try:
                # An engine gives a name to one container at a time, whichever machine asks.
                volumes = {**caches, volume: "/work"}
                container = stack.enter_context(
                    engine.container(image, volumes=volumes, network=network, name=volume)
                )
            except NameTakenError:
                console.note("Another build has the kept build tree, so this one makes its own.")
                volume = None
        if not volume:
            container = stack.enter_context(
                engine.container(image, volumes=caches, network=network)
            )
        tree = Tree(container, _ask(container, "dpkg-query", "--show"))
        if not volume:
            _fill(container, tars, files)
            yield tree
            return
        layout = digest(
            image,
            tree.packages,
            # The tree is never flushed to the disk, so it is not trusted after a restart.
            _ask(container, "cat", "/proc/sys/kernel/random/boot_id"),
            # A new remote cache is to be filled with everything.
            settings.remote_cache,
            [sources.unpack_key(item) for item in plan.compile_inputs],
            *invocation(builder, plan),
            {name: builder.layout_in(name, data) for name, data in files.items()},
        )
        yield stack.enter_context(_kept(tree, layout, tars, files))
