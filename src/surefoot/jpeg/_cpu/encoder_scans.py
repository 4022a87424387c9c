"""From coefficients to a file: libjpeg's scans, each with its tables."""

import itertools
from collections.abc import Iterator

import numpy as np

from surefoot.jpeg import headers, segments, tables
from surefoot.jpeg._cpu.encoder_bits import ALL, Band, code_scan
from surefoot.jpeg.frames import Frame
from surefoot.jpeg.recipes import Recipe
from surefoot.runtime.arrays import HostArray

_SEQUENTIAL = (Band(ALL, 0, 63, False, 0),)
# libjpeg's "simple progression". A grey picture has the same, less the chroma's scans.
_PROGRESSIVE = (
    Band(ALL, 0, 0, False, 1),
    Band(0, 1, 5, False, 2),
    Band(2, 1, 63, False, 1),
    Band(1, 1, 63, False, 1),
    Band(0, 6, 63, False, 2),
    Band(0, 1, 63, True, 1),
    Band(ALL, 0, 0, True, 0),
    Band(2, 1, 63, True, 0),
    Band(1, 1, 63, True, 0),
    Band(0, 1, 63, True, 0),
)


def write(coefficients: HostArray, frame: Frame, recipe: Recipe, opening: bytes) -> bytes:
    parts: list[bytes | memoryview] = [opening, headers.frame_segments(recipe, frame.height, frame.width)]
    for band in _PROGRESSIVE if recipe.progressive else _SEQUENTIAL:
        if band.component < len(frame.components):
            parts += _scan(coefficients, frame, recipe, band)
    return b"".join([*parts, segments.END])


def _scan(coefficients: HostArray, frame: Frame, recipe: Recipe, band: Band) -> Iterator[bytes | memoryview]:
    """Counts the symbols, which gives the tables and bounds the length; then writes."""
    shape = frame.mcus if band.component == ALL else frame.blocks(band.component)
    codes, lengths, counts = np.zeros((3, 2, 2, 256), np.int64)
    scan = coefficients, band, (*frame.finest,), shape, recipe.restart_interval, codes, lengths, counts
    without_codes = code_scan(*scan, np.empty(0, np.uint8))

    for is_chroma, is_ac in itertools.product((0, 1), repeat=2):
        if counts[is_ac, is_chroma].any():
            optimize = recipe.optimize or recipe.progressive
            table = tables.optimal(counts[is_ac, is_chroma].tolist()) if optimize else tables.STANDARD[is_ac][is_chroma]
            for symbol, code, length in tables.codes(table):
                codes[is_ac, is_chroma, symbol], lengths[is_ac, is_chroma, symbol] = code, length
            yield headers.huffman_segment(table, is_ac, is_chroma)
    if recipe.restart_interval and band.first == 0 and not band.refines:  # Only the first scan states it.
        yield headers.restart_segment(recipe.restart_interval)
    yield _scan_header(frame, band)

    # Any byte may be stuffed. Markers are not, so doubling them leaves room for each interval's padding.
    out = np.empty(2 * (without_codes + int((counts * lengths).sum()) // 8 + 1), np.uint8)
    yield out[: code_scan(*scan, out)].data


def _scan_header(frame: Frame, band: Band) -> bytes:
    components = range(len(frame.components)) if band.component == ALL else [band.component]
    chroma_tables = (band.first == 0 and not band.refines) << 4 | (band.last > 0)  # Unused ones are given as 0.
    members = b"".join(bytes([at + 1, chroma_tables if at else 0]) for at in components)
    bits = (band.shift + 1 if band.refines else 0) << 4 | band.shift
    return headers.segment(segments.SOS, bytes([len(components)]) + members + bytes([band.first, band.last, bits]))
