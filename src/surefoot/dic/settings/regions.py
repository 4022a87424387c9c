"""Parts of the first frame."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from surefoot.dic.settings import values
from surefoot.dic.settings.values import Polygon
from surefoot.io.masks import read_mask
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError

ON_EDGE = 1e-9  # pixels: room for the rounding of a slanted edge


@dataclass(frozen=True)
class Region:
    """A part of the first frame: within any rectangle or polygon, on the mask, and in no hole.

    A pixel is in if its centre is. An edge belongs to its shape, be that a rectangle, a polygon or a hole. With neither
    rectangles nor polygons, the region starts from the whole image.

    Attributes
    ----------
    rectangles : sequence of (x0, y0, x1, y1)
    polygons, holes : sequence of sequences of (x, y)
        Each closes by itself. Where one crosses itself, the even-odd rule holds.
    mask : str or Path, optional
        A picture of the frames' size, bright on the specimen.

    Examples
    --------
    >>> int(Region(rectangles=[(1, 1, 3, 2)]).to_mask((4, 6)).sum())
    6
    """

    rectangles: tuple[tuple[float, float, float, float], ...] = ()
    polygons: tuple[Polygon, ...] = ()
    holes: tuple[Polygon, ...] = ()
    mask: Path | None = None

    def __post_init__(self) -> None:
        polygons = values.each(values.polygon, "a list of polygons")
        rectangles = values.each(values.rectangle, "a list of rectangles")
        values.normalise(self, rectangles=rectangles, polygons=polygons, holes=polygons, mask=values.path)

    def to_mask(self, shape: tuple[int, ...]) -> HostArray:
        """Whether each pixel is in the region.

        Parameters
        ----------
        shape : (rows, columns)

        Returns
        -------
        ndarray of bool
        """
        rows, columns = shape[:2]
        inside = self._drawn(np.broadcast_to(np.arange(float(columns)), (rows, columns)), np.arange(float(rows)))
        if self.mask is not None:
            painted = read_mask(self.mask)
            if painted.shape != inside.shape:
                raise InputError(
                    f"the mask {self.mask} is {painted.shape[1]} × {painted.shape[0]} pixels, but the frames are "
                    f"{columns} × {rows}: paint it over the first frame, and keep its size"
                )
            inside &= painted
        return inside

    def contains(self, x: Any, y: Any) -> HostArray:
        """Whether each point is in the region. The mask counts by its nearest pixel.

        Parameters
        ----------
        x, y : float or array
            Pixels of the first frame.

        Returns
        -------
        ndarray of bool
            Shaped as `x` and `y` broadcast.
        """
        x, y = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
        order, inside = np.argsort(y, axis=None), np.empty(x.shape, bool)
        inside.flat[order] = self._drawn(x.flat[order][:, None], y.flat[order])[:, 0]
        if self.mask is not None:
            painted, row, column = read_mask(self.mask), np.floor(y + 0.5), np.floor(x + 0.5)
            inside &= (row >= 0) & (row < painted.shape[0]) & (column >= 0) & (column < painted.shape[1])
            inside[inside] = painted[row[inside].astype(int), column[inside].astype(int)]
        return inside

    def _drawn(self, x: HostArray, y: HostArray) -> HostArray:
        """Each row of `x` lies at one `y`, and those ascend."""
        inside = np.full(x.shape, not (self.rectangles or self.polygons))
        for x0, y0, x1, y1 in self.rectangles:
            rows = _between(y, y0, y1)
            inside[rows] |= (x[rows] >= x0) & (x[rows] <= x1)
        for outlines, kept in (self.polygons, True), (self.holes, False):
            for corners in outlines:
                heights = [corner[1] for corner in corners]
                rows = _between(y, min(heights), max(heights))
                inside[rows][_within(corners, x[rows], y[rows])] = kept
        return inside


def as_region(name: str, value: Any) -> Region:
    if isinstance(value, Region):
        return value
    form = "a Region, such as Region(mask='mask.png'), or one rectangle as (x0, y0, x1, y1)"
    return Region(rectangles=(values.rectangle(name, values.items(name, value, form, 4, 4)),))


def _between(y: HostArray, low: float, high: float) -> slice:
    return slice(np.searchsorted(y, low), np.searchsorted(y, high, "right"))


def _within(corners: Polygon, x: HostArray, y: HostArray) -> HostArray:
    """Count the edges to the right of each point. An edge meets only the rows that it spans."""
    odd, on_edge = np.zeros((2, *x.shape), bool)
    for ends in zip(corners, (*corners[1:], corners[0]), strict=True):
        (y0, x0), (y1, x1) = sorted(end[::-1] for end in ends)
        rows = _between(y, y0, y1)
        if y0 == y1:
            on_edge[rows] |= (x[rows] >= x0) & (x[rows] <= x1)
        else:
            crossing = x0 + (y[rows, None] - y0) * (x1 - x0) / (y1 - y0)
            odd[rows] ^= (x[rows] < crossing) & (y[rows, None] < y1)
            on_edge[rows] |= (x[rows] >= crossing - ON_EDGE) & (x[rows] <= crossing + ON_EDGE)
    return odd | on_edge
