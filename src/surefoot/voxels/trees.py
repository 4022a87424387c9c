"""VDB's tree, which both file formats store: a root, upper nodes of 32³ slots, lower nodes of 16³, and leaves.

A slot holds a child or a tile. Sorted keys follow a walk through the tree, so a node's children are one run.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from surefoot.io.paths import damaged
from surefoot.runtime import host
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError, OutOfMemoryError
from surefoot.runtime.sizes import format_bytes
from surefoot.voxels import cells
from surefoot.voxels.channels import FLOAT16, FLOAT32, INT32, Channel, alike
from surefoot.voxels.tiles import parents
from surefoot.voxels.topology import Topology

LOWER, UPPER, ROOT = range(3)  # Each is also the level of the tiles that such a node holds.
SLOTS = 16**3, 32**3  # of a lower and an upper node
TILE_BYTES = 128  # of memory at most, while a file's tiles are gathered and sorted


class Members(NamedTuple):
    """The children, or the tiles, of all nodes of one level, in order."""

    numbers: HostArray  # a child's place in the level below, or among the leaves; a tile's among the topology's tiles
    nodes: HostArray  # the place of the node that holds it
    slots: HostArray
    starts: HostArray  # Node n holds the members from starts[n] up to starts[n + 1].

    def of(self, node: int) -> slice:
        return slice(int(self.starts[node]), int(self.starts[node + 1]))


class Nodes(NamedTuple):
    keys: HostArray  # rising
    children: Members
    tiles: Members


class Tree(NamedTuple):
    lower: Nodes
    upper: Nodes  # the root's children
    root_tiles: HostArray  # their places among the topology's tiles


class Tiles(NamedTuple):
    """Some tiles of one level, as a file has them."""

    level: int
    keys: HostArray
    active: HostArray
    values: HostArray


def grouped(topology: Topology) -> Tree:
    """The nodes that hold a topology's leaves and tiles."""
    tile_keys, levels, _ = topology.host_tiles
    lower = _nodes(LOWER, topology.host_keys, tile_keys, levels)
    return Tree(lower, _nodes(UPPER, lower.keys, tile_keys, levels), np.flatnonzero(levels == ROOT))


def _nodes(level: int, child_keys: HostArray, tile_keys: HostArray, levels: HostArray) -> Nodes:
    tiles, span = np.flatnonzero(levels == level), cells.SPANS[level + 1]
    keys = cells.distinct(parents(child_keys, level + 1), parents(tile_keys[tiles], level + 1))

    def members(numbers: HostArray, held: HostArray) -> Members:
        starts = np.append(np.searchsorted(held, keys), len(held))
        nodes = cells.positions(keys, parents(held, level + 1))
        return Members(numbers, nodes, held % span // cells.SPANS[level], starts)

    return Nodes(keys, members(np.arange(len(child_keys)), child_keys), members(tiles, tile_keys[tiles]))


def root_keys(origins: HostArray) -> HostArray:
    """The keys of the root's children or tiles, from the (n, 3) origins in a file."""
    if (origins % cells.EDGES[ROOT]).any():
        raise damaged(f"a node's origin is no multiple of {cells.EDGES[ROOT]}")
    if origins.size:
        cells.check_range("a grid", origins.min(axis=0), origins.max(axis=0).astype(np.int64) + cells.EDGES[ROOT] - 1)
    return cells.keys_of(origins)


def slot_keys(level: int, node_keys: Any, slots: HostArray) -> HostArray:
    """The keys of what lies in the slots of lower or upper nodes."""
    return node_keys + slots * cells.SPANS[level]


def stored(tiles: Tiles, background: Any) -> Tiles:
    """Without those that are inactive and hold the background, which a grid leaves out."""
    keep = tiles.active | ~alike(tiles.values, background)
    return Tiles(tiles.level, tiles.keys[keep], tiles.active[keep], tiles.values[keep])


def assembled(
    keys: HostArray, masks: HostArray, leaves: HostArray, tiles: Sequence[Tiles], background: Any
) -> tuple[Topology, Channel]:
    """A file's leaves and tiles, in any order, as a grid holds them. `background` has the channel's type."""
    if (keys[1:] < keys[:-1]).any():
        check_room(leaves.nbytes)
        order = np.argsort(keys)
        keys, masks, leaves = keys[order], masks[order], leaves[order]
    none = Tiles(LOWER, keys[:0], np.empty(0, bool), leaves[:0, 0, 0, 0])
    parts = [none, *(stored(part, background) for part in tiles)]
    tile_keys = np.concatenate([part.keys for part in parts])
    order = np.argsort(tile_keys)
    levels = np.concatenate([np.full(len(part.keys), part.level, np.uint8) for part in parts])[order]
    active = np.concatenate([part.active for part in parts])[order]
    topology = Topology(keys, masks, tile_keys[order], levels, active)
    if overlapping(topology):
        raise damaged("two nodes lie in the same place")
    return topology, Channel(leaves, np.concatenate([part.values for part in parts])[order], background)


def overlapping(topology: Topology) -> bool:
    keys, tile_keys = topology.keys, topology.tile_keys
    lasts = tile_keys + (cells.SPANS[topology.tile_levels] - 1)
    covered = np.searchsorted(keys, tile_keys) != np.searchsorted(keys, lasts, "right")
    return bool(covered.any() or (tile_keys[1:] <= lasts[:-1]).any() or (keys[1:] == keys[:-1]).any())


def narrowed(values: HostArray, item: tuple[int, ...], name: str) -> HostArray:
    """A file's values in a channel's type. Floats are rounded; integers must fit, in float32 if they are vectors."""
    dtype = FLOAT32 if item or values.dtype.kind == "f" else INT32
    if values.dtype in (dtype, FLOAT16):
        return values
    with np.errstate(over="ignore", invalid="ignore"):
        result = values.astype(dtype)
    lost = np.isinf(result) & np.isfinite(values) if values.dtype.kind == "f" else result != values
    if lost.any():
        value = values[lost].flat[0]
        raise InputError(
            f"grid {name!r} holds {value} as {values.dtype}, which {dtype} cannot hold; scale it down first"
        )
    return result


def check_room(count: int) -> None:
    """Refuse a result of `count` bytes that the host cannot hold."""
    if count > (free := host.free_bytes(count)):
        raise OutOfMemoryError(
            f"a grid needs {format_bytes(count)} of memory, and {format_bytes(free)} are free; free some, or crop it"
        )
