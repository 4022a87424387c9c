"""Reading and writing, against OpenVDB. Its Python writes only .vdb with Blosc, so that is the peer of every row."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import surefoot as sf
from benchmarks import measure
from benchmarks.table import Row
from benchmarks.trials import Trials, require
from benchmarks.voxels import openvdb, scenes
from benchmarks.voxels.scenes import described
from surefoot.runtime.sizes import format_bytes

RADIUS = 400
COMPRESSIONS = {".vdb": "blosc", ".nvdb": "none"}


def trials(device: str) -> Trials:
    grid = scenes.sphere(np, RADIUS)
    with tempfile.TemporaryDirectory() as folder:
        sf.voxels.write(theirs := Path(folder, "theirs.vdb"), grid, compression="blosc")
        for suffix, compression in COMPRESSIONS.items():
            path = Path(folder, f"ours{suffix}")
            for task in ("write", "read"):
                yield f"{task} a level set, {suffix}, {compression}", partial(_row, grid, path, theirs, task)


def _row(grid, path: Path, theirs: Path, task: str, name: str) -> Row:
    write, read = (
        partial(sf.voxels.write, path, grid, compression=COMPRESSIONS[path.suffix]),
        partial(sf.voxels.read, path),
    )
    write()
    require(all(map(np.array_equal, read()[0].arrays, grid.arrays)), "it reads back otherwise")
    seconds = measure.median_seconds(write if task == "write" else read)
    label, outcome = openvdb.peer(grid.active_count, task, theirs, theirs.with_stem("copy"))
    text = f"reads back equal; {described(grid)}, {format_bytes(path.stat().st_size)}"
    return Row(name, seconds, text, peer=(f"{label}, .vdb, blosc", outcome))
