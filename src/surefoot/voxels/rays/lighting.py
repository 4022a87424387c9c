"""The light in fog, on a lattice of points."""

import math

import numpy as np

from surefoot.primitives import spans
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.pieces import Piece
from surefoot.voxels.rays import jobs, outlines
from surefoot.voxels.rays.cameras import Camera
from surefoot.voxels.rays.jobs import Aim
from surefoot.voxels.rays.looks import Look
from surefoot.voxels.rays.scenes import Scene
from surefoot.voxels.rays.tracing import Tracer

MOST_LIGHTS = 2**20  # points of the lattice, unless the picture has fewer pixels
MOST_ALONG = 512  # of those, on one axis
UNLIT = 80  # the optical depth behind which no light is left, however often it is scattered
STRAYS = 0.001  # of the fog in view, on each side, which may take the light of the lattice's edge
SMALLER = 8  # times less room, from which a lattice on a part of the scene is worth that


def lit(call: Call, tracer: Tracer, look: Look, camera: Camera, size: tuple[int, int]) -> Array:
    """The light that reaches the lattice, which the scene's job is told of."""
    scene, transform = look.scene, look.scene.grid.transform
    low, high = _box(scene, camera, size)
    sides, spacing, most = high - low, 1.0, max(min(math.prod(size), MOST_LIGHTS), 8)
    while math.prod(shape := np.clip(np.ceil(sides / spacing) + 1, 2, MOST_ALONG).astype(int).tolist()) > most:
        spacing *= 1.05
    steps = sides / np.subtract(shape, 1)
    # Beside windows, it could split a cached block that they need whole.
    light = (call.between_passes if tracer.whole else call.host_result)((math.prod(shape),), np.uint8)

    job, (forward, down, right) = jobs.copied(scene.job), (transform.linear * steps).T
    jobs.filled(job["source"], aim=Aim.LATTICE, position=transform.linear @ (low + scene.bricks.origin))
    jobs.filled(job["source"], forward=forward, down=down, right=right, rows=shape[1], columns=shape[2])
    job["look"]["deepest"] = UNLIT

    def needs(count: int) -> int:
        return count + (0 if look.table is None else look.table.nbytes) + tracer.needs(count)

    def compute(span: slice, state: None) -> Piece:
        part, writes = spans.destination(call, light[span])
        some, table = jobs.copied(job), None if look.table is None else call.read(look.table)
        some["source"]["first"] = span.start
        jobs.point(some["look"], table=table)
        jobs.point(some["found"], flags=part)
        tracer.trace(some, len(part))
        return Piece(writes)

    spans.run(call, "lighting", len(light), needs, compute, steps=scene.steps)
    jobs.filled(scene.job["look"], light_corner=low, light_scale=1 / steps, light_shape=shape)
    return light


def _box(scene: Scene, camera: Camera, size: tuple[int, int]) -> tuple[HostArray, HostArray]:
    """In the tree's voxels: the scene's, unless the fog in view takes up little of that."""
    grid, whole = scene.grid, (scene.job["scene"]["low"], scene.job["scene"]["high"])
    if scene.job["scene"]["visits_empty"]:
        return whole
    lows, highs, voxels = outlines.clumps_of(grid.topology)
    seen = (grid.transform.to_world((lows + highs) / 2) - camera.position) @ np.transpose(camera.axes)
    radii = (highs - lows) @ grid.transform.voxel_size / 2
    depths = np.ones(len(seen)) if camera.span else seen[:, 2] + radii
    reach = depths[:, None] * np.multiply(size, camera.pixel(size) / 2) + radii[:, None]
    shown = (seen[:, 2] > -radii) & (np.abs(seen[:, :2]) <= reach).all(axis=1)
    if not shown.any():
        return whole
    weights = voxels[shown] * (depths[shown].min() / depths[shown]) ** 2
    low = np.maximum(_least(lows[shown], weights) - scene.bricks.origin, whole[0])
    high = np.minimum(-_least(-highs[shown], weights) - scene.bricks.origin, whole[1])
    return (low, high) if (low < high).all() and SMALLER * np.prod(high - low) < np.prod(whole[1] - whole[0]) else whole


def _least(places: HostArray, weights: HostArray) -> HostArray:
    """Along each axis, but for strays."""
    order = places.argsort(axis=0)
    firsts = (weights[order].cumsum(axis=0) >= STRAYS * weights.sum()).argmax(axis=0)
    return places[order[firsts, range(3)], range(3)]
