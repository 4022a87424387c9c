"""A grid's two CRC-32s: of its head, and of the rest. What each covers has changed from version to version."""

import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError
from surefoot.voxels.nvdb import layout

ABSENT = 2**32 - 1
_UNCOVERED = 16  # bytes: the magic number, and the checksums themselves
_BLOCK = 4096
_FIRST_BY_BLOCKS = layout.version(6, 1)  # From here on, the head ends before the root.
_LAST_BY_NODES = layout.version(4, 1023)  # Between the two, one version has several rules for the rest.


def of_head(head: HostArray) -> int:
    return zlib.crc32(head[_UNCOVERED:].data)


def check_head(buffer: HostArray, header: Any, root_end: int) -> None:
    end = layout.HEADER.itemsize if header["version"] >= _FIRST_BY_BLOCKS else root_end
    if (header["checksums"] != ABSENT).any() and header["checksums"][0] != of_head(buffer[:end]):
        raise _mismatch(header)


def check_rest(buffer: HostArray, header: Any, nodes: Sequence[tuple[HostArray, int]]) -> None:
    """`nodes` has the offsets and the size of the upper nodes, the lower nodes and the leaves."""
    stated = header["checksums"][1]
    if stated == ABSENT:
        return
    if header["version"] >= _FIRST_BY_BLOCKS:
        starts = range(layout.HEADER.itemsize, len(buffer) - _BLOCK + 1, _BLOCK)  # The last block takes what is over.
        sums = _sums(buffer, zip(starts, [*starts[1:], len(buffer)], strict=False))
        matches = stated == zlib.crc32(sums.data)
    elif header["version"] <= _LAST_BY_NODES:
        sums = _sums(buffer, ((start, start + size) for offsets, size in nodes for start in offsets.tolist()))
        # These are of C's uint_fast32_t, which has 8 bytes on Linux and 4 elsewhere.
        matches = stated in (zlib.crc32(sums.data), zlib.crc32(sums.astype("<u8").data))
    else:
        return
    if not matches:
        raise _mismatch(header)


def _sums(buffer: HostArray, ranges: Iterable[tuple[int, int]]) -> HostArray:
    data = buffer.data
    return np.fromiter((zlib.crc32(data[start:end]) for start, end in ranges), "<u4")


def _mismatch(header: Any) -> InputError:
    return InputError(
        f"the checksum of grid {layout.text(header['name'])!r} does not match, so it is damaged, or a program changed "
        "it and kept the old checksum; copy it again, or export it with a new checksum or none"
    )
