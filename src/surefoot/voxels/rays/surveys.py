"""A look at some of a grid's values, and the ranges that suit them."""

from typing import NamedTuple

import numpy as np

from surefoot.primitives import spans
from surefoot.runtime import arrays
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.pieces import Piece
from surefoot.voxels import cells, summaries
from surefoot.voxels.channels import INT32, Channel
from surefoot.voxels.grid import Grid
from surefoot.voxels.placement import working_on
from surefoot.voxels.topology import unpacked

SURVEYED_LEAVES, SURVEYED_VOXELS = 256, 2**13
FULL = 0.9  # If this share of a dense array is active, its background is just another value.
SPECKLED = 0.05  # From this share on, it may be that of noise.
OUTLIERS = 0.002  # of the voxels, at each end of a usual range
NOISE = 5  # standard deviations, which one voxel in millions exceeds
DEVIATION = 1.4826  # of a normal distribution, over the median distance from its middle
STEADY = 0.6  # of the neighbours, at least, have the same label

Range = tuple[float, float]


class Survey(NamedTuple):
    """The finite values of all active tiles, and of some active voxels, with how many voxels each stands for."""

    values: HostArray
    weights: HostArray
    leaves: HostArray  # that those voxels are from: (leaves, x, y, z) and perhaps 3
    active: HostArray  # bool (leaves, x, y, z)

    @property
    def range(self) -> Range:
        """All but outliers. It is empty if all values are the same."""
        if not len(self.values):
            return 0, 0
        low, high = _quantiles(self.values, self.weights, OUTLIERS, 1 - OUTLIERS)
        return (low, high) if low < high else (float(self.values.min()), float(self.values.max()))

    @property
    def mean(self) -> float:
        return float(np.average(self.values, weights=self.weights))


def _quantiles(values: HostArray, weights: HostArray, *shares: float) -> list[float]:
    order = np.argsort(values)
    sums = np.cumsum(weights[order])
    return [float(values[at]) for at in order[np.searchsorted(sums, sums[-1] * np.array(shares))]]


def surveyed(grid: Grid, channel: Channel, above: float | None = None) -> Survey:
    """With `above`, it is of the greater values alone, which are found however few they are."""
    among = np.arange(grid.leaf_count)
    if above is not None:
        among = among[~(summaries.figures_of(grid, channel)[summaries.GREATEST, 0, : len(among)] <= above)]
    count = len(among)  # Every n-th leaf might be one plane of a box.
    which = among[np.sort(np.random.default_rng(0).choice(count, min(count, SURVEYED_LEAVES), replace=False))]
    leaves, masks = (_fetched(grid, array, which) for array in (channel.leaves, grid.topology.masks))
    leaves = leaves.reshape(-1, *3 * (cells.EDGE,), *channel.item)
    taken, (_, levels, active) = unpacked(masks).reshape(leaves.shape[:4]), grid.topology.host_tiles
    places = np.flatnonzero(taken if above is None else taken & (leaves > np.float64(above)))
    every = len(places) // SURVEYED_VOXELS | 1  # odd, so as not to fall into step with rows
    voxels = leaves.reshape(-1, channel.background.size)[places[::every]]
    tiles = arrays.to_numpy(channel.tiles).reshape(-1, channel.background.size)[active]
    values = np.concatenate([voxels, tiles]).astype(np.float64)
    weights = np.append(np.full(len(voxels), every * count / max(len(which), 1)), cells.EDGES[levels[active]] ** 3.0)
    kept = np.isfinite(values) & (above is None or values > above)
    return Survey(values[kept], np.broadcast_to(weights[:, None], values.shape)[kept], leaves, taken)


def _fetched(grid: Grid, rows: Array, which: HostArray) -> HostArray:
    if arrays.on_host(rows):
        return rows[which]
    copy = np.empty((len(which), *rows.shape[1:]), rows.dtype)
    with working_on(grid) as call, call.quietly():

        def compute(span: slice, state: None) -> Piece:
            return Piece([(copy[span], rows[call.read(which[span])])])

        spans.run(call, "surveying", len(which), lambda count: count * (copy[:1].nbytes + which.itemsize), compute)
    return copy


def are_labels(grid: Grid, channel: Channel) -> bool:
    """Whether they are integers that name things. Those that count or measure differ from voxel to voxel."""
    if channel.dtype != INT32 or channel is grid.channels.get("count"):
        return False
    _, _, leaves, active = surveyed(grid, channel)
    pairs = same = 0
    for axis in (1, 2, 3):
        values, taken = leaves.swapaxes(0, axis), active.swapaxes(0, axis)
        both = taken[1:] & taken[:-1]
        pairs, same = pairs + int(both.sum()), same + int((values[1:] == values[:-1])[both].sum())
    return same >= STEADY * pairs


def fog_range(grid: Grid, channel: Channel) -> tuple[Range, Survey]:
    """From the value that is clear to the one that is densest; and a survey of at least all that is not clear."""
    survey, background = surveyed(grid, channel), float(channel.background) if np.isfinite(channel.background) else 0.0
    if grid.kind == "level_set":
        return (0, -abs(background) or -1), survey
    low, high = survey.range
    share = survey.weights.sum() / np.prod(np.ptp(grid.extent, axis=0) + 1.0) if grid.extent else 0
    if share > SPECKLED and grid.threshold is None and (clear := _top_of_noise(survey, share > FULL)) is not None:
        bright = surveyed(grid, channel, clear)
        if len(bright.values):
            return (clear, bright.range[1]), bright
    if share > FULL and low < high:
        return (survey.mean if low < survey.mean < high else low, high), survey  # Air lies below it, with its noise.
    clear = background if grid.threshold is None or grid.kind == "fog" or high <= grid.threshold else grid.threshold
    return _widened(clear, max(high, low, key=lambda value: abs(value - clear))), survey


def _top_of_noise(survey: Survey, full: bool) -> float | None:
    """Or None, unless most of a scan is empty and noisy; or is active, and yet has one value."""
    (median,) = _quantiles(survey.values, survey.weights, 0.5)
    (spread,) = _quantiles(np.abs(survey.values - median), survey.weights, 0.5)
    speckle, (low, high) = _speckle(survey), survey.range
    if not speckle:
        return low if full and low == high else None
    noise = NOISE * max(DEVIATION * spread, speckle)
    return median + noise if median - noise <= low and survey.mean < median + noise else None


def _speckle(survey: Survey) -> float:
    """The standard deviation within a usual leaf; or 0, if that is smooth."""
    leaves = survey.leaves[::4].astype(np.float64)
    leaves = leaves[np.isfinite(leaves).all(axis=(1, 2, 3))]
    if not len(leaves):
        return 0
    steps = sum(np.square(np.diff(leaves, axis=axis)).mean(axis=(1, 2, 3)) for axis in (1, 2, 3))
    variances = leaves.var(axis=(1, 2, 3))  # The steps of white noise come to 6 times this, and a slope's to a fifth.
    return float(np.median(np.sqrt(variances) * (steps > variances)))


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
