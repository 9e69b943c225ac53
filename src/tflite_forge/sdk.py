"""The SDK tarball: libraries, headers, and pkg-config and CMake package files."""

from __future__ import annotations

import gzip
import re
from collections.abc import Mapping
from pathlib import Path

from tflite_forge import archives, sources
from tflite_forge.compiler import C_LIBRARY, PLUGIN
from tflite_forge.plan import Plan
from tflite_forge.workshop import Workshop

# What programs include. The headers that these include come along.
PUBLIC_HEADERS = (
    "tensorflow/lite/c/builtin_op_data.h",
    "tensorflow/lite/c/c_api.h",
    "tensorflow/lite/c/c_api_experimental.h",
    "tensorflow/lite/c/c_api_opaque.h",
    "tensorflow/lite/c/c_api_types.h",
    "tensorflow/lite/c/common.h",
    "tensorflow/lite/delegates/external/external_delegate.h",
    "tensorflow/lite/delegates/gpu/delegate.h",
    "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h",
)
INCLUDE = re.compile(rb'^#include "(tensorflow/[^"]+)"', re.MULTILINE)


def _headers(workshop: Workshop, plan: Plan) -> dict[str, bytes]:
    found: dict[str, bytes] = {}
    wanted = list(PUBLIC_HEADERS)
    while wanted:
        texts = sources.read_patched(workshop, plan, "tensorflow", wanted)
        found.update(zip(wanted, texts, strict=True))
        included = {name.decode() for text in texts for name in INCLUDE.findall(text)}
        wanted = sorted(included - found.keys())
    return found


def write_sdk(
    workshop: Workshop,
    plan: Plan,
    templates: Mapping[str, bytes],
    binaries: Mapping[str, bytes],
    licenses: Mapping[str, bytes],
    folder: Path,
) -> Path:
    """`templates` are our own files, by their place in the SDK."""
    name = f"tflite-{plan.runtime_version}-{plan.target.arch}-sdk"
    version = plan.recipe.tensorflow.encode()
    own = {path: text.replace(b"@VERSION@", version) for path, text in templates.items()}
    entries = [
        *archives.entries_of(own, name),
        *archives.entries_of(_headers(workshop, plan), f"{name}/include"),
        *archives.entries_of(licenses, f"{name}/licenses"),
        *(archives.Entry(f"{name}/lib/{n}", binaries[n], True) for n in (C_LIBRARY, PLUGIN)),
    ]
    path = folder / f"{name}.tar.gz"
    with gzip.GzipFile(path, "wb", compresslevel=6, mtime=archives.EPOCH) as file:
        archives.write_tar(file, sorted(entries, key=lambda entry: entry.name))  # type: ignore[arg-type]
    return path
