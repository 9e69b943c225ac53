"""Reads patches, and applies them only where every line of their context matches."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from unidiff import Hunk, PatchSet, UnidiffParseError

from tflite_forge.errors import PatchError

NAME = re.compile(r"\d{4}-[a-z0-9-]+\.patch")
HEADER = re.compile(r"\S[^\n]*\n\n(?!Upstream:)\S.*\n\nUpstream: \S", re.DOTALL)
NO_FILE = "/dev/null"


@dataclass(frozen=True)
class Patch:
    """`source` is the input that it changes."""

    source: str
    name: str
    text: str
    folder: Path = field(default=Path("patches"), compare=False)

    def __str__(self) -> str:
        return str(self.folder / self.source / self.name)

    @property
    def files(self) -> list[str]:
        """The files that it changes or adds."""
        return re.findall(r"^\+\+\+ [^/\s]+/(\S+)", self.text, re.MULTILINE)


def load_series(folder: Path) -> list[Patch]:
    if not folder.is_dir():
        raise PatchError(f"The patch series {folder} is not a folder.")
    series = []
    for path in sorted(folder.glob("*.patch")):
        text = path.read_text("utf-8-sig", "surrogateescape")
        patch = Patch(folder.name, path.name, text, folder.parent)
        if not NAME.fullmatch(path.name):
            raise PatchError(f"{patch} is misnamed.", "Name it NNNN-what-it-does.patch.")
        if not HEADER.match(re.split(r"^(?:---|diff) ", patch.text, flags=re.MULTILINE)[0]):
            raise PatchError(
                f"{patch} lacks a full header.",
                "Start it with three paragraphs: what it does, why, and 'Upstream: <status>'.",
            )
        series.append(patch)
    if not series:
        raise PatchError(f"The patch series {folder} holds no file named *.patch.")
    return series


def apply_series(patches: Iterable[Patch], read: Callable[[str], bytes | None]) -> dict[str, bytes]:
    """The new content of each file that `patches` touch. `read` gives None for a missing file."""
    changed: dict[str, bytes] = {}
    for patch in patches:
        try:
            files = PatchSet(re.findall(r"[^\n]*\n|[^\n]+", patch.text))
        except UnidiffParseError as error:
            raise PatchError(f"{patch} is not a unified diff: {error}") from None
        if not any(files):
            raise PatchError(f"{patch} changes nothing.")
        for file in files:
            if file.target_file == NO_FILE:
                raise PatchError(f"{patch} deletes a file, which a patch here cannot do.")
            parts = PurePosixPath(file.target_file).parts[1:]
            name = "/".join(parts)
            if not parts or ".." in parts:
                raise PatchError(f"{patch} names {file.target_file}, which is outside its source.")
            old = changed[name] if name in changed else read(name)
            if (old is None) != (file.source_file == NO_FILE):
                problem = "does not exist" if old is None else "already exists"
                raise PatchError(f"{patch} does not apply: {name} {problem}.")
            changed[name] = _apply_hunks(patch, name, old or b"", list(file))
    return changed


def _side(hunk: Hunk, mark: str) -> list[bytes]:
    """The hunk's lines before ('-') or after ('+') the change."""
    lines: list[bytes] = []
    previous = ""
    for line in hunk:
        if line.line_type in (" ", mark):
            lines.append(line.value.encode("utf-8", "surrogateescape"))
        elif line.line_type == "\\" and previous in (" ", mark):
            lines[-1] = lines[-1].removesuffix(b"\n")
        previous = line.line_type
    return lines


def _apply_hunks(patch: Patch, name: str, content: bytes, hunks: list[Hunk]) -> bytes:
    lines = re.findall(rb"[^\n]*\n|[^\n]+", content)
    shift = floor = 0
    for number, hunk in enumerate(hunks, 1):
        old, new = _side(hunk, "-"), _side(hunk, "+")
        expected = max(hunk.source_start - bool(old), 0) + shift
        # An earlier patch may have moved the lines, but none of them may differ.
        starts = range(floor, len(lines) - len(old) + 1)
        places = [i for i in starts if lines[i : i + len(old)] == old]
        if expected not in places and len(places) != 1:
            problem = "fits in several places" if places else "does not match"
            raise PatchError(
                f"{patch} does not apply: hunk {number} (line {hunk.source_start}) of {name} "
                f"{problem}.",
                "Make the patch again against this source; no fuzz is allowed.",
            )
        start = expected if expected in places else places[0]
        lines[start : start + len(old)] = new
        shift += start - expected + len(new) - len(old)
        floor = start + len(new)
    return b"".join(lines)
