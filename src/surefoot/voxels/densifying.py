"""Dense arrays from grids."""

import math
from typing import Any

import numpy as np

from surefoot.primitives import spans
from surefoot.runtime import arrays, boxes, pieces
from surefoot.runtime.arrays import Array
from surefoot.runtime.boxes import Box
from surefoot.runtime.errors import InputError
from surefoot.runtime.pieces import Pass, Piece
from surefoot.voxels import cells, channels, placement
from surefoot.voxels.cells import EDGE
from surefoot.voxels.channels import Channel, DType
from surefoot.voxels.grid import Grid, check_grid
from surefoot.voxels.placement import Supply, working_on
from surefoot.voxels.tasks import Field


def to_dense(grid: Grid, *, bounds: Any = None, out: Array = None) -> Array:
    """A box of a grid's only channel, as a dense array.

    Parameters
    ----------
    grid : Grid
    bounds : pair of (x, y, z)
        The indices of the first and the last voxel. By default ``grid.dense_bounds``: all active voxels, and all of the
        array that the grid was made from.
    out : array
        Where to write, such as a memory map.

    Returns
    -------
    array, shape (z, y, x), or (z, y, x, 3) for 3 floats
        Of the channel's type, and where the grid is. Its first element is the first voxel of `bounds`.

    Examples
    --------
    >>> import surefoot as sf
    >>> sf.voxels.from_dense([[[1.0, 2.0]]]).to_dense(bounds=[(-1, 0, 0), (1, 0, 0)]).tolist()
    [[[0.0, 1.0, 2.0]]]
    """
    channel = check_grid("grid", grid).channel()
    return _dense(grid, channel, channel.dtype, bounds, out)


def active_mask(grid: Grid, *, bounds: Any = None) -> Array:
    """Which voxels are active, as a bool array that matches that of `to_dense`.

    Examples
    --------
    >>> import surefoot as sf
    >>> sf.voxels.active_mask(sf.voxels.from_dense([[[1.0, 0.0]]])).tolist()
    [[[True, False]]]
    """
    return _dense(check_grid("grid", grid), channels.constant(np.float32(0)), np.dtype(bool), bounds, None)


def _dense(grid: Grid, channel: Channel, dtype: DType, bounds: Any, out: Array) -> Array:
    low, high = (grid.dense_bounds or ((0, 0, 0), (-1, -1, -1))) if bounds is None else _checked(bounds)
    first, after = low[::-1], [index + 1 for index in high[::-1]]  # in the array's order
    sizes = [stop - start for start, stop in zip(first, after, strict=True)]
    shape = tuple(-(-stop // EDGE) - start // EDGE for start, stop in zip(first, after, strict=True))
    voxel_bytes = dtype.itemsize * math.prod(channel.item)

    def part_of(box: Box) -> Box:
        """The voxels of these cells, in the result."""
        sides = zip(box, first, sizes, strict=True)
        return tuple(
            slice(max(EDGE * side.start - start % EDGE, 0), min(EDGE * side.stop - start % EDGE, size))
            for side, start, size in sides
        )

    with working_on(grid, others=(out,), voxels=math.prod(sizes)) as call:
        if out is None:
            cure = "give smaller bounds=, or a memory map as out="
            call.check_result(math.prod(sizes) * voxel_bytes, cure, on_gpu=call.results_on_gpu())
        elif channel.leaves is not None:
            call.accept("grid", channel.leaves)
        with call.result((*sizes, *channel.item), dtype, out) as result:
            kernels, supply = placement.backend(call), Supply(call, Field(grid.topology, channel))

            def in_place(part: Array) -> bool:
                return spans.is_local(call, part) and part.flags.c_contiguous and arrays.aligned(part)

            def needs(box: Box) -> int:
                part = result[part_of(box)]
                return supply.needs(boxes.volume(box)) + (0 if in_place(part) else part.nbytes)

            def compute(box: Box, state: None) -> Piece:
                voxels = part_of(box)
                corner = [start + side.start for start, side in zip(first, voxels, strict=True)][::-1]
                last = np.add(corner, boxes.shape_of(voxels)[::-1]) - 1
                field, part = supply.at(lambda: cells.distinct(cells.in_box(corner, last))), result[voxels]
                staged = part if in_place(part) else call.empty(part.shape, dtype)
                kernels.densify(call, field, tuple(corner), staged)
                return Piece([] if staged is part else [(part, staged)])

            pieces.run(call, Pass("making a dense array", shape, needs, compute, cells.VOXELS, in_order=True))
        return result if out is None else out


def _checked(bounds: Any) -> tuple[list[int], list[int]]:
    if not (isinstance(bounds, list | tuple) or getattr(bounds, "ndim", 0) > 0) or len(bounds) != 2:
        raise InputError(f"bounds is {bounds!r}: give the first and the last voxel, each as (x, y, z)")
    return cells.checked_box("bounds", *bounds)
