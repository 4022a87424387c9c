"""The values that a volume's stored numbers stand for, as ImageJ records them.

ImageJ has no signed 16-bit type: it stores such a scan 32,768 higher, with a calibration that takes that off again.
"""

import math
from pathlib import Path
from typing import Protocol

import numpy as np

from surefoot.io import images, tiff
from surefoot.io.layout import Layout
from surefoot.io.paths import reading
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.errors import InputError

_STRAIGHT_LINE = 0  # among ImageJ's functions
NONE = 0.0, 1.0


class Source(Protocol):
    """The slices of a volume."""

    files: tuple[Path, ...]
    count: int
    layout: Layout

    def read(self, box: Box, out: HostArray) -> None: ...


class Calibrated:
    """Another source's values, as float32. Each file of a folder has a calibration of its own."""

    def __init__(self, stored: Source) -> None:
        self._stored, self.files, self.count = stored, stored.files, stored.count
        slice_bytes = math.prod(stored.layout.shape) * stored.layout.dtype.itemsize
        scratch = stored.layout.scratch_bytes + slice_bytes
        self.layout = stored.layout._replace(dtype=np.dtype(np.float32), scratch_bytes=scratch)
        self._line = read(self.files[0])

    def read(self, box: Box, out: HostArray) -> None:
        numbers = np.empty((1, *out.shape[1:]), self._stored.layout.dtype)
        for index, plane in zip(range(self.count)[box[0]], out, strict=True):
            intercept, slope = self._line if len(self.files) == 1 else read(self.files[index])
            self._stored.read((slice(index, index + 1), *box[1:]), numbers)
            np.multiply(numbers[0], np.float32(slope), out=plane)
            plane += np.float32(intercept)


def read(path: Path) -> tuple[float, float]:
    """The intercept and the slope."""
    with reading(path) as file:
        if not images.signature(file).startswith(tiff.SIGNATURES):
            return NONE
        with tiff.opened(file) as stack:
            told = stack.imagej_metadata or {}
        if "cf" not in told:
            return NONE
        if told["cf"] != _STRAIGHT_LINE:
            raise InputError("its values have a calibration that is no straight line; convert it to 32-bit in ImageJ")
        return float(told["c0"]), float(told["c1"])
