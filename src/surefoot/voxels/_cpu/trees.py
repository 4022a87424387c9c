"""Finds cells in a topology. cells.py describes their keys.

A slot is a leaf's number, NOTHING, or NOTHING - 1 - a tile's number.
"""

from typing import Any

import numpy as np

from surefoot.runtime import jit
from surefoot.voxels import cells
from surefoot.voxels._cpu.arguments import Tree
from surefoot.voxels._cpu.memory import Pointer, load, typed
from surefoot.voxels._cpu.rows import ALL, Row, cast
from surefoot.voxels.cells import EDGE, LIMIT, NO_KEY

NOTHING = -1
ROWS = EDGE**2  # of a leaf. A row runs along z.
DIRECTIONS, HERE = 27, 13  # as in cells.DIRECTIONS
MEMO_BYTES = 4096  # a key and a slot for each of 4 × 4 × 16 cells

_origin_along = jit.helper(cells.origin_along)


@jit.helper
def key_of(x: Any, y: Any, z: Any) -> Any:
    """Of one voxel, or of a row of them."""
    i, j, k = x + LIMIT >> 3, y + LIMIT >> 3, z + LIMIT >> 3
    root = i >> 9 << 24 | j >> 9 << 12 | k >> 9
    upper = (i >> 4 & 31) << 10 | (j >> 4 & 31) << 5 | k >> 4 & 31
    past = (i | j | k) >> 21
    return root << 27 | upper << 12 | (i & 15) << 8 | (j & 15) << 4 | k & 15 | (past | 0 - past) >> 63


@jit.helper
def origin_of(key: int) -> tuple[int, int, int]:
    return _origin_along(key, np.int64(0)), _origin_along(key, np.int64(1)), _origin_along(key, np.int64(2))


@jit.helper
def neighbour(origin: tuple[int, int, int], direction: int) -> int:
    x, y, z = origin
    return key_of(x + (direction // 9 - 1) * EDGE, y + (direction // 3 % 3 - 1) * EDGE, z + (direction % 3 - 1) * EDGE)


@jit.helper
def _bisect(keys: Pointer, count: int, key: int) -> int:
    """The last of some keys that is not above `key`; or the first. It has no branch to mispredict."""
    at = 0
    while count > 1:
        half = count >> 1
        at += half & keys[at + half] - key - 1 >> 63
        count -= half
    return at


@jit.helper
def find(tree: Tree, key: int) -> int:
    if key == NO_KEY:
        return NOTHING
    if tree.leaves:
        keys = typed(tree.keys, np.int64)
        leaf = _bisect(keys, tree.leaves, key)
        if keys[leaf] == key:
            return leaf
    if tree.tiles:
        keys = typed(tree.tile_keys, np.int64)
        tile = _bisect(keys, tree.tiles, key)
        level = typed(tree.tile_levels, np.uint8)[tile]
        if not (key ^ keys[tile]) >> (0 if level == 0 else 12 if level == 1 else 27):
            return NOTHING - 1 - tile
    return NOTHING


@jit.helper
def recall(tree: Tree, key: int, memo: int) -> int:
    """`find`, for cells that are asked for again and again. The `memo` starts as zeros, which stand for NO_KEY."""
    entry = typed(memo + 16 * (key & 63 | key >> 2 & 192), np.int64)
    if entry[0] != key - NO_KEY:
        entry[0], entry[1] = key - NO_KEY, find(tree, key) - NOTHING
    return entry[1] + NOTHING


@jit.helper
def is_active_tile(tree: Tree, slot: int) -> bool:
    return slot < NOTHING and typed(tree.tile_active, np.uint8)[NOTHING - 1 - slot] != 0


@jit.helper
def row_mask(tree: Tree, slot: int, row: int) -> int:
    if slot < 0:
        return ALL if is_active_tile(tree, slot) else 0
    return int(np.int64(typed(tree.masks, np.uint8)[slot * ROWS + row]))


@jit.helper
def leaf_mask(tree: Tree, slot: int) -> Row:
    """A lane for each x, with bit ``8 * y + z``."""
    if slot < 0:
        return cast(-1 if is_active_tile(tree, slot) else 0, np.uint64)
    return load(typed(tree.masks, np.uint64), slot * EDGE)
