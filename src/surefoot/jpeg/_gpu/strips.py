"""A strip is a box of MCUs that follow each other in the scan: its place, its cost and its pixels."""

import math
import struct
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from surefoot.jpeg import tables
from surefoot.jpeg.frames import BLOCK
from surefoot.jpeg.pictures import Picture, Plane
from surefoot.jpeg.recipes import Recipe
from surefoot.primitives._gpu.levels import to_bytes
from surefoot.primitives.levels import Levels
from surefoot.runtime import arrays
from surefoot.runtime.arrays import Array
from surefoot.runtime.cuda import GRAIN, WARP, CudaCall

CHAINS = 3  # the DC predictors, the bits of an unfinished byte, and the bytes so far
# A photograph at quality 100 takes about half a byte a sample. What takes more is coded again, in the room counted.
ROOM_PER_BLOCK = 48

_STRIDES = struct.Struct("qqq")

Span = tuple[int, int]


class Strip(NamedTuple):
    rows: slice  # of pixels
    columns: slice
    shape: tuple[int, int]
    tiles: int
    threads: int  # of a tile
    links: int  # bytes of its chains and their counter, in whole 16-byte words
    room: int  # bytes that its scan is first given
    members: bytes  # of the kernels' `Pixels` and `Strip`, after the strides

    @property
    def steps(self) -> int:
        """As `Pass.steps` counts them: a sample each, in idle lanes too."""
        return self.tiles * self.threads * BLOCK**2


@lru_cache(maxsize=256)
def plan(recipe: Recipe, height: int, width: int, rows: Span | None = None, columns: Span | None = None) -> Strip:
    """The strip of these rows and columns of MCUs, or of all."""
    frame = recipe.frame(height, width)
    (top, bottom), (left, right) = rows or (0, frame.mcus[0]), columns or (0, frame.mcus[1])
    first, stop, total = top * frame.mcus[1] + left, (bottom - 1) * frame.mcus[1] + right, math.prod(frame.mcus)
    interval = recipe.restart_interval or total
    per_interval = -(-interval // WARP)
    first_tile, last_tile = (mcu // interval * per_interval + mcu % interval // WARP for mcu in (first, stop - 1))
    tiles, slots = last_tile - first_tile + 1, sum(map(math.prod, frame.components))
    across, down = (BLOCK * factor for factor in frame.finest)
    box = slice(top * down, min(bottom * down, height)), slice(left * across, min(right * across, width))
    shape = box[0].stop - box[0].start, box[1].stop - box[1].start
    members = [*shape, *tables.WEIGHTS[recipe.colors].flat, first, stop, total, interval, first_tile, tiles]
    links, room = 16 * (1 + CHAINS * (tiles + 1) // 2), (stop - first) * slots * ROOM_PER_BLOCK + GRAIN
    return Strip(*box, shape, tiles, slots * WARP, links, room, np.array(members, np.int32).tobytes())


def read_needs(picture: Picture, strip: Strip) -> int:
    pixels = math.prod(strip.shape)
    if picture.is_bytes:
        return pixels * picture.channels + GRAIN if arrays.on_host(picture.planes[0].values) else 0
    return sum(pixels * plane.values.shape[2] * (1 + plane.values.itemsize) + 2 * GRAIN for plane in picture.planes)


def read(call: CudaCall, picture: Picture, strip: Strip) -> Array:
    """A strip's pixels on the GPU, as bytes in any layout."""
    if picture.is_bytes:
        window = picture.planes[0].values
        if strip.shape != window.shape[:2]:
            window = window[strip.rows, strip.columns]
        if arrays.on_host(window):
            planar = abs(window.strides[2]) > abs(window.strides[1])
            window = call.read(window.transpose(2, 0, 1)).transpose(1, 2, 0) if planar else call.read(window)
    elif len(picture.planes) == 1:
        window = call.empty((*strip.shape, picture.channels), np.uint8)
        _to_bytes(call, picture.planes[0], strip, picture.levels, window.reshape(len(window), -1))
    else:
        planes = call.empty((3, *strip.shape), np.uint8)
        for at, plane in enumerate(picture.planes):
            _to_bytes(call, plane, strip, picture.levels, planes[at])
        window = planes.transpose(1, 2, 0)
    return window


def describe(window: Array, strip: Strip) -> bytes:
    """The kernels' `Pixels` and `Strip`."""
    pitch, step, channel_step = window.strides
    return _STRIDES.pack(pitch, step, channel_step if window.shape[2] > 1 else 0) + strip.members


def _to_bytes(call: CudaCall, plane: Plane, strip: Strip, levels: Levels | None, target: Array) -> None:
    across, down = plane.repeats
    rows = slice(strip.rows.start // down, -(-strip.rows.stop // down))
    columns = slice(strip.columns.start // across, -(-strip.columns.stop // across))
    to_bytes(call, call.read(plane.values[rows, columns]), levels, target, plane.repeats)
