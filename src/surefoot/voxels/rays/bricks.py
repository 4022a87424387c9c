"""The index by which rays skip empty space. It depends on the topology alone, and NumPy builds it for both devices.

Interpolation reads across the borders of leaves, so rays cross *bricks*, which lie half a leaf off. A brick has the
slots of 2 × 2 × 2 cells, and rays cross only its middle: they then find all within MARGIN voxels with no search. Among
large tiles a brick is as large as they are, so the index grows with the number of leaves and tiles, not their size.

The bricks hang in a tree whose nodes have 4 × 4 × 4 children, and which is only as deep as the grid is wide.
"""

import itertools
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.entry import open_call
from surefoot.voxels import cells
from surefoot.voxels.grid import Grid
from surefoot.voxels.topology import Bounds, Topology, bounds_of

NOTHING = -1  # A slot is a leaf's number, NOTHING, or NOTHING - 1 - a tile's number.
MARGIN = cells.EDGE // 2
BATCH = 2**13  # nodes that are split at once

_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))


class Bricks(NamedTuple):
    """The tree counts voxels from `origin`, so that a child's corner is a multiple of its side."""

    nodes: Array  # int64 (nodes, 4): a bit for each child that is a node, or a brick; the first of each of those
    slots: Array  # int32 (bricks, 8), by 4 x + 2 y + z. The first brick stands for all empty space.
    origin: HostArray
    top: int  # the root's children have a side of 2^top voxels
    bounds: Bounds  # of the leaves, the tiles and the extent


_KNOWN: WeakKeyDictionary[Topology, dict[Bounds | None, Bricks]] = WeakKeyDictionary()


def bricks_of(grid: Grid) -> Bricks:
    """Where the grid's arrays are. They last as long as its topology does."""
    known = _KNOWN.setdefault(grid.topology, {})
    if grid.extent not in known:
        bricks = _built(grid.topology, grid.extent)
        if grid.device != "cpu":
            with open_call(grid.topology.keys, to="cupy") as call:
                bricks = bricks._replace(nodes=call.place(bricks.nodes), slots=call.place(bricks.slots))
        known[grid.extent] = bricks
    return known[grid.extent]


def _built(topology: Topology, extent: Bounds | None) -> Bricks:
    cubes = _cubes(topology)
    ends = [np.array(extent, np.int64) >> 3] if extent else []
    ends += [np.array([at.min(axis=0), at.max(axis=0) + 4**depth - 1]) for depth, (at, _) in cubes.items()]
    first, last = (pick(np.concatenate(ends or [np.zeros((1, 3), np.int64)]), axis=0) for pick in (np.min, np.max))
    largest = 4 ** max(cubes, default=0)
    start = (first // largest - 1) * largest
    depths = (int((last - start).max()).bit_length() + 1) // 2

    tables, at, held = [], np.empty((0, 3), np.int64), np.empty(0, np.int64)
    for depth in range(depths):
        if depth in cubes:
            at, held = np.concatenate([at, cubes[depth][0] - start >> 2 * depth]), np.append(held, cubes[depth][1])
        _, some, parents = np.unique((at >> 2) @ [2**42, 2**21, 1], return_index=True, return_inverse=True)
        tables.append(np.full((max(len(some), 1), 4, 4, 4), NOTHING, np.int32))
        tables[-1][(parents, *(at & 3).T)] = held
        at, held = at[some] >> 2, np.arange(len(some))

    bounds = bounds_of(cells.EDGE * first, cells.EDGE * last + cells.EDGE - 1)
    return Bricks(*_tree(tables), cells.EDGE * start + MARGIN, 2 * depths + 1, bounds)


def _cubes(topology: Topology) -> dict[int, tuple[HostArray, HostArray]]:
    """The first cells and the slots of leaves and tiles, by `depth`: their side is 4^depth cells."""
    at, levels = topology.tile_origins.astype(np.int64) >> 3, topology.host_tiles.levels
    slots, leaves = NOTHING - 1 - np.arange(len(at)), topology.origins.astype(np.int64) >> 3
    found = {
        0: (np.concatenate([leaves, at[levels == 0]]), np.append(np.arange(len(leaves)), slots[levels == 0])),
        2: (at[levels == 1], slots[levels == 1]),
        4: ((at[levels == 2, None] + 4**4 * _CORNERS).reshape(-1, 3), slots[levels == 2].repeat(len(_CORNERS))),
    }
    return {depth: some for depth, some in found.items() if len(some[0])}


def _tree(tables: list[HostArray]) -> tuple[HostArray, HostArray]:
    """A table has the children of cubes: each is a negative slot, or else a leaf, or a row of the table before."""
    nodes, slots, touches = [], [np.full((1, 8), NOTHING, np.int32)], [None]
    for table in tables[:-1]:
        touches.append(_touches(table, touches[-1]))
    todo = np.array([[0] + 7 * [NOTHING]], np.int32)
    for table, touch in zip(reversed(tables), reversed(touches), strict=True):
        if not len(todo):
            break
        parts = [_split(todo[start : start + BATCH], table, touch) for start in range(0, len(todo), BATCH)]
        masks, todo, bricks = map(np.concatenate, zip(*parts, strict=True))
        nodes.append(masks)
        slots.append(bricks)
    masks = np.concatenate(nodes)
    counts = np.bitwise_count(masks).astype(np.int64)
    return np.hstack([masks.view(np.int64), 1 + counts.cumsum(axis=0) - counts]), np.concatenate(slots)


def _touches(table: HostArray, of_children: Array) -> Array:
    """A node reaches only into the first cells of later cubes. Whether those hold anything, as each of its 8."""
    found = np.empty((len(table), len(_CORNERS)), bool)
    for corner, sides in enumerate(_CORNERS.tolist()):
        children = table[(slice(None), *(slice(1 if side else 4) for side in sides))].reshape(len(table), -1)
        some = children != NOTHING
        if of_children is not None:
            some[children >= 0] = of_children[children[children >= 0], corner]
        found[:, corner] = some.any(axis=1)
    return found


def _split(nodes: HostArray, table: HostArray, touches: Array) -> tuple[HostArray, HostArray, HostArray]:
    """The two masks of nodes that are given as 8 cubes each; and the 8 cubes of each child node, and of each brick."""
    parts = np.empty((len(nodes), 5, 5, 5), np.int32)
    for cube, sides in zip(nodes.T, _CORNERS.tolist(), strict=True):
        part = parts[(slice(None), *(slice(4 * side, 4 + side) for side in sides))]
        part[...] = cube[:, None, None, None]
        part[cube >= 0] = table[(cube[cube >= 0], *(slice(1 if side else 4) for side in sides))]
    some = _any_of_eight(parts != NOTHING)
    places = np.arange(parts.size, dtype=np.int32).reshape(parts.shape)[:, :4, :4, :4][some]
    cubes = parts.take(places[:, None] + _CORNERS @ [25, 5, 1])
    inner, ends = np.zeros_like(some), some
    if touches is None:
        children = cubes[:0], cubes
    else:
        cubes[(cubes >= 0) & ~touches[np.maximum(cubes, 0), np.arange(len(_CORNERS))]] = NOTHING
        inner[some], ends = (cubes >= 0).any(axis=1), some.copy()
        ends[some] = (cubes != NOTHING).any(axis=1) & ~inner[some]
        children = cubes[inner[some]], cubes[ends[some]]
    masks = np.packbits(np.stack([inner, ends], axis=1).reshape(-1, 2, 64), axis=2, bitorder="little")
    return masks.view(np.uint64)[..., 0], *children


def _any_of_eight(flags: HostArray) -> HostArray:
    flags = flags[:, 1:] | flags[:, :-1]
    flags = flags[:, :, 1:] | flags[:, :, :-1]
    return flags[..., 1:] | flags[..., :-1]
