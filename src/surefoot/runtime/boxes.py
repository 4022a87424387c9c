"""Boxes of indices: the pieces of a pass, and the windows that they read."""

import math
from collections.abc import Iterator, Sequence

Box = tuple[slice, ...]


def whole(shape: Sequence[int]) -> Box:
    return tuple([slice(0, size) for size in shape])


def shape_of(box: Box) -> tuple[int, ...]:
    return tuple(side.stop - side.start for side in box)


def volume(box: Box) -> int:
    return math.prod([side.stop - side.start for side in box])


def widen(box: Box, halo: int, shape: Sequence[int]) -> Box:
    """The box with a halo on every side, cut to an array of `shape`."""
    return tuple(
        slice(max(side.start - halo, 0), min(side.stop + halo, size)) for side, size in zip(box, shape, strict=False)
    )


def within(box: Box, outer: Box) -> Box:
    """The box, counted from the corner of `outer`."""
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(box, outer, strict=True))


def moved(box: Box, offsets: Sequence[int]) -> Box:
    return tuple([slice(side.start + offset, side.stop + offset) for side, offset in zip(box, offsets, strict=False)])


def halves(box: Box, *, in_order: bool) -> tuple[Box, Box]:
    """Cut the longest side, for the least halo; or the outermost, which keeps the elements in their order."""
    sizes = shape_of(box)
    return cut(box, next(at for at, size in enumerate(sizes) if size > 1) if in_order else sizes.index(max(sizes)))


def cut(box: Box, axis: int) -> tuple[Box, Box]:
    start, stop = box[axis].start, box[axis].stop
    middle = (start + stop + 1) // 2
    before, after = box[:axis], box[axis + 1 :]
    return (*before, slice(start, middle), *after), (*before, slice(middle, stop), *after)


def runs(box: Box, most: int) -> Iterator[Box]:
    """Cut a box into consecutive parts of at most `most` items."""
    if volume(box) <= most:
        yield box
    else:
        for half in halves(box, in_order=True):
            yield from runs(half, most)
