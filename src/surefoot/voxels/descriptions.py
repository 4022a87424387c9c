"""``surefoot voxels info``: what a file holds, and what helps to choose the options for converting it."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from surefoot.io import clouds, folders, volumes
from surefoot.io.paths import PathLike
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.sizes import format_bytes
from surefoot.voxels import conversion, files, summaries
from surefoot.voxels.conversion import WORLD_DIGITS, Row, numbers
from surefoot.voxels.grid import Grid

Section = tuple[str, list[Row]]  # a heading, and its rows

_SAMPLED_SLICES = 16
_SAMPLED_SIDE = 512  # pixels of a slice, at most
_NEIGHBOURHOOD = 100_000  # points
_BINS = 256
_PERCENTILES = (1, 10, 50, 90, 99)


def describe(path: PathLike) -> Iterator[Section]:
    source = folders.existing(path)
    kind = conversion.kind_of(source)
    if kind == conversion.GRID:
        grids = files.read(source)
        for number, grid in enumerate(grids, start=1):
            yield f"{source}: grid {number} of {len(grids)}", [*outline(grid), *_contents(grid)]
    else:
        yield f"{source}: {kind}", list(_cloud(source) if kind == conversion.CLOUD else _stack(source))


def outline(grid: Grid) -> Iterator[Row]:
    """What can be told without reading the values."""
    transform, unit = grid.transform, grid.metadata.get("unit")
    yield "Name", grid.name or "(none)"
    yield "Channels", ", ".join(f"{name} ({channel.type_name})" for name, channel in grid.channels.items())
    yield "Active voxels", f"{grid.active_count:,}"
    yield "Box", " to ".join(map(numbers, grid.bounds)) if grid.bounds else "empty"
    sizes = {numbers(size) for size in transform.voxel_size}
    yield (
        "Voxel size",
        (sizes.pop() if len(sizes) == 1 else numbers(transform.voxel_size)) + (f" {unit}" if unit else ""),
    )
    if not transform.upright or transform.linear.diagonal().min() < 0:
        yield "Axes", ", ".join(f"{axis} {numbers(step)}" for axis, step in zip("xyz", transform.linear.T, strict=True))


def _contents(grid: Grid) -> Iterator[Row]:
    yield "Origin", numbers(grid.transform.origin, WORLD_DIGITS)
    yield "Kind", grid.kind.replace("_", " ")
    if grid.threshold is not None:
        yield "Threshold", numbers(grid.threshold)
    for name, channel in grid.channels.items():
        found = summaries.statistics(grid[name])
        span = f"{numbers(found.min)} to {numbers(found.max)}" if found.count else "none"
        yield (
            "Range",
            f"{f'{name}: ' if len(grid.channels) > 1 else ''}{span}; background {numbers(channel.background)}",
        )
    yield "Leaves", f"{grid.leaf_count:,}"
    yield "Tiles", f"{grid.tile_count:,}"
    yield "Memory", format_bytes(grid.nbytes)


def _cloud(source: Path) -> Iterator[Row]:
    points, attributes = clouds.read_cloud(source)
    finite = points[np.isfinite(points).all(axis=1)]
    yield (
        "Points",
        f"{len(points):,}" + (f", of which {lost:,} not finite" if (lost := len(points) - len(finite)) else ""),
    )
    yield "Attributes", ", ".join(attributes) or "none"
    if len(finite):
        low, high = (np.array([end(column) for column in finite.T], np.float64) for end in (np.min, np.max))
        digits = WORLD_DIGITS if points.dtype == np.float64 else 7  # as many as float32 has
        yield "Bounds", f"{numbers(low, digits)} to {numbers(high, digits)}"
        if gap := _gap(finite, int(np.argmax(high / 2 - low / 2))):
            yield "Neighbours", f"about {gap:.2g} apart; for a surface without holes, try --voxel-size {3 * gap:.2g}"


def _gap(points: HostArray, axis: int) -> float | None:
    """The median distance to the nearest other point, in a slab across the middle: thinning would widen it."""
    from scipy.spatial import KDTree

    if len(points) > _NEIGHBOURHOOD:
        start = (len(points) - _NEIGHBOURHOOD) // 2
        ranks = np.argpartition(points[:, axis], [start, start + _NEIGHBOURHOOD - 1])
        points = points[ranks[start : start + _NEIGHBOURHOOD]]
    points = np.unique(points, axis=0)
    return (
        float(np.median(KDTree(points).query(points[:: len(points) // 2000 + 1], [2])[0])) if len(points) > 1 else None
    )


def _stack(source: Path) -> Iterator[Row]:
    volume = volumes.open_volume(source).calibrated()
    yield "Array", f"{volume.shape} of {volume.dtype}, indexed [z, y, x]"
    yield "Memory", format_bytes(math.prod(volume.shape) * volume.dtype.itemsize)
    yield "Spacing", str(volume.spacing or "not stated")
    steps = [
        math.ceil(size / most)
        for size, most in zip(volume.shape, (_SAMPLED_SLICES, *[_SAMPLED_SIDE] * 2), strict=False)
    ]
    sample = volume[tuple(slice(step // 2, None, step) for step in steps)]
    values = sample[np.isfinite(sample)].astype(np.float64)
    if max(steps) > 1:
        yield "Sample", f"{math.prod(sample.shape[:3]):,} voxels of {len(sample)} slices, for the figures below"
    if len(values):
        yield "Range", f"{numbers(values.min())} to {numbers(values.max())}; {np.mean(values == 0):.1%} are 0"
        levels = np.percentile(values, _PERCENTILES, method="nearest")
        yield (
            "Percentiles",
            ", ".join(f"{rank}%: {numbers(level)}" for rank, level in zip(_PERCENTILES, levels, strict=True)),
        )
        if volume.ndim == 3 and values.min() < values.max():
            yield "Threshold", f"about {_otsu(values):.6g} parts dark from bright, by Otsu's method"


def _otsu(values: HostArray) -> float:
    """Halfway between the means of the two classes that differ most. Otsu's own cut would hug the darker one."""
    scale = np.abs(values).max()
    values = values / scale  # The span of float64 values may overflow.
    low, span = values.min(), np.ptp(values)
    shares = (values - low) / span
    bins = (shares * (_BINS - 1)).astype(np.intp)
    counts, sums = np.bincount(bins).cumsum(), np.bincount(bins, shares).cumsum()
    dark, bright = sums[:-1] / counts[:-1], (sums[-1] - sums[:-1]) / (counts[-1] - counts[:-1])
    best = np.argmax(counts[:-1] * (counts[-1] - counts[:-1]) * (bright - dark) ** 2)
    return float(scale * (low + span * (dark[best] + bright[best]) / 2))
