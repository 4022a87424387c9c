"""Sparse grids of shapes whose geometry is known."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import trimesh
from scipy import ndimage

import surefoot as sf
from surefoot.demo.trials import Section
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.sizes import GiB

TITLE = "Voxels"
RING, WIRE = 60, 16  # radii, in voxels
LINKS = (-80, 2), (0, 1), (80, 2)  # each ring's x, and the axis through its hole
SIZE = 1000, 625  # of a picture
FULL_LINES, FULL_RADIUS = 4000, 440  # scan lines, of 1.5 times as many points each; voxels
MAX_START = 2  # GiB, for a whole process, with room for a CUDA context


def show(folder: Path) -> Section:
    section = Section(
        "A mesh of three linked rings becomes a sparse level set, which is measured and rendered. "
        "The truth is the formula of a torus."
    )
    ring = trimesh.creation.torus(RING, WIRE, major_sections=160, minor_sections=80)
    vertices = np.concatenate([np.roll(ring.vertices, axis + 1, axis=1) + np.array([x, 0, 0]) for x, axis in LINKS])
    faces = np.concatenate([ring.faces + index * len(ring.vertices) for index in range(len(LINKS))])

    grid = section.time("from_mesh", lambda: sf.voxels.from_mesh(vertices, faces, voxel_size=1))
    section.headline = f"a mesh is converted at {section.speed(grid.active_count, 'voxels')}"
    volume = section.time("volume", lambda: sf.voxels.volume(grid))
    miss = abs(volume / (len(LINKS) * 2 * np.pi**2 * RING * WIRE**2) - 1)
    section.check_below("The error of the volume", 100 * miss, 1, "%")

    camera = sf.voxels.Camera((120, -300, 270), (0, 0, 0), up="z", span=200)
    picture, depth = section.time(
        "render",
        lambda: sf.voxels.render(grid, camera=camera, size=SIZE, samples=1, color="goldenrod", return_depth=True),
    )
    _check_depth(section, camera, depth, vertices)
    section.draw(folder / "rings.png", picture, f"{grid.active_count:,} voxels, from {len(faces):,} triangles")
    return section


def at_full_size(folder: Path) -> Section:
    points = scan()
    section = Section(
        "NVIDIA's GVDB took 32 GB of host memory just to start. Here a fresh process builds a first grid, and then "
        f"{len(points):,} points on a lumpy ball become a grid and a picture."
    )

    def work() -> tuple[sf.voxels.Grid, HostArray]:
        grid = sf.voxels.from_points(points, voxel_size=1)
        return grid, sf.voxels.render(grid, size=SIZE, color="goldenrod")

    def parts(result: tuple[sf.voxels.Grid, HostArray]) -> list[HostArray]:
        grid, picture = result
        return [grid.topology.keys, grid.topology.masks, grid.channel().leaves, picture]

    grid, picture = section.time_at_both_budgets("from_points and render", work, parts)
    firsts, counts = numpys_voxels(points)
    found = f"{grid.active_count:,} and {len(counts):,}"
    section.check("As many voxels are active as NumPy finds", found, grid.active_count == len(counts))
    section.check_equal("Each holds NumPy's count of points", grid.sample(points[firsts]), counts, "voxels")
    _check_start(section, str(section.timings[-1].run.device))
    section.draw(folder / "full-voxels.png", picture, f"{grid.active_count:,} voxels")
    return section


def numpys_voxels(points: HostArray) -> tuple[HostArray, HostArray]:
    """For each unit voxel that holds points, the number of its first, and how many it holds."""
    keys = sum(np.floor(points[:, axis].astype(float) + 0.5).astype(np.int64) << 21 * axis for axis in range(3))
    _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    return firsts, counts


def _check_start(section: Section, device: str) -> None:
    # -P keeps files of the working folder from standing in for modules.
    command = [sys.executable, "-P", str(Path(__file__).with_name("startup.py")), device]
    ended = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if ended.returncode:
        last = ended.stderr.strip().rpartition("\n")[2]
        section.check("A fresh process builds a first grid", last or f"exit code {ended.returncode}", False)
    else:
        peak = int(ended.stdout.split()[-1]) / GiB
        section.check_below("The host memory of a fresh process, up to its first grid,", peak, MAX_START, " GiB")


def _check_depth(section: Section, camera: sf.voxels.Camera, depth: HostArray, vertices: HostArray) -> None:
    """The camera is orthographic, so column, row and depth are linear in the world."""
    pixel, hit, middle = camera.pixel(SIZE), np.isfinite(depth), np.append(np.subtract(SIZE, 1) / 2, 0)
    to_world = np.array([pixel * camera.axes.right, -pixel * camera.axes.up, camera.axes.forward])
    seen = (np.column_stack([*np.nonzero(hit)[::-1], depth[hit]]) - middle) @ to_world + camera.position
    miss = abs(_from_chain(seen)).max() if len(seen) else np.nan
    section.check_below("The farthest that a ray ends from a ring", miss, 0.2, " voxel")
    columns, rows, _ = ((vertices - camera.position) @ np.linalg.inv(to_world) + middle).round().astype(int).T
    unseen = np.count_nonzero(~ndimage.maximum_filter(hit, 3)[rows, columns])
    section.check(
        "The picture covers every vertex, to a pixel", f"{unseen:,} of {len(rows):,} are left out", not unseen
    )


def _from_chain(points: HostArray) -> HostArray:
    """The signed distance to the nearest ring."""
    local = (np.roll(points - (x, 0, 0), -axis - 1, axis=1).T for x, axis in LINKS)
    return np.min([np.hypot(np.hypot(x, y) - RING, z) - WIRE for x, y, z in local], axis=0)


def scan() -> HostArray:
    """A lumpy ball, with half a voxel of noise in range."""
    polar = np.linspace(0, np.pi, FULL_LINES, dtype=np.float32)[:, None]
    angle = np.linspace(0, 2 * np.pi, 3 * FULL_LINES // 2, dtype=np.float32)
    x, y, z = np.sin(polar) * np.cos(angle), np.sin(polar) * np.sin(angle), np.cos(polar)
    radius = FULL_RADIUS * (1 + 0.15 * np.sin(5 * x) * np.sin(4 * y) * np.cos(3 * z))
    radius += 0.5 * np.random.default_rng(0).random(radius.shape, np.float32)
    return np.stack([radius * x, radius * y, radius * z], axis=-1).reshape(-1, 3)
