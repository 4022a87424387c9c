"""Morphology on the masks alone. A leaf's whole mask is one row, with a word for each x."""

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.simd.memory import Pointer, load, store, typed
from surefoot.runtime.simd.rows import ALL, Row, between, cast
from surefoot.voxels._cpu import arguments
from surefoot.voxels._cpu.arguments import Tree, address
from surefoot.voxels._cpu.trees import DIRECTIONS, FINDER_BYTES, HERE, find_around, is_active_tile, leaf_mask
from surefoot.voxels.cells import EDGE
from surefoot.voxels.tasks import Flatness
from surefoot.voxels.topology import Topology

LOW_BITS = 0x0101010101010101  # of each y: z is 0

# In `_grow`, the words of 3 × 3 × 3 cells lie by y, z and x. What is read past their ends does not matter.
Z_PITCH, Y_PITCH, WORDS = 3 * EDGE, 9 * EDGE, DIRECTIONS * EDGE
BLOCK_BYTES = 8 * WORDS
CENTRE = Y_PITCH + Z_PITCH + EDGE
FREE = FINDER_BYTES + 8 * 32  # scratch, after the slots


def reach(call: Call, topology: Topology, keys: HostArray, steps: int, directions: HostArray) -> None:
    arguments.run(call, _reach, len(keys), arguments.tree(topology), address(keys), int(steps), address(directions))


def grow(
    call: Call, topology: Topology, keys: HostArray, steps: int, connectivity: int, masks: HostArray, flags: HostArray
) -> None:
    given = arguments.tree(topology), address(keys), int(steps), int(connectivity), address(masks), address(flags)
    arguments.run(call, _grow, len(keys), *given)


@jit.helper
def _near_side(side: int, steps: int) -> int:
    """The bits, of 8, that lie within `steps` of the neighbour on a `side`, which is 0, 1 (none) or 2."""
    return between(EDGE - steps if side == 2 else 0, steps if side == 0 else EDGE)


@jit.kernel
def _reach(start: int, stop: int, scratch: int, tree: Tree, keys: int, steps: int, directions: int) -> None:
    slots, rims = typed(scratch + FINDER_BYTES, np.int64), typed(scratch + FREE, np.uint64)
    for direction in range(DIRECTIONS):
        plane = 0
        for y in range(EDGE):
            plane |= (_near_side(direction // 3 % 3, steps) >> y & 1) * _near_side(direction % 3, steps) << 8 * y
        for x in range(EDGE):
            rims[direction * EDGE + x] = plane * (_near_side(direction // 9, steps) >> x & 1)
    for leaf in range(start, stop):
        find_around(tree, typed(keys, np.int64)[leaf], slots, scratch)
        own, found = leaf_mask(tree, slots[HERE]), 0
        for direction in range(DIRECTIONS):
            is_open = (slots[direction] < 0) & (not is_active_tile(tree, slots[direction]))
            found |= (is_open & ((own & load(rims, direction * EDGE) != 0) != 0)) << direction
        typed(directions, np.uint32)[leaf] = found


@jit.helper
def _along_z(words: Pointer, at: int) -> Row:
    own, below, above = load(words, at), load(words, at - Z_PITCH), load(words, at + Z_PITCH)
    inside = own << 1 & ~LOW_BITS | (own & ~LOW_BITS) >> 1
    return own | inside | below >> 7 & LOW_BITS | (above & LOW_BITS) << 7


@jit.helper
def _along_y(words: Pointer, at: int) -> Row:
    own = load(words, at)
    return own | own << 8 | own >> 8 | load(words, at - Y_PITCH) >> 56 | load(words, at + Y_PITCH) << 56


@jit.kernel
def _grow(
    start: int, stop: int, scratch: int, tree: Tree, keys: int, steps: int, connectivity: int, masks: int, flags: int
) -> None:
    """Dilates the 24³ bits around a leaf, or their complement to erode.

    What is wrong at their edge creeps inward a voxel a step, so 8 steps leave the leaf itself exact.
    """
    slots, first = typed(scratch + FINDER_BYTES, np.int64), scratch + FREE + 8 * Y_PITCH
    words, lines = typed(first, np.uint64), typed(first + BLOCK_BYTES, np.uint64)
    planes, asides = typed(first + 2 * BLOCK_BYTES, np.uint64), typed(first + 3 * BLOCK_BYTES, np.uint64)
    flip = cast(-1 if steps < 0 else 0, np.uint64)
    for leaf in range(start, stop):
        find_around(tree, typed(keys, np.int64)[leaf], slots, scratch)
        for x in range(3):
            for rest in range(9):
                store(words, rest * Z_PITCH + x * EDGE, leaf_mask(tree, slots[9 * x + rest]) ^ flip)
        for _ in range(abs(steps)):
            for at in range(0, WORDS, EDGE):
                store(lines, at, _along_z(words, at))
            for at in range(0, WORDS, EDGE):
                cross, square = _along_y(words, at) | load(lines, at), _along_y(lines, at)
                store(planes, at, cross if connectivity == 6 else square)
                store(asides, at, load(words, at) if connectivity == 6 else cross if connectivity == 18 else square)
            for at in range(0, WORDS, EDGE):
                store(words, at, load(planes, at) | load(asides, at - 1) | load(asides, at + 1))
        mask = load(words, CENTRE) ^ flip
        store(typed(masks, np.uint64), leaf * EDGE, mask)
        full, empty = (mask == -1) == ALL, (mask == 0) == ALL
        typed(flags, np.uint8)[leaf] = full * Flatness.ALL_ACTIVE.value | empty * Flatness.NONE_ACTIVE.value
