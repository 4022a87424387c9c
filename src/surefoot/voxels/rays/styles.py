"""Colours and ranges of values: the user's, or ones that suit the grid."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from surefoot.primitives import spans
from surefoot.runtime import arrays, checks
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.errors import InputError
from surefoot.runtime.pieces import Piece
from surefoot.voxels import cells
from surefoot.voxels.channels import Channel
from surefoot.voxels.grid import Grid
from surefoot.voxels.placement import working_on
from surefoot.voxels.topology import unpacked

SURVEYED_LEAVES, SURVEYED_VOXELS = 256, 2**13
FULL = 0.9  # If this share of a dense array is active, its background is just another value.
OUTLIERS = 0.002  # of the voxels, at each end of a usual range
TABLE_ROWS, MOST_ROWS = 256, 4096

Range = tuple[float, float]


class Survey(NamedTuple):
    """The finite values of all active tiles, and of some active voxels, with how many voxels each stands for."""

    values: HostArray
    weights: HostArray

    @property
    def range(self) -> Range:
        """All but outliers. It is empty if all values are the same."""
        if not len(self.values):
            return 0, 0
        order = np.argsort(self.values)
        shares = np.cumsum(self.weights[order])
        ends = order[np.searchsorted(shares, shares[-1] * np.array([OUTLIERS, 1 - OUTLIERS]))]
        low, high = self.values[ends].tolist()
        return (low, high) if low < high else (float(self.values[order[0]]), float(self.values[order[-1]]))


def surveyed(grid: Grid, channel: Channel) -> Survey:
    count = grid.leaf_count  # Every n-th leaf might be one plane of a box.
    which = np.sort(np.random.default_rng(0).choice(count, min(count, SURVEYED_LEAVES), replace=False))
    leaves, masks = (_fetched(grid, array, which) for array in (channel.leaves, grid.topology.masks))
    _, levels, active = grid.topology.host_tiles
    places = np.flatnonzero(unpacked(masks))
    every = len(places) // SURVEYED_VOXELS | 1  # odd, so as not to fall into step with rows
    voxels = leaves.reshape(-1, channel.background.size)[places[::every]]
    tiles = arrays.to_numpy(channel.tiles).reshape(-1, channel.background.size)[active]
    values = np.concatenate([voxels, tiles]).astype(np.float64)
    weights = np.append(np.full(len(voxels), every * count / max(len(which), 1)), cells.EDGES[levels[active]] ** 3.0)
    finite = np.isfinite(values)
    return Survey(values[finite], np.broadcast_to(weights[:, None], values.shape)[finite])


def _fetched(grid: Grid, rows: Array, which: HostArray) -> HostArray:
    if arrays.on_host(rows):
        return rows[which]
    copy = np.empty((len(which), *rows.shape[1:]), rows.dtype)
    with working_on(grid) as call, call.quietly():

        def compute(span: slice, state: None) -> Piece:
            return Piece([(copy[span], rows[call.read(which[span])])])

        spans.run(call, "surveying", len(which), lambda count: count * (copy[:1].nbytes + which.itemsize), compute)
    return copy


def fog_range(grid: Grid, channel: Channel, survey: Survey) -> Range:
    """From the value that is clear to the one that is densest."""
    background = float(channel.background) if np.isfinite(channel.background) else 0.0
    if grid.kind == "level_set":
        return 0, -abs(background) or -1
    low, high = survey.range
    if grid.extent and low < high and survey.weights.sum() > FULL * np.prod(np.ptp(grid.extent, axis=0) + 1.0):
        mean = float(np.average(survey.values, weights=survey.weights))  # Air lies below it, with its noise.
        return (mean if low < mean < high else low), high
    clear = background if grid.threshold is None or grid.kind == "fog" or high <= grid.threshold else grid.threshold
    return _widened(clear, max(high, low, key=lambda value: abs(value - clear)))


def color_range(channel: Channel, survey: Survey) -> Range:
    low, high = survey.range
    if channel.item:
        return (0, 1) if low >= 0 and high <= 1 else _widened(min(low, 0), high)
    return (low, high) if low < high else _widened(low - abs(low) / 2, high + abs(high) / 2)


def section_range(grid: Grid, channel: Channel, survey: Survey) -> Range:
    """Of the first channel, whose background shows too."""
    low, high = survey.range
    if np.isfinite(channel.background):
        low, high = min(low, float(channel.background)), max(high, float(channel.background))
    return _widened(-max(-low, high), max(-low, high)) if grid.kind == "level_set" else _widened(low, high)


def _widened(low: float, high: float) -> Range:
    return (low, high) if low != high else (low, low + max(abs(low), 1))


def checked_range(name: str, given: Any) -> Range:
    ends = cells.host_values(name, given)
    if ends.shape != (2,) or ends.dtype.kind not in "iuf" or ends[0] == ends[1]:
        raise InputError(f"{name} is {given!r}: give two numbers that differ, as (low, high)")
    low, high = (checks.number(f"an end of {name}", end, -3e38, 3e38) for end in ends.tolist())
    return low, high


def rgba(name: str, given: Any, cure: str = "") -> tuple[float, float, float, float]:
    from matplotlib import colors

    try:
        return colors.to_rgba(given if isinstance(given, str) else tuple(cells.host_values(name, given).tolist()))
    except (ValueError, TypeError):
        raise InputError(
            f"{name} is {given!r}: give {cure}a colour such as 'teal' or '#c0ffee', or red, green and blue from 0 to 1"
        ) from None


def table_of(colormap: Any) -> HostArray:
    """Rows of red, green, blue and perhaps opacity, as float32."""
    if isinstance(colormap, str):
        return _named(colormap)
    if callable(colormap):
        colormap = np.asarray(colormap(np.linspace(0, 1, TABLE_ROWS)))
        colormap = colormap[:, :3] if colormap.shape[1:] == (4,) and (colormap[:, 3] == 1).all() else colormap
    table = cells.host_values("colormap", colormap)
    if table.shape[1:] not in ((3,), (4,)) or table.dtype.kind not in "biuf" or not 2 <= len(table) <= MOST_ROWS:
        raise InputError(
            f"colormap is {table.dtype} of shape {table.shape}: give a name such as 'viridis', or 2 to {MOST_ROWS} "
            "rows of red, green, blue and perhaps opacity"
        )
    if not ((table >= 0) & (table <= 1)).all():
        raise InputError(f"colormap has values from {table.min()} to {table.max()}: give them from 0 to 1")
    return table.astype(np.float32)


@lru_cache(maxsize=16)
def _named(name: str) -> HostArray:
    from matplotlib import colormaps

    if name not in colormaps:
        raise InputError(f"colormap is {name!r}: give one of Matplotlib's, such as 'viridis', 'gray' or 'inferno'")
    return table_of(colormaps[name])
