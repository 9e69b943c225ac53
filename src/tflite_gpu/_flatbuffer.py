"""Reads FlatBuffers tables with every bound checked. The board may have no library for it."""

from __future__ import annotations

import struct


class OutOfBounds(Exception):
    """The data points past its own end."""


def _require(data: bytes, start: int, size: int) -> None:
    if start < 0 or start + size > len(data):
        raise OutOfBounds


def _number(data: bytes, code: str, at: int) -> int:
    _require(data, at, struct.calcsize("<" + code))
    return int(struct.unpack_from("<" + code, data, at)[0])


class Table:
    """A field is named by its place in the schema's table, from 0."""

    def __init__(self, data: bytes, pointer: int) -> None:
        self._data = data
        self.start = pointer + _number(data, "I", pointer)
        self._layout = self.start - _number(data, "i", self.start)
        self._layout_size = _number(data, "H", self._layout)
        _require(data, self._layout, self._layout_size)
        _require(data, self.start, _number(data, "H", self._layout + 2))

    def place(self, field: int) -> int:
        """Where the field is stored, or 0 if it is absent."""
        slot = 4 + 2 * field
        offset = _number(self._data, "H", self._layout + slot) if slot < self._layout_size else 0
        return self.start + offset if offset else 0

    def number(self, field: int, code: str) -> int:
        place = self.place(field)
        return _number(self._data, code, place) if place else 0

    def vector(self, field: int, item_size: int) -> tuple[int, int]:
        """Where its items start, and their count."""
        place = self.place(field)
        if not place:
            return 0, 0
        head = place + _number(self._data, "I", place)
        count = _number(self._data, "I", head)
        _require(self._data, head + 4, count * item_size)
        return head + 4, count

    def integers(self, field: int) -> tuple[int, ...]:
        start, count = self.vector(field, 4)
        return struct.unpack_from(f"<{count}i", self._data, start)

    def text(self, field: int) -> str:
        start, count = self.vector(field, 1)
        _require(self._data, start, count + 1)
        return self._data[start : start + count].decode(errors="replace")

    def table(self, field: int) -> Table | None:
        place = self.place(field)
        return Table(self._data, place) if place else None

    def tables(self, field: int) -> list[Table]:
        start, count = self.vector(field, 4)
        return [Table(self._data, start + 4 * index) for index in range(count)]
