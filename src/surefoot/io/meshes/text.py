"""What meshes in text share: lines of words, and lists of polygons."""

import re
from array import array
from collections.abc import Iterator
from itertools import islice
from typing import IO, BinaryIO, TypeAlias

import numpy as np

from surefoot.io import tables
from surefoot.io.meshes.polygons import Mesh, triangulated
from surefoot.io.paths import damaged
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError

Lines: TypeAlias = Iterator[tuple[int, list[str]]]

_BLOCK_ROWS = 2**14
_SECTOR = 512  # Fewer zeros end a name, or pad a file. So many are data that never reached the disk.
_WINDOWS_NAN = re.compile(r"1\.#[A-Z]\w*|nan\(\w+\)")  # 1.#QNAN, 1.#INF and nan(ind)


class Listing:
    """A mesh in the reading, in 8 bytes a number."""

    def __init__(self) -> None:
        self.coordinates, self.corners, self.lengths = array("d"), array("q"), array("q")

    def add_vertex(self, number: int, words: list[str], at: int) -> None:
        try:
            self.coordinates.extend((float(words[at]), float(words[at + 1]), float(words[at + 2])))
        except (ValueError, IndexError):
            raise bad_line(number, words, "three numbers such as 1.5") from None

    def add_counted_face(self, number: int, words: list[str], at: int) -> None:
        """The number of corners comes first."""
        try:
            length = whole(words[at])
            self.corners.extend(map(whole, words[at + 1 : at + 1 + length]))
        except (ValueError, IndexError, OverflowError):
            length = -1
        if not 0 <= length < len(words) - at:
            raise bad_line(number, words, "a count, and as many whole numbers")
        self.lengths.append(length)

    def mesh(self) -> Mesh:
        return triangulated(np.asarray(self.coordinates), np.asarray(self.corners), np.asarray(self.lengths))


def whole(word: str) -> int:
    """NumPy and MATLAB save 3 as 3.000e+00."""
    if not (number := float(word)).is_integer():
        raise ValueError(word)
    return int(number)


def lines_of(file: BinaryIO, first: int = 1) -> Lines:
    """Each line's number and words, without comments and empty lines. A backslash at the end joins the next."""
    with tables.as_text(file) as text:
        before: list[str] = []
        for number, line in enumerate(text, first):
            # Joined files may each have a byte-order mark, and DOS ends one with Ctrl-Z.
            kept = line.lstrip("\ufeff").rstrip("\n\0\x1a")
            if "\0" in line and line.count("\0") >= _SECTOR:
                raise damaged(f"line {number} is full of zeros")
            if "\0" in kept:
                raise InputError(f"line {number} is not UTF-8 text; save it as that, or export it again")
            if "#" in kept or "(" in kept:
                kept = _WINDOWS_NAN.sub("nan", kept).partition("#")[0]
            words = kept.split()
            if words and words[-1].endswith("\\") and (before or words[0] in ("v", "f")):  # not a path's end
                before += " ".join(words)[:-1].split()
            elif words or before:
                yield number, before + words
                before = []
        if before:
            raise damaged("its last line is to be continued")


def exactly(lines: Lines, count: int, what: str) -> Lines:
    found = 0
    for line in islice(lines, count):
        found += 1
        yield line
    if found < count:
        raise damaged(f"its header promises {count:,} {what}, and it holds {found:,}")


def check_end(lines: Lines) -> None:
    for number, _ in lines:
        raise damaged(f"line {number} comes after all that its header promises")


def bad_line(number: int, words: list[str], wanted: str) -> InputError:
    return InputError(f"line {number} is {' '.join(words)[:80]!r}, and needs {wanted}; correct it, or export it again")


def write_rows(file: IO[bytes], pattern: str, rows: HostArray) -> None:
    """Each "{0}" in the pattern of a line takes a number, with all the digits that restore it."""
    line = pattern.format("%.9g" if rows.dtype == np.float32 else "%r") + "\n"
    for at in range(0, len(rows), _BLOCK_ROWS):
        block = rows[at : at + _BLOCK_ROWS]
        file.write((line * len(block) % tuple(block.ravel().tolist())).encode())
