"""What each node tells of the active voxels under it: their box, and their least and greatest value.

As in NanoVDB, vectors are ordered by their length, and NaN does not count.
"""

from typing import NamedTuple

import numpy as np

from surefoot.runtime.arrays import HostArray
from surefoot.voxels import cells
from surefoot.voxels.channels import FLOAT32, Channel
from surefoot.voxels.topology import Topology, leaf_boxes, unpacked

_BATCH = 256  # leaves, which stay in the cache
_NO_BOX = np.array([[2**31 - 1] * 3, [-(2**31)] * 3], np.int32)


class Summaries(NamedTuple):
    boxes: HostArray  # (n, 2, 3): the first and the last voxel
    extremes: HostArray  # (2, n) or (2, n, 3), in float64. NaN where there is none.

    @property
    def active(self) -> HostArray:
        return self.boxes[:, 0, 0] <= self.boxes[:, 1, 0]

    def pick(self, which: HostArray | slice) -> "Summaries":
        return Summaries(self.boxes[which], self.extremes[:, which])


def of_leaves(topology: Topology, channel: Channel) -> Summaries:
    masks, (some, firsts, lasts) = topology.masks, leaf_boxes(topology)
    boxes = np.tile(_NO_BOX, (len(masks), 1, 1))
    boxes[some, 0], boxes[some, 1] = firsts, lasts
    extremes = np.empty((2, len(masks), *channel.item))
    for at in range(0, len(masks), _BATCH):
        batch = slice(at, at + _BATCH)
        values = channel.leaves[batch].reshape(-1, cells.VOXELS, *channel.item)
        extremes[:, batch] = _leaf_extremes(values, unpacked(masks[batch]))
    return Summaries(boxes, extremes)


def _leaf_extremes(values: HostArray, active: HostArray) -> list[HostArray]:
    measures = _measures(values, values.ndim == 3)
    # With all its bits set, an inactive voxel is NaN. This is several times quicker than a choice by `where`.
    measures = (measures.view(f"i{measures.itemsize}") | active.view(np.int8) - 1).view(measures.dtype)
    ends = [best.reduce(measures, axis=1) for best in (np.fmin, np.fmax)]
    if values.ndim == 2:
        return ends
    vectors = (values[np.arange(len(values)), (measures == end[:, None]).argmax(axis=1)] for end in ends)
    return [np.where(np.isnan(ends[0][:, None]), np.nan, found) for found in vectors]


def _measures(values: HostArray, vectors: bool) -> HostArray:
    if vectors:
        return np.einsum("...i,...i", values, values, dtype=np.float64)
    return values.astype(np.promote_types(values.dtype, FLOAT32), copy=False)


def of_tiles(topology: Topology, channel: Channel) -> Summaries:
    lows = topology.tile_origins
    boxes = np.stack([lows, lows + (cells.EDGES[topology.tile_levels, None] - 1)], axis=1).astype(np.int32)
    extremes = np.array([channel.tiles, channel.tiles], np.float64)
    boxes[~topology.tile_active], extremes[:, ~topology.tile_active] = _NO_BOX, np.nan
    return Summaries(boxes, extremes)


def merged(count: int, *groups: tuple[Summaries, HostArray]) -> Summaries:
    """Of `count` nodes, from those of their members. A group comes with the number of each member's node."""
    nodes = np.concatenate([numbers for _, numbers in groups])
    member_boxes = np.concatenate([members.boxes for members, _ in groups])
    member_extremes = np.concatenate([members.extremes for members, _ in groups], axis=1)
    boxes = np.tile(_NO_BOX, (count, 1, 1))
    extremes = np.full((2, count, *member_extremes.shape[2:]), np.nan)
    for end, (best, start) in enumerate([(np.minimum, np.inf), (np.maximum, -np.inf)]):
        for axis in range(3):
            best.at(boxes[:, end, axis], nodes, member_boxes[:, end, axis])
        measures, bests = _measures(member_extremes[end], extremes.ndim == 3), np.full(count, start)
        known = ~np.isnan(measures)
        best.at(bests, nodes[known], measures[known])
        winners = measures == bests[nodes]
        extremes[end, nodes[winners]] = member_extremes[end, winners]
    return Summaries(boxes, extremes)
