"""Cutting a piece into tiles, each the work of one thread at a time."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

from surefoot.runtime.boxes import Box

Shape = tuple[int, ...]


def count(shape: Sequence[int], tile: Sequence[int]) -> int:
    return math.prod(-(-length // side) for length, side in zip(shape, tile, strict=True))


def even(shape: Sequence[int], most: Sequence[int]) -> Shape:
    """The smallest tile that cuts `shape` into no more parts than `most` does."""
    return tuple(-(-length // -(-length // max(side, 1))) for length, side in zip(shape, most, strict=True))


def leading(shape: Sequence[int], items: int) -> Shape:
    """A tile of at most `items`, which keeps the last axes whole for as long as it can."""
    most = []
    for length in reversed(shape):
        most.append(max(min(length, items), 1))
        items //= length
    return even(shape, most[::-1])


def cut(box: Box, tile: Sequence[int]) -> Iterator[Box]:
    sides = [
        [slice(start, min(start + side, span.stop)) for start in range(span.start, span.stop, side)]
        for span, side in zip(box, tile, strict=True)
    ]
    return product(*sides)


def numbered(shape: Sequence[int], tile: Sequence[int], number: int) -> Box:
    """One tile, counted in C order."""
    box = []
    for length, side in zip(reversed(shape), reversed(tile), strict=True):
        number, index = divmod(number, -(-length // side))
        box.append(slice(index * side, min((index + 1) * side, length)))
    return tuple(box[::-1])
