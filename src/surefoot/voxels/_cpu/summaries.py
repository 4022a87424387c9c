"""What each leaf holds."""

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.simd.memory import load, store, typed
from surefoot.runtime.simd.rows import ALL, Row, cast, count_lanes, lane, select
from surefoot.voxels._cpu import arguments
from surefoot.voxels._cpu.arguments import Numbers, Values, address
from surefoot.voxels._cpu.trees import ROWS
from surefoot.voxels._cpu.values import alike, load_row, pick, store_lanes
from surefoot.voxels.cells import EDGE
from surefoot.voxels.channels import Channel
from surefoot.voxels.tasks import Flatness


def summarise(call: Call, channel: Channel, masks: HostArray, summaries: HostArray) -> None:
    given = arguments.values(channel), address(masks), len(masks), address(summaries)
    arguments.run(call, _summarise, len(masks), *given)


def flatness(
    call: Call, channel: Channel, masks: HostArray, tolerance: float, flags: HostArray, firsts: HostArray
) -> None:
    given = arguments.values(channel), address(masks), float(tolerance), address(flags)
    arguments.run(call, _flatness, len(masks), *given, arguments.numbers(firsts, channel.item))


@jit.helper
def _total(row: Row) -> float:
    total = 0.0
    for at in range(EDGE):
        total += lane(row, at)
    return total


@jit.kernel
def _summarise(start: int, stop: int, scratch: int, values: Values, masks: int, count: int, summaries: int) -> None:
    held, pitch = typed(scratch, np.float64), values.components * count
    for leaf in range(start, stop):
        mask, active = typed(masks + leaf * ROWS, np.uint8), 0
        for x in range(EDGE):
            active += count_lanes(typed(masks, np.int64)[leaf * EDGE + x])
        for component in range(values.components):
            lows, highs, missing = cast(np.inf, np.float64), cast(-np.inf, np.float64), 0
            sums = squares = cast(0, np.float64)
            for row in range(ROWS):
                eight = load_row(values, leaf, row, component, np.float64)
                store(held, row * EDGE, eight)
                low_row, high_row = select(mask[row], eight, np.inf), select(mask[row], eight, -np.inf)
                lows, highs = select(low_row < lows, low_row, lows), select(high_row > highs, high_row, highs)
                missing |= low_row != low_row
                sums += select(mask[row], eight, 0)
            total = _total(sums)
            for row in range(ROWS):
                distance = select(mask[row], load(held, row * EDGE) - total / max(active, 1), 0)
                squares += distance * distance
            low, high = np.inf, -np.inf
            for at in range(EDGE):
                low, high = min(low, lane(lows, at)), max(high, lane(highs, at))
            out = typed(summaries + 8 * (component * count + leaf), np.float64)
            out[0], out[3 * pitch], out[4 * pitch] = active, total, _total(squares)
            out[pitch], out[2 * pitch] = (np.nan, np.nan) if missing else (low, high)


@jit.kernel
def _flatness(
    start: int, stop: int, scratch: int, values: Values, masks: int, tolerance: float, flags: int, firsts: Numbers
) -> None:
    for leaf in range(start, stop):
        like_first = like_background = ALL
        for component in range(values.components):
            first = 0.0
            for row in range(ROWS):
                eight = load_row(values, leaf, row, component, np.float64)
                if row == 0:
                    first = lane(eight, 0)
                    store_lanes(firsts, leaf, component, eight, 1)
                like_first &= alike(eight, first, tolerance)
                like_background &= alike(eight, pick(values.background, component), tolerance)
                if like_first != ALL and like_background != ALL:
                    break
        mask = load(typed(masks, np.int64), leaf * EDGE)
        found = (like_first == ALL) * Flatness.LIKE_FIRST.value
        found |= (like_background == ALL) * Flatness.LIKE_BACKGROUND.value
        found |= ((mask == -1) == ALL) * Flatness.ALL_ACTIVE.value
        typed(flags, np.uint8)[leaf] = found | ((mask == 0) == ALL) * Flatness.NONE_ACTIVE.value
