"""Which board this is, and which one the package was installed for."""

from __future__ import annotations

import json
import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import Sequence

from tflite_gpu import _system as system
from tflite_gpu._plugin import plugin_path

DATA = os.path.join(os.path.dirname(plugin_path()), "data")
# install.sh writes it: boards of one architecture share one wheel.
NOTE, NOTE_VERSION = "tflite-gpu-target.json", 1

# The first of these that starts a device-tree name gives the kind of GPU.
FAMILIES = (
    ("rockchip,", "mali"),
    ("amlogic,", "mali"),
    ("samsung,exynos", "mali"),
    ("fsl,imx95", "mali"),
    ("fsl,imx8", "vivante"),
    ("nvidia,tegra", "tegra"),
    ("brcm,bcm271", "videocore"),
)
ELF_MACHINES = {3: "x86", 40: "32-bit Arm", 62: "x86_64", 183: "aarch64"}


@dataclass(frozen=True)
class Board:
    name: str
    compatible: Sequence[str]
    family: str | None
    # The target that is meant for it, if there is one.
    target: str | None
    installed_for: str | None
    installed_for_another: bool
    python_arch: str | None
    plugin_arch: str | None


def _architecture(path: str) -> str | None:
    with suppress(OSError), open(path, "rb") as file:
        head = file.read(20)
        if head.startswith(b"\x7fELF"):
            return ELF_MACHINES.get(int.from_bytes(head[18:], "little"), "another architecture")
    return None


def _installed_for() -> tuple[str | None, list[str]]:
    path = os.path.join(sys.prefix, NOTE)
    with suppress(OSError, ValueError, KeyError, TypeError), open(path) as file:
        note = json.load(file)
        if note["version"] == NOTE_VERSION:
            return str(note["target"]), list(note["device_tree"])
    return None, []


def identify() -> Board:
    names = system.compatible()
    with open(os.path.join(DATA, "boards.json")) as file:
        targets = json.load(file)
    matches = (target for name in names for target in targets if name in target["device_tree"])
    known: dict[str, str] = next(matches, {})
    model = system.read("/proc/device-tree/model").strip("\0\n ") or (names[0] if names else "")
    installed_for, its_names = _installed_for()
    fits = not names or bool(set(its_names) & set(names)) or not (its_names or known)
    return Board(
        name=", ".join(filter(None, (model, known.get("description")))) or "no device tree (a PC?)",
        compatible=names,
        family=next((f for start, f in FAMILIES for name in names if name.startswith(start)), None),
        target=known.get("name"),
        installed_for=installed_for,
        installed_for_another=installed_for is not None and not fits,
        python_arch=_architecture(sys.executable),
        plugin_arch=_architecture(plugin_path()),
    )
