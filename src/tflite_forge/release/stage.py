"""Gathers the release: files/ to attach to a tag, and index/ to serve to pip."""

from __future__ import annotations

import gzip
import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, cast

from tflite_forge import __version__, archives, console
from tflite_forge.config.recipes import Input
from tflite_forge.deliver import replacing, write_checksums
from tflite_forge.errors import ForgeError
from tflite_forge.fetch import fetch
from tflite_forge.release.delivery import Delivery, read_delivery
from tflite_forge.release.index import Index
from tflite_forge.release.sbom import make_sbom
from tflite_forge.workshop import Workshop

FORMAT_VERSION = 1
SUMMARY = "files/release.json"


def _write_tarball(path: Path, files: Mapping[str, bytes]) -> None:
    # Modes follow from content, since a CI system's artifact store loses them.
    top = path.name.removesuffix(".tar.gz")
    entries = (
        archives.Entry(f"{top}/{name}", data, data.startswith((b"\x7fELF", b"#!")))
        for name, data in sorted(files.items())
    )
    with gzip.GzipFile(path, "wb", compresslevel=6, mtime=0) as file:
        archives.write_tar(cast("IO[bytes]", file), entries)


def _inputs_of(delivery: Delivery, pinned: Mapping[str, Input]) -> list[Input]:
    used = [item for item in delivery.manifest.inputs.values() if item.origin != "local"]
    for item in used:
        if item.sha256 not in pinned:
            raise ForgeError(
                f"{delivery.target} was built from {item.file}, which is no longer pinned.",
                f"Run: ./forge build --target {delivery.target}",
            )
    return [pinned[item.sha256] for item in used]


def make_release(
    workshop: Workshop, builds: Sequence[Path], inputs: Sequence[Input], destination: Path
) -> None:
    if not builds:
        raise ForgeError("dist/ holds no build to release.", "Run: ./forge build --target all")
    if destination.is_file() or (
        any(destination.glob("*")) and not (destination / SUMMARY).is_file()
    ):
        raise ForgeError(f"{destination} is no release of ours.", "Name another with --output.")
    pinned = {item.sha256: item for item in inputs}
    used: dict[str, Input] = {}
    licenses: dict[str, bytes] = {}
    boards = {}
    with replacing(workshop.cache, destination.resolve()) as staged:
        files, index = staged / "files", Index(staged / "index")
        files.mkdir()
        with workshop.cache.activity("Release") as activity:
            for done, folder in enumerate(builds):
                activity.progress(done, len(builds))
                delivery = read_delivery(folder)
                used |= {item.name: item for item in _inputs_of(delivery, pinned)}
                index.add(delivery)
                _write_tarball(files / f"{delivery.target}.tar.gz", delivery.files)
                (files / f"{delivery.target}.cdx.json").write_text(make_sbom(delivery), "utf-8")
                for name, text in delivery.files.items():
                    if name.startswith("licenses/"):
                        licenses[name.removeprefix("licenses/")] = text
                boards[delivery.target] = {
                    "build_id": delivery.manifest.build_id,
                    "wheels": list(delivery.wheels),
                }
        _write_tarball(files / "licenses.tar.gz", licenses)
        for name, path in fetch(workshop, list(used.values())).items():
            shutil.copyfile(path, files / used[name].sha256)
        summary = {
            "version": FORMAT_VERSION,
            "tflite_forge": __version__,
            "targets": boards,
            "inputs": {item.sha256: item.file for item in used.values()},
        }
        (staged / SUMMARY).write_text(json.dumps(summary, indent=2) + "\n")
        write_checksums(files)
    console.say(f"{destination} holds {', '.join(boards)}, and their {len(used)} pinned inputs.")
