"""The encoder's launches for a strip: a box of MCUs that follow each other in the scan."""

import math
import struct
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from surefoot.jpeg import tables
from surefoot.jpeg.frames import BLOCK, Huffman
from surefoot.jpeg.headers import HuffmanTables
from surefoot.jpeg.pictures import Levels, Picture, Plane
from surefoot.jpeg.recipes import SUBSAMPLINGS, Recipe
from surefoot.primitives._gpu.numbers import numbers
from surefoot.runtime import arrays
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.cuda import GRAIN, WARP, CudaCall
from surefoot.runtime.kernels import Kernel, packed, structure, view

DC_SYMBOLS, SYMBOLS = 256, 272
CARRY = 3  # words: the DC predictors, the bits of an unfinished byte, and the strip's length
TABLE_WORDS = 2 * (64 + 64 + SYMBOLS)
# A photograph at quality 100 takes about half a byte a sample. What takes more is coded again, in the room counted.
ROOM_PER_BLOCK = 48

_VARIANTS = {name: f"{across}, {down}, {1 if name == '400' else 3}" for name, (across, down) in SUBSAMPLINGS.items()}
_FILE = Path(__file__).with_name("encode.cu")
_CONSTANTS = {"DC_SYMBOLS": DC_SYMBOLS, "SYMBOLS": SYMBOLS, "RESIDENT_THREADS": 640}
PREPARE = Kernel(_FILE, "prepare", constants=_CONSTANTS)
TALLY = Kernel(_FILE, "tally", tuple(_VARIANTS.values()), _CONSTANTS)
ENCODE = Kernel(_FILE, "encode", tuple(_VARIANTS.values()), _CONSTANTS)
TO_BYTES = Kernel(Path(__file__).with_name("levels.cu"), "to_bytes")

_CENTRE = 128 * 65536 + 32767
_FROM_RGB = np.array([[19595, 38470, 7471, 32768], [-11059, -21709, 32768, _CENTRE], [32768, -27439, -5329, _CENTRE]])
_UNCHANGED = 65536 * np.eye(3, 4)
_MATRICES = {"rgb": _FROM_RGB, "bgr": _FROM_RGB[:, [2, 1, 0, 3]], "ycbcr": _UNCHANGED, "grey": _UNCHANGED}
_WEIGHTS = {colors: matrix.astype(np.int32).tobytes() for colors, matrix in _MATRICES.items()}

Span = tuple[int, int]


class Strip(NamedTuple):
    rows: slice  # of pixels
    columns: slice
    tiles: int
    threads: int  # of a tile
    room: int  # bytes that its scan is first given
    argument: HostArray

    @property
    def workspace_bytes(self) -> int:
        return 4 * TABLE_WORDS + 8 * (2 + CARRY * (self.tiles + 1))


@lru_cache(maxsize=256)
def plan(recipe: Recipe, height: int, width: int, rows: Span | None = None, columns: Span | None = None) -> Strip:
    """The strip of these rows and columns of MCUs, or of all."""
    frame = recipe.frame(height, width)
    (top, bottom), (left, right) = rows or (0, frame.mcus[0]), columns or (0, frame.mcus[1])
    first, stop, total = top * frame.mcus[1] + left, (bottom - 1) * frame.mcus[1] + right, math.prod(frame.mcus)
    interval = recipe.restart_interval or total
    first_tile, last_tile = (
        mcu // interval * -(-interval // WARP) + mcu % interval // WARP for mcu in (first, stop - 1)
    )
    tiles, slots = last_tile - first_tile + 1, sum(map(math.prod, frame.components))
    across, down = (BLOCK * factor for factor in frame.finest)
    return Strip(
        slice(top * down, min(bottom * down, height)),
        slice(left * across, min(right * across, width)),
        tiles,
        slots * WARP,
        (stop - first) * slots * ROOM_PER_BLOCK + GRAIN,
        structure("iiiiii", first, stop, total, interval, first_tile, tiles),
    )


def needs(picture: Picture, strip: Strip) -> int:
    """What `read` and `encode` take, but for a second try."""
    pixels = (strip.rows.stop - strip.rows.start) * (strip.columns.stop - strip.columns.start)
    total = strip.workspace_bytes + strip.room + 4 * GRAIN
    if picture.is_bytes:
        return total + arrays.on_host(picture.planes[0].values) * pixels * picture.channels
    return total + sum(pixels * plane.values.shape[2] * (1 + plane.values.itemsize) for plane in picture.planes)


def read(call: CudaCall, picture: Picture, strip: Strip) -> HostArray:
    """Bring a strip's pixels to the GPU as bytes, and describe them to the kernels."""
    height, width = strip.rows.stop - strip.rows.start, strip.columns.stop - strip.columns.start
    if picture.is_bytes:
        window = picture.planes[0].values
        if (height, width) != window.shape[:2]:
            window = window[strip.rows, strip.columns]
        if arrays.on_host(window):
            planar = abs(window.strides[2]) > abs(window.strides[1])
            window = call.read(window.transpose(2, 0, 1)).transpose(1, 2, 0) if planar else call.read(window)
    elif len(picture.planes) == 1:
        window = call.empty((height, width, picture.channels), np.uint8)
        _to_bytes(call, picture.planes[0], strip, picture.levels, window.reshape(height, -1))
    else:
        planes = call.empty((3, height, width), np.uint8)
        for at, plane in enumerate(picture.planes):
            _to_bytes(call, plane, strip, picture.levels, planes[at])
        window = planes.transpose(1, 2, 0)
    pitch, step, channel_step = window.strides
    place = struct.pack("Qqqqii", window.data.ptr, pitch, step, channel_step * (picture.channels > 1), height, width)
    return packed(place, _WEIGHTS[picture.recipe.colors])


def tally(call: CudaCall, recipe: Recipe, strip: Strip, pixels: HostArray, carry: bytes, out: int, totals: int) -> None:
    """Add the strip's symbols to the [2, SYMBOLS] words at `totals`, and leave its carry at `out`."""
    workspace = _prepared(call, strip, carry, _tables(recipe.quality, tables.STANDARD))
    arguments = pixels, strip.argument, workspace, np.uint64(out), np.uint64(totals)
    call.launch(
        TALLY, strip.tiles * strip.threads, *arguments, variant=_VARIANTS[recipe.subsampling], block=strip.threads
    )


def encode(
    call: CudaCall,
    recipe: Recipe,
    strip: Strip,
    pixels: HostArray,
    carry: bytes,
    out: int,
    huffman: HuffmanTables,
    room: int,
) -> Array:
    """Leave the strip's carry at `out`. Returns `room` bytes, which hold its scan if the carry says that it fits."""
    workspace, scan = _prepared(call, strip, carry, _tables(recipe.quality, huffman)), call.empty((room,), np.uint8)
    arguments = pixels, strip.argument, workspace, np.uint64(out), scan, np.int64(room)
    call.launch(
        ENCODE, strip.tiles * strip.threads, *arguments, variant=_VARIANTS[recipe.subsampling], block=strip.threads
    )
    return scan


def optimal_tables(totals: HostArray) -> HuffmanTables:
    """From what `tally` counted. A grey picture has no chroma."""
    classes = [counts for counts in totals.reshape(2, SYMBOLS).tolist() if any(counts)]
    parts = slice(DC_SYMBOLS, None), slice(DC_SYMBOLS)
    return tuple(tuple(tables.optimal(counts[part]) for counts in classes) for part in parts)


def _to_bytes(call: CudaCall, plane: Plane, strip: Strip, levels: Levels | None, target: Array) -> None:
    across, down = plane.repeats
    rows = slice(strip.rows.start // down, -(-strip.rows.stop // down))
    columns = slice(strip.columns.start // across, -(-strip.columns.stop // across))
    values, mapping = numbers(call.read(plane.values[rows, columns])), map(np.float64, levels or (0, 1))
    call.launch(TO_BYTES, target.size, values, np.int32(across), np.int32(down), *mapping, view(target))


def _prepared(call: CudaCall, strip: Strip, carry: bytes, both_tables: HostArray) -> Array:
    workspace = call.empty((strip.workspace_bytes,), np.uint8)
    call.launch(PREPARE, max(strip.tiles + 1, TABLE_WORDS), workspace, strip.argument, packed(carry), both_tables)
    return workspace


@lru_cache(maxsize=64)
def _tables(quality: int, huffman: HuffmanTables) -> HostArray:
    dc, ac = huffman
    return packed(*(part for at in (0, -1) for part in (_divisors(quality)[at], _codes(dc[at], ac[at]))))


@cache
def _divisors(quality: int) -> list[HostArray]:
    divisors = [8 * np.frombuffer(table, np.uint8).astype(np.int64) for table in tables.quantisation(quality)]
    return [np.concatenate([table // 2, -(-(2**32) // table)]).astype(np.uint32) for table in divisors]


def _codes(dc: Huffman, ac: Huffman) -> bytes:
    entries = [0] * SYMBOLS
    for first, table in ((DC_SYMBOLS, dc), (0, ac)):
        for symbol, code, length in tables.codes(table):
            entries[first + symbol] = code << symbol % 16 + 5 | length + symbol % 16
    return struct.pack(f"{SYMBOLS}I", *entries)
