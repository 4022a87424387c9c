"""Where a grid's voxels are, in brief: for framing it, and for lighting it. Each summary lasts as its topology does."""

import itertools
import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from surefoot.runtime import arrays
from surefoot.runtime.arrays import HostArray
from surefoot.voxels import cells
from surefoot.voxels.grid import Grid
from surefoot.voxels.topology import Topology, active_boxes, leaf_boxes

RUN = 64  # boxes in a row, which mostly lie together
MOST_CLUMPS = 2**13  # of leaves, and of tiles; unless they lie in more cubes of 128 voxels

_PROBES = np.array([way for way in itertools.product(range(-2, 3), repeat=3) if math.gcd(*way) == 1])


class Clumps(NamedTuple):
    """Boxes that hold all active voxels and all tiles, as far as interpolation spreads them."""

    lows: HostArray  # (clumps, 3)
    highs: HostArray
    voxels: HostArray  # how many of those each has


_OUTLINES: WeakKeyDictionary[Topology, HostArray] = WeakKeyDictionary()
_CLUMPS: WeakKeyDictionary[Topology, Clumps] = WeakKeyDictionary()


def outline(grid: Grid) -> HostArray:
    """Some 100 points that nearly span the hull of the active voxels: in the world, but from the grid's origin."""
    if (topology := grid.topology) not in _OUTLINES:
        lows, highs = active_boxes(topology)
        if not len(lows):
            lows = highs = np.zeros((1, 3), np.int32)
        best = _farthest(lows, highs)
        _OUTLINES[topology] = np.where(_PROBES > 0, highs[best] + 0.5, lows[best] - 0.5)
    return _OUTLINES[topology] @ grid.transform.linear.T


def _farthest(lows: HostArray, highs: HostArray) -> list[int]:
    """A box that reaches farthest along each probe. Only runs whose own box passes all first boxes are searched."""
    ends = np.empty((6, -(-len(lows) // RUN) * RUN), np.int32)
    ends[:3, : len(lows)], ends[3:, : len(lows)] = -lows.T, highs.T
    ends[:, len(lows) :] = ends[:, len(lows) - 1, None]
    runs = ends.reshape(6, -1, RUN)
    firsts, hulls, best = runs[:, :, 0].astype(np.float64), runs.max(axis=2).astype(np.float64), []
    for way in np.maximum(np.hstack([-_PROBES, _PROBES]), 0.0):
        reaches = way @ firsts
        some = np.append(reaches.argmax(), np.flatnonzero(way @ hulls > reaches.max()))
        run, box = divmod(int((way @ runs[:, some].reshape(6, -1)).argmax()), RUN)
        best.append(int(some[run]) * RUN + box)
    return best


def clumps_of(topology: Topology) -> Clumps:
    if topology not in _CLUMPS:
        (some, firsts, lasts), (keys, levels, _) = leaf_boxes(topology), topology.host_tiles
        counts, corners = np.bitwise_count(arrays.to_numpy(topology.masks)).sum(axis=1), topology.tile_origins
        leaves = _clumped(topology.host_keys[some], firsts, lasts, counts[some])
        tiles = _clumped(keys, corners, corners + cells.EDGES[levels, None] - 1, cells.EDGES[levels] ** 3.0)
        _CLUMPS[topology] = Clumps(*map(np.concatenate, zip(leaves, tiles, strict=True)))
    return _CLUMPS[topology]


def _clumped(keys: HostArray, firsts: HostArray, lasts: HostArray, voxels: HostArray) -> Clumps:
    """The cells of a cube of 128 voxels follow each other, and their keys differ in the last 12 bits."""
    starts = np.flatnonzero(np.diff(keys >> 12 if len(keys) > MOST_CLUMPS else keys, prepend=-1))
    lows, highs = np.minimum.reduceat(firsts, starts) - 1.0, np.maximum.reduceat(lasts, starts) + 1.0
    return Clumps(lows, highs, np.add.reduceat(voxels, starts, dtype=np.float64))
