"""Writes a wheel whose platform tag follows from its ELF files."""

from __future__ import annotations

import time
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from wheel.wheelfile import WheelFile

from tflite_forge import archives
from tflite_forge.elf import Elf, read_elf
from tflite_forge.errors import AuditError

GLIBC_FLOOR = (2, 17)


@dataclass(frozen=True)
class Wheel:
    name: str
    version: str
    summary: str
    python_tag: str
    abi_tag: str
    requires: tuple[str, ...]
    files: Mapping[str, bytes]
    licenses: Mapping[str, bytes]
    # Each command's name, and its function as module:name.
    scripts: Mapping[str, str] = field(default_factory=dict)


def platform_tags(binaries: Iterable[Elf]) -> list[str]:
    files = list(binaries)
    arches = {file.arch for file in files}
    if len(arches) != 1:
        raise AuditError(f"A wheel needs ELF files of one architecture, not {sorted(arches)}.")
    arch = arches.pop()
    glibc = max(GLIBC_FLOOR, *(file.glibc[:2] for file in files))
    tags = [f"manylinux_{glibc[0]}_{glibc[1]}_{arch}"]
    # pip before 20.3 knows only the old name.
    return [f"manylinux2014_{arch}", *tags] if glibc == GLIBC_FLOOR else tags


def _fields(pairs: Iterable[tuple[str, str]]) -> bytes:
    return "".join(f"{key}: {value}\n" for key, value in pairs).encode()


def write_wheel(wheel: Wheel, folder: Path) -> Path:
    binaries = {name: data for name, data in wheel.files.items() if name.endswith(".so")}
    platforms = platform_tags(read_elf(name, data) for name, data in binaries.items())
    prefix = f"{wheel.python_tag}-{wheel.abi_tag}"
    info = f"{wheel.name}-{wheel.version}.dist-info"
    files = {**wheel.files, **{f"{info}/licenses/{n}": d for n, d in wheel.licenses.items()}}
    files[f"{info}/METADATA"] = _fields(
        [
            ("Metadata-Version", "2.1"),
            ("Name", wheel.name.replace("_", "-")),
            ("Version", wheel.version),
            ("Summary", wheel.summary),
            ("License", "Apache-2.0"),
            ("Requires-Python", ">=3.7"),
            *(("Requires-Dist", requirement) for requirement in wheel.requires),
        ]
    )
    files[f"{info}/WHEEL"] = _fields(
        [
            ("Wheel-Version", "1.0"),
            ("Generator", "tflite-forge"),
            ("Root-Is-Purelib", "false"),
            *(("Tag", f"{prefix}-{platform}") for platform in platforms),
        ]
    )
    if wheel.scripts:
        lines = "".join(f"{name} = {function}\n" for name, function in wheel.scripts.items())
        files[f"{info}/entry_points.txt"] = f"[console_scripts]\n{lines}".encode()
    path = folder / f"{wheel.name}-{wheel.version}-{prefix}-{'.'.join(platforms)}.whl"
    with _TimelessWheel(path, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


class _TimelessWheel(WheelFile):  # type: ignore[misc]
    """Gives every member, RECORD too, the same time, so the same files make the same bytes."""

    def writestr(self, name: str, data: bytes | str) -> None:
        member = zipfile.ZipInfo(name, time.gmtime(archives.EPOCH)[:6])
        member.compress_type = zipfile.ZIP_DEFLATED
        member.external_attr = (0o100755 if name.endswith(".so") else 0o100644) << 16
        super().writestr(member, data)
