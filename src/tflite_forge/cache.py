"""The user's cache folder, where a stage's output is either whole or absent."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from tflite_forge import console
from tflite_forge.errors import ForgeError


def digest(*inputs: object) -> str:
    """A hash of plain data: text, numbers, bytes, and lists and mappings of them."""

    def of_bytes(value: object) -> str:
        if not isinstance(value, bytes):
            raise TypeError(f"a {type(value).__name__} cannot be part of a key")
        return hashlib.sha256(value).hexdigest()

    text = json.dumps(inputs, sort_keys=True, default=of_bytes)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def sha256_of(path: Path) -> str:
    hasher = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            hasher.update(block)
    return hasher.hexdigest()


def flush_tree(folder: Path) -> None:
    """Puts the files on the disk, so that a power cut cannot leave a renamed folder hollow."""
    for path in folder.rglob("*"):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                os.fsync(file.fileno())


@dataclass(frozen=True)
class Cache:
    root: Path

    @property
    def downloads(self) -> Path:
        """Files named by their SHA-256, so a copy of this folder is a mirror."""
        return self.root / "downloads"

    @contextmanager
    def lock(self, name: str, title: str) -> Iterator[None]:
        """Held by one process at a time, and released by the kernel if that one dies."""
        (self.root / "locks").mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.root / "locks" / name)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            console.note(f"{title}: waiting for another build")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def in_use(self, alone: bool = False) -> Iterator[None]:
        """Any number of builds may use the cache, or else one `clean`."""
        (self.root / "locks").mkdir(parents=True, exist_ok=True)
        with (self.root / "locks/in-use").open("a+") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB if alone else fcntl.LOCK_SH)
            except BlockingIOError:
                raise ForgeError(
                    f"A build is using {self.root}.", "Run this again when it has ended."
                ) from None
            yield

    def activity(self, title: str, key: str = "") -> AbstractContextManager[console.Activity]:
        name = re.sub(r"\W+", "-", f"{title.lower()} {key[:8]}").strip("-")
        return console.activity(title, self.root / "logs" / f"{name}.log")

    def holds(self, kind: str, key: str) -> bool:
        return (self.root / kind / key).is_dir()

    def stage(self, kind: str, key: str, title: str, make: Callable[[Path], None]) -> Path:
        """The folder for `key`, which `make` fills unless an earlier run has."""
        finished = self.root / kind / key
        if finished.is_dir():
            return finished
        with self.lock(f"{kind}-{key}", title):
            if finished.is_dir():
                return finished
            partial = finished.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            try:
                make(partial)
                flush_tree(partial)
                partial.rename(finished)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
        return finished
