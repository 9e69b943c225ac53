"""Reads the facts of an ELF file. Judging them is audit.py's job."""

from __future__ import annotations

import io
from dataclasses import dataclass

from elftools.common.exceptions import ELFError
from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerNeedSection
from elftools.elf.sections import SymbolTableSection

from tflite_forge.errors import AuditError

ARCHES = {"EM_AARCH64": "aarch64", "EM_X86_64": "x86_64"}
EXECUTABLE = 1


@dataclass(frozen=True)
class Elf:
    name: str
    arch: str
    needed: frozenset[str]
    search_paths: frozenset[str]
    exports: frozenset[str]
    # Symbols that must be found at load time, though no library is named for them.
    loose_imports: frozenset[str]
    symbol_versions: frozenset[str]
    smallest_alignment: int
    executable_stack: bool

    @property
    def glibc(self) -> tuple[int, ...]:
        """The oldest glibc that has every symbol version that the file needs."""
        numbers = (version.removeprefix("GLIBC_").split(".") for version in self.symbol_versions)
        return max((tuple(map(int, n)) for n in numbers if n[0].isdigit()), default=(2, 0))


def read_elf(name: str, content: bytes) -> Elf:
    try:
        return _read(name, ELFFile(io.BytesIO(content)))
    except ELFError as error:
        raise AuditError(f"{name} is not a readable ELF file: {error}") from None


def _read(name: str, file: ELFFile) -> Elf:
    needed, search_paths, exports, loose_imports, versions = (set[str]() for _ in range(5))
    version_table = file.get_section_by_name(".gnu.version")
    for section in file.iter_sections():
        if isinstance(section, DynamicSection):
            for tag in section.iter_tags():
                if tag["d_tag"] == "DT_NEEDED":
                    needed.add(vars(tag)["needed"])
                elif tag["d_tag"] in ("DT_RPATH", "DT_RUNPATH"):
                    search_paths.add(vars(tag)[tag["d_tag"][3:].lower()])
        elif isinstance(section, GNUVerNeedSection):
            versions.update(item.name for _, items in section.iter_versions() for item in items)
        elif isinstance(section, SymbolTableSection) and section["sh_type"] == "SHT_DYNSYM":
            indices = version_table.data() if version_table else b""
            for i, symbol in enumerate(section.iter_symbols()):
                binding = symbol["st_info"]["bind"]
                versioned = int.from_bytes(indices[2 * i : 2 * i + 2], "little") > 1
                if binding == "STB_LOCAL" or symbol["st_shndx"] == "SHN_ABS":
                    continue
                if symbol["st_shndx"] != "SHN_UNDEF":
                    exports.add(symbol.name)
                elif binding != "STB_WEAK" and not versioned:
                    loose_imports.add(symbol.name)
    return Elf(
        name=name,
        arch=ARCHES.get(file["e_machine"], str(file["e_machine"])),
        needed=frozenset(needed),
        search_paths=frozenset(search_paths),
        exports=frozenset(exports),
        loose_imports=frozenset(loose_imports),
        symbol_versions=frozenset(versions),
        smallest_alignment=min((s["p_align"] for s in file.iter_segments("PT_LOAD")), default=0),
        executable_stack=any(s["p_flags"] & EXECUTABLE for s in file.iter_segments("PT_GNU_STACK")),
    )
