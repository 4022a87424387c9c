"""The triangles in a cube of 2³ voxels, for each way that its corners can be inside.

Corner ``4 x + 2 y + z`` is inside if that bit of the case is set. A crossing is an edge from an inside corner to an
outside one. Its code is ``8 * corner + way``, where the way is ``2 * axis``, plus 1 if the edge runs up that axis.

On each side of the cube, the surface cuts off the outside corners. That depends on the side alone, so neighbouring
cubes agree. These cuts link up into loops, and no loop is split along a side, where the neighbour might split its own.
So every edge of the mesh has exactly two faces.
"""

import itertools
import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from surefoot.runtime.arrays import HostArray

CASE_BYTES = 16  # the number of triangles, and three crossings for each of up to five

Crossing = tuple[int, int]  # the inside corner, and the outside one
Loop = tuple[Crossing, ...]

_STEPS = 4, 2, 1  # from corner to corner, by axis


@cache
def table() -> HostArray:
    """uint8 (256, CASE_BYTES). Seen from outside, triangles run anticlockwise."""
    rows = np.zeros((256, CASE_BYTES), np.uint8)
    for case, row in enumerate(rows):
        codes = [_code(crossing) for loop in _loops(case) for crossing in _triangles(loop)[1]]
        row[: 1 + len(codes)] = len(codes) // 3, *codes
    return rows


def _sides() -> Iterator[list[int]]:
    """The corners of each, anticlockwise as seen from outside the cube."""
    for axis, step in enumerate(_STEPS):
        across, up = _STEPS[(axis + 1) % 3], _STEPS[(axis + 2) % 3]
        yield [0, up, across + up, across]
        yield [step, step + across, step + across + up, step + up]


def _loops(case: int) -> Iterator[Loop]:
    following = {}
    for side in _sides():
        edges = [(side[at - 1], side[at]) for at in range(4) if (case >> side[at - 1] ^ case >> side[at]) & 1]
        for at, (start, end) in enumerate(edges):
            if case >> end & 1:  # The way round the side comes back inside here, having left by the edge before.
                following[end, start] = edges[at - 1]
    while following:
        loop = [min(following)]
        while (crossing := following.pop(loop[-1])) != loop[0]:
            loop.append(crossing)
        yield tuple(loop)


@cache
def _triangles(loop: Loop) -> tuple[float, Loop]:
    """The greatest area that spans a loop through the middles of its edges, and the corners of those triangles.

    The least would shave the corners of a mask, and the rim of a scan's cap.
    """
    if len(loop) < 3:
        return 0, ()
    choices = [(-math.inf, loop[:0])]
    for at in range(1, len(loop) - 1):
        parts, triangle = (loop[: at + 1], loop[at:]), (loop[0], loop[at], loop[-1])
        if not any(len(part) > 2 and _on_one_side(*part[0], *part[-1]) for part in parts):
            (area, before), (more, after) = map(_triangles, parts)
            choices.append((area + more + _area(triangle), before + triangle + after))
    return max(choices)


def _on_one_side(*corners: int) -> bool:
    return any(len({corner & step for corner in corners}) == 1 for step in _STEPS)


def _area(triangle: Loop) -> int:
    """In a unit so small that it is whole, and equal sums are equal on every machine."""
    middles = [[(start & step) // step + (end & step) // step for step in _STEPS] for start, end in triangle]
    a, b, c = (sum((p - q) ** 2 for p, q in zip(*pair, strict=True)) for pair in itertools.combinations(middles, 2))
    return math.isqrt(4 * a * b - (a + b - c) ** 2 << 40)


def _code(crossing: Crossing) -> int:
    start, end = crossing
    return 8 * start + 2 * _STEPS.index(start ^ end) + (end > start)
