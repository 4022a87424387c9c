"""Integral images: running sums along each row, and then down each column."""

import numpy as np

from surefoot.primitives import rules
from surefoot.primitives._cpu import chunks
from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call

STRIP = 1024  # columns that a thread walks down together


def sum_rows(call: Call, pixels: HostArray, before: HostArray | None, squared: bool, sums: HostArray) -> None:
    """Both are (n, rows, columns, channels). Where `sums` has a row or a column more, that is its first, of zeros."""
    count, height, width, channels = sums.shape
    top, left = height - pixels.shape[1], width - pixels.shape[2]
    adder = rules.adder_type(sums.dtype)
    lines = sums.view(adder).reshape(count * height, width * channels)
    start = call.empty((channels,), adder)
    start[:] = 0 if before is None else before.view(adder)
    band = max(chunks.CHUNK // lines.shape[1], 1)  # rows that stay in the cache from widening to summing
    stack, bands = max(band // height, 1), -(-height // band)
    sums[:, :top] = 0

    def work(first: int, stop: int) -> None:
        for task in range(first, stop):
            n, y = task // bands * stack, task % bands * band
            block = sums[n : n + stack, y : y + band]
            block[:, :, :left] = 0
            source = pixels[n : n + stack, max(y - top, 0) : y + band - top]
            with np.errstate(invalid="ignore"):  # Widening a signalling NaN is no mistake.
                block[:, block.shape[1] - source.shape[1] :, left:] = source
            _along(lines[n * height + y :][: block.shape[0] * block.shape[1]], start, squared)

    call.spread(work, -(-count // stack) * bands, least=chunks.LEAST_CHUNKS)


def sum_columns(call: Call, values: HostArray, above: HostArray | None, sums: HostArray) -> None:
    """Both are (n, rows, columns), and may be one array. `above` is the row before them, if n is 1."""
    adder = rules.adder_type(sums.dtype)
    count, height, width = sums.shape
    start = np.empty(0, adder) if above is None else above.reshape(-1).view(adder)
    if values is not sums:
        sums[...] = values
    least = chunks.LEAST_CHUNKS * chunks.CHUNK // (height * min(width, STRIP)) + 1
    call.spread(lambda *tasks: _down(sums.view(adder), start, *tasks), count * -(-width // STRIP), least=least)


@jit.kernel
def _along(lines: HostArray, start: HostArray, squared: bool) -> None:
    for line in lines:
        for channel in range(len(start)):
            running = start[channel]
            for at in range(np.uint64(channel), np.uint64(len(line)), np.uint64(len(start))):
                running += line[at] * line[at] if squared else line[at]
                line[at] = running


@jit.kernel
def _down(sums: HostArray, start: HostArray, first: int, stop: int) -> None:
    strips = -(-sums.shape[2] // STRIP)
    for task in range(first, stop):
        table, left = sums[task // strips], task % strips * STRIP
        for y in range(len(table)):
            line = table[y, left : left + STRIP]
            above = table[y - 1, left : left + STRIP] if y else start[left : left + STRIP]
            for x in range(len(above)):
                line[x] += above[x]
            for x in range(len(line)):
                if line[x] != line[x]:
                    line[x] = np.nan
