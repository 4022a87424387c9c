"""Boxes of an array that lies uncompressed in a file. Not by a memory map, whose pages count as the process's own."""

import math
from collections.abc import Iterator
from itertools import product
from typing import BinaryIO, NamedTuple

import numpy as np

from surefoot.io.paths import damaged
from surefoot.runtime import boxes
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.sizes import KiB

_BLOCK_BYTES = 256 * KiB  # Enough to hide the cost of a system call.
SCRATCH_BYTES = _BLOCK_BYTES + 64 * KiB  # with the file's own buffer and its parsed header
_PAGE_BYTES = 4 * KiB  # The system moves no less, so an axis this short is taken whole rather than in runs.


class RawArray(NamedTuple):
    """An array in C order that starts `offset` bytes into a file."""

    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype

    def read(self, file: BinaryIO, box: Box, out: HostArray) -> None:
        """Fill `out`, which may have any strides and byte order."""
        for part, block, inner, stage in self._blocks(box):
            direct = out[part].flags.c_contiguous and (out[part].shape, out.dtype) == (stage.shape, stage.dtype)
            self._fill(file, block, out[part] if direct else stage)
            if not direct:
                out[part] = stage[inner]

    def write(self, file: BinaryIO, box: Box, values: HostArray) -> None:
        """The file must already have its full length."""
        for part, block, inner, stage in self._blocks(box):
            if stage.shape != values[part].shape:
                self._fill(file, block, stage)
            stage[inner] = values[part]
            for run in self._runs(file, block, stage):
                file.write(run)

    def _fill(self, file: BinaryIO, block: Box, array: HostArray) -> None:
        for run in self._runs(file, block, array):
            if file.readinto(run) < len(run):  # type: ignore[attr-defined]
                raise damaged("it ends before its last pixel")

    def _blocks(self, box: Box) -> Iterator[tuple[Box, Box, Box, HostArray]]:
        """For each block: its part of the box, its place in the file, where in it the part is, and room for it."""
        if any(side.start >= side.stop for side in box):
            return
        strides = self._strides()
        cut = sum(size * stride > _PAGE_BYTES for size, stride in zip(self.shape, strides, strict=True))
        whole = boxes.whole(self.shape[cut:])
        steps, count = [0] * cut, math.prod(self.shape[cut:])
        for axis in reversed(range(cut)):
            steps[axis] = min(box[axis].stop - box[axis].start, _BLOCK_BYTES // (count * self.dtype.itemsize))
            count *= steps[axis]
        room = np.empty(count, self.dtype)
        for corner in product(*(range(side.start, side.stop, step) for side, step in zip(box, steps, strict=False))):
            outer = [slice(at, min(at + step, side.stop)) for at, step, side in zip(corner, steps, box, strict=False)]
            part = boxes.within(tuple(outer), box[:cut])
            shape = boxes.shape_of(block := (*outer, *whole))
            yield part, block, (slice(None),) * cut + box[cut:], room[: math.prod(shape)].reshape(shape)

    def _runs(self, file: BinaryIO, block: Box, array: HostArray) -> Iterator[memoryview]:
        """The bytes of each stretch of `array` that is contiguous in the file, with the file at its start."""
        strides = self._strides()
        last = max((axis for axis, size in enumerate(array.shape) if size < self.shape[axis]), default=0)
        first = self.offset + block[last].start * strides[last]
        length = array.shape[last] * strides[last]
        starts = (range(s.start * step, s.stop * step, step) for s, step in zip(block[:last], strides, strict=False))
        data = array.reshape(-1).view(np.uint8).data
        for index, terms in enumerate(product(*starts)):
            file.seek(first + sum(terms))
            yield data[index * length : (index + 1) * length]

    def _strides(self) -> list[int]:
        return [math.prod(self.shape[axis + 1 :]) * self.dtype.itemsize for axis in range(len(self.shape))]
