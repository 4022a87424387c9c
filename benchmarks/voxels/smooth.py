"""Smoothing and dilating 100 M active voxels on the GPU, against a copy of the leaves' values."""

from functools import partial

import cupy
import numpy as np
from scipy import ndimage

import surefoot as sf
from benchmarks import measure
from benchmarks.table import Row, verdict
from benchmarks.trials import Trials, medians, require
from benchmarks.voxels import scenes
from benchmarks.voxels.scenes import described
from surefoot.runtime.arrays import to_numpy

RADIUS, SHAPE = 1152, (472, 464, 464)
TARGET_COPIES = 3
FILTERS = {"box 3": {"size": 3}, "sigma 1": {"sigma": 1}, "sigma 3": {"sigma": 3}}
HALF_WINDOW, REACH = 36, 12  # of the cube that is checked, and of the widest filter
MAX_ERROR = 1e-5


def trials(device: str) -> Trials:
    with sf.using(device="cuda"):
        block = sf.voxels.from_dense(scenes.block(cupy, SHAPE))
    on_the_sphere = np.rint(RADIUS * np.array([2, -3, 6]) / 7).astype(int)
    grids = {"a level set": (scenes.sphere(cupy, RADIUS), on_the_sphere), "a solid block": (block, np.full(3, 12))}
    for kind, (grid, centre) in grids.items():
        for label, options in FILTERS.items():
            yield f"Smooth {kind}, {label}", partial(_row, grid, centre, options)
        yield f"Dilate {kind}", partial(_dilation_row, grid, centre)


def _row(grid, centre: np.ndarray, options: dict, name: str) -> Row:
    ours, copying = partial(sf.voxels.smooth, grid, **options), measure.gpu_copy(grid.channel().leaves)
    with sf.using(device="cuda"):
        error = _error(grid, ours(), centre, options)
    require(error < MAX_ERROR, f"off by {error} from SciPy")
    copying()
    with sf.using(device="cuda") as run:
        seconds, copy = medians("cuda", ours, copying)
    row = Row(name, seconds, f"as SciPy in one cube; {described(grid)}", peer=("a copy", copy), floor=copy)
    row.peak_bytes = run.peak_bytes
    if "size" in options:
        row.target = verdict(f"≤ {TARGET_COPIES}× the copy", seconds <= TARGET_COPIES * copy)
    return row


def _dilation_row(grid, centre: np.ndarray, name: str) -> Row:
    ours, bounds = partial(sf.voxels.dilate, grid), (centre - HALF_WINDOW, centre + HALF_WINDOW)
    with sf.using(device="cuda"):
        before, after = (to_numpy(sf.voxels.active_mask(each, bounds=bounds)) for each in (grid, ours()))
        require((after == ndimage.binary_dilation(before))[3 * (slice(1, -1),)].all(), "other voxels than SciPy's")
        (seconds,) = medians("cuda", ours)
    floor = measure.copy_seconds(grid.channel().leaves.nbytes, on_gpu=True)
    return Row(name, seconds, f"as SciPy in one cube; {described(grid)} and {grid.tile_count:,} tiles", floor=floor)


def _error(grid, smoothed, centre: np.ndarray, options: dict) -> float:
    bounds = centre - HALF_WINDOW, centre + HALF_WINDOW
    before, after = (to_numpy(each.to_dense(bounds=bounds)) for each in (grid, smoothed))
    active, inner = to_numpy(sf.voxels.active_mask(grid, bounds=bounds)), 3 * (slice(REACH, -REACH),)
    require(active[inner].any(), "nothing to check")
    twin = ndimage.uniform_filter if "size" in options else ndimage.gaussian_filter
    return np.abs(after - np.where(active, twin(before.astype(np.float64), **options), before))[inner].max()
