"""Points to a grid on the GPU, against `cupy.unique` on their voxels' keys."""

from collections.abc import Callable
from functools import partial

import cupy
import numpy as np

import surefoot as sf
from benchmarks import measure
from benchmarks.table import Row, speed_verdict, verdict
from benchmarks.trials import Trials, medians, require
from benchmarks.voxels import scenes
from benchmarks.voxels.scenes import VOXEL_SIZE, described

LINES = 4000  # which makes 24 M points
TARGET_TIMES, TARGET_SECONDS = 2, 0.003
RADIUS = 2 * VOXEL_SIZE
PROBES = 8  # voxels whose weights are summed over all points

KEYS = cupy.ElementwiseKernel(
    "raw float32 points, float64 side",
    "int64 key",
    """key = 0;
    for (int axis = 0; axis < 3; axis++)
        key = key << 21 | ((long long)floor(points[3 * i + axis] / side + 0.5) + (1 << 20));""",
    "voxel_keys",
)


def trials(device: str) -> Trials:
    scanned = scenes.surface(cupy, LINES)
    count = len(scanned)
    shuffled = scanned[cupy.argsort(scenes.noise(cupy, count, 5))]
    colour = (256 * scenes.noise(cupy, 3 * count, 6)).astype(np.uint8).reshape(count, 3)
    for order, points in {"shuffled": shuffled, "in scanning order": scanned}.items():
        name = f"{count / 1e6:.0f} M points, {order}"
        yield name, partial(_row, points, _check_counts, {})
        yield f"{name}, with colour", partial(_row, points, _check_colours, {"attributes": {"colour": colour}})
        yield f"{name}, radius 2", partial(_row, points, _check_weights, {"radius": RADIUS})


def _keys(points):
    return KEYS(points.ravel(), np.float64(VOXEL_SIZE), size=len(points))


def _row(points, check: Callable, options: dict, name: str) -> Row:
    ours, keys = partial(sf.voxels.from_points, points, voxel_size=VOXEL_SIZE, **options), _keys(points)
    with sf.using(device="cuda") as run:
        grid = ours()
    with sf.using(device="cuda"):
        text = f"{check(grid, points, keys, **options)}; {described(grid)}"
        del grid
        cupy.unique(keys)
        seconds, ready, made = medians("cuda", ours, partial(cupy.unique, keys), lambda: cupy.unique(_keys(points)))
    row = Row(name, seconds, text, peer=("cupy.unique", ready), peak_bytes=run.peak_bytes)
    row.other_peers, row.floor = [("with making its keys", made)], measure.copy_seconds(points.nbytes, on_gpu=True)
    if not options:
        in_time = verdict(f"≤ {1000 * TARGET_SECONDS:.0f} ms", seconds <= TARGET_SECONDS)
        row.target = f"{speed_verdict(TARGET_TIMES, 'cupy.unique', row.peer, seconds)}; {in_time}"
    return row


def _tally(keys) -> tuple:
    """The number of each point's voxel, and how many points each voxel has."""
    distinct, counts = cupy.unique(keys, return_counts=True)
    return cupy.searchsorted(distinct, keys), counts


def _check_counts(grid, points, keys) -> str:
    voxel, counts = _tally(keys)
    require(grid.active_count == len(counts), f"{grid.active_count} voxels, not {len(counts)}")
    require((grid["count"].sample(points) == counts[voxel]).all(), "other counts")
    return "equal counts"


def _check_colours(grid, points, keys, attributes: dict) -> str:
    (voxel, counts), found = _tally(keys), grid["colour"].sample(points, method="nearest")
    for band in range(3):
        means = cupy.bincount(voxel, attributes["colour"][:, band].astype(np.float64)) / counts
        error = float(cupy.abs(found[:, band] - means[voxel]).max())
        require(error < 1e-4, f"a mean is off by {error}")
    return f"{_check_counts(grid, points, keys)} and means"


def _check_weights(grid, points, keys, radius: float) -> str:
    exact = points.astype(np.float64)
    for point in exact[:: len(points) // PROBES]:
        centre = cupy.floor(point / VOXEL_SIZE + 0.5) * VOXEL_SIZE
        offsets = (exact - centre) / radius
        share = cupy.maximum(1 - sum(offsets[:, axis] * offsets[:, axis] for axis in range(3)), 0)
        found, expected = float(grid.sample(centre[None], method="nearest")[0]), float((share * share).sum())
        require(abs(found - expected) <= 1e-4 * expected, f"a weight of {found}, not {expected}")
    return f"{PROBES} weights equal"
