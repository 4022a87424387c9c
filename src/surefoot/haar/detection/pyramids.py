"""The scales at which an image is searched, and the windows of each. Every rounding here is OpenCV's."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from surefoot.runtime.arrays import HostArray

Size = tuple[int, int]  # width, height

FINE_FROM = 2  # From this scale on, windows lie one pixel apart, and not two.
STRIPE_WIDTH = 32  # OpenCV cuts every level into as many stripes of rows as the first has runs of so many columns.
TAP_BITS = 8  # of a position's fraction, in INTER_LINEAR_EXACT


@dataclass(frozen=True, eq=False)
class Pyramid:
    """The arrays have an element for each level."""

    size: Size  # of the image
    window: Size
    scales: HostArray  # float32
    sizes: HostArray  # [levels, 2] of the resized image
    steps: HostArray  # pixels from window to window
    across: HostArray  # windows in a row
    down: HostArray  # rows of windows

    def taps(self, axis: int, levels: HostArray, places: HostArray) -> HostArray:
        """Where pixels of levels lie along the image's x (0) or y (1), in fixed point."""
        size = self.size[axis]
        ratios = 1 / (self.sizes[:, axis] / size)
        positions = np.rint((ratios[levels] * (places + 0.5) - 0.5) * 2**TAP_BITS)
        return np.minimum(positions, (size - 1) << TAP_BITS).astype(np.int32)

    def boxes(self, levels: HostArray, x: HostArray, y: HostArray) -> HostArray:
        """Windows of levels as x, y, width and height in the image. They may reach a little past it."""
        boxes = np.empty((len(levels), 4), np.float32)
        boxes[:, 0], boxes[:, 1], boxes[:, 2:] = x, y, self.window
        boxes *= self.scales[levels, None]
        return np.rint(boxes).astype(np.int32)


@lru_cache(maxsize=16)
def plan(size: Size, window: Size, factor: float, smallest: Size | None = None, largest: Size | None = None) -> Pyramid:
    every, scale = [], 1.0
    while round(window[0] * scale) <= size[0] and round(window[1] * scale) <= size[1]:
        every.append(scale)
        scale *= factor
    scales = np.array(every, np.float32)
    boxes = np.rint(scales[:, None] * np.array(window, np.float32)).astype(np.int64)
    wanted: Any = ((boxes >= (smallest or 0)) & (boxes <= (largest or size))).all(axis=1)
    if every and not wanted.any():
        wanted[np.square(boxes - (smallest or 0)).sum(axis=1).argmin()] = True
    return _of_scales(size, window, scales[wanted])


@lru_cache(maxsize=16)
def single(window: Size) -> Pyramid:
    """For images that are one window each."""
    return _of_scales(window, window, np.ones(1, np.float32))


def _of_scales(size: Size, window: Size, scales: HostArray) -> Pyramid:
    sizes = np.rint(np.array(size, np.float32) / scales[:, None]).astype(np.int64)
    steps = np.where(scales >= FINE_FROM, 1, 2)
    columns, rows = np.maximum(sizes - window + 1, 0).T
    stripes = max(-(-int(columns[:1].sum()) // STRIPE_WIDTH), 1)
    covered = stripes * np.maximum(-(-(rows // steps) // stripes), 1)  # This can fall one row short.
    across = -(-columns // steps)
    return Pyramid(size, window, scales, sizes, steps, across, np.minimum(-(-rows // steps), covered) * (across > 0))
