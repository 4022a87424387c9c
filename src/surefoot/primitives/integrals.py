"""Summed-area tables."""

import math
from typing import Any

import numpy as np

from surefoot.primitives import inputs, piece, rules, spans
from surefoot.primitives.rules import DType
from surefoot.runtime import axes as axis_names
from surefoot.runtime import boxes, pieces
from surefoot.runtime.arrays import Array
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call
from surefoot.runtime.entry import open_call
from surefoot.runtime.errors import InputError
from surefoot.runtime.pieces import Pass, Piece

LONGEST_LINE = 2**18  # that one piece sums: a line is added in order, so its length bounds a launch's


def integral_image(image: Array, *, axes: str | None = None, squared: bool = False, dtype: Any = None) -> Array:
    """The sum of all pixels above and to the left of each corner, laid out as by `cv2.integral`.

    Parameters
    ----------
    image : array of bool, integers or floats
        (rows, columns), or (rows, columns, 1 to 4 channels). Any other shape needs `axes`.
    axes : str, optional
        Such as "nyx" or "ncyx". Sums run along z, y and x; each n and c has a table of its own.
    squared : bool
        Sum the squares of the pixels.
    dtype : optional
        By default float64 for floats, uint64 for uint64, and otherwise int64. int32 is allowed where no image of this
        type and size could overflow it.

    Returns
    -------
    array
        One longer along z, y and x, with zeros first: ``table[y, x]`` is ``image[:y, :x].sum()``.

    Examples
    --------
    >>> import numpy as np, surefoot as sf
    >>> sf.primitives.integral_image(np.array([[1, 2], [3, 255]], np.uint8)).tolist()
    [[0, 0, 0], [0, 1, 3], [0, 4, 261]]
    """
    with open_call(image) as call:
        image = inputs.numbers(call, "image", image)
        axes = axis_names.check(image.shape, axes)
        pixels = math.prod(size for size, axis in zip(image.shape, axes, strict=True) if axis in "zyx")
        chosen = _table_type(image.dtype, pixels, bool(squared), dtype)
        return call.give(integral_image_in(call, image, axes, chosen, squared=bool(squared)))


def integral_image_in(call: Call, image: Array, axes: str, dtype: DType, *, squared: bool = False) -> Array:
    """The tables, where the call's inputs are."""
    shape = [size + (axis in "zyx") for size, axis in zip(image.shape, axes, strict=True)]
    with call.result(shape, dtype) as tables:
        planes = tables[tuple(slice(int(axis == "z"), None) for axis in axes)]
        if planes.size:
            _sum_planes(call, _as_planes(image, axes), _as_planes(planes, axes), squared)
        if "z" in axes and tables.size:
            at = axes.index("z")
            _sum_depth(call, tables.reshape(math.prod(shape[:at]), shape[at], -1))
        return tables


def _table_type(given: DType, pixels: int, squared: bool, wanted: Any) -> DType:
    wide = rules.sum_type(given)
    try:
        chosen = wide if wanted is None else np.dtype(wanted)
    except TypeError:
        raise InputError(f"dtype is {wanted!r}, which is not a type: leave it out, for {wide}") from None
    if chosen != wide:
        if given.kind == "f" or chosen != np.int32:
            raise InputError(f"dtype is {chosen}, which {given} pixels are not summed in: leave it out, for {wide}")
        peak = 1 if given.kind == "b" else max(np.iinfo(given).max, -np.iinfo(given).min)
        if pixels * peak ** (1 + squared) >= 2**31:
            raise InputError(f"dtype is int32, which {pixels} {given} pixels could overflow: leave it out, for {wide}")
    if squared and given.kind != "f" and given.itemsize > 2:
        raise InputError(f"image has type {given}, whose squares could overflow {wide}: convert it to float64")
    return chosen


def _as_planes(array: Array, axes: str) -> Array:
    """A view as (..., y, x, channels), with channels only if they are interleaved."""
    if not axes.endswith("c"):
        array, axes = array[..., None], axes + "+"
    last = [axes.index("y"), axes.index("x"), len(axes) - 1]
    return array.transpose([at for at in range(len(axes)) if at not in last] + last)


def _sum_planes(call: Call, image: Array, tables: Array, squared: bool) -> None:
    """Pieces are whole tables, whole rows of one, or a part of a row. They go on from the sums above and before."""
    channels, backend = tables.shape[-1], piece.backend(call)

    def needs(box: Box) -> int:
        above = boxes.shape_of(box)[-1] if box[-2].start else 0
        return channels * (boxes.volume(box) * (image.itemsize + tables.itemsize) + (above + 1) * tables.itemsize)

    def compute(box: Box, before: Any) -> Piece:
        *lead, y, x = box
        count, (height, width) = boxes.volume(tuple(lead)), boxes.shape_of((y, x))
        window = call.read(image[(*lead, *(slice(max(side.start - 1, 0), side.stop - 1) for side in (y, x)))])
        out, writes = spans.destination(call, tables[box])
        sums = out.reshape(count, height, width, channels)
        pixels = window.reshape(count, *window.shape[-3:])
        backend.sum_rows(call, pixels, call.read(before) if x.start else None, squared, sums)
        before = call.fetch(sums[0, 0, -1]).copy() if x.stop < tables.shape[-2] else None
        above = call.read(tables[(*lead, y.start - 1, x)]) if y.start else None
        lines = sums.reshape(count, height, width * channels)
        backend.sum_columns(call, lines, above, lines)
        if writes and y.stop < tables.shape[-3]:  # The next piece reads this row before the rest is written.
            call.commit([(tables[box][..., -1, :, :], out[..., -1, :, :])])()
        return Piece(writes, before)

    def too_long(box: Box) -> bool:
        return max(boxes.shape_of(box)[-2:]) > LONGEST_LINE

    work = Pass("integrating", tables.shape[:-1], needs, compute, steps=channels, too_large=too_long, in_order=True)
    pieces.run(call, work)


def _sum_depth(call: Call, tables: Array) -> None:
    """Accumulate (volumes, z, rest) along z, in place."""
    tables[:, 0].fill(0)
    planes = tables[:, 1:]

    def needs(box: Box) -> int:
        return tables.itemsize * (2 * boxes.volume(box) + boxes.shape_of(box)[-1])

    def compute(box: Box, state: None) -> Piece:
        volumes, z, rest = box
        above = call.read(planes[volumes, z.start - 1, rest]) if z.start else None
        sums = call.empty(boxes.shape_of(box), tables.dtype)
        piece.backend(call).sum_columns(call, call.read(planes[box]), above, sums)
        call.commit([(planes[box], sums)])()  # now, as the next piece reads it
        return Piece()

    def too_long(box: Box) -> bool:
        return boxes.shape_of(box)[1] > LONGEST_LINE

    pieces.run(call, Pass("integrating in depth", planes.shape, needs, compute, too_large=too_long, in_order=True))
