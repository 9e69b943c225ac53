"""Reads dist/<target>/, and accepts it only as it was when it passed its tests."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from tflite_forge import archives
from tflite_forge.deliver import CHECKSUMS, MANIFEST, verify
from tflite_forge.errors import ForgeError


class Hashed(BaseModel):
    sha256: str = Field(pattern="^[0-9a-f]{64}$")


class Pinned(Hashed):
    origin: str = Field(alias="from")
    file: str
    spdx: str | None = None


class Named(BaseModel):
    name: str


class Manifest(BaseModel):
    """The part of manifest.json that a release needs."""

    version: Literal[1]
    tflite_forge: str
    target: Named
    build_id: str
    files: dict[str, Hashed]
    tests: list[dict[str, str]] = Field(min_length=1)
    inputs: dict[str, Pinned]
    patches: dict[str, str]


@dataclass(frozen=True)
class Delivery:
    manifest: Manifest
    files: dict[str, bytes]

    @property
    def target(self) -> str:
        return self.manifest.target.name

    @property
    def wheels(self) -> dict[str, bytes]:
        return {name: data for name, data in self.files.items() if name.endswith(".whl")}


def read_delivery(folder: Path) -> Delivery:
    verify(folder)
    cure = f"Run: ./forge build --target {folder.name}"
    files = {entry.name: entry.data for entry in archives.read_folder(folder)}
    try:
        manifest = Manifest.model_validate_json(files.get(MANIFEST, b""))
    except ValidationError as invalid:
        first = invalid.errors()[0]
        problem = ": ".join(map(str, (*first["loc"], first["msg"])))
        raise ForgeError(f"{folder / MANIFEST} shows no tested build: {problem}.", cure) from None
    if manifest.target.name != folder.name:
        raise ForgeError(f"{folder} was tested as {manifest.target.name}.", cure)
    for name in sorted({*files, *manifest.files} - {MANIFEST, CHECKSUMS}):
        if name not in manifest.files:
            raise ForgeError(f"{folder / name} was added after the tests.", cure)
        if hashlib.sha256(files.get(name, b"")).hexdigest() != manifest.files[name].sha256:
            raise ForgeError(f"{folder / name} is missing, or has changed since the tests.", cure)
    return Delivery(manifest, files)
