"""Between meshes and level sets, against OpenVDB on one core. The machined part comes from SUREFOOT_DATA."""

import math
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import surefoot as sf
from benchmarks.table import Row, speed_verdict, verdict
from benchmarks.trials import Trials, data_folder, library, require, timed
from benchmarks.voxels import openvdb
from benchmarks.voxels.scenes import described

SIZE = 0.005
VOLUME, AREA = 11.627733, 53.827386  # of the part
FROM_MESH_SECONDS, TO_MESH_SECONDS = 0.05, 0.01
BUNNY_ACROSS, BUNNY_VOLUME = 512, 0.00075


def trials(device: str) -> Trials:
    folder, xp = data_folder("voxels"), library(device)
    part, bunny = (sf.io.read_mesh(folder / name) for name in ("featuretype.stl", "bunny.obj"))
    with sf.using(device=device):
        grid = sf.voxels.from_mesh(*map(xp.asarray, part), voxel_size=SIZE)
        fine = sf.voxels.to_mesh(sf.voxels.from_mesh(*part, voxel_size=2 * SIZE))
        moved = sf.voxels.from_mesh(xp.asarray(part[0] + (2.5, 0, 0)), xp.asarray(part[1]), voxel_size=SIZE)
    where = "one core" if device == "cpu" else "GPU"
    row = partial(_from_mesh_row, device)
    yield f"from_mesh, the part, {where}", partial(row, part, xp, SIZE, VOLUME, target=True)
    if device != "cpu":
        yield "from_mesh, the part, NumPy to NumPy", partial(row, part, np, SIZE, VOLUME, target=True)
    yield f"from_mesh, {len(fine[1]) / 1e6:.1f} M triangles, {where}", partial(row, fine, xp, 2.1 * SIZE, VOLUME)
    size = np.ptp(bunny[0], axis=0).max() / BUNNY_ACROSS
    yield f"from_mesh, the open bunny, {where}", partial(row, bunny, xp, size, BUNNY_VOLUME)
    yield f"to_mesh, the part, {where}", partial(_to_mesh_row, device, grid)
    for label, (work, holds) in _others(grid, moved).items():
        yield f"{label}, the part, {where}", partial(_plain_row, device, work, holds)


def _others(grid, moved) -> dict:
    """Each with a check of its result."""
    volume, near = sf.voxels.volume, partial(math.isclose, rel_tol=0.002)
    return {
        "volume": (partial(volume, grid), lambda found: near(found, VOLUME)),
        "difference": (
            partial(sf.voxels.difference, grid, moved),
            lambda rest: near(volume(rest) + volume(sf.voxels.intersection(grid, moved)), VOLUME),
        ),
        "to_fog": (partial(sf.voxels.to_fog, grid), lambda fog: near(volume(fog, iso=0.5), VOLUME - 1.5 * SIZE * AREA)),
        "offset by 4 voxels": (
            partial(sf.voxels.offset, grid, 4 * SIZE),
            lambda grown: near(volume(grown), VOLUME + 4 * SIZE * AREA),
        ),
    }


def _from_mesh_row(device: str, mesh, xp, size: float, volume: float, name: str, *, target: bool = False) -> Row:
    ours = partial(sf.voxels.from_mesh, *map(xp.asarray, mesh), voxel_size=size)
    with sf.using(device=device):
        found = sf.voxels.volume(grid := ours())
    require(abs(found / volume - 1) < 0.005, f"a volume of {found}")
    row = timed(device, ours, name, f"volume {found:.5g}; {described(grid)}")
    if device == "cpu":
        with tempfile.TemporaryDirectory() as folder:
            np.savez(path := Path(folder, "mesh.npz"), vertices=mesh[0], faces=mesh[1])
            row.peer = openvdb.peer(grid.active_count, "level_set", path, size, within=0.05)
    return _judged(row, device, FROM_MESH_SECONDS) if target else row


def _to_mesh_row(device: str, grid, name: str) -> Row:
    ours = partial(sf.voxels.to_mesh, grid)
    with sf.using(device=device):
        vertices, faces = ours()
    a, b, c = (vertices[faces[:, corner]] for corner in range(3))
    found = float((a * library(device).cross(b, c)).sum()) / 6
    require(abs(found / VOLUME - 1) < 0.001, f"a volume of {found}")
    row = timed(device, ours, name, f"volume {found:.5g}; {len(faces) / 1e6:.1f} M triangles")
    if device == "cpu":
        with tempfile.TemporaryDirectory() as folder:
            sf.voxels.write(path := Path(folder, "part.vdb"), [grid])
            row.peer = openvdb.peer(grid.active_count, "mesh", path)
    return _judged(row, device, TO_MESH_SECONDS)


def _plain_row(device: str, work, holds, name: str) -> Row:
    with sf.using(device=device):
        require(holds(work()), "a wrong volume")
    return timed(device, work, name, "by its volume")


def _judged(row: Row, device: str, seconds: float) -> Row:
    if device == "cpu":
        row.target = speed_verdict(1, "OpenVDB", row.peer, row.seconds)
    else:
        row.target = verdict(f"≤ {1e3 * seconds:g} ms", row.seconds <= seconds)
    return row
