"""What PLY and PCD share: a header of words, and then a record for each point, as text or as bytes."""

import re
from collections.abc import Iterator, Sequence
from typing import BinaryIO, TypeAlias

import numpy as np

from surefoot.io import columns
from surefoot.io.paths import damaged
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError
from surefoot.runtime.sizes import MiB

Fields: TypeAlias = list[tuple[str, HostArray]]

_MAX_HEADER_BYTES = MiB


def read_header(file: BinaryIO, last: str) -> list[list[str]]:
    """The words of each line, up to the one that starts with `last`. Leaves the file at the end of that line."""
    start = file.read(_MAX_HEADER_BYTES)
    end = re.search(rb"[\r\n][ \t]*+%s\b[^\r\n]*+(\r\n|\n|\r|\Z)" % last.encode(), start)
    if not end:
        raise damaged(f"its header has no line {last!r}")
    file.seek(end.end())
    return [line.decode("utf-8-sig", "replace").split() for line in start[: end.end()].splitlines()]


def count_in(word: str, what: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", word):
        raise damaged(f"its header has {word[:40]!r} for {what}")
    return int(word)


def check_width(width: int) -> None:
    if width > columns.MAX_COLUMNS:
        raise InputError(f"each point has {width:,} numbers, over the limit of {columns.MAX_COLUMNS:,}; export fewer")


def from_text(lines: Iterator[str], first: int, names: Sequence[str], count: int, *, last: bool) -> HostArray:
    """If the records are the `last` thing in the file, more than `count` of them are a fault too."""
    table = columns.Table(" ", names, range(len(names)))
    rows = columns.read(lines, first, table, None if last else count)
    if len(rows) != count:
        raise damaged(f"its header promises {count:,} points, and it holds {len(rows):,}")
    return rows


def from_bytes(data: HostArray, types: Sequence[np.dtype], count: int) -> tuple[list[HostArray], HostArray]:
    """Each field's values, and the bytes that follow."""
    record = np.dtype([("", dtype) for dtype in types])
    if count * record.itemsize > len(data):
        raise damaged(f"its header promises {count:,} points, and it holds {len(data) // record.itemsize:,}")
    rows = data[: count * record.itemsize].view(record)
    return [rows[name] for name in record.names or ()], data[rows.nbytes :]


def check_end(rest: HostArray) -> None:
    """Writers pad with zeros or a line's end. Anything else is a wrong count, or a file that was copied as text."""
    if rest.tobytes().strip(b"\0\r\n"):
        raise damaged(f"{len(rest):,} bytes are left after the points that its header promises")
