"""Puts tested files in dist/<target>/, with their manifest, in one step."""

from __future__ import annotations

import ctypes
import errno
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from tflite_forge.cache import Cache, digest, flush_tree, sha256_of
from tflite_forge.errors import ForgeError

CHECKSUMS = "SHA256SUMS"
MANIFEST = "manifest.json"

AT_FDCWD = -100
RENAME_EXCHANGE = 2


def checksums(folder: Path) -> dict[str, str]:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): sha256_of(path) for path in files}


def verify(folder: Path) -> None:
    """Raises unless every file that SHA256SUMS lists is as it was delivered."""
    cure = f"Run: ./forge build --target {folder.name}"
    if not (folder / CHECKSUMS).is_file():
        raise ForgeError(f"{folder} holds no build.", cure)
    actual = checksums(folder)
    for line in (folder / CHECKSUMS).read_text().splitlines():
        listed, _, name = line.partition("  ")
        if actual.get(name) != listed:
            raise ForgeError(
                f"{folder / name} is missing, or has changed since it was built.", cure
            )


def _exchange(first: Path, second: Path) -> bool:
    """Swaps two folders atomically. False where the system cannot."""
    libc = ctypes.CDLL(None, use_errno=True)
    paths = os.fsencode(first), os.fsencode(second)
    if hasattr(libc, "renameat2"):
        failed = libc.renameat2(AT_FDCWD, paths[0], AT_FDCWD, paths[1], RENAME_EXCHANGE)
    elif hasattr(libc, "renamex_np"):  # macOS, whose RENAME_SWAP has the same value.
        failed = libc.renamex_np(*paths, RENAME_EXCHANGE)
    else:
        return False
    code = ctypes.get_errno()
    if failed and code not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
        raise OSError(code, os.strerror(code), str(second))
    return not failed


@contextmanager
def replacing(cache: Cache, destination: Path) -> Iterator[Path]:
    """Gives an empty folder, which becomes `destination` in one step unless the block fails."""
    staged = destination.with_name(f".{destination.name}.new")
    retired = destination.with_name(f".{destination.name}.old")
    with cache.lock(f"dist-{digest(str(destination.resolve()))}", f"Deliver {destination.name}"):
        if retired.exists() and not destination.exists():
            retired.rename(destination)
        for leftover in (staged, retired):
            shutil.rmtree(leftover, ignore_errors=True)
        try:
            staged.mkdir(parents=True)
            yield staged
            flush_tree(staged)
            if not destination.exists():
                staged.rename(destination)
            elif not _exchange(staged, destination):
                # On such a file system (NFS, say), the next run undoes a crash between these two.
                destination.rename(retired)
                staged.rename(destination)
                shutil.rmtree(retired)
        finally:
            shutil.rmtree(staged, ignore_errors=True)


def write_checksums(folder: Path) -> None:
    sums = checksums(folder)
    (folder / CHECKSUMS).write_text("".join(f"{s}  {name}\n" for name, s in sums.items()))


def deliver(cache: Cache, files: Path, manifest: Mapping[str, object], destination: Path) -> None:
    # The current folder may be anyone's, with a dist/ of its own.
    ours = (destination / name for name in (MANIFEST, CHECKSUMS))
    if any(destination.glob("*")) and not any(path.exists() for path in ours):
        raise ForgeError(f"{destination} holds files that are no build of ours.", "Move it away.")
    with replacing(cache, destination) as staged:
        # Not copytree, which would turn a full disk into a list of strings.
        for path in sorted(files.rglob("*")):
            copy = staged / path.relative_to(files)
            copy.mkdir() if path.is_dir() else shutil.copy(path, copy)
        (staged / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
        write_checksums(staged)
