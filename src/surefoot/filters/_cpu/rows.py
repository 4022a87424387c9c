"""How kernels find their tile, read rows of any type with their border, and write rows of any type."""

from typing import NamedTuple

import numpy as np

from surefoot.filters._cpu import borders, lanes
from surefoot.filters._cpu.lanes import Pointer
from surefoot.filters.steps import Triple
from surefoot.runtime import jit

UINT8, UINT16, INT16, FLOAT32, FLOAT64 = range(5)  # the order of kinds.NATIVE


class Image(NamedTuple):
    address: int
    kind: int
    strides: tuple[int, int, int, int]  # in bytes: batch, z, y, x
    shape: Triple


class Job(NamedTuple):
    source: Image
    target: Image
    channels: int
    first: Triple  # of the window of the target's first pixel, in the source
    size: Triple
    tile: Triple
    border: int
    value: float
    scale: float
    bias: float  # added after scaling in float64
    narrow: int  # how many elements of the target's rows are scaled in float32 instead


_fold = jit.helper(borders.fold)


@jit.helper
def fold(job: Job, axis: int, position: int) -> int:
    length = job.source.shape[axis]
    return position if 0 <= position < length else _fold(position, length, job.border)


@jit.helper
def locate(job: Job, number: int) -> tuple[int, Triple, Triple]:
    """A tile's image, and its start and shape in the target."""
    (depth, height, width), tile = job.target.shape, job.tile
    number, x = divmod(number, (width + tile[2] - 1) // tile[2])
    number, y = divmod(number, (height + tile[1] - 1) // tile[1])
    number, z = divmod(number, (depth + tile[0] - 1) // tile[0])
    z, y, x = z * tile[0], y * tile[1], x * tile[2]
    return number, (z, y, x), (min(tile[0], depth - z), min(tile[1], height - y), min(tile[2], width - x))


@jit.helper
def copy(source: Pointer, target: Pointer, count: int) -> None:
    for index in range(count):
        target[index] = source[index]


@jit.helper
def _read(kind: int, address: int, line: Pointer, count: int) -> None:
    if kind == UINT8:
        copy(lanes.pointer_to(address, np.uint8), line, count)
    elif kind == UINT16:
        copy(lanes.pointer_to(address, np.uint16), line, count)
    elif kind == INT16:
        copy(lanes.pointer_to(address, np.int16), line, count)
    elif kind == FLOAT32:
        copy(lanes.pointer_to(address, np.float32), line, count)
    else:
        copy(lanes.pointer_to(address, np.float64), line, count)


@jit.helper
def _reverse(line: Pointer, pixels: int, channels: int) -> None:
    for channel in range(channels):
        front, back = channel, (pixels - 1) * channels + channel
        while front < back:
            line[front], line[back] = line[back], line[front]
            front, back = front + channels, back - channels


@jit.helper
def _repeat(line: Pointer, pixels: int, channels: int) -> None:
    for channel in range(channels):
        value, at = line[channel], channel + channels
        while at < pixels * channels:
            line[at] = value
            at += channels


@jit.helper
def read_row(job: Job, image: int, z: int, y: int, x: int, count: int, line: Pointer) -> None:
    """`count` pixels from `x` on, which may lie beyond the edge. `z` and `y` have been folded."""
    source, channels = job.source, job.channels
    depth, height, width = source.shape
    row = source.address + image * source.strides[0] + z * source.strides[1] + y * source.strides[2]
    done = 0
    while done < count:  # a run of pixels that go forward, go backward or stay the same
        position, left, part = x + done, count - done, lanes.ahead(line, done * channels)
        column = fold(job, 2, position)
        if z == depth or y == height or column == width:
            pixels = left if z == depth or y == height or position > 0 else min(left, -position)
            for index in range(pixels * channels):
                part[index] = job.value
        else:
            heading = 1 if column == position else fold(job, 2, position + 1) - column
            run = min(left, width - column if heading == 1 else column + 1 if heading == -1 else 1)
            lowest = column - run + 1 if heading == -1 else column
            _read(source.kind, row + lowest * source.strides[3], part, run * channels)
            pixels = run
            if heading == -1:
                _reverse(part, run, channels)
            elif heading == 0 and (job.border == borders.REPLICATE or width == 1):
                pixels = min(left, -position) if position < 0 else left
                _repeat(part, pixels, channels)
        done += pixels


@jit.helper
def read_box(job: Job, image: int, first: Triple, shape: Triple, pitch: Triple, buffer: Pointer) -> None:
    for z in range(shape[0]):
        for y in range(shape[1]):
            line = lanes.ahead(buffer, z * pitch[0] + y * pitch[1])
            read_row(job, image, fold(job, 0, first[0] + z), fold(job, 1, first[1] + y), first[2], shape[2], line)


@jit.helper
def read_padded(job: Job, image: int, start: Triple, shape: Triple, buffer: Pointer) -> Triple:
    """A tile with its surroundings. Gives the buffer's strides, which are those of a whole tile."""
    first, size, tile = job.first, job.size, job.tile
    row = (tile[2] + size[2] - 1) * job.channels
    pitch = (row * (tile[1] + size[1] - 1), row, job.channels)
    corner = (first[0] + start[0], first[1] + start[1], first[2] + start[2])
    padded = (shape[0] + size[0] - 1, shape[1] + size[1] - 1, shape[2] + size[2] - 1)
    read_box(job, image, corner, padded, pitch, buffer)
    return pitch


@jit.helper
def _write_integers(line: Pointer, target: Pointer, count: int, low: int, high: int) -> None:
    least, most, zero = np.float32(low), np.float32(high), np.float32(0)
    for index in range(count):
        value = line[index] if line[index] == line[index] else zero
        value = value if value > least else least
        target[index] = np.int32(np.rint(value if value < most else most))


@jit.helper
def _write_floats(line: Pointer, target: Pointer, count: int) -> None:
    """All NaNs are made alike: their bits depend on the order of operands, which is the compiler's to choose."""
    for index in range(count):
        target[index] = line[index] if line[index] == line[index] else np.float32(np.nan)


@jit.helper
def _scale(job: Job, line: Pointer, count: int, narrow: int) -> None:
    for index in range(narrow):
        line[index] = np.float32(line[index]) * np.float32(job.scale)
    rest = lanes.ahead(line, narrow)
    for index in range(count - narrow):
        value = rest[index] * job.scale + job.bias
        rest[index] = np.rint(value) if job.target.kind < FLOAT32 else value  # The line may be too narrow to round in.


@jit.helper
def write_row(job: Job, image: int, z: int, y: int, x: int, pixels: int, line: Pointer) -> None:
    """Scale a line, in place, and write it."""
    target, count = job.target, pixels * job.channels
    narrow = min(max(job.narrow - x * job.channels, 0), count)
    if narrow or job.scale != 1 or job.bias:
        _scale(job, line, count, narrow)
    strides = target.strides
    address = target.address + image * strides[0] + z * strides[1] + y * strides[2] + x * strides[3]
    if target.kind == UINT8:
        _write_integers(line, lanes.pointer_to(address, np.uint8), count, 0, 255)
    elif target.kind < FLOAT32:
        low = 0 if target.kind == UINT16 else -32768
        _write_integers(line, lanes.pointer_to(address, np.int16), count, low, low + 65535)
    elif target.kind == FLOAT32:
        _write_floats(line, lanes.pointer_to(address, np.float32), count)
    else:
        _write_floats(line, lanes.pointer_to(address, np.float64), count)
