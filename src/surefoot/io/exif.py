"""EXIF blocks, copied out of a TIFF structure. Values keep their bytes and types, and only offsets change."""

import io
import os
import struct
from collections.abc import Collection
from typing import BinaryIO, NamedTuple

PREFIX = b"Exif\0\0"  # before a block in a JPEG, and in some PNGs
SIGNATURES = (b"II*\0", b"MM\0*")
ORIENTATION = 274
DESCRIPTION = 270
RESOLUTION = frozenset({282, 283, 296})  # across, down, unit
_DIRECTORIES = {34665: frozenset({40965}), 34853: frozenset(), 40965: frozenset()}  # EXIF, GPS, interoperability
# The tags of a first directory that tell of the picture, and not of how a TIFF stores it. 271 to 33432 are the make,
# model, software, date, artist, rating and copyright, and 40091 to 40095 are the title and keywords of Windows.
PICTURE_TAGS = RESOLUTION.union(
    (ORIENTATION, DESCRIPTION, 271, 272, 305, 306, 315, 18246, 33432, 34665, 34853), range(40091, 40096)
)

_MAKER_NOTE = 37500  # It holds offsets of its own, in each maker's format, so it cannot be moved.
_LONG = 4
_TYPE_BYTES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 129: 1}
_HEADER_BYTES = 8
_MOST_BYTES = 2**20  # of all values; a JPEG holds a sixteenth of it


class _Entry(NamedTuple):
    tag: int
    kind: int
    items: int
    value: "bytes | list[_Entry]"


def extract(file: BinaryIO, tags: Collection[int], start: int | None = None) -> tuple[bytes | None, bool]:
    """A block with these tags of the directory at `start`, or of the first; and whether all of them could be read."""
    try:
        reader = _Reader(file)
    except ValueError:
        return None, False
    entries = reader.directory(start or reader.first, tags, _DIRECTORIES)
    if not entries:
        return None, reader.whole
    header = (b"II" if reader.order == "<" else b"MM") + struct.pack(f"{reader.order}HI", 42, _HEADER_BYTES)
    return header + _packed(entries, reader.order, _HEADER_BYTES), reader.whole


def orientation(block: bytes | None) -> int:
    """From 1 to 8. What is missing, damaged or out of range counts as 1, as in viewers."""
    if not block or not block.startswith(SIGNATURES) or len(block) < _HEADER_BYTES:
        return 1
    reader = _Reader(io.BytesIO(block))
    for entry in reader.directory(reader.first, [ORIENTATION], ()):
        if isinstance(entry.value, bytes) and entry.items == 1:
            value = int.from_bytes(entry.value, "little" if reader.order == "<" else "big")
            return value if 1 <= value <= 8 else 1
    return 1


class _Reader:
    """Skips what points nowhere, since many programs copy a TIFF's pointers without what they point to."""

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.size, self.room, self.whole = file, file.seek(0, os.SEEK_END), _MOST_BYTES, True
        start = self._bytes(0, 4)
        self.order = "<" if start.startswith(b"II") else ">"
        self.word = 8 if b"+" in start else 4  # BigTIFF's offsets and counts are twice as long.
        self.first = self._number(self._bytes(self.word, self.word))

    def directory(self, start: int, tags: Collection[int] | None, inner: Collection[int]) -> list[_Entry]:
        """The entries with `tags`, or all. Only the pointers in `inner` are followed, so there can be no loop."""
        head, size = (8, 20) if self.word == 8 else (2, 12)
        try:
            table = self._bytes(start + head, size * self._number(self._bytes(start, head)))
        except ValueError:
            self.whole = False
            return []
        entries = {}
        for tag, kind, items, field in struct.iter_unpack(self.order + ("HHQ8s" if head == 8 else "HHI4s"), table):
            if tag == _MAKER_NOTE or (tags is not None and tag not in tags):
                continue
            if tag in inner:
                offset = self._number(field[:4] if kind in (_LONG, 13) else field)
                if below := self.directory(offset, None, _DIRECTORIES[tag]):
                    entries[tag] = _Entry(tag, _LONG, 1, below)
            elif tag not in _DIRECTORIES:
                try:
                    length = items * _TYPE_BYTES[kind]
                    value = field[:length] if length <= self.word else self._bytes(self._number(field), length)
                    entries[tag] = _Entry(tag, kind, items, value)
                except (KeyError, ValueError):
                    self.whole = False
        return sorted(entries.values())

    def _bytes(self, start: int, count: int) -> bytes:
        if start + count > self.size or count > self.room:
            raise ValueError
        self.room -= count
        self.file.seek(start)
        return self.file.read(count)

    def _number(self, data: bytes) -> int:
        return int.from_bytes(data, "little" if self.order == "<" else "big")


def _packed(entries: list[_Entry], order: str, start: int) -> bytes:
    """A directory that lies at `start`, followed by its long values and inner directories."""
    table, values = struct.pack(f"{order}H", len(entries)), b""
    for tag, kind, items, value in entries:
        at = start + 2 + 12 * len(entries) + 4 + len(values)
        data = _packed(value, order, at) if isinstance(value, list) else value
        if len(data) > 4:
            values += data + bytes(len(data) % 2)  # Offsets are even.
            data = struct.pack(f"{order}I", at)
        table += struct.pack(f"{order}HHI4s", tag, kind, items, data)
    return table + bytes(4) + values
