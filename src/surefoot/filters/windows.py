"""The part of an array that a piece reads.

It is cut so that, taken as a whole image under the same border rule, it gives the piece's pixels their true values.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from surefoot.runtime.boxes import Box


class Window(NamedTuple):
    sides: Box  # under a wrapped border they may run past either end, and on from the other
    whole: tuple[int, ...]  # the array's shape

    @classmethod
    def around(cls, box: Box, halos: tuple[int, ...], shape: tuple[int, ...], *, wrap: bool) -> "Window":
        sides = []
        for side, halo, size in zip(box, halos, shape, strict=True):
            start, stop = side.start - halo, side.stop + halo
            if not wrap:
                start, stop = max(start, 0), min(stop, size)
            sides.append(slice(start, stop) if stop - start < size else slice(0, size))
        return cls(tuple(sides), shape)

    @property
    def wraps(self) -> bool:
        return any(side.start < 0 or side.stop > size for side, size in zip(self.sides, self.whole, strict=True))

    def parts(self) -> Iterator[tuple[Box, Box]]:
        """Each block of it: where that is in the window, and where in the array."""
        for runs in itertools.product(*map(_runs, self.sides, self.whole)):
            inside, outside = zip(*runs, strict=True)
            yield inside, outside


def reached(box: Box, halos: Sequence[int], shape: Sequence[int], *, wrap: bool) -> Box:
    """The window as one box, which is all of any axis that it wraps around."""
    sides = Window.around(box, tuple(halos), tuple(shape), wrap=wrap).sides
    return tuple(
        side if side.start >= 0 and side.stop <= size else slice(0, size)
        for side, size in zip(sides, shape, strict=True)
    )


def _runs(side: slice, size: int) -> list[tuple[slice, slice]]:
    length, start = side.stop - side.start, side.start % size
    first = min(length, size - start)
    runs = [(slice(0, first), slice(start, start + first))]
    return runs if first == length else [*runs, (slice(first, length), slice(0, length - first))]
