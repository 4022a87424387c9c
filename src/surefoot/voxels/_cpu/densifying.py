"""From leaves and tiles to dense arrays."""

import math

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.simd.memory import load, store, typed
from surefoot.runtime.simd.rows import ALL, between, cast, lane
from surefoot.voxels._cpu import arguments
from surefoot.voxels._cpu.arguments import BOOL, Numbers, Tree, Values
from surefoot.voxels._cpu.trees import ROWS, find, key_of, leaf_mask
from surefoot.voxels._cpu.values import (
    load_row,
    store_lanes,
    swap_x_and_z,
)
from surefoot.voxels.cells import EDGE
from surefoot.voxels.tasks import Field
from surefoot.voxels.topology import Index


def densify(call: Call, source: Field, corner: Index, out: HostArray) -> None:
    first, sizes = tuple(map(int, corner)), out.shape[2::-1]
    cells = tuple((low % EDGE + size + EDGE - 1) // EDGE for low, size in zip(first, sizes, strict=True))
    given = *arguments.field(source), first, sizes, cells, arguments.numbers(out, out.shape[3:])
    arguments.run(call, _densify, math.prod(cells), *given)


@jit.kernel
def _densify(
    start: int,
    stop: int,
    scratch: int,
    tree: Tree,
    values: Values,
    corner: Index,
    sizes: Index,
    cells: Index,
    target: Numbers,
) -> None:
    cube, (width, height, depth) = typed(scratch, np.float64), sizes
    for cell in range(start, stop):
        x0 = cell % cells[0] * EDGE - (corner[0] & 7)
        y0 = cell // cells[0] % cells[1] * EDGE - (corner[1] & 7)
        z0 = cell // cells[0] // cells[1] * EDGE - (corner[2] & 7)
        slot = find(tree, key_of(corner[0] + x0, corner[1] + y0, corner[2] + z0))
        inside, mask = between(-x0, width - x0), leaf_mask(tree, slot)
        for component in range(target.components):
            if target.kind != BOOL:
                for row in range(ROWS):
                    store(cube, row * EDGE, load_row(values, slot, row, component, np.float64))
                swap_x_and_z(cube)
            for z in range(max(-z0, 0), min(depth - z0, EDGE)):
                for y in range(max(-y0, 0), min(height - y0, EDGE)):
                    item = ((z0 + z) * height + y0 + y) * width + x0
                    if target.kind != BOOL:
                        store_lanes(target, item, component, load(cube, z * ROWS + y * EDGE), inside)
                        continue
                    flags = cast(mask >> y * EDGE + z & 1, np.uint8)
                    if inside == ALL:
                        store(typed(target.address, np.uint8), item, flags)
                    else:
                        for x in range(max(-x0, 0), min(width - x0, EDGE)):
                            typed(target.address, np.uint8)[item + x] = lane(flags, x)
