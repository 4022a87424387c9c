"""Huffman-codes one scan, sequential or progressive (ITU-T T.81, F.1.2 and G.1.2), with libjpeg's choices.

A sequential scan is a first progressive one of all coefficients, in which a run of ended blocks is never longer than 1.
"""

from typing import NamedTuple

import numpy as np

from surefoot.jpeg.segments import RST0
from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray

_LONGEST_RUN = 0x7FFF  # of blocks that end early
_MOST_CORRECTIONS = 1000  # bits that libjpeg holds back during such a run
_SIXTEEN_ZEROS = 0xF0
_CATEGORIES = np.array([size.bit_length() for size in range(1 << 12)], np.int64)
_WORD, _FILLED, _LENGTH, _RUN, _HELD, _DC = range(6)  # places in the state; one DC for each component


class Band(NamedTuple):
    """What a scan holds."""

    component: int  # or ALL
    first: int  # coefficient
    last: int
    refines: bool  # adds one bit to an earlier scan
    shift: int  # low bits that are left for later scans


ALL = -1


class _Writer(NamedTuple):
    state: HostArray
    corrections: HostArray
    codes: HostArray  # [is_ac, is_chroma, symbol]
    lengths: HostArray
    counts: HostArray
    out: HostArray


@jit.kernel
def code_scan(
    coefficients: HostArray,
    band: Band,
    factors: tuple[int, int],
    shape: tuple[int, int],
    interval: int,
    codes: HostArray,
    lengths: HostArray,
    counts: HostArray,
    out: HostArray,
) -> int:
    """Add the scan's symbols to `counts`, write as much of it as `out` holds, and return its whole length.

    `factors` are the luma's. `shape` counts the scan's own MCUs, which are single blocks if it has one component.
    """
    state = np.zeros(_DC + 3, np.int64)
    writer = _Writer(state, np.empty(_MOST_CORRECTIONS, np.uint8), codes, lengths, counts, out)
    _code_scan(writer, coefficients, band, factors, shape, interval)
    return state[_LENGTH]


@jit.helper
def _code_scan(
    writer: _Writer,
    coefficients: HostArray,
    band: Band,
    factors: tuple[int, int],
    shape: tuple[int, int],
    interval: int,
) -> None:
    across, down = factors
    count = shape[0] * shape[1]
    interval = interval or count
    for start in range(0, count, interval):
        if start:
            _put_byte(writer, 0xFF)
            _put_byte(writer, RST0 + (start // interval - 1) % 8)
        for component in range(3):
            writer.state[_DC + component] = 0
        for mcu in range(start, min(start + interval, count)):
            row, column = divmod(mcu, shape[1])
            first, blocks = 0, coefficients.shape[2]
            if band.component == 0:
                row, column, first, blocks = row // down, column // across, row % down * across + column % across, 1
            elif band.component != ALL:
                first, blocks = across * down + band.component - 1, 1
            for index in range(first, first + blocks):
                _code_block(writer, coefficients[row, column, index], max(index - across * down + 1, 0), band)
        _end_run(writer, int(band.component > 0))
        padding = -writer.state[_FILLED] % 8
        _put(writer, (1 << padding) - 1, padding)


@jit.helper
def _code_block(writer: _Writer, block: HostArray, component: int, band: Band) -> None:
    table = min(component, 1)
    if band.first == 0:
        value = block[0] >> band.shift
        if band.refines:
            _put(writer, value & 1, 1)
        else:
            _put_number(writer, 0, table, 0, value - writer.state[_DC + component])
            writer.state[_DC + component] = value
    if band.last and band.refines:
        _refine(writer, block, table, band)
    elif band.last:
        _begin(writer, block, table, band)


@jit.helper
def _begin(writer: _Writer, block: HostArray, table: int, band: Band) -> None:
    """The high bits of a block's AC coefficients."""
    zeros = 0
    for k in range(max(band.first, 1), band.last + 1):
        size = abs(block[k]) >> band.shift
        if not size:
            zeros += 1
            continue
        _end_run(writer, table)
        for _ in range(zeros // 16):
            _put_symbol(writer, 1, table, _SIXTEEN_ZEROS, 0, 0)
        _put_number(writer, 1, table, zeros % 16, size if block[k] > 0 else -size)
        zeros = 0
    if zeros:
        writer.state[_RUN] += 1
        if band.first == 0 or writer.state[_RUN] == _LONGEST_RUN:
            _end_run(writer, table)


@jit.helper
def _refine(writer: _Writer, block: HostArray, table: int, band: Band) -> None:
    """One more bit of each. Those of coefficients that were already not 0 wait for the next symbol."""
    last_new = 0
    for k in range(band.first, band.last + 1):
        if abs(block[k]) >> band.shift == 1:
            last_new = k
    zeros, waiting, count = 0, 0, 0
    for k in range(band.first, band.last + 1):
        size = abs(block[k]) >> band.shift
        if not size:
            zeros += 1
            continue
        is_new = size == 1
        while k <= last_new and (zeros > 15 or is_new):
            _end_run(writer, table)
            if zeros > 15:
                _put_symbol(writer, 1, table, _SIXTEEN_ZEROS, 0, 0)
                zeros -= 16
            else:
                _put_number(writer, 1, table, zeros, 1 if block[k] > 0 else -1)
                zeros, is_new = 0, False
            for place in range(count - 1, -1, -1):
                _put(writer, waiting >> place & 1, 1)
            waiting, count = 0, 0
        if size > 1:
            waiting, count = waiting << 1 | size & 1, count + 1
    if zeros or count:
        state = writer.state
        for place in range(count):
            writer.corrections[state[_HELD] + place] = waiting >> (count - 1 - place) & 1
        state[_HELD] += count
        state[_RUN] += 1
        if state[_RUN] == _LONGEST_RUN or state[_HELD] + 63 > _MOST_CORRECTIONS:
            _end_run(writer, table)


@jit.helper
def _end_run(writer: _Writer, table: int) -> None:
    run = writer.state[_RUN]
    if run:
        size = 0
        while run >> size > 1:
            size += 1
        _put_symbol(writer, 1, table, size << 4, run - (1 << size), size)
        for place in range(writer.state[_HELD]):
            _put(writer, writer.corrections[place], 1)
        writer.state[_RUN] = writer.state[_HELD] = 0


@jit.helper
def _put_number(writer: _Writer, is_ac: int, table: int, zeros: int, value: int) -> None:
    size = _CATEGORIES[abs(value)]
    _put_symbol(writer, is_ac, table, zeros << 4 | size, (value - (value < 0)) & ((1 << size) - 1), size)


@jit.helper
def _put_symbol(writer: _Writer, is_ac: int, table: int, symbol: int, extra: int, size: int) -> None:
    writer.counts[is_ac, table, symbol] += 1
    _put(writer, writer.codes[is_ac, table, symbol] << size | extra, writer.lengths[is_ac, table, symbol] + size)


@jit.helper
def _put(writer: _Writer, bits: int, count: int) -> None:
    word, filled = writer.state[_WORD] << count | bits, writer.state[_FILLED] + count
    while filled >= 8:
        filled -= 8
        byte = word >> filled & 0xFF
        _put_byte(writer, byte)
        if byte == 0xFF:
            _put_byte(writer, 0)
    writer.state[_WORD], writer.state[_FILLED] = word, filled


@jit.helper
def _put_byte(writer: _Writer, byte: int) -> None:
    length = writer.state[_LENGTH]
    if length < len(writer.out):
        writer.out[length] = byte
    writer.state[_LENGTH] = length + 1
