"""Turns pinned inputs into plain tar files under inputs/, and patches them."""

from __future__ import annotations

import json
import tarfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from tflite_forge import archives, own_source, project
from tflite_forge.cache import digest
from tflite_forge.config.recipes import Input
from tflite_forge.errors import InputError
from tflite_forge.patches import apply_series
from tflite_forge.plan import Plan
from tflite_forge.workshop import Workshop

TAR = "files.tar"
# Each file's offset and size in TAR, which takes half a second to look through.
INDEX = "index.json"


def unpack_key(item: Input) -> str:
    shape = (item.sha256, item.folder, item.strip, item.keep, item.drop)
    return digest(shape, project.own_code("archives.py", "sources.py"))


def _unpack(item: Input, fetched: Path, folder: Path) -> None:
    if item.path:
        entries = own_source.read(item, fetched)
    else:
        download = archives.read_archive(fetched, item.file)
        entries = archives.select(download, item.file, item.strip, item.keep, item.drop)
    with (folder / TAR).open("wb") as file:
        archives.write_tar(
            file, (replace(e, name=f"inputs/{item.folder}/{e.name}") for e in entries)
        )
    with tarfile.open(folder / TAR) as tar:
        places = {m.name: (m.offset_data, m.size) for m in tar if m.isfile()}
    (folder / INDEX).write_text(json.dumps(places))


def unpacked(workshop: Workshop, items: Sequence[Input]) -> list[Path]:
    """A tar file for each input, fetched first if need be."""
    cache = workshop.cache
    tars = [cache.root / "sources" / unpack_key(item) / TAR for item in items]
    missing = [item for item, tar in zip(items, tars, strict=True) if not tar.is_file()]
    if missing:
        from tflite_forge.fetch import fetch

        fetched = fetch(workshop, missing)
        with cache.activity("Unpack") as activity:
            for done, item in enumerate(missing):
                activity.log(item.file)
                activity.progress(done, len(missing))
                make = partial(_unpack, item, fetched[item.name])
                cache.stage("sources", unpack_key(item), f"Unpack {item.name}", make)
    return tars


class SourceTree:
    """Reads single files of one unpacked input."""

    def __init__(self, workshop: Workshop, item: Input) -> None:
        self._path = unpacked(workshop, [item])[0]
        self._prefix = f"inputs/{item.folder}/"
        self._places = json.loads(self._path.with_name(INDEX).read_text())

    def read(self, name: str) -> bytes | None:
        if self._prefix + name not in self._places:
            return None
        offset, size = self._places[self._prefix + name]
        with self._path.open("rb") as file:
            file.seek(offset)
            return file.read(size)


def patched_files(workshop: Workshop, plan: Plan) -> dict[str, bytes]:
    """The files that the plan's patches change, to lay over the unpacked inputs."""
    files = {}
    for item in plan.inputs:
        if series := [patch for patch in plan.patches if patch.source == item.name]:
            changed = apply_series(series, SourceTree(workshop, item).read)
            files.update({f"inputs/{item.folder}/{name}": data for name, data in changed.items()})
    return files


def read_patched(workshop: Workshop, plan: Plan, source: str, names: Iterable[str]) -> list[bytes]:
    """These files of the input `source`, as the build sees them."""
    item = next(item for item in plan.inputs if item.name == source)
    tree = SourceTree(workshop, item)
    changed = apply_series((p for p in plan.patches if p.source == source), tree.read)
    files = []
    for name in names:
        content = changed.get(name) or tree.read(name)
        if content is None:
            raise InputError(f"{item.file} has no file {name}.", "Check its keys in recipes.yaml.")
        files.append(content)
    return files
