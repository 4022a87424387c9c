"""From a grid's buffer to a grid. The walk follows the offsets a level at a time, so nodes may lie in any order."""

from typing import Any, NamedTuple

import numpy as np

from surefoot.io.paths import damaged
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError
from surefoot.voxels import cells, trees
from surefoot.voxels.channels import alike
from surefoot.voxels.grid import KINDS, Grid
from surefoot.voxels.nvdb import blind, checksums, layout, leaves
from surefoot.voxels.nvdb.layout import ALIGNMENT, HEADER, MAJOR, MAJOR_SHIFT, ValueType
from surefoot.voxels.transforms import Transform

_BATCH = 2**18  # slots that are looked at together


class _Level(NamedTuple):
    """Nodes, or leaves, in the order of the walk."""

    keys: HostArray
    offsets: HostArray


def check_signature(header: Any, magic: bytes) -> None:
    """Of a segment or a grid."""
    if header["magic"] not in (layout.EITHER_MAGIC, magic):
        raise damaged(f"{bytes(header['magic'])!r} stands where {magic!r} should")
    if (major := header["version"] >> MAJOR_SHIFT) != MAJOR:
        raise InputError(f"it is of NanoVDB's version {major}, not {MAJOR}; convert it to .vdb with the same version")


def type_of(header: Any) -> ValueType:
    """Of a grid, from its header or its entry."""
    if header["class"] in layout.POINT_CLASSES:
        return ValueType("point data")
    return layout.TYPES.get(int(header["type"]), ValueType(f"type {header['type']}"))


def decode(buffer: HostArray, kind: ValueType) -> Grid:
    header = layout.records(buffer, HEADER, 0, 1)[0]
    check_signature(header, layout.GRID_MAGIC)
    if header["size"] != len(buffer) or type_of(header) != kind:
        raise damaged("a grid's header and its entry differ in size or type")
    walk = _Walk(buffer, header, kind)
    upper = walk.root()
    lower = walk.descend(trees.UPPER, upper)
    found = walk.descend(trees.LOWER, lower)
    masks = walk.masks(found)
    sizes = [node.itemsize for node in walk.layout.nodes]
    # The older checksum leaves out the codes of a leaf of variable width.
    leaf_size = walk.layout.leaf.itemsize - (walk.layout.leaf["codes"].itemsize if kind.bits == layout.VARIABLE else 0)
    nodes = (upper.offsets, sizes[trees.UPPER]), (lower.offsets, sizes[trees.LOWER]), (found.offsets, leaf_size)
    checksums.check_rest(buffer, header, nodes)
    order = np.argsort(found.keys, kind="stable")
    values = leaves.values_of(buffer, kind, found.offsets[order], walk.background.dtype, walk.name)
    topology, channel = trees.assembled(found.keys[order], masks[order], values, walk.tiles, walk.background)
    transform = Transform(np.column_stack([header["map"]["linear"], header["map"]["origin"]]))
    grid_kind = KINDS[header["class"] if header["class"] < len(KINDS) else 0]
    return Grid(topology, {walk.name: channel}, transform, walk.name, grid_kind, metadata=walk.metadata)


class _Walk:
    """Each step keeps the tiles, and returns the next level, whose nodes lie apart and within the buffer."""

    def __init__(self, buffer: HostArray, header: Any, kind: ValueType) -> None:
        self.buffer, self.header, self.kind, self.layout = buffer, header, kind, layout.layout_of(kind)
        self.root_start = layout.TREE_START + int(header["node_offsets"][-1])
        root = layout.records(buffer, self.layout.root, self.root_start, 1)
        table_start = self.root_start + root.nbytes
        self.table = layout.records(buffer, self.layout.root_tile, table_start, int(root["tile_count"][0]))
        checksums.check_head(buffer, header, table_start + self.table.nbytes)
        self.name, self.metadata = blind.decode(buffer, header)
        self.stored_background = root["background"].copy()
        self.background = trees.narrowed(self.stored_background, kind.item, self.name)[0]
        self.tiles: list[trees.Tiles] = []
        self.tile_count = 0

    def root(self) -> _Level:
        tiles, children = (self.table[(self.table["child"] != 0) == wanted] for wanted in (False, True))
        tiles = tiles[self._matter(tiles["active"] != 0, tiles["value"])]
        tile_keys, keys = (trees.root_keys(layout.root_origins(part["key"])) for part in (tiles, children))
        self._keep(trees.ROOT, tile_keys, tiles["active"] != 0, tiles["value"])
        self._check_count(trees.ROOT, len(children))
        return self._checked(trees.ROOT, _Level(keys, self.root_start + children["child"]))

    def descend(self, level: int, parents: _Level) -> _Level:
        nodes, slots = layout.everywhere(self.buffer, self.layout.nodes[level]), trees.SLOTS[level]
        places = parents.offsets // ALIGNMENT
        self._check_count(level, int(np.bitwise_count(nodes["children"][places]).sum()))
        keys, offsets = [parents.keys[:0]], [parents.offsets[:0]]
        for at in range(0, len(places), _BATCH // slots):
            batch = slice(at, at + _BATCH // slots)
            children, active = (
                np.unpackbits(nodes[mask][places[batch]], bitorder="little").view(bool)
                for mask in ("children", "active")
            )
            values = nodes["table"]["value"][places[batch]].reshape(-1, *self.kind.item)
            kept = np.flatnonzero(~children & self._matter(active, values))
            node, slot = np.divmod(kept, slots)
            self._keep(level, trees.slot_keys(level, parents.keys[batch][node], slot), active[kept], values[kept])
            node, slot = np.divmod(np.flatnonzero(children), slots)
            keys.append(trees.slot_keys(level, parents.keys[batch][node], slot))
            offsets.append(parents.offsets[batch][node] + nodes["table"]["child"][places[batch][node], slot])
        return self._checked(level, _Level(np.concatenate(keys), np.concatenate(offsets)))

    def masks(self, found: _Level) -> HostArray:
        self._check_apart(found.offsets, leaves.sizes_of(self.buffer, self.kind, found.offsets))
        stored, places = layout.everywhere(self.buffer, self.layout.leaf), found.offsets // ALIGNMENT
        if (stored["low"][places] & -cells.EDGE != cells.origins_of(found.keys)).any():
            raise damaged("a leaf is not where its parent says")
        return stored["mask"][places]

    def _matter(self, active: HostArray, values: HostArray) -> HostArray:
        return active if self.kind.bits == 0 else active | ~alike(values, self.stored_background)

    def _keep(self, level: int, keys: HostArray, active: HostArray, values: HostArray) -> None:
        self.tile_count += len(keys)
        trees.check_room(self.tile_count * trees.TILE_BYTES)
        values = active if self.kind.bits == 0 else values  # A mask has no values but its activity.
        self.tiles.append(trees.Tiles(level, keys, active, trees.narrowed(values, self.kind.item, self.name)))

    def _child_size(self, level: int) -> int:
        return (self.layout.leaf, *self.layout.nodes)[level].itemsize

    def _check_count(self, level: int, count: int) -> None:
        """Of the children of all nodes of a level, before anything is made for each."""
        stated = self.header["node_counts"][level]
        if count != stated or count * self._child_size(level) > len(self.buffer):
            raise damaged(f"a level has {count} nodes, in a grid of {len(self.buffer)} bytes that states {stated}")

    def _checked(self, level: int, children: _Level) -> _Level:
        self._check_apart(children.offsets, np.full(len(children.offsets), self._child_size(level)))
        return children

    def _check_apart(self, offsets: HostArray, sizes: HostArray) -> None:
        if ((offsets < HEADER.itemsize) | (offsets > len(self.buffer) - sizes) | (offsets % ALIGNMENT != 0)).any():
            raise damaged("a node lies outside its grid, or is misaligned")
        order = np.argsort(offsets, kind="stable")
        if (np.diff(offsets[order]) < sizes[order[:-1]]).any():
            raise damaged("two nodes share their bytes")
