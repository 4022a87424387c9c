"""Finds corrupt scans in the files whose warnings no wheel reports. It follows the codes, and computes no pixels."""

import math
import re

import numpy as np

from surefoot.jpeg.frames import BLOCK, Huffman
from surefoot.jpeg.parsing import Header, Jpeg
from surefoot.jpeg.segments import RST0, SOS, damaged
from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray

# How a scan codes a block, or a sample of a lossless file.
WHOLE, DIFFERENCE, DC_REFINEMENT, AC_FIRST, AC_REFINEMENT = range(5)
WRONG = 1 << 60  # a bit position beyond any file, which a code that does not exist leads to
# A table is an array: for each length the first 16 bits above its codes, then the offsets of their symbols, then those.
OFFSETS, SYMBOLS, TABLE_SIZE = 17, 34, 34 + 256
ZEROS_IN_DATA = 4  # bytes; where more end a scan and further ones follow, its data was wiped rather than padded

_RESTART = re.compile(rb"\xff[\xd0-\xd7]")


def verify(jpeg: Jpeg, scans: list[tuple[Header, int]]) -> None:
    """Raise for what libjpeg-turbo only warns of. It has decoded the file, so the tables and parameters are valid."""
    progressive = jpeg.process.order == "progressive"
    lowest_bits = np.full((len(jpeg.frame.components), 64), -1)  # of each coefficient that has been sent
    nonzero: dict[int, HostArray] = {}  # for each block of a component, a bit for each coefficient
    for header, end in scans:
        if header.last.marker != SOS:
            break
        members, where = jpeg.components_in(header), f"the scan at byte {header.last.end:,}"
        first, last, bits = jpeg.body(header.last)[-3:]
        if progressive:
            sent = lowest_bits[members]
            if (first and (sent[:, 0] < 0).any()) or (sent[:, first : last + 1].clip(0) != bits >> 4).any():
                raise damaged(f"{where} does not follow from the scans before it")
            lowest_bits[members, first : last + 1] = bits & 15
            kind = (AC_REFINEMENT if bits >> 4 else AC_FIRST) if first else (DC_REFINEMENT if bits >> 4 else DIFFERENCE)
        else:
            kind = WHOLE if jpeg.process.order == "sequential" else DIFFERENCE
        grid, factors = jpeg.frame.layout(members, 1 if jpeg.process.order == "lossless" else BLOCK)
        mcus, repeats = math.prod(grid), [math.prod(pair) for pair in factors]
        interval = header.restart_interval or mcus
        if jpeg.process.arithmetic:  # Almost any bytes are valid in it.
            markers = [found[1] - RST0 for found in _RESTART.findall(jpeg.view, header.last.end, end)]
            wanted = [number % 8 for number in range((mcus - 1) // interval)]
            if markers[: len(wanted)] != wanted:
                raise damaged(f"{where} has lost restart markers")
            continue
        if kind in (AC_FIRST, AC_REFINEMENT) and members[0] not in nonzero:
            nonzero[members[0]] = np.zeros(mcus, np.int64)
        masks = nonzero.get(members[0], np.zeros(0, np.int64))
        tables = _tables(jpeg, header, kind).repeat(repeats, axis=0)
        if not _follow(jpeg.data[header.last.end : end], kind, first, last, tables, mcus, interval, masks):
            raise damaged(f"{where} is corrupt, or ends early")


def _tables(jpeg: Jpeg, header: Header, kind: int) -> HostArray:
    """(members, 2, TABLE_SIZE). A table that the scan does not use need not exist."""
    slots = jpeg.body(header.last)[2:-3:2]
    tables = np.zeros((len(slots), 2, TABLE_SIZE), np.int32)
    for pair, slot in zip(tables, slots, strict=True):
        if kind in (WHOLE, DIFFERENCE):
            _fill(pair[0], header.table(0, slot >> 4))
        if kind in (WHOLE, AC_FIRST, AC_REFINEMENT):
            _fill(pair[1], header.table(1, slot & 15))
    return tables


def _fill(table: HostArray, huffman: Huffman) -> None:
    code = index = 0
    for length, count in enumerate(huffman.counts, 1):
        table[length], table[OFFSETS + length] = (code + count) << (16 - length), SYMBOLS + index - code
        code, index = 2 * (code + count), index + count
    table[SYMBOLS : SYMBOLS + index] = list(huffman.symbols)


@jit.kernel
def _follow(
    data: HostArray, kind: int, first: int, last: int, tables: HostArray, mcus: int, interval: int, masks: HostArray
) -> bool:
    """Whether each restart interval holds exactly its MCUs. `tables` has a pair for each block of an MCU."""
    plain = np.zeros(len(data) + 3, np.uint8)
    at = 0
    for start in range(0, mcus, interval):
        at, size, marker = _unstuff(data, at, plain)
        position = skipped = 0  # in bits; blocks that an end-of-band run still covers
        for mcu in range(start, min(start + interval, mcus)):
            if kind == DC_REFINEMENT:
                position += len(tables)
            elif kind == AC_FIRST:
                if skipped:
                    skipped -= 1
                else:
                    position, skipped, masks[mcu] = _band(plain, position, tables[0, 1], first, last, masks[mcu])
            elif kind == AC_REFINEMENT:
                position, skipped, masks[mcu] = _refine(plain, position, tables[0, 1], first, last, masks[mcu], skipped)
            else:
                for block in range(len(tables)):
                    position, bits = _symbol(plain, position, tables[block, 0])
                    position += bits & 15  # A lossless difference of 16 bits has none after its code.
                    if kind == WHOLE:
                        position = _block(plain, position, tables[block, 1])
            if position > 8 * size:
                return False
        used = (position + 7) // 8
        if used < size and (plain[used:size].any() or not plain[max(used - ZEROS_IN_DATA, 0) : used].any()):
            return False
        if start + interval < mcus and marker != RST0 + start // interval % 8:
            return False
    while at < len(data):  # Some cameras end the last interval with a marker too.
        at, size, marker = _unstuff(data, at, plain)
        if size:
            return False
    return True


@jit.helper
def _unstuff(data: HostArray, at: int, plain: HostArray) -> tuple[int, int, int]:
    """Copy the data up to a marker. Returns the offset after it, the bytes copied, and the marker or 0."""
    size, escaped = 0, False
    for index in range(at, len(data)):
        byte = np.int64(data[index])
        if byte == 0xFF:
            escaped = True
        elif escaped and byte:
            return index + 1, size, int(byte)
        else:
            plain[size] = 0xFF if escaped else byte
            size, escaped = size + 1, False
    return len(data), size, 0


@jit.helper
def _peek(plain: HostArray, position: int) -> int:
    """The next 16 bits. Beyond the data they are any, and the position gives that away."""
    at = min(position >> 3, len(plain) - 3)
    word = np.int64(plain[at]) << 16 | np.int64(plain[at + 1]) << 8 | np.int64(plain[at + 2])
    return int(word >> (8 - (position & 7))) & 0xFFFF


@jit.helper
def _symbol(plain: HostArray, position: int, table: HostArray) -> tuple[int, int]:
    ahead = _peek(plain, position)
    for length in range(1, 17):
        if ahead < table[length]:
            return position + length, table[table[OFFSETS + length] + (ahead >> (16 - length))]
    return WRONG, 0


@jit.helper
def _block(plain: HostArray, position: int, table: HostArray) -> int:
    """The AC coefficients of a sequential block (T.81, F.2.2.2)."""
    index = 1
    while index < 64:
        position, symbol = _symbol(plain, position, table)
        if not symbol & 15 and symbol != 0xF0:
            break
        position += symbol & 15
        index += (symbol >> 4) + 1
    return position


@jit.helper
def _band(plain: HostArray, position: int, table: HostArray, index: int, last: int, mask: int) -> tuple[int, int, int]:
    """The first bits of a band of coefficients (G.1.2.2). Returns the position, the blocks to skip, and the mask."""
    while index <= last:
        position, symbol = _symbol(plain, position, table)
        run, bits = symbol >> 4, symbol & 15
        if not bits and run < 15:
            return position + run, (1 << run) + (_peek(plain, position) >> (16 - run)) - 1, mask
        if bits:
            mask |= 1 << min(index + run, 63)
        position += bits
        index += run + 1
    return position, 0, mask


@jit.helper
def _refine(
    plain: HostArray, position: int, table: HostArray, index: int, last: int, mask: int, skipped: int
) -> tuple[int, int, int]:
    """One more bit of a band (G.1.2.3). Runs count zeros only, and each other coefficient that they pass has a bit."""
    while index <= last and not skipped:
        position, symbol = _symbol(plain, position, table)
        run, bits = symbol >> 4, symbol & 15
        if bits > 1:
            return WRONG, 0, mask
        if not bits and run < 15:
            skipped = (1 << run) + (_peek(plain, position) >> (16 - run))
            position += run
            break
        position += bits
        while index <= last and (run or mask >> index & 1):
            position += mask >> index & 1
            run -= 1 - (mask >> index & 1)
            index += 1
        if bits:
            mask |= 1 << min(index, 63)
        index += 1
    for rest in range(index, last + 1):
        position += mask >> rest & 1
    return position, max(skipped - 1, 0), mask
