"""Dense to sparse on one CPU core, against OpenVDB's copyFromArray."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import surefoot as sf
from benchmarks import measure
from benchmarks.table import Row, speed_verdict
from benchmarks.trials import Trials, require
from benchmarks.voxels import openvdb, scenes
from benchmarks.voxels.scenes import described

SIDE, WALL = 512, 0.1
TARGET_TIMES = 3


def trials(device: str) -> Trials:
    name = f"{SIDE}³ from_dense, one core"
    yield f"{name}, sparse", partial(_row, partial(scenes.scaffold, np, SIDE, WALL), None)
    yield f"{name}, full", partial(_row, partial(scenes.block, np, 3 * (SIDE,)), None)
    yield f"{name}, with a threshold", partial(_row, partial(scenes.scan, np, SIDE, WALL), scenes.THRESHOLD)


def _row(make: Callable[[], np.ndarray], threshold: float | None, name: str) -> Row:
    array = make()
    ours = partial(sf.voxels.from_dense, array, threshold=threshold)
    with sf.using(device="cpu"):
        grid, active = ours(), array != 0 if threshold is None else array >= threshold
        require(np.array_equal(sf.voxels.active_mask(grid), active), "other voxels are active")
        require(np.array_equal(grid.to_dense()[active], array[active]), "other values")
    with sf.using(device="cpu", threads=1) as run:
        row = Row(name, measure.median_seconds(ours), f"equal; {described(grid)}")
    # OpenVDB has no threshold. This tolerance activates the same voxels, but keeps no values around them.
    tolerance = 0 if threshold is None else threshold - grid.background
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "array.npy"), array)
        row.peer = openvdb.peer(grid.active_count, "dense", path, grid.background, tolerance)
    row.peak_bytes, row.floor = run.peak_bytes, measure.copy_seconds(array.nbytes, on_gpu=False)
    row.target = speed_verdict(TARGET_TIMES, "OpenVDB", row.peer, row.seconds)
    return row
