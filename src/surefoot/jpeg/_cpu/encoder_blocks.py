"""From pixels to quantised coefficients, in libjpeg's integer arithmetic."""

import math

import numpy as np

from surefoot.jpeg import tables
from surefoot.jpeg.frames import BLOCK
from surefoot.jpeg.recipes import Recipe
from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray

_ZIGZAG = np.array(tables.ZIGZAG, np.uint8)


def transform(pixels: HostArray, recipe: Recipe) -> HostArray:
    """Coefficients in zigzag order, as [row of MCUs, column, block of the MCU, 64]."""
    height, width = pixels.shape[:2]
    frame = recipe.frame(height, width)
    across, down = frame.finest
    coefficients = np.empty((*frame.mcus, sum(map(math.prod, frame.components)), BLOCK**2), np.int16)
    strip = np.empty((len(frame.components), BLOCK * down, BLOCK * across * frame.mcus[1]), np.uint8)
    rows = jit.read_only(pixels.reshape(height, -1))
    weights = np.ascontiguousarray(tables.WEIGHTS[recipe.colors], np.int32)
    steps = np.array([list(table) for table in tables.quantisation(recipe.quality)], np.int64)
    _transform(rows, width, weights, steps, strip, coefficients)
    return coefficients


@jit.kernel
def _transform(
    rows: HostArray,
    width: int,
    weights: HostArray,
    steps: HostArray,
    strip: HostArray,
    coefficients: HostArray,
) -> None:
    height, columns = len(rows), coefficients.shape[1]
    across, down = strip.shape[2] // (BLOCK * columns), strip.shape[1] // BLOCK
    reciprocals = (1 << 32) // (8 * steps) + 1  # exact for every dividend of 16 bits
    block = np.empty(BLOCK**2, np.int32)
    for row in range(len(coefficients)):
        top = row * BLOCK * down
        for component in range(len(strip)):
            for y in range(BLOCK * down):
                _convert(rows[min(top + y, height - 1)], width, weights[component], strip[component, y])
        last = (height - 1 - top) // down  # the last row of chroma that has any pixels
        for column in range(columns):
            mcu, left = coefficients[row, column], column * BLOCK * across
            for index in range(len(mcu)):
                component = max(index - across * down + 1, 0)
                x, y = BLOCK * (index % across), BLOCK * (index // across)
                if component:
                    _gather(strip[component], left, 0, across, down, last, block)
                elif left + x < width and top + y < height:
                    _gather(strip[0], left + x, y, 1, 1, BLOCK, block)
                else:  # The block only fills the MCU.
                    mcu[index, :] = 0
                    mcu[index, 0] = mcu[index - 1, 0]
                    continue
                _dct(block)
                table = min(component, 1)
                for k in range(BLOCK**2):
                    value = block[_ZIGZAG[k]]
                    size = (abs(value) + 4 * steps[table, k]) * reciprocals[table, k] >> 32
                    mcu[index, k] = size if value > 0 else -size


@jit.helper
def _convert(pixels: HostArray, width: int, weights: HostArray, samples: HostArray) -> None:
    """One component of a row, with its last sample repeated to the end."""
    first, middle, last, offset = weights[0], weights[1], weights[2], weights[3]
    if len(pixels) == width:
        for x in range(width):
            samples[x] = pixels[x]
    else:
        for x in range(width):
            samples[x] = (first * pixels[3 * x] + middle * pixels[3 * x + 1] + last * pixels[3 * x + 2] + offset) >> 16
    for x in range(width, len(samples)):
        samples[x] = samples[width - 1]


@jit.helper
def _gather(plane: HostArray, left: int, top: int, across: int, down: int, last: int, block: HostArray) -> None:
    """A block of means of `across` by `down` samples, about 0. Rows past `last` repeat it."""
    count = across * down
    shift = across // 2 + down // 2
    for y in range(BLOCK):
        for x in range(BLOCK):
            # Where two samples make a row's share, libjpeg rounds down and up in turn.
            total = count // 2 - 1 + (x & 1) if across == 2 else count // 2
            for j in range(down):
                for i in range(across):
                    total += plane[np.uint64(top + min(y, last) * down + j), np.uint64(left + x * across + i)]
            block[BLOCK * y + x] = (total >> shift) - 128


@jit.helper
def _dct(block: HostArray) -> None:
    """libjpeg's "islow": rows keep two more bits, and the result is eight times too large."""
    for row in range(BLOCK):
        _dct_line(block, BLOCK * row, 1, 11)
    for column in range(BLOCK):
        _dct_line(block, column, BLOCK, 15)


@jit.helper
def _dct_line(block: HostArray, at: int, step: int, shift: int) -> None:
    """Loeffler, Ligtenberg and Moschytz's eight points, with constants of 13 bits."""
    s0, d0 = block[at] + block[at + 7 * step], block[at] - block[at + 7 * step]
    s1, d1 = block[at + step] + block[at + 6 * step], block[at + step] - block[at + 6 * step]
    s2, d2 = block[at + 2 * step] + block[at + 5 * step], block[at + 2 * step] - block[at + 5 * step]
    s3, d3 = block[at + 3 * step] + block[at + 4 * step], block[at + 3 * step] - block[at + 4 * step]
    half = 1 << (shift - 1)
    block[at] = (8192 * (s0 + s3 + s1 + s2) + half) >> shift
    block[at + 4 * step] = (8192 * (s0 + s3 - s1 - s2) + half) >> shift
    even = 4433 * (s0 - s3 + s1 - s2) + half
    block[at + 2 * step] = (even + 6270 * (s0 - s3)) >> shift
    block[at + 6 * step] = (even - 15137 * (s1 - s2)) >> shift
    odd = 9633 * (d0 + d1 + d2 + d3) + half
    outer, inner = -7373 * (d0 + d3), -20995 * (d1 + d2)
    upper, lower = odd - 3196 * (d0 + d2), odd - 16069 * (d1 + d3)
    block[at + step] = (12299 * d0 + outer + upper) >> shift
    block[at + 3 * step] = (25172 * d1 + inner + lower) >> shift
    block[at + 5 * step] = (16819 * d2 + inner + upper) >> shift
    block[at + 7 * step] = (2446 * d3 + outer + lower) >> shift
