"""Joins overlapping boxes as OpenCV's groupRectangles does, but without comparing every pair, for both devices."""

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray

NEAR = 0.2  # of a box's size: OpenCV's, for cascades
AT_ONCE = 2**14  # boxes between two chances for Ctrl-C
FEW = 3  # A group of fewer gives way to any that holds it; a larger one, only to one that is larger still.


def group(boxes: HostArray, levels: HostArray, scores: HostArray, fewest: int) -> tuple[HostArray, HostArray]:
    """The mean box and the best score of each group of at least `fewest`. The boxes are sorted by level, y and x."""
    places, groups = (boxes[:, 1].astype(np.int64) << 32) + boxes[:, 0], np.arange(len(boxes))
    ends = np.bincount(levels).cumsum()
    for start in range(0, len(boxes), AT_ONCE):
        _join(boxes, places, levels, ends, groups, start)
    _number(groups)
    members = np.bincount(groups)
    chosen = np.flatnonzero(members >= fewest)
    best = np.full(len(members), -np.inf)
    np.maximum.at(best, groups, scores)
    sums = np.column_stack([np.bincount(groups, side)[chosen] for side in boxes.T]).astype(np.float32)
    means = np.rint(sums * (1 / members[chosen, None].astype(np.float32))).astype(np.int32)
    by_x = np.argsort(means[:, 0])
    kept = _outermost(means, members[chosen], by_x, means[by_x, 0])
    return means[kept], best[chosen[kept]]


@jit.kernel
def _join(
    boxes: HostArray, places: HostArray, levels: HostArray, ends: HostArray, parents: HostArray, begin: int
) -> None:
    """Put some boxes in one tree with each later box that is near."""
    count = len(boxes)
    for at in range(begin, min(begin + AT_ONCE, count)):
        x, y, width, height = boxes[at, 0], boxes[at, 1], boxes[at, 2], boxes[at, 3]
        reach = int(NEAR * (width + height) * 0.5)  # Later boxes are no smaller.
        start = at + 1
        while start < count and boxes[start, 2] <= width + 2 * reach and boxes[start, 3] <= height + 2 * reach:
            right, bottom = x + reach + width - boxes[start, 2], y + reach + height - boxes[start, 3]
            left, stop = max(x - reach, 0), ends[levels[start]]
            other = _bisect(places, start, stop, _place(y - reach, left))
            while other < stop and boxes[other, 1] <= bottom:
                if left <= boxes[other, 0] <= right:
                    first, second = _root(parents, at), _root(parents, other)
                    parents[max(first, second)] = min(first, second)
                    other += 1
                else:
                    other = _bisect(places, other, stop, _place(boxes[other, 1] + (boxes[other, 0] >= left), left))
            start = stop


@jit.kernel
def _number(parents: HostArray) -> None:
    """Turn the trees into groups, numbered by their first members."""
    groups = 0
    for at in range(len(parents)):  # A parent comes before its children, and so has its number by then.
        is_root = parents[at] == at
        parents[at] = groups if is_root else parents[parents[at]]
        groups += is_root


@jit.kernel
def _outermost(boxes: HostArray, members: HostArray, by_x: HostArray, lefts: HostArray) -> HostArray:
    """Whether no better group holds each. `by_x` sorts the boxes by their `lefts`."""
    kept = np.ones(len(boxes), np.bool_)
    for outer in range(len(boxes)):
        x, y, width, height = boxes[outer, 0], boxes[outer, 1], boxes[outer, 2], boxes[outer, 3]
        wider, taller = int(np.rint(width * NEAR)), int(np.rint(height * NEAR))
        for at in range(_bisect(lefts, 0, len(lefts), x - wider), _bisect(lefts, 0, len(lefts), x + width + wider)):
            inner = by_x[at]
            if (
                inner != outer
                and boxes[inner, 1] >= y - taller
                and boxes[inner, 0] + boxes[inner, 2] <= x + width + wider
                and boxes[inner, 1] + boxes[inner, 3] <= y + height + taller
                and (members[outer] > max(FEW, members[inner]) or members[inner] < FEW)
            ):
                kept[inner] = False
    return kept


@jit.helper
def _place(y: int, x: int) -> int:
    return (np.int64(y) << 32) + x  # type: ignore[return-value]


@jit.helper
def _bisect(values: HostArray, start: int, stop: int, value: int) -> int:
    """The first in a sorted range that is no less than `value`."""
    while start < stop:
        middle = (start + stop) // 2
        if values[middle] < value:
            start = middle + 1
        else:
            stop = middle
    return start


@jit.helper
def _root(parents: HostArray, at: int) -> int:
    while parents[at] != at:
        parents[at] = parents[parents[at]]
        at = parents[at]
    return at
