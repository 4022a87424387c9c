"""From large cells to leaves. A cell that the band does not reach is a tile or nothing; any other is looked into."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.voxels import cells, filling, passes, placement, tiles
from surefoot.voxels.cells import EDGE, EDGES, VOXELS
from surefoot.voxels.channels import LEAF, Channel
from surefoot.voxels.distances import lattices
from surefoot.voxels.distances.bodies import Body
from surefoot.voxels.distances.lattices import Job
from surefoot.voxels.distances.tasks import Found, Search, Verdict
from surefoot.voxels.topology import Topology, unpacked

NEAR_HALF = 0.25  # Farther from a winding number of 0.5, a hole's rim is nearer than the surface across it.
CAUTION = 2  # for the distance to that surface, where it decides what is looked into
ROUNDING = 1e-4  # steps, of a distance in float32

_POINTS = np.indices(LEAF).reshape(3, -1).T
_KEY_STEPS = [cells.keys_of(_POINTS * edge) - cells.keys_of((0, 0, 0)) for edge in EDGES]


class Shape(NamedTuple):
    """What is made of a body. Lengths are in a voxel's longest side."""

    shift: float
    band: float
    winds: bool
    scale: float  # from lengths to a level set's values; or 0, for ones in the band and inside
    finds_buried: bool = False

    @property
    def reach(self) -> float:
        return abs(self.shift) + self.band

    @property
    def background(self) -> np.float32:
        return np.float32(self.band * self.scale)


class Made(NamedTuple):
    topology: Topology
    channel: Channel
    found: int = 0  # the bits of Found
    buried: HostArray = tiles.NO_TILES.keys  # the keys of the leaves in which faces are


def descend(call: Call, body: Body | None, shape: Shape) -> Made:
    background, inside = shape.background, [tiles.NO_TILES.keys] * 3
    room = {"": filling.blank(background)}
    if body is None:
        leaves, values = (placement.placed(call, array) for array in (room[""].leaves, room[""].tiles))
        return Made(placement.new_topology(call, inside[0], tiles.NO_TILES), Channel(leaves, values, background))
    origins = _covering(body, EDGE * EDGES[body.level])
    for level in range(body.level, -1, -1):
        keys, inside[level] = _classified(call, body, shape, origins, level)
        origins = _lattices_in(body, keys, level) if level else cells.origins_of(keys)
        fewest = min(body.area / EDGE**2, len(keys) * (int(EDGES[level]) // EDGE) ** 2) if level else len(keys)
        placement.check_leaves(call, room, int(fewest))

    leaves, masks = passes.new_leaves(call, len(keys), background), call.new_result((len(keys), EDGE), np.uint64)
    flags = lattices.evaluate(call, _job("making leaves", body, shape, 1), origins, leaves, masks)
    flat, buried = lattices.is_flat(flags), keys[flags & Found.BURIED != 0]
    inside[0] = cells.distinct(inside[0], keys[flat & (flags & Found.INSIDE != 0)])
    keys, (filled, _) = keys[~flat], tiles.merged(tiles.of_levels(inside, active=not shape.scale), [])
    values = np.full(len(filled.keys), -background if shape.scale else 1, np.float32)
    placed = [placement.placed(call, array) for array in (keys, *filled, values)]
    topology = Topology(placed[0], masks[: len(keys)], *placed[1:4]).remembering(keys, filled)
    channel = Channel(leaves[: len(keys)], placed[4], background)
    return Made(topology, channel, int(np.bitwise_or.reduce(flags)), buried)


def _classified(call: Call, body: Body, shape: Shape, origins: HostArray, level: int) -> tuple[HostArray, HostArray]:
    """The sorted keys of the cells that the band may reach, and of the others that are inside."""
    job = _job("finding the surface", body, shape, int(EDGES[level]))
    values, masks = call.host_result((len(origins), VOXELS), np.float32), np.empty((len(origins), EDGE), np.uint64)
    flags = lattices.evaluate(call, job, origins, values, masks)
    firsts, flat = cells.keys_of(origins)[:, None], lattices.is_flat(flags)
    keys = firsts[~flat] + _KEY_STEPS[level]
    near, whole = unpacked(masks[: len(keys)]), firsts[flat & (flags & Found.INSIDE != 0)]
    inside = keys[~near & (values[: len(keys)] < 0)]
    return cells.distinct(keys[near]), cells.distinct(inside, whole + _KEY_STEPS[level])


def half_diagonal(linear: HostArray) -> float:
    return max(math.hypot(*linear @ (1, *signs)) for signs in itertools.product((-1, 1), repeat=2)) / 2


def _job(stage: str, body: Body, shape: Shape, step: int) -> Job:
    linear, half = body.linear * step, (1 - 1 / step) / 2 + ROUNDING * (step > 1)
    sides, radius, voxel = np.linalg.norm(linear, axis=0), 2 * half * half_diagonal(linear), 2**body.bits
    scales = sides * np.linalg.svd(linear / sides, compute_uv=False).min()
    search = Search(body.linear / voxel, scales, shape.reach, half, radius, shape.winds)
    place = body.box, 1 / np.linalg.norm(np.linalg.inv(search.linear), axis=1), bool(np.linalg.det(linear) < 0)
    holed = float(len(body.rim) > 0)
    if step > 1:
        verdict = Verdict(shape.shift, shape.band + radius, 1, 1, holed, CAUTION / sides, *place)
    else:  # In a level set, a voxel at just the band's width is inactive on either side.
        band = shape.band - (ROUNDING + 2 / voxel) * bool(shape.scale)
        verdict = Verdict(shape.shift, band, shape.scale, float(shape.background), holed * NEAR_HALF, 1 / sides, *place)
    return Job(stage, body, step, search, verdict, shape.finds_buried and step == 1)


def _covering(body: Body, width: int) -> HostArray:
    """The first voxels of the lattices of this width that meet the mesh's box."""
    first = body.low // width
    return (np.indices(tuple(body.high // width - first + 1)).reshape(3, -1).T + first) * width


def _lattices_in(body: Body, keys: HostArray, level: int) -> HostArray:
    """Those that fill these cells with the cells of the next level, so far as they meet the mesh's box."""
    width = EDGE * EDGES[level - 1]
    corners = np.indices(3 * (EDGES[level] // width,)).reshape(3, -1).T * width
    origins = (cells.origins_of(keys)[:, None] + corners).reshape(-1, 3)
    return origins[((origins + width > body.low) & (origins <= body.high)).all(axis=1)]
