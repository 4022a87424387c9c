"""The integral tables of a tile, straight from the source. They wrap around, which differences undo."""

from typing import NamedTuple

from surefoot.haar.detection import pyramids
from surefoot.haar.detection.programs import Layout
from surefoot.runtime import jit
from surefoot.runtime.simd.memory import Pointer

ONE = 1 << pyramids.TAP_BITS


class Patch(NamedTuple):
    """The pixels of a tile."""

    source: Pointer  # uint8
    width: int  # of the source
    column_taps: Pointer
    row_taps: Pointer
    columns: int
    rows: int


@jit.helper
def place(layout: Layout, x: int, y: int) -> int:
    return y * layout.pitch + (x & layout.step - 1) * layout.half + (x >> layout.step - 1)


@jit.helper
def build(patch: Patch, layout: Layout, sums: Pointer, squares: Pointer, spare: Pointer) -> None:
    """`spare` has room for three rows and two columns of the tables.

    A tilted sum covers the triangle above a point: the columns' sums along the two diagonals that rise from it.
    """
    columns, rows = patch.columns, patch.rows
    falling, rising = columns + 2 + rows, 2 * (columns + 2) + rows  # The columns' sums come first.
    for at in range(layout.pitch):
        sums[at] = squares[at] = 0
    if layout.tilted:
        for at in range(rising + columns + rows + 1):
            spare[at] = 0
    for y in range(1, rows + 1):
        row_tap = patch.row_taps[y - 1]
        sums[y * layout.pitch] = squares[y * layout.pitch] = total = total_squares = 0
        if layout.tilted:
            for x in range(columns):
                spare[rising + x + y] += spare[x + 1]
        for x in range(1, columns + 1):
            value = resized(patch.source, patch.width, patch.column_taps[x - 1], row_tap)
            total += value
            total_squares += value * value
            at = place(layout, x, y)
            sums[at] = sums[at - layout.pitch] + total
            squares[at] = squares[at - layout.pitch] + total_squares
            if layout.tilted:
                spare[x] += value
        if layout.tilted:
            for x in range(columns + 1):
                spare[falling + x - y] += spare[x]
                sums[place(layout, x, y) + layout.tilted] = spare[falling + x - y] + spare[rising + x + y]


@jit.helper
def resized(source: Pointer, width: int, column_tap: int, row_tap: int) -> int:
    """As OpenCV's INTER_LINEAR_EXACT."""
    left, beside, right = column_tap // ONE, (column_tap + ONE - 1) // ONE, column_tap % ONE
    above, below, down = row_tap // ONE * width, (row_tap + ONE - 1) // ONE * width, row_tap % ONE
    upper = source[above + left] * (ONE - right) + source[above + beside] * right
    lower = source[below + left] * (ONE - right) + source[below + beside] * right
    return (upper * (ONE - down) + lower * down + ONE * ONE // 2) >> 2 * pyramids.TAP_BITS
