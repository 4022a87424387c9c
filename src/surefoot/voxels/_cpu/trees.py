"""Finds cells in a topology. cells.py describes their keys.

A slot is a leaf's number, NOTHING, or NOTHING - 1 - a tile's number.
"""

from typing import Any

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.simd.memory import Pointer, load, typed
from surefoot.runtime.simd.rows import ALL, Row, cast
from surefoot.voxels import cells
from surefoot.voxels._cpu.arguments import Tree
from surefoot.voxels.cells import EDGE, LIMIT, NO_KEY

NOTHING = -1
ROWS = EDGE**2  # of a leaf. A row runs along z.
DIRECTIONS, HERE = 27, 13  # as in cells.DIRECTIONS

# What `find_all` keeps at the start of scratch, in bytes.
MOST_CELLS = 512  # in one call
MISSED = 4096  # First comes a memo: a key and a slot for each of 4 × 4 × 16 cells.
PLACES = MISSED + 2 * MOST_CELLS
FINDER_BYTES = PLACES + 4 * MOST_CELLS

_STEPS = EDGE * np.resize(cells.DIRECTIONS, (4 * EDGE, 3)).T.copy()  # by axis and direction, in whole rows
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
    return _origin_along(key, 0), _origin_along(key, 1), _origin_along(key, 2)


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
def _slot(tree: Tree, key: int, leaf: int) -> int:
    """Given the only leaf that it can be."""
    if tree.leaves and typed(tree.keys, np.int64)[leaf] == key:
        return leaf
    if tree.tiles and key != NO_KEY:
        keys = typed(tree.tile_keys, np.int64)
        tile = _bisect(keys, tree.tiles, key)
        level = typed(tree.tile_levels, np.uint8)[tile]
        if not (key ^ keys[tile]) >> (0 if level == 0 else 12 if level == 1 else 27):
            return NOTHING - 1 - tile
    return NOTHING


@jit.helper
def find(tree: Tree, key: int) -> int:
    return _slot(tree, key, _bisect(typed(tree.keys, np.int64), tree.leaves, key))


@jit.helper
def _remembered(scratch: int, key: int) -> Pointer:
    """The memo's entry. It starts as zeros, which stand for NO_KEY and NOTHING."""
    return typed(scratch + 16 * (key & 63 | key >> 2 & 192), np.int64)


@jit.helper
def find_all(tree: Tree, wanted: Pointer, count: int, scratch: int) -> int:
    """Replace keys by their slots, and say how many of them were not met lately.

    Those are bisected side by side, so that no load waits for the one before.
    """
    keys, misses = typed(tree.keys, np.int64), 0
    missed, places = typed(scratch + MISSED, np.uint16), typed(scratch + PLACES, np.int32)
    for at in range(count):
        entry = _remembered(scratch, wanted[at])
        known = entry[0] + NO_KEY == wanted[at]
        wanted[at] += (entry[1] + NOTHING - wanted[at]) * known
        missed[misses], places[misses] = at, 0
        misses += 1 - known
    left = tree.leaves if misses else 0
    while left > 1:
        half = left >> 1
        for miss in range(misses):
            places[miss] += half & keys[places[miss] + half] - wanted[missed[miss]] - 1 >> 63
        left -= half
    for miss in range(misses):
        key = wanted[missed[miss]]
        slot = wanted[missed[miss]] = _slot(tree, key, places[miss])
        entry = _remembered(scratch, key)
        entry[0], entry[1] = key - NO_KEY, slot - NOTHING
    return misses


@jit.helper
def find_around(tree: Tree, key: int, slots: Pointer, scratch: int) -> None:
    """The slots in all directions from a cell. They need room for 32."""
    x, y, z = origin_of(key)
    for at in range(4 * EDGE):
        slots[at] = key_of(x + _STEPS[0, at], y + _STEPS[1, at], z + _STEPS[2, at])
    find_all(tree, slots, DIRECTIONS, scratch)


@jit.helper
def is_active_tile(tree: Tree, slot: int) -> bool:
    return slot < NOTHING and typed(tree.tile_active, np.uint8)[NOTHING - 1 - slot] != 0


@jit.helper
def row_mask(tree: Tree, slot: int, row: int) -> int:
    if slot < 0:
        return ALL if is_active_tile(tree, slot) else 0
    return typed(tree.masks, np.uint8)[slot * ROWS + row] & ALL


@jit.helper
def leaf_mask(tree: Tree, slot: int) -> Row:
    """A lane for each x, with bit ``8 * y + z``."""
    if slot < 0:
        return cast(-1 if is_active_tile(tree, slot) else 0, np.uint64)
    return load(typed(tree.masks, np.uint64), slot * EDGE)
