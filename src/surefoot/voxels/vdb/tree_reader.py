"""Reads a grid's tree: first all nodes, depth first, with their masks and tiles; then the values of all leaves."""

import numpy as np

from surefoot.io.paths import damaged
from surefoot.runtime.arrays import HostArray
from surefoot.voxels import cells, trees
from surefoot.voxels.channels import LEAF, Channel
from surefoot.voxels.fields import Cursor
from surefoot.voxels.topology import Topology, unpacked
from surefoot.voxels.vdb import buffers

# By OpenVDB's name: a value's type and shape.
TYPES: dict[str, tuple[str, tuple[int, ...]]] = {
    "float": ("<f4", ()),
    "double": ("<f8", ()),
    "half": ("<f2", ()),
    "int32": ("<i4", ()),
    "int64": ("<i8", ()),
    "bool": ("?", ()),
    "mask": ("?", ()),
    "vec3s": ("<f4", (3,)),
    "vec3d": ("<f8", (3,)),
    "vec3i": ("<i4", (3,)),
}
BATCH = 1024  # leaves that are worked on at once
_MASK = np.dtype((np.uint64, 8))


def read(cursor: Cursor, name: str, type_name: str, half: bool, flags: int) -> tuple[Topology, Channel]:
    dtype, item = TYPES[type_name]
    if (count := cursor.count()) != 1:
        raise damaged(f"grid {name!r} has {count} buffers in each leaf")
    background = cursor.array((dtype, item), 1)[0, ...]
    halved = half and background.dtype.kind == "f" and background.itemsize > 2
    walk = _Walk(cursor, name, buffers.Storage(background, halved, flags))
    walk.root()
    keys, masks = np.concatenate(walk.keys), np.concatenate(walk.masks)
    cursor.expect(masks.nbytes)
    trees.check_room(len(keys) * cells.VOXELS * walk.background.nbytes)
    leaves = np.empty((len(keys), cells.VOXELS, *item), walk.background.dtype)
    for start in range(0, len(keys), BATCH):
        some = slice(start, start + BATCH)
        if background.dtype == bool:
            leaves[some] = _bit_leaves(cursor, masks[some], type_name)
        else:
            walk.leaves(masks[some], leaves[some])
    return trees.assembled(keys, masks, leaves.reshape(len(keys), *LEAF, *item), walk.tiles, walk.background)


def _bit_leaves(cursor: Cursor, masks: HostArray, type_name: str) -> HostArray:
    """These have a layout of their own. A mask's values are its activity."""
    layout = [("mask", _MASK), ("origin", np.dtype(("<i4", 3)))] + [("bool", _MASK)] * (type_name == "bool")
    records = cursor.array(layout, len(masks))
    if not np.array_equal(records["mask"], masks):
        raise damaged("a leaf's two masks differ")
    return unpacked(records[type_name].copy())


class _Walk:
    """Collects the keys and masks of leaves, and the tiles."""

    def __init__(self, cursor: Cursor, name: str, storage: buffers.Storage) -> None:
        self.cursor, self.name, self.storage = cursor, name, storage
        self.background = self._narrowed(storage.background[None].copy())[0]
        self.keys: list[HostArray] = [np.empty(0, np.int64)]
        self.masks: list[HostArray] = [np.empty(0, _MASK)]
        self.tiles: list[trees.Tiles] = []
        self._tile_count = 0

    def root(self) -> None:
        tile_count, child_count = self.cursor.numbers("II")
        value = self.storage.background
        tiles = self.cursor.array([("at", "<i4", 3), ("value", value.dtype, value.shape), ("on", "u1")], tile_count)
        # With origins in place of keys, since a tile that is left out may lie anywhere.
        placed = trees.Tiles(trees.ROOT, tiles["at"], tiles["on"] != 0, self._narrowed(tiles["value"]))
        kept = trees.stored(placed, self.background)
        self.tiles.append(kept._replace(keys=trees.root_keys(kept.keys)))
        for _ in range(child_count):
            (key,) = trees.root_keys(self.cursor.array(("<i4", 3), 1))
            for lower_key in self._node(trees.UPPER, key):
                self.keys.append(self._node(trees.LOWER, lower_key))
                self.masks.append(self.cursor.array(_MASK, len(self.keys[-1])))

    def _node(self, level: int, key: int) -> HostArray:
        """Keep a node's tiles, and return its children's keys."""
        child_mask, value_mask = self.cursor.array((np.uint64, trees.SLOTS[level] // 64), 2)
        children = unpacked(child_mask)
        if value_mask.any() or not buffers.skip_blank(self.cursor.file, self.storage):
            background = self.storage.background
            values = np.empty((1, trees.SLOTS[level], *background.shape), background.dtype)
            buffers.read(self.cursor.file, self.storage, value_mask[None], values, leaves=False)
            found = trees.Tiles(level, np.arange(len(children)), unpacked(value_mask), values[0])
            _, slots, active, held = trees.stored(found, background)
            free = ~children[slots]
            keys = trees.slot_keys(level, key, slots[free])
            self.tiles.append(trees.Tiles(level, keys, active[free], self._narrowed(held[free])))
            self._tile_count += len(keys)
            trees.check_room(self._tile_count * trees.TILE_BYTES)
        return trees.slot_keys(level, key, np.flatnonzero(children))

    def leaves(self, masks: HostArray, out: HostArray) -> None:
        dtype = self.storage.background.dtype
        values = out if out.dtype == dtype else np.empty(out.shape, dtype)
        buffers.read(self.cursor.file, self.storage, masks, values, leaves=True)
        if values is not out:
            out[...] = self._narrowed(values)

    def _narrowed(self, values: HostArray) -> HostArray:
        return trees.narrowed(values, self.storage.background.shape, self.name)
