"""Remembers how each back end fared, for one model, driver and build."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from typing import Iterator, Sequence

from tflite_gpu import _system as system
from tflite_gpu._model import Model
from tflite_gpu._report import Candidate
from tflite_gpu._runtime import describe, interpreter_module
from tflite_gpu._setup import NAMES, Setup, cores
from tflite_gpu._trial import OK

FORMAT_VERSION = 1
# Variables with these prefixes change which driver starts, or how it behaves.
DRIVER_VARIABLES = (
    *("LD_LIBRARY_PATH", "LD_PRELOAD", "OCL_ICD_", "EGL_", "__EGL_"),
    *("GALLIUM_", "LIBGL_", "MESA_", "RUSTICL_", "MALI_", "VIV_"),
)


def _stamp(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return os.path.realpath(path), status.st_size, status.st_mtime_ns


def _drivers() -> object:
    """Changes with the driver, yet does not start it: it may be one that crashes."""
    icds = system.icd_files()
    files = [library.path for library in system.libraries()]
    files += [name for name in icds.values() if name.startswith("/")]
    files += system.find("/usr/share/glvnd/egl_vendor.d/*.json")
    return (
        os.uname().release,
        system.compatible(),
        [(node.path, node.usable, node.kernel_driver) for node in system.nodes()],
        [_stamp(system.real(path)) for path in files],
        icds,
        sorted(item for item in os.environ.items() if item[0].startswith(DRIVER_VARIABLES)),
    )


def _build() -> object:
    # Packaging writes a hash of the plugin and of this package's code.
    with open(os.path.join(os.path.dirname(__file__), "data", "build-id")) as file:
        return file.read(), describe(interpreter_module())


def _default_folder() -> str:
    """The plugin's own."""
    xdg, home = os.environ.get("XDG_CACHE_HOME", ""), os.environ.get("HOME")
    if xdg.startswith("/"):
        return f"{xdg}/tflite-gpu"
    return f"{home}/.cache/tflite-gpu" if home else ""


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class SavedChoice:
    """A file that is missing, damaged, of another version or unwritable only costs a new probe."""

    def __init__(self, model: Model, setup: Setup) -> None:
        folder = _default_folder() if setup.cache_dir is None else setup.cache_dir
        self._path = ""
        if folder:
            facts = (asdict(replace(setup, cache_dir=None)), cores(), _drivers(), _build())
            key = hashlib.sha256(model.content)
            key.update(json.dumps(facts).encode())
            self._path = os.path.join(folder, "choices", f"{key.hexdigest()[:32]}.json")

    def _make_folder(self) -> str:
        folder = os.path.dirname(self._path)
        os.makedirs(os.path.dirname(folder), 0o700, exist_ok=True)
        os.makedirs(folder, 0o700, exist_ok=True)
        return folder

    @contextmanager
    def turn(self, patience: float) -> Iterator[None]:
        """Waits for other threads' and programs' trials, which would spoil the timings."""
        deadline = time.monotonic() + patience
        with ExitStack() as held:
            with suppress(OSError):
                lock = os.open(self._make_folder(), os.O_RDONLY)
                held.callback(os.close, lock)
                while not _try_lock(lock) and time.monotonic() < deadline:
                    time.sleep(0.05)
                # Closing is not enough if the program has forked meanwhile.
                held.callback(fcntl.flock, lock, fcntl.LOCK_UN)
            yield

    def load(self) -> tuple[list[Candidate], float] | None:
        """The candidates, and the time budget that they were tried under."""
        with suppress(OSError, ValueError, TypeError, KeyError), open(self._path) as file:
            saved = json.load(file)
            candidates = [Candidate(**item) for item in saved["candidates"]]
            sound = all(
                c.backend in NAMES
                and (isinstance(c.median_ms, float) or (c.median_ms is None and c.status != OK))
                for c in candidates
            )
            if saved["version"] == FORMAT_VERSION and candidates and sound:
                return candidates, float(saved["probe_seconds"])
        return None

    def save(self, candidates: Sequence[Candidate], seconds: float) -> None:
        if not self._path:
            return
        saved = {
            "version": FORMAT_VERSION,
            "probe_seconds": seconds,
            "candidates": [asdict(candidate) for candidate in candidates],
        }
        with suppress(OSError), tempfile.TemporaryDirectory(dir=self._make_folder()) as scratch:
            with open(os.path.join(scratch, "new"), "w") as file:
                json.dump(saved, file, indent=2)
            os.replace(file.name, self._path)
