"""Pictures and ray queries, against `vdb_render` on one core. The part and the cloud come from SUREFOOT_DATA."""

import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import surefoot as sf
from benchmarks.table import Peer, Row, speed_verdict, verdict
from benchmarks.trials import Trials, data_folder, library, require, timed
from benchmarks.voxels.scenes import described
from surefoot.runtime.arrays import to_numpy

VOXEL_SIZE, SIZE = 0.005, (1920, 1080)
TARGET_SECONDS = 0.002
CORNER = np.array([2.5, 1.25, 0])  # of the part's underside, which is around the origin
RAYS = {"cuda": 2**21, "cpu": 2**17}
PEER = os.environ.get("VDB_RENDER", "vdb_render")
APERTURE = 41.2136  # mm, across the width of its pictures


def trials(device: str) -> Trials:
    folder = data_folder("voxels")
    with sf.using(device=device):
        part = sf.voxels.from_mesh(*sf.io.read_mesh(folder / "featuretype.stl"), voxel_size=VOXEL_SIZE)
        grids = part, sf.voxels.read(folder / "wdas_cloud_sixteenth.vdb")[0]
        resident, cloud = grids if device == "cpu" else (grid.to("cupy") for grid in grids)
    where, bare = "one core" if device == "cpu" else "GPU", {"samples": 1, "shadows": False}
    row = partial(_picture_row, device)
    yield f"Render the part to a NumPy array, {where}", partial(_target_row, device, resident, bare)
    yield f"Render the part, first call on a grid, {where}", partial(row, resident, bare, fresh=True)
    if device != "cpu":
        yield "Render the part to a CuPy array, GPU", partial(_target_row, device, resident, bare | {"to": "cupy"})
        yield "Render the part, NumPy to NumPy", partial(row, part, bare)
        yield "Render the part, NumPy to NumPy in 32 MiB", partial(row, part, bare, memory="32MiB")
        yield "Render the part with shadows and 4 samples, GPU", partial(row, resident, {})
    yield f"Render the part with shadows, {where}", partial(row, resident, {"samples": 1})
    yield f"Render the part as blocks, {where}", partial(row, resident, bare | {"mode": "blocks", "color": "white"})
    yield f"Render the cloud with light, {where}", partial(row, cloud, {"samples": 1})
    yield f"cast_rays, {RAYS[device]:,} at random, {where}", partial(_rays_row, device, resident)


def _covered(image) -> np.ndarray:
    pixels = to_numpy(image)
    return (pixels != pixels[0, 0]).any(axis=2)


def _picture_row(device: str, grid, options: dict, name: str, *, fresh: bool = False, memory: str | None = None) -> Row:
    def ours():
        given = replace(grid, topology=sf.voxels.Topology(*grid.topology.arrays)) if fresh else grid
        return sf.voxels.render(given, size=SIZE, **options)

    with sf.using(device=device):
        share = _covered(ours()).mean()
    require(0.2 < share < 0.6, f"it covers {share:.0%} of the picture")
    return timed(device, ours, name, f"covers {share:.0%}; {described(grid)}", memory=memory, warm=False)


def _target_row(device: str, grid, options: dict, name: str) -> Row:
    row = _picture_row(device, grid, options, name)
    if device != "cpu":
        row.target = verdict(f"≤ {1e3 * TARGET_SECONDS:g} ms", row.seconds <= TARGET_SECONDS)
        return row
    with sf.using(device=device):
        row.peer = _peer(grid, _covered(sf.voxels.render(grid, size=SIZE, **options)))
    row.target = speed_verdict(1, "vdb_render", row.peer, row.seconds)
    return row


def _peer(grid, covered: np.ndarray) -> Peer:
    """The least of three times that it reports for tracing alone. Its outline must be ours."""
    if not shutil.which(PEER):
        return "vdb_render", "missing"
    camera, run = sf.voxels.Camera.framing(grid, size=SIZE), partial(subprocess.run, capture_output=True, text=True)
    view = {"-translate": camera.position, "-lookat": camera.target, "-up": camera.up}
    words = [word for flag, point in view.items() for word in (flag, ",".join(map(str, point)))]
    words += ["-focal", str(APERTURE / (camera.pixel(SIZE) * SIZE[0])), "-res", "{}x{}".format(*SIZE)]
    with tempfile.TemporaryDirectory() as folder:
        source, picture = Path(folder, "part.vdb"), Path(folder, "part.ppm")
        sf.voxels.write(source, [grid])
        runs = [run([PEER, source, picture, *words, "-cpus", "1", "-v"], check=True) for _ in range(3)]
        theirs = np.frombuffer(picture.read_bytes()[-3 * covered.size :], np.uint8).reshape(*covered.shape, 3)
    require((_covered(theirs) != covered).mean() < 0.002, "vdb_render draws another outline")
    seconds = min(float(re.findall(r"completed in (\S+) sec", done.stdout + done.stderr)[-1]) for done in runs)
    stated = run([PEER, "-version"])
    return "vdb_render " + re.findall(r"\d+\.\d+\.\d+", stated.stdout + stated.stderr)[0], seconds


def _rays_row(device: str, grid, name: str) -> Row:
    """From anywhere below the part, to anywhere on its underside."""
    random, xp = np.random.default_rng(0), library(device)
    origins = (random.uniform(-2, 2, (RAYS[device], 3)) * CORNER - (0, 0, 2)).astype(np.float32)
    directions = (random.uniform(-0.99, 0.99, (RAYS[device], 3)) * CORNER - origins).astype(np.float32)
    ours = partial(sf.voxels.cast_rays, grid, xp.asarray(origins), xp.asarray(directions))
    with sf.using(device=device):
        errors = np.abs(to_numpy(ours().distance) - np.linalg.norm(directions, axis=1))
    share = (errors < 0.01 * VOXEL_SIZE).mean()
    require(share > 0.75, f"only {share:.0%} end on the underside")
    return timed(device, ours, name, f"{share:.0%} end on the underside, which has holes", warm=False)
