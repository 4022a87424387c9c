"""Passes over an array's elements in C order, whatever its shape and layout."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from surefoot.primitives import rules
from surefoot.runtime import arrays, boxes, pieces
from surefoot.runtime.arrays import Array
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call, Write
from surefoot.runtime.pieces import Pass, Piece


def run(
    call: Call,
    stage: str,
    count: int,
    needs: Callable[[int], int],
    compute: Callable[[slice, Any], Piece],
    *,
    state: Any = None,
    unit: int = 1,
    steps: int = 1,
) -> Any:
    """Run over `count` items, in spans that start at multiples of `unit`. `needs` is given a span's length."""

    def span(box: Box) -> slice:
        return slice(box[0].start * unit, min(box[0].stop * unit, count))

    work = Pass(
        stage,
        (-(-count // unit),),
        lambda box: needs(boxes.volume((span(box),))),
        lambda box, state: compute(span(box), state),
        steps=steps * unit,
        in_order=True,
        state=state,
    )
    return pieces.run(call, work)


def read(call: Call, array: Array, span: slice, row: tuple[int, ...] = ()) -> Array:
    """A span of elements on the device; or of rows, if the array's last axes make up a `row`."""
    size, shape = math.prod(row), (span.stop - span.start, *row)
    start, stop = span.start * size, span.stop * size
    if start == stop:
        return call.empty(shape, rules.native(array.dtype))
    if array.flags.c_contiguous:
        return call.read(array.reshape(-1)[start:stop]).reshape(shape)
    parts = [array[box] for box in _cover(array.shape, start, stop)]
    if len(parts) == 1:
        return call.read(parts[0]).reshape(shape)
    joined, done = call.empty((stop - start,), rules.native(array.dtype)), 0
    for part in parts:
        call.commit([(joined[done : done + part.size].reshape(part.shape), part)])
        done += part.size
    return joined.reshape(shape)


def read_bytes(array: Array, row: tuple[int, ...] = ()) -> int:
    """What `read` may take for each item. Parts of a view are uploaded first, and then joined."""
    joins = not array.flags.c_contiguous and array.ndim > len(row) + 1
    return (2 if joins else 1) * array.itemsize * math.prod(row)


def is_local(call: Call, array: Array) -> bool:
    return arrays.gpu_index(array) == call.device.gpu


def destination(call: Call, part: Array) -> tuple[Array, list[Write]]:
    """Where to compute a part of a new result, and the writes that then remain. In place, if kernels can reach it."""
    if is_local(call, part) and part.flags.c_contiguous:
        return part, []
    staged = call.empty(part.shape, part.dtype)
    return staged, [(part, staged)]


def _cover(shape: tuple[int, ...], start: int, stop: int) -> Iterator[Box]:
    """The boxes that hold elements `start` to `stop`, in order: at most two for each axis."""
    inner = math.prod(shape[1:])
    while start < stop:
        index, offset = divmod(start, inner)
        if offset or stop - start < inner:
            length = min(inner - offset, stop - start)
            yield from ((slice(index, index + 1), *box) for box in _cover(shape[1:], offset, offset + length))
        else:
            length = (stop - start) // inner * inner
            yield (slice(index, index + length // inner),)
        start += length
