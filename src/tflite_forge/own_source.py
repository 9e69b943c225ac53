"""The user's own TensorFlow tree or tarball, in place of the pinned one."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from tflite_forge import archives
from tflite_forge.cache import sha256_of
from tflite_forge.config.recipes import Input
from tflite_forge.errors import InputError

LANDMARK = PurePosixPath("tensorflow/lite/CMakeLists.txt")


def _not_tensorflow(path: Path) -> InputError:
    return InputError(
        f"{path} holds no {LANDMARK}.",
        "Point the recipe's 'source' at the top of a TensorFlow tree, or at a tarball of one.",
    )


def _read_tree(item: Input, tree: Path) -> Iterator[archives.Entry]:
    """Reads only what the build keeps, since a checkout also holds .git and build folders."""
    if not (tree / LANDMARK).is_file():
        raise _not_tensorflow(tree)
    for name in item.keep or (".",):
        if (tree / name).is_file():
            yield archives.Entry(name, (tree / name).read_bytes())
        else:
            yield from archives.read_folder(tree / name, name)


def _depth(tarball: Path) -> int:
    """How many folders lie above the tree."""
    for entry in archives.read_archive(tarball, tarball.name):
        parts = PurePosixPath(entry.name).parts
        if parts[-len(LANDMARK.parts) :] == LANDMARK.parts:
            return len(parts) - len(LANDMARK.parts)
    raise _not_tensorflow(tarball)


def _fingerprint(item: Input, path: Path) -> str:
    if not path.is_dir():
        return sha256_of(path)
    hasher = hashlib.sha256()
    for entry in _read_tree(item, path):
        hasher.update(ascii((entry.name, entry.executable, entry.link, len(entry.data))).encode())
        hasher.update(entry.data)
    return hasher.hexdigest()


def stand_in(pinned: Input, path: Path) -> Input:
    changes = {"path": path, "file": path.name, "sha256": _fingerprint(pinned, path)}
    return pinned.model_copy(update=changes)


def read(item: Input, path: Path) -> Iterator[archives.Entry]:
    if path.is_dir():
        entries, strip = _read_tree(item, path), 0
    else:
        entries, strip = archives.read_archive(path, path.name), _depth(path)
    yield from archives.select(entries, str(path), strip, item.keep, item.drop)
    if _fingerprint(item, path) != item.sha256:
        raise InputError(f"{path} changed during the build.", "Run the same command again.")
