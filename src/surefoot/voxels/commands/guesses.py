"""Voxel sizes and thresholds to try."""

import math

import numpy as np

from surefoot.io.volumes import Volume
from surefoot.runtime.arrays import HostArray

_SAMPLED_SLICES = 16
_SAMPLED_SIDE = 512  # pixels of a slice, at most
_BINS = 256
_NEIGHBOURHOOD = 100_000  # points
_GAPS = 3  # between points, to a voxel that leaves a surface no holes
_ACROSS = 256  # voxels along a mesh's longest side, at least


def size_for_mesh(low: HostArray, high: HostArray) -> float:
    """1, 2 or 5 times a power of ten."""
    most = float(np.max(high - low)) / _ACROSS or 1
    power = math.floor(math.log10(most))
    return max(size for digit in (0.5, 1, 2, 5) if (size := float(f"{digit}e{power}")) <= most)


def size_for_gap(gap: float) -> float:
    return float(f"{_GAPS * gap:.2g}")


def gap_in(points: HostArray) -> float | None:
    """The median distance to the nearest other point, in a slab across the middle: thinning would widen it."""
    from scipy.spatial import KDTree

    if len(points) > _NEIGHBOURHOOD:
        axis = int(np.argmax([column.max() / 2 - column.min() / 2 for column in points.T]))
        start = (len(points) - _NEIGHBOURHOOD) // 2
        ranks = np.argpartition(points[:, axis], [start, start + _NEIGHBOURHOOD - 1])
        points = points[ranks[start : start + _NEIGHBOURHOOD]]
    points = np.unique(points, axis=0)
    return (
        float(np.median(KDTree(points).query(points[:: len(points) // 2000 + 1], [2])[0])) if len(points) > 1 else None
    )


def sample_of(volume: Volume) -> HostArray:
    most = _SAMPLED_SLICES, _SAMPLED_SIDE, _SAMPLED_SIDE
    steps = [math.ceil(size / limit) for size, limit in zip(volume.shape, most, strict=False)]
    return volume[tuple(slice(step // 2, None, step) for step in steps)]


def threshold_for(sample: HostArray) -> float | None:
    values = sample[np.isfinite(sample)].astype(np.float64)
    varies = sample.ndim == 3 and len(values) and values.min() < values.max()
    return float(f"{_otsu(values):.6g}") if varies else None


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
