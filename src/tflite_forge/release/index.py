"""A static PEP 503 index for each board. Boards that share a wheel link to one copy of it."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from html import escape
from pathlib import Path
from urllib.parse import quote

from packaging.utils import parse_wheel_filename

from tflite_forge.errors import ForgeError
from tflite_forge.release.delivery import Delivery


def _write_page(folder: Path, title: str, links: dict[str, str]) -> None:
    anchors = (f'<a href="{escape(to)}">{escape(text)}</a><br>\n' for text, to in links.items())
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "index.html").write_text(
        f"<!DOCTYPE html>\n<html>\n<head><title>{escape(title)}</title></head>\n"
        f"<body>\n{''.join(anchors)}</body>\n</html>\n",
        "utf-8",
    )


def _subfolders(names: Iterable[str]) -> dict[str, str]:
    return {name: f"{quote(name)}/" for name in names}


class Index:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._boards: list[str] = []
        # Each wheel's hash, and the first board that had it.
        self._wheels: dict[str, tuple[str, str]] = {}

    def add(self, delivery: Delivery) -> None:
        board, projects = delivery.target, []
        for name, content in delivery.wheels.items():
            sha256 = hashlib.sha256(content).hexdigest()
            known, other = self._wheels.setdefault(name, (sha256, board))
            if known != sha256:
                raise ForgeError(
                    f"{board} and {other} hold different files that are both named {name}.",
                    f"They were built from different sources. Run: ./forge build --target "
                    f"{board},{other}",
                )
            project = parse_wheel_filename(name)[0]
            link = f"../../{quote(name)}#sha256={sha256}"
            _write_page(self._folder / board / project, project, {name: link})
            (self._folder / name).write_bytes(content)
            projects.append(project)
        self._boards.append(board)
        _write_page(self._folder / board, board, _subfolders(projects))
        _write_page(self._folder, "Boards", _subfolders(self._boards))
