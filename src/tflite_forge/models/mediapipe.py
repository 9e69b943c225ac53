"""Real networks: the models in MediaPipe's wheel, which is downloaded and never committed."""

from __future__ import annotations

import hashlib
import zipfile
from pathlib import Path, PurePosixPath

from tflite_forge.errors import InputError

REQUIREMENT = "mediapipe==0.10.14"
SHA256 = "a807328339e7356fda0bb14df12fedbf1d33bdf81649c5f8666b0026b1cc30b4"
# No runtime but MediaPipe's own has this model's custom ops.
UNRUNNABLE = "face_landmark_with_attention"


def read_models(wheel: Path) -> dict[str, bytes]:
    if hashlib.sha256(wheel.read_bytes()).hexdigest() != SHA256:
        raise InputError(f"{wheel} does not have the pinned SHA-256 {SHA256}.", "Remove it.")
    with zipfile.ZipFile(wheel) as archive:
        names = (name for name in archive.namelist() if name.endswith(".tflite"))
        return {PurePosixPath(name).stem: archive.read(name) for name in names}
