"""A scan as the decoder's kernels see it: the order of its blocks, its tables, and windows of its data."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from surefoot.jpeg import tables
from surefoot.jpeg.frames import Component, Frame, Huffman, Scan
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.kernels import structure

LOOKUP_BITS = 10
LOOKUP_BYTES = 2 * 2**LOOKUP_BITS + 2 * 4 * tables.LONGEST_CODE + 256
THREADS = 128
CONSTANTS = {"LOOKUP_BITS": LOOKUP_BITS, "THREADS": THREADS}


class IrregularError(Exception):
    """The file is damaged, or so unusual that libjpeg-turbo must judge it."""


@dataclass
class Layout:
    scan: Scan
    factors: list[Component]  # of each member
    mcus: tuple[int, int]  # rows and columns
    slots: list[int]  # the member of each block in an MCU

    @classmethod
    def of(cls, frame: Frame, scan: Scan) -> "Layout":
        mcus, factors = frame.layout([member.component for member in scan.members])
        return cls(scan, factors, mcus, [at for at, pair in enumerate(factors) for _ in range(math.prod(pair))])

    @property
    def blocks(self) -> int:
        return math.prod(self.mcus) * len(self.slots)

    @property
    def interval(self) -> int:
        """In blocks."""
        return self.scan.restart_interval * len(self.slots) or self.blocks

    @cached_property
    def period(self) -> list[tuple[Huffman, Huffman]]:
        """The tables of an MCU's blocks, as far as they do not repeat."""
        used = [(self.scan.members[member].dc, self.scan.members[member].ac) for member in self.slots]
        return next(used[:shift] for shift in range(1, len(used) + 1) if used == used[shift:] + used[:shift])

    def flat_bits(self) -> int:
        """What a period takes where each block is a difference of 0 and an end; or 0, if the tables have neither."""
        lengths = [_length_of_zero(table) for pair in self.period for table in pair]
        return sum(lengths) * all(lengths)

    def argument(self) -> HostArray:
        members = sum(member << 2 * slot for slot, member in enumerate(self.slots))
        sizes = self.blocks, self.interval, len(self.slots), len(self.period)
        return structure("IIiiIi", *sizes, members, 2 * len(self.factors))

    def lookups(self) -> HostArray:
        """[2 × members, LOOKUP_BYTES]"""
        pairs = [lookup(table) for member in self.scan.members for table in (member.dc, member.ac)]
        return np.frombuffer(b"".join(pairs), np.uint8)


@lru_cache(maxsize=64)
def lookup(table: Huffman) -> bytes:
    counts, symbols = (np.frombuffer(part, np.uint8).astype(np.int64) for part in table)
    lengths = np.arange(1, tables.LONGEST_CODE + 1)
    ends = np.cumsum(counts << tables.LONGEST_CODE - lengths)
    offsets = np.cumsum(counts) - (ends >> tables.LONGEST_CODE - lengths)
    short = np.repeat(lengths[:LOOKUP_BITS], counts[:LOOKUP_BITS])
    entries = np.repeat(short << 8 | symbols[: len(short)], 1 << LOOKUP_BITS - short).astype(np.uint16)
    numbers = np.concatenate([ends, offsets]).astype(np.int32)
    return entries.tobytes().ljust(2 * 2**LOOKUP_BITS, b"\0") + numbers.tobytes() + table.symbols.ljust(256, b"\0")


@lru_cache(maxsize=64)
def _length_of_zero(table: Huffman) -> int:
    return next((length for symbol, _, length in tables.codes(table) if symbol == 0), 0)


def window(data: Array, origin: int) -> HostArray:
    """Bytes on the GPU that begin at `origin` in the file."""
    return structure("QqI", data.data.ptr, origin, len(data))
