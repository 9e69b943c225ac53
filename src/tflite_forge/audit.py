"""The rules that every delivered binary and wheel must meet."""

from __future__ import annotations

import json
import re
import subprocess
import sys
import zipfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from packaging.utils import parse_wheel_filename

from tflite_forge.compiler import BENCHMARK, C_LIBRARY, EXTENSION, PLUGIN
from tflite_forge.elf import Elf, read_elf
from tflite_forge.errors import AuditError
from tflite_forge.wheels import GLIBC_FLOOR, platform_tags

PAGE = 64 * 1024
GLIBC_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread)\.so\.\d|ld-linux-(aarch64|x86-64)\.so\.\d")
NOTHING = "(?!)"


@dataclass(frozen=True)
class Policy:
    """`other_exports` and `loose_imports` are patterns."""

    exports: frozenset[str] = frozenset()
    other_exports: str = NOTHING
    loose_imports: str = NOTHING


POLICIES = {
    PLUGIN: Policy(
        frozenset(
            {
                "TfLiteGpuDelegateOptionsV2Default",
                "TfLiteGpuDelegateV2Create",
                "TfLiteGpuDelegateV2Delete",
                "tflite_gpu_delegate_report",
                "tflite_plugin_create_delegate",
                "tflite_plugin_destroy_delegate",
            }
        )
    ),
    C_LIBRARY: Policy(
        frozenset({"TfLiteInterpreterCreate", "TfLiteInterpreterModifyGraphWithDelegate"}),
        other_exports=r"TfLite\w+",
    ),
    EXTENSION: Policy(
        frozenset({"PyInit__pywrap_tensorflow_interpreter_wrapper"}), loose_imports=r"_?Py\w+"
    ),
    BENCHMARK: Policy(other_exports=r"(?!_Z)\w+"),
}


def _some(names: set[str] | frozenset[str]) -> str:
    shown = sorted(names)
    return ", ".join(shown[:5]) + (f" and {len(shown) - 5} more" if len(shown) > 5 else "")


def elf_faults(elf: Elf, arch: str, policy: Policy) -> Iterator[str]:
    if elf.arch != arch:
        yield f"is built for {elf.arch}, not {arch}"
    if missing := policy.exports - elf.exports:
        yield f"does not export {_some(missing)}"
    others = elf.exports - policy.exports
    if extra := {name for name in others if not re.fullmatch(policy.other_exports, name)}:
        yield f"exports {_some(extra)}"
    if foreign := {name for name in elf.needed if not GLIBC_LIBRARY.fullmatch(name)}:
        yield f"needs {_some(foreign)}, which is no part of glibc"
    if loose := {
        name for name in elf.loose_imports if not re.fullmatch(policy.loose_imports, name)
    }:
        yield f"leaves {_some(loose)} undefined"
    if elf.glibc > GLIBC_FLOOR:
        yield f"needs glibc {'.'.join(map(str, elf.glibc))}, above the floor of 2.17"
    if odd := {name for name in elf.symbol_versions if not re.fullmatch(r"GLIBC_[\d.]+", name)}:
        yield f"needs the symbol version {_some(odd)}"
    if elf.smallest_alignment < PAGE:
        yield f"has a segment aligned to {elf.smallest_alignment} bytes, too few for 64 KiB pages"
    if elf.search_paths:
        yield f"searches {_some(elf.search_paths)} for libraries"
    if elf.executable_stack:
        yield "asks for an executable stack"


def _tool(*arguments: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def auditwheel_faults(wheel: Path) -> Iterator[str]:
    result = _tool("auditwheel", "show", "--json", str(wheel))
    if result.returncode != 0:
        yield f"fails auditwheel: {(result.stderr or result.stdout).strip()}"
        return
    verdict = json.loads(result.stdout)["overall_tag"]
    oldest = re.fullmatch(r"manylinux_(\d+)_(\d+)_\w+", verdict)
    if not oldest or (int(oldest[1]), int(oldest[2])) > GLIBC_FLOOR:
        yield f"is no better than {verdict}, says auditwheel"


def abi3audit_faults(wheel: Path) -> Iterator[str]:
    result = _tool("abi3audit", "--strict", "--verbose", str(wheel))
    if result.returncode != 0:
        yield f"fails abi3audit:\n{result.stderr.strip()}"


def _side_by_side(checks: Iterable[Iterator[str]]) -> list[str]:
    """Their faults, in order. The slow checks wait for other programs, so threads are enough."""
    with ThreadPoolExecutor() as pool:
        return [fault for faults in pool.map(lambda check: [*check], checks) for fault in faults]


def wheel_faults(wheel: Path, arch: str) -> Iterator[str]:
    with zipfile.ZipFile(wheel) as archive:
        contents = {PurePosixPath(name).name: archive.read(name) for name in archive.namelist()}
    binaries = [read_elf(name, data) for name, data in contents.items() if data[:4] == b"\x7fELF"]
    for elf in binaries:
        faults = elf_faults(elf, arch, POLICIES.get(elf.name, Policy()))
        yield from (f"holds {elf.name}, which {fault}" for fault in faults)
    tags = parse_wheel_filename(wheel.name)[3]
    if {tag.platform for tag in tags} != set(derived := platform_tags(binaries)):
        yield f"should have the platform tags {', '.join(derived)}"
    tools = [auditwheel_faults(wheel)]
    if any(tag.abi == "abi3" for tag in tags):
        tools.append(abi3audit_faults(wheel))
    yield from _side_by_side(tools)


def _file_faults(path: Path, arch: str) -> Iterator[str]:
    faults: Iterable[str] = ()
    if path.suffix == ".whl":
        faults = wheel_faults(path, arch)
    elif path.name in POLICIES:
        faults = elf_faults(read_elf(path.name, path.read_bytes()), arch, POLICIES[path.name])
    yield from (f"{path.name} {fault}" for fault in faults)


def audit(folder: Path, arch: str) -> None:
    """Raises AuditError with every fault of the wheels and binaries in `folder`."""
    if found := _side_by_side(_file_faults(path, arch) for path in sorted(folder.iterdir())):
        raise AuditError(
            "The audit failed:\n  " + "\n  ".join(found),
            "Nothing was delivered. Undo the change to the flags, patches or sources behind it.",
        )
