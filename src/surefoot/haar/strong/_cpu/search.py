"""Screens eight strips at a time, in one walk along them, and applies the rule to eight boxes of those that remain."""

from typing import Any

import numpy as np

from surefoot.haar.strong import strips
from surefoot.haar.strong.strips import FEATURE_WORDS, FIRST_LINE, LEAST_SIDE, QUADRANTS, Task
from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.simd.memory import Pointer, load, typed
from surefoot.runtime.simd.rows import (
    EDGE,
    Row,
    absolute,
    between,
    cast,
    count_lanes,
    lane,
    lane_numbers,
    lowest_bit,
    select,
)

BUNDLE_BOXES = 2**26  # take a core a fraction of a second
BOXES_PER_STEP = 2
LEAST_BOXES = 2**21  # that repay waking a thread
LEAST_PIXELS = 2**17  # likewise

Strip = tuple[int, int, int, int]  # lines of a table: the strip's top, its black band's top and bottom, and its bottom


def prepared_bytes(count: int, rows: int, columns: int) -> int:
    return 4 * count * _table_pair(rows, columns)


def prepare(call: Call, pixels: HostArray) -> HostArray:
    """For each image: its integral image, that one's transpose, and zeros for the lanes that read past the end."""
    count, rows, columns = pixels.shape
    tables = call.empty((count, _table_pair(rows, columns)), np.int32)

    def work(first: int, stop: int) -> None:
        _integrate(pixels[first:].ctypes.data, rows, columns, tables[first:stop])

    call.spread(work, count, least=LEAST_PIXELS // (rows * columns) + 1)
    return tables


def count(call: Call, tables: HostArray, task: Task, counts: HostArray) -> None:
    _spread(call, tables, task, (counts.ctypes.data, 0, 0, 0, 0, 0))


def fill(call: Call, tables: HostArray, task: Task, ends: HostArray, before: int, origin: int, out: HostArray) -> None:
    """`out` takes the features from number `origin` on, as far as it goes. `before` is the number of the first."""
    _spread(call, tables, task, (0, ends.ctypes.data, out.ctypes.data, before, origin, len(out)))


def _table_pair(rows: int, columns: int) -> int:
    return 2 * (rows + 1) * (columns + 1) + EDGE


def _spread(call: Call, tables: HostArray, task: Task, target: tuple[int, ...]) -> None:
    layout, threshold = task.layout, np.float32(task.threshold)
    shape = layout.rows, layout.columns, layout.per_image

    def work(first: int, stop: int) -> None:
        _search(tables, shape, layout.widths, layout.bundles, threshold, task.image, task.first, first, stop, target)

    call.spread(work, task.stop - task.first, least=LEAST_BOXES // max(layout.boxes) + 1)


@jit.kernel
def _integrate(address: int, rows: int, columns: int, tables: HostArray) -> None:
    pixels, size = typed(address, np.uint8), (rows + 1) * (columns + 1)
    for image in range(len(tables)):
        sums = typed(tables[image].ctypes.data, np.int32)
        for x in range(columns + 1):
            sums[x] = sums[size + x * (rows + 1)] = 0
        for y in range(1, rows + 1):
            line, source, running = y * (columns + 1), (image * rows + y - 1) * columns - 1, 0
            sums[line] = sums[size + y] = 0
            for x in range(1, columns + 1):
                running += pixels[source + x]
                sums[line + x] = sums[size + x * (rows + 1) + y] = sums[line - columns - 1 + x] + running
        for spare in range(EDGE):
            sums[2 * size + spare] = 0


@jit.kernel
def _search(
    tables: HostArray,
    shape: tuple[int, int, int],
    widths: tuple[int, ...],
    bundles: tuple[int, ...],
    threshold: Any,
    first_image: int,
    first_bundle: int,
    first: int,
    stop: int,
    target: tuple[int, ...],
) -> None:
    """Counts the features of each bundle or, given an address for them, writes them."""
    rows, columns, per_image = shape
    counts, ends, out = typed(target[0], np.int32), typed(target[1], np.int64), target[2]
    before, origin, room = target[3], target[4], target[5]
    for at in range(first, stop):
        place = (ends[at - 1] if at else before) - origin if out else 0
        if out and max(place, 0) >= min(ends[at] - origin, room):
            continue
        image, index = divmod(first_bundle + at, per_image)
        kind = 0
        while index >= bundles[kind]:
            kind, index = kind + 1, index - bundles[kind]
        plain = np.int64(tables.ctypes.data) + image * tables.strides[0]
        turned = plain + 4 * (rows + 1) * (columns + 1)
        side, length, across, along = (columns, rows, plain, turned) if kind % 2 else (rows, columns, turned, plain)
        walked, swept = typed(across, np.int32), typed(along, np.int32)
        left, sink = widths[kind], (out, room, first_image + image, kind)
        start, reach = _locate(index * left, side)
        while left and reach < side:
            run = min(left, EDGE, side - reach - start)
            strip = _strip(kind, start, reach)
            if kind == QUADRANTS:  # Each branch has a copy of its own, with no test in its loop.
                firsts, lasts = _screen(walked, side + 1, strip, length, threshold, True)
            else:
                firsts, lasts = _screen(walked, side + 1, strip, length, threshold, False)
            passed = (firsts <= lasts) & between(0, run)
            while passed:
                owner = lowest_bit(passed)
                passed &= passed - 1
                strip = _strip(kind, start + owner, reach)
                for x1 in range(int(lane(firsts, owner)), int(lane(lasts, owner)) + 1):
                    place = _sweep(swept, strip, x1, length, threshold, sink, place)
            left, start = left - run, start + run
            if start + reach == side:
                start, reach = 0, reach + 1
        if not out:
            counts[at] = place


@jit.helper
def _locate(index: int, side: int) -> tuple[int, int]:
    """From the last strip back, there is one of the greatest reach, then two of the next, and so on."""
    starts = side - LEAST_SIDE + 1
    from_last = starts * (starts + 1) // 2 - 1 - index
    row = int((np.sqrt(8.0 * from_last + 1) - 1) / 2)
    return row - (from_last - row * (row + 1) // 2), side - 1 - row


@jit.helper
def _strip(kind: int, start: int, reach: int) -> Strip:
    """Four rectangles have the band of an edge."""
    if FIRST_LINE <= kind < QUADRANTS:
        return start, start + 1 + reach // 4, start + 1 + 3 * reach // 4, start + reach + 1
    return start, start + 1 + reach // 2, start + reach + 1, start + reach + 1


@jit.helper
def _white_and_black(table: Pointer, strip: Strip, across: int, at: int) -> tuple[Row, Row]:
    black = load(table, strip[2] * across + at) - load(table, strip[1] * across + at)
    return load(table, strip[3] * across + at) - load(table, strip[0] * across + at) - black, black


@jit.helper
def _contrast(table: Pointer, strip: Strip, at: int, white_weight: Any, black_weight: Any) -> Row:
    white, black = _white_and_black(table, strip, 1, at)
    return cast(white, np.float32) * white_weight - cast(black, np.float32) * black_weight


@jit.helper
def _greater(a: Row, b: Row) -> Row:
    return select(a > b, a, b)


@jit.helper
def _screen(table: Pointer, pitch: int, strip: Strip, length: int, threshold: Any, quadrants: bool) -> tuple[Row, Row]:
    """For this strip and the next seven, the first and last start that may have a strong box.

    docs/haar-features.md has the reasoning.
    """
    lines, black_lines = strip[3] - strip[0], strip[2] - strip[1]
    white = np.float32(2 / lines if quadrants else 1 / (lines - black_lines))
    black = white if quadrants else np.float32(1 / black_lines)
    allowance = ((510 - threshold) / lines if quadrants else threshold) + strips.SLACK_PER_PIXEL * length
    bar = np.float32(LEAST_SIDE * threshold - allowance)
    one = _contrast(table, strip, (length - 4) * pitch, white, black)  # so many columns ahead
    two = _contrast(table, strip, (length - 3) * pitch, white, black)
    three = _contrast(table, strip, (length - 2) * pitch, white, black)
    four = _contrast(table, strip, (length - 1) * pitch, white, black)
    five = _contrast(table, strip, length * pitch, white, black)
    high = low = peak = trough = lasts = cast(-1e30, np.float32)
    firsts = end = cast(length, np.float32)
    for x in range(length - LEAST_SIDE, -1, -1):
        here, toll = _contrast(table, strip, x * pitch, white, black), end * threshold
        high, low = _greater(high, five - toll), _greater(low, 0 - five - toll)
        if quadrants:
            trough, peak = _greater(trough, high - (three + three)), _greater(peak, low + (three + three))
            best = _greater(trough + here, peak - here)
        else:
            best = _greater(high - here, low + here)
        firsts = select(best + toll > bar, end, firsts)
        lasts = _greater(lasts, select(best + toll > bar, end, lasts))
        one, two, three, four, five, end = here, one, two, three, four, end - 1
    return firsts - LEAST_SIDE, lasts - LEAST_SIDE


@jit.helper
def _sweep(
    table: Pointer, strip: Strip, x1: int, length: int, threshold: Any, sink: tuple[int, ...], place: int
) -> int:
    """Apply the rule to the boxes with one start. Gives the place of the next feature."""
    out, room, image, kind = sink
    lines, black_lines, pitch = strip[3] - strip[0], strip[2] - strip[1], length + 1
    white_before, black_before = _white_and_black(table, strip, pitch, x1)
    for nearest in range(x1 + LEAST_SIDE - 1, length, EDGE):
        reach = cast(lane_numbers(), np.int32) + (nearest - x1)
        white, black = _white_and_black(table, strip, pitch, nearest + 1)
        swapped, limit = cast(0, np.int32), cast(reach, np.float32) * threshold
        white_divisor, black_divisor = cast(lines - black_lines, np.int32), cast(black_lines, np.int32)
        if kind == QUADRANTS:
            top, bottom = _white_and_black(table, strip, pitch, (x1 + nearest) // 2 + 1)
            swapped, left = black - white - _doubled(bottom - top), (reach >> 1) + 1
            white_divisor = white_divisor * left + black_divisor * (reach + 1 - left)
            black_divisor, limit = (reach + 1) * lines - white_divisor, cast(threshold, np.float32)
        white, black = white - lane(white_before, 0) + swapped, black - lane(black_before, 0) - swapped
        value = cast(white, np.float32) / cast(white_divisor, np.float32)
        value -= cast(black, np.float32) / cast(black_divisor, np.float32)
        strong = (absolute(value) > limit) & (white != black) & between(0, length - nearest)
        if not out:
            place += count_lanes(strong)
            continue
        while strong:
            at = lowest_bit(strong)
            strong &= strong - 1
            if 0 <= place < room:
                box = x1, strip[0], nearest + at, strip[3] - 1
                _write(out + 4 * FEATURE_WORDS * place, image, kind, box, lane(value, at))
            place += 1
    return place


@jit.helper
def _doubled(row: Row) -> Row:
    """The first four lanes, each twice: a box's middle moves half as fast as its end."""
    pairs = select(0b11, cast(lane(row, 0), np.int32), lane(row, 1))
    return select(0b1111, pairs, select(0b110000, cast(lane(row, 2), np.int32), lane(row, 3)))


@jit.helper
def _write(address: int, image: int, kind: int, box: tuple[int, int, int, int], value: Any) -> None:
    words, corners, along = typed(address, np.int32), typed(address + 8, np.int16), kind % 2
    words[0], words[1] = image, kind
    corners[along], corners[1 - along], corners[2 + along], corners[3 - along] = box
    typed(address + 16, np.float32)[0] = value
