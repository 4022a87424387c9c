"""Sets of cells, which are worked out on a GPU if their parts are there, and else by NumPy."""

from collections.abc import Sequence

import numpy as np

from surefoot.runtime import arrays
from surefoot.runtime.arrays import Array
from surefoot.runtime.call import Call
from surefoot.voxels import cells, placement
from surefoot.voxels.tasks import Cells, Flatness


def joined(call: Call, *parts: Cells) -> Array:
    """The sorted keys of all these cells, for a result. A part without directions is sorted already."""
    some = [part for part in parts if len(part.keys)] or [parts[0]]
    if len(some) == 1 and some[0].directions is None and some[0].flatness is None:
        return some[0].keys
    keys, outside = _on_gpu(call, some) or _on_host(some)
    if outside:
        raise cells.out_of_range("the result reaches past the last voxel", "move the grid nearer to the origin")
    return keys


def widened(call: Call, keys: Array, axis: int, voxels: int) -> Array:
    """As working memory, the cells within so many voxels of the device's `keys`, along an axis."""
    if not voxels:
        return keys
    if arrays.on_host(keys):
        return cells.widened(keys, voxels * np.eye(3)[axis])
    part = Cells(keys, axis=axis, reach=-(-voxels // cells.EDGE))
    return placement.backend(call).join_cells(call, [part], call.empty)[0]


def _on_gpu(call: Call, parts: Sequence[Cells]) -> tuple[Array, bool] | None:
    if all(arrays.on_host(part.keys) for part in parts):
        return None
    try:
        with call.scratch():
            given = [_read(call, part) for part in parts]
            return placement.backend(call).join_cells(call, given, call.new_result)
    except MemoryError:  # Scattered leaves need a large table. The host needs none.
        return None


def _read(call: Call, part: Cells) -> Cells:
    keys, directions, flatness = (None if array is None else call.read(array) for array in part[:3])
    return Cells(keys, directions, flatness)


def _on_host(parts: Sequence[Cells]) -> tuple[Array, bool]:
    found = []
    for part in parts:
        keys = arrays.to_numpy(part.keys)
        if part.flatness is not None:
            keys = keys[arrays.to_numpy(part.flatness) & np.uint8(Flatness.NONE_ACTIVE) == 0]
        found.append(keys if part.directions is None else cells.neighbours(keys, arrays.to_numpy(part.directions)))
    return cells.distinct(*found), any((keys == cells.NO_KEY).any() for keys in found)
