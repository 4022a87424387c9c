"""The other operations, against their dense twins in SciPy or cupyx."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import NamedTuple

import numpy as np

import surefoot as sf
from benchmarks.table import Row
from benchmarks.trials import Trials, library, medians, require
from benchmarks.voxels import scenes
from benchmarks.voxels.scenes import described
from surefoot.runtime.arrays import to_numpy

SIDE, WALL, POINTS = 384, 0.3, 10_000_000
COARSER = 1.25
SPLINE_POINTS = 10_000  # that are checked
MAX_ERROR = 0.01  # of values up to 2,240


class Case(NamedTuple):
    name: str
    ours: Callable[[], object]
    view: Callable  # makes our result comparable
    twin: Callable
    inputs: tuple  # the twin's
    is_peer: bool = True
    tolerance: float = 0


def trials(device: str) -> Trials:
    xp = library(device)
    dense, points = scenes.scaffold(xp, SIDE, WALL), scenes.inside(xp, POINTS, SIDE)
    arrays = dense, xp.ascontiguousarray(dense[::-1]), points, xp.ascontiguousarray(points.T[::-1])
    places = {"CPU": np} if device == "cpu" else {"GPU, resident": xp, "GPU, NumPy to NumPy": np}
    for place, home in places.items():
        with sf.using(device=device):
            cases = _cases(device, *(map(to_numpy, arrays) if home is np else arrays))
        for case in cases:
            yield f"{case.name}, {place}", partial(_row, case, device, home is not xp)


def _cases(device: str, dense, other, points, coordinates) -> list[Case]:
    xp, v = library(device), sf.voxels
    ndimage = import_module("scipy.ndimage" if device == "cpu" else "cupyx.scipy.ndimage")
    grid, second, mask = v.from_dense(dense), v.from_dense(other), dense != 0
    print(f"voxels: the operations' grid of {SIDE}³ has {described(grid)}")
    box, side = ((0, 0, 0), 3 * (SIDE - 1,)), int((SIDE - 1) / COARSER) + 1
    values, activity = partial(v.to_dense, bounds=box), partial(v.active_mask, bounds=box)

    def sampling(method: str, *rest: object, **options: object) -> Case:
        name = f"sample, {POINTS / 1e6:.0f} M points, {method}"
        return Case(name, partial(v.sample, grid, points, method=method), *rest, **options)

    def same(array):
        return array

    def figures(array, active):
        chosen = array[active].astype(np.float64)
        return xp.stack([chosen.min(), chosen.max(), chosen.mean(), chosen.std()])

    nearest, linear = (partial(ndimage.map_coordinates, order=order) for order in (0, 1))
    coarser = partial(ndimage.affine_transform, matrix=xp.full(3, COARSER), output_shape=3 * (side,), order=1)
    coarse_values = partial(v.to_dense, bounds=((0, 0, 0), 3 * (side - 1,)))
    resample, statistics = partial(v.resample, grid, voxel_size=COARSER), partial(v.statistics, grid)
    close = {"tolerance": MAX_ERROR}
    return [
        sampling("nearest", same, nearest, (dense, coordinates)),
        sampling("trilinear", same, linear, (dense, coordinates), **close),
        sampling("tricubic", lambda a: a[:SPLINE_POINTS], _catmull_rom, (dense, points), is_peer=False, **close),
        Case("dilate", partial(v.dilate, grid), activity, ndimage.binary_dilation, (mask,)),
        Case("erode", partial(v.erode, grid), activity, ndimage.binary_erosion, (mask,)),
        Case(f"resample to {COARSER} voxels", resample, coarse_values, coarser, (dense,), **close),
        Case("union", partial(v.union, grid, second), values, xp.maximum, (dense, other)),
        Case(
            "statistics", statistics, lambda s: np.array([s.min, s.max, s.mean, s.std]), figures, (dense, mask), **close
        ),
        Case("from_dense", partial(v.from_dense, dense), values, same, (dense,), is_peer=False),
        Case("to_dense", grid.to_dense, same, same, (dense,), is_peer=False),
    ]


def _catmull_rom(dense, points) -> np.ndarray:
    dense, points = to_numpy(dense), to_numpy(points[:SPLINE_POINTS]).astype(np.float64)
    first, t = np.floor(points).astype(int) - 1, points % 1
    basis = np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2
    weights, at = t[..., None] ** np.arange(4) @ basis, first[..., None] + np.arange(4)
    cubes = dense[at[:, 2, :, None, None], at[:, 1, None, :, None], at[:, 0, None, None, :]]
    return np.einsum("nzyx,nx,ny,nz->n", cubes, *weights.transpose(1, 0, 2))


def _row(case: Case, device: str, transfers: bool, name: str) -> Row:
    xp = library(device)

    def twin():
        result = case.twin(*map(xp.asarray, case.inputs))
        return xp.asnumpy(result) if transfers else result

    with sf.using(device=device):
        found, expected = (xp.asarray(each).astype(np.float64) for each in (case.view(case.ours()), twin()))
    error = float(xp.abs(found - expected).max())
    require(error <= case.tolerance, f"off by {error}")
    with sf.using(device=device) as run:
        seconds, *dense = medians(device, case.ours, *[twin] * case.is_peer)
    peer = ("dense " + ("SciPy or NumPy" if device == "cpu" else "cupyx or CuPy"), *dense) if dense else None
    return Row(name, seconds, f"within {error:.1g}" if error else "equal", peer=peer, peak_bytes=run.peak_bytes)
