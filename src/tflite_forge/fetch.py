"""Fills the cache with pinned inputs: from the user's mirror if it has them, else their origin."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import requests

from tflite_forge import console, images
from tflite_forge.cache import flush_tree, sha256_of
from tflite_forge.config.recipes import Input
from tflite_forge.errors import InputError
from tflite_forge.origins import Origins, Unavailable
from tflite_forge.workshop import Workshop


def _copy_from_mirror(mirror: str, item: Input, destination: Path) -> None:
    url = urlsplit(mirror)
    if url.scheme not in ("http", "https"):
        folder = Path(url2pathname(url.path) if url.scheme == "file" else mirror).expanduser()
        if not (folder / item.sha256).is_file():
            raise Unavailable("no such file")
        shutil.copyfile(folder / item.sha256, destination)
        return
    try:
        with requests.get(f"{mirror.rstrip('/')}/{item.sha256}", stream=True, timeout=30) as reply:
            reply.raise_for_status()
            with destination.open("wb") as file:
                file.writelines(reply.iter_content(1 << 20))
    except requests.RequestException as error:
        raise Unavailable(str(error)) from None


class _Fetcher:
    def __init__(self, workshop: Workshop) -> None:
        self.workshop = workshop
        self.scratch = workshop.cache.root / "downloads.partial"

    def path(self, item: Input) -> Path:
        return self.workshop.cache.downloads / item.sha256

    def has(self, item: Input) -> bool:
        return self.path(item).is_file() and sha256_of(self.path(item)) == item.sha256

    def fresh_scratch(self) -> Path:
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir(parents=True)
        return self.scratch

    def accept(self, item: Input) -> bool:
        if sha256_of(self.scratch / item.file) != item.sha256:
            return False
        flush_tree(self.scratch)
        self.path(item).parent.mkdir(exist_ok=True)
        (self.scratch / item.file).replace(self.path(item))
        return True

    def from_mirror(self, mirror: str, items: Sequence[Input]) -> list[Input]:
        """Returns the items that are still missing."""
        missing = []
        with self.workshop.cache.activity("Fetch from the mirror") as activity:
            for done, item in enumerate(items):
                activity.progress(done, len(items))
                try:
                    _copy_from_mirror(mirror, item, self.fresh_scratch() / item.file)
                    if self.accept(item):
                        continue
                    console.warn(f"the mirror's copy of {item.file} has the wrong SHA-256.")
                except Unavailable as reason:
                    activity.log(f"{item.file}: {reason}")
                missing.append(item)
        if missing:
            console.note(f"The mirror gave {len(items) - len(missing)} of {len(items)} inputs.")
        return missing

    def from_origins(self, items: Sequence[Input]) -> None:
        if any(item.origin.startswith("debian") for item in items):
            images.ensure_base(self.workshop)
        with (
            self.workshop.cache.activity("Fetch") as activity,
            Origins(self.workshop, activity) as origins,
        ):
            for done, item in enumerate(items):
                activity.progress(done, len(items))
                try:
                    origins.download(item, self.fresh_scratch())
                except Unavailable as reason:
                    raise InputError(
                        f"The pinned input {item.file} has vanished from its archive, or the "
                        f"archive is out of reach.\n{reason}",
                        "Archives drop old versions. If the network works, set TFLITE_FORGE_MIRROR "
                        f"to a folder or URL that holds the file under the name {item.sha256}; "
                        "the downloads folder of any earlier build's cache does.",
                    ) from None
                if not self.accept(item):
                    raise InputError(
                        f"The download of {item.file} has the SHA-256 "
                        f"{sha256_of(self.scratch / item.file)}, not the pinned {item.sha256}.",
                        "It was discarded. Run the same command again; if that fails too, the "
                        "archive's file has changed, so take it from a mirror "
                        "(TFLITE_FORGE_MIRROR).",
                    )


def fetch(workshop: Workshop, items: Sequence[Input]) -> dict[str, Path]:
    """The verified file of each input, by the input's name."""
    fetcher = _Fetcher(workshop)
    with workshop.cache.lock("fetch", "Fetch"):
        missing = [item for item in items if not item.path and not fetcher.has(item)]
        try:
            if missing and workshop.settings.mirror:
                missing = fetcher.from_mirror(workshop.settings.mirror, missing)
            if missing:
                fetcher.from_origins(missing)
        finally:
            shutil.rmtree(fetcher.scratch, ignore_errors=True)
    return {item.name: item.path or fetcher.path(item) for item in items}
