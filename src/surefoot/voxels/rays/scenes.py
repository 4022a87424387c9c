"""A grid as rays see it: where it is, and what counts as solid or as fog."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from surefoot.runtime.arrays import HostArray
from surefoot.voxels import channels
from surefoot.voxels.channels import INT32, Channel
from surefoot.voxels.contours.planning import contour_of
from surefoot.voxels.grid import Grid
from surefoot.voxels.rays import jobs
from surefoot.voxels.rays.bricks import Bricks, bricks_of
from surefoot.voxels.rays.jobs import Record, Seek
from surefoot.voxels.surfaces import CAP
from surefoot.voxels.topology import Bounds
from surefoot.voxels.transforms import Transform

LEAST_FLOAT = float(np.finfo(np.float32).tiny)
MOST_FLOAT = float(np.finfo(np.float32).max)
MOST_STEPS = 4096  # of one ray, for planning: few cross more voxels


class Plane(NamedTuple):
    point: HostArray
    normal: HostArray  # of unit length


class Scene(NamedTuple):
    """The job lacks only its rays, and the addresses of arrays."""

    grid: Grid
    bricks: Bricks
    seek: Seek
    job: Record
    shape: Channel | None
    paint: Channel | None = None

    @property
    def steps(self) -> int:
        first, last = self.bricks.bounds
        return min(sum(last) - sum(first), MOST_STEPS)


def of_surface(grid: Grid, iso: float | None) -> Scene:
    """The one that `to_mesh` gives."""
    channel, contour = contour_of(grid, iso)
    capped, below = grid.extent is not None, contour.below
    scene = _scene(grid, Seek.SURFACE, channel, grid.dense_bounds if capped else None, CAP if capped else 1)
    jobs.filled(scene.job["look"], level=contour.level, scale=-1 if below else 1, least=LEAST_FLOAT if below else 0)
    jobs.filled(scene.job["scene"], capped=capped, visits_empty=contour.clips)
    return scene


def of_blocks(grid: Grid) -> Scene:
    """Rays move by half a voxel, so that they step from block to block."""
    scene = _scene(grid, Seek.BLOCKS, None, None, 2)
    scene.job["scene"]["offset"] += 0.5
    return scene


def of_fog(grid: Grid, channel: Channel, box: Bounds | None, low: float, high: float, density: float) -> Scene:
    """`density` is per world unit, where the value is `high`."""
    shows = (float(channel.background) - low) * (high - low) > 0
    capped = shows and box is not None  # The background would be a skin around the box.
    scene = _scene(grid, Seek.FOG, channel, box, CAP if capped else 1)
    jobs.filled(scene.job["look"], level=low, scale=scale_of(low, high), most=1, density=density, stride=jobs.VAST)
    jobs.filled(scene.job["scene"], visits_empty=shows, capped=capped)
    return scene


def of_section(grid: Grid) -> Scene:
    scene = _scene(grid, Seek.SECTION, None, grid.dense_bounds, 0.5)
    jobs.filled(scene.job["scene"], capped=True, visits_empty=grid.dense_bounds is not None)
    return scene


def cut(scene: Scene, plane: Plane) -> None:
    transform = scene.grid.transform
    along = plane.normal @ transform.linear
    reach = plane.normal @ (plane.point - transform.origin)
    jobs.filled(scene.job["scene"], cut=True, plane=(*plane.normal, reach), plane_normal=along / np.abs(along).max())


def painted(scene: Scene, channel: Channel, low: float, high: float) -> Scene:
    _describe(scene.job["scene"]["paint"], channel, nearest=channel.dtype == INT32 or scene.seek == Seek.BLOCKS)
    jobs.filled(scene.job["look"], painted=True, paint_level=low, paint_scale=scale_of(low, high))
    return scene._replace(paint=channel)


def scale_of(low: float, high: float) -> float:
    return min(max(1 / (high - low), -MOST_FLOAT), MOST_FLOAT)


def _scene(grid: Grid, seek: Seek, shape: Channel | None, box: Bounds | None, margin: float) -> Scene:
    bricks = bricks_of(grid)
    job = jobs.copied(_placed(grid.transform, tuple(bricks.origin.tolist()), bricks.top, box or bricks.bounds, margin))
    if shape:
        _describe(job["scene"]["shape"], shape, nearest=False)
    return Scene(grid, bricks, seek, job, shape)


@lru_cache(maxsize=64)
def _placed(transform: Transform, origin: tuple[int, ...], top: int, box: Bounds, margin: float) -> Record:
    job, to_tree, (first, last) = jobs.record(jobs.JOB), np.linalg.inv(transform.linear), np.subtract(box, origin)
    jobs.filled(job["scene"], to_tree=to_tree, offset=np.negative(origin), to_world=to_tree.T / np.abs(to_tree).max())
    jobs.filled(job["scene"], low=first - margin, high=last + margin, first=first, last=last, top=top)
    return job


def _describe(values: Record, channel: Channel, *, nearest: bool) -> None:
    kind, background = channels.TYPES.index(channel.dtype), channel.background
    jobs.filled(values, background=background, kind=kind, components=background.size, nearest=nearest)
