"""NumPy values of ten times the budget, against the same job with no limit."""

from collections.abc import Callable
from functools import partial

import numpy as np

import surefoot as sf
from benchmarks import measure
from benchmarks.table import Row, verdict
from benchmarks.trials import Trials, library, medians, require
from benchmarks.voxels import scenes
from surefoot.runtime.arrays import to_numpy
from surefoot.runtime.sizes import format_bytes

SIDE, WALL, LINES, SAMPLES = 384, 0.5, 1600, 2_000_000
TIMES = 10


def trials(device: str) -> Trials:
    xp, v = library(device), sf.voxels
    dense, points = to_numpy(scenes.scaffold(xp, SIDE, WALL)), to_numpy(scenes.surface(xp, LINES))
    probes = to_numpy(scenes.inside(xp, SAMPLES, SIDE))
    corner, build = dense[:24, :24, :24].copy(), partial(v.from_points, voxel_size=scenes.VOXEL_SIZE)
    with sf.using(device=device):
        grid, small = v.from_dense(dense), v.from_dense(corner + np.arange(24, dtype=np.float32))
    jobs = {  # each with a small one, to warm up on
        "from_dense": (partial(v.from_dense, dense), partial(v.from_dense, corner + 1 + corner.T)),
        "smooth": (partial(v.smooth, grid), partial(v.smooth, small)),
        "dilate": (partial(v.dilate, grid), partial(v.dilate, small)),
        "sample": (partial(v.sample, grid, probes), partial(v.sample, small, probes[:99])),
        "from_points": (partial(build, points), partial(build, points[:99])),
    }
    for name, job in jobs.items():
        yield f"{name}, {device}, values {TIMES}× the budget", partial(_row, *job, grid, device)


def _within(work: Callable, device: str, memory: int | str) -> object:
    with sf.using(device=device, memory=memory):
        return work()


def _bytes_of(result) -> list[np.ndarray]:
    return [array.ravel().view(np.uint8) for array in getattr(result, "arrays", [result])]


def _row(work: Callable, warm_up: Callable, grid, device: str, name: str) -> Row:
    unlimited = partial(_within, work, device, "auto")
    expected = unlimited()
    values = (grid if isinstance(expected, np.ndarray) else expected).channel().leaves.nbytes
    limited = partial(_within, work, device, values // TIMES)
    with sf.using() as run:
        require(all(map(np.array_equal, _bytes_of(limited()), _bytes_of(expected))), "other bits than with no limit")
    seconds, free = medians(device, limited, unlimited)
    text = f"the same bits, in {run.pieces} pieces; {format_bytes(values)} of values"
    target = verdict(f"counted ≤ {format_bytes(values // TIMES)}", run.peak_bytes <= values // TIMES)
    real = measure.real_peak(partial(_fresh, limited, warm_up, device), device)
    return Row(name, seconds, text, target, ("no limit", free), peak_bytes=run.peak_bytes, real_bytes=real)


def _fresh(limited: Callable, warm_up: Callable, device: str) -> Callable[[], int]:
    _within(warm_up, device, "auto")
    return lambda: limited().nbytes * (device == "cpu")
