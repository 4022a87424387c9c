"""The first grid of a fresh process that has a CUDA context, and kernels in its cache, but has not used `sf.voxels`."""

from collections.abc import Callable
from functools import partial

import numpy as np

import surefoot as sf
from benchmarks import measure
from benchmarks.table import Row, verdict
from benchmarks.trials import Trials, library, require
from benchmarks.voxels import scenes
from surefoot.runtime.arrays import to_numpy

LINES, SIDE = 816, 256
TARGET_SECONDS, TARGET_BYTES = 1, 500e6


def trials(device: str) -> Trials:
    xp = library(device)
    points, scan = to_numpy(scenes.surface(xp, LINES)), to_numpy(scenes.scan(xp, SIDE, 0.3))
    indices = np.floor(points.astype(np.float64) / scenes.VOXEL_SIZE + 0.5).astype(np.int64)
    voxels, solid = len(np.unique(indices @ (2**42, 2**21, 1))), np.count_nonzero(scan >= scenes.THRESHOLD)
    by_points = partial(_active_count, "from_points", points, voxel_size=scenes.VOXEL_SIZE)
    by_scan = partial(_active_count, "from_dense", scan, threshold=scenes.THRESHOLD)
    yield f"First grid, from_points, {len(points) / 1e6:.0f} M in NumPy", partial(_row, by_points, voxels)
    yield f"First grid, from_dense, {SIDE}³ in NumPy", partial(_row, by_scan, solid)


def _active_count(function: str, array: np.ndarray, **options: float) -> int:
    with sf.using(device="cuda"):
        return getattr(sf.voxels, function)(array, **options).active_count


def _with_context(work: Callable[[], int]) -> Callable[[], int]:
    library("cuda").cuda.runtime.free(0)
    return work


def _row(work: Callable[[], int], expected: int, name: str) -> Row:
    work()  # This fills the cache.
    count, seconds, growth = measure.watch(partial(_with_context, work), "cpu")
    require(count == expected, f"{count} voxels, not {expected}")
    in_time = verdict(f"< {TARGET_SECONDS} s", seconds < TARGET_SECONDS)
    in_room = verdict(f"< {TARGET_BYTES / 1e6:.0f} MB", growth["cpu"] < TARGET_BYTES)
    text = "equal count; the peak is the host's, with the grid"
    return Row(name, seconds, text, f"{in_time}; {in_room}", real_bytes=growth["cpu"])
