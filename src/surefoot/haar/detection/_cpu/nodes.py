"""The weak classifiers of a stage, on eight neighbouring windows at once. `programs` has the format."""

from typing import NamedTuple

import numpy as np

from surefoot.haar.detection import programs
from surefoot.runtime import jit
from surefoot.runtime.simd.memory import Pointer, load, typed
from surefoot.runtime.simd.rows import Row, cast, lane, lowest_bit, select

NODE_BYTES = 16 * programs.PARTS
FIRST, SECOND, NUMBERS, OUTCOME, THIRD = (
    4 * part for part in (programs.FIRST, programs.SECOND, programs.NUMBERS, programs.OUTCOME, programs.THIRD)
)


class Nodes(NamedTuple):
    address: int
    lbp: bool
    has_trees: bool


@jit.helper
def sum_trees(nodes: Nodes, first: int, stop: int, corner: Pointer, scales: Row, lanes: int) -> Row:
    """`corner` is the first window's first word of the tables. Only the sums of `lanes` count."""
    sums = cast(0, np.int64)
    if not nodes.lbp and not nodes.has_trees:
        for root in range(first, stop):
            node = nodes.address + root * NODE_BYTES
            sums = select(_haar_turns(node, corner, scales), sums + typed(node, np.int64)[OUTCOME // 2], sums)
        return sums
    for root in range(first, stop):
        number, here, ahead = root, lanes, cast(0, np.int32)
        while True:
            node = nodes.address + number * NODE_BYTES
            left = _lbp_turns(node, corner) if nodes.lbp else _haar_turns(node, corner, scales)
            sums = select(left & here, sums + typed(node, np.int64)[OUTCOME // 2], sums)
            if not nodes.has_trees:
                break
            words = typed(node, np.int32)
            ahead = select(here, select(left, cast(words[OUTCOME + 2], np.int32), words[OUTCOME + 3]), ahead)
            waiting = ahead != 0
            if not waiting:
                break
            number = lane(ahead, lowest_bit(waiting))
            here = ahead == number
    return sums


@jit.helper
def rect_sum(corner: Pointer, first: int, second: int, third: int, last: int) -> Row:
    return load(corner, first) - load(corner, second) - load(corner, third) + load(corner, last)


@jit.helper
def _weighed(corner: Pointer, words: Pointer, at: int, weight: float) -> Row:
    return cast(rect_sum(corner, words[at], words[at + 1], words[at + 2], words[at + 3]), np.float32) * weight


@jit.helper
def _haar_turns(node: int, corner: Pointer, scales: Row) -> int:
    words, numbers = typed(node, np.int32), typed(node, np.float32)
    values = _weighed(corner, words, FIRST, numbers[NUMBERS]) + _weighed(corner, words, SECOND, numbers[NUMBERS + 1])
    if words[NUMBERS + 2]:
        values += _weighed(corner, words, THIRD, numbers[NUMBERS + 2])
    return values * scales < numbers[NUMBERS + 3]


@jit.helper
def _cell(corner: Pointer, words: Pointer, row: int, column: int) -> Row:
    top, bottom = words[SECOND + row], words[SECOND + row + 1]
    left, right = words[FIRST + column], words[FIRST + column + 1]
    return rect_sum(corner, top + left, top + right, bottom + left, bottom + right)


@jit.helper
def _one_of_four(words: Pointer, at: int, high: int, odd: int) -> Row:
    low_pair = select(odd, cast(words[at + 1], np.int32), words[at])
    return select(high, select(odd, cast(words[at + 3], np.int32), words[at + 2]), low_pair)


@jit.helper
def _lbp_turns(node: int, corner: Pointer) -> int:
    """A code has a bit for each outer cell that is no darker than the middle one, clockwise from the top left."""
    words = typed(node, np.int32)
    middle = _cell(corner, words, 1, 1)
    high, odd = _cell(corner, words, 0, 1) >= middle, _cell(corner, words, 0, 2) >= middle
    upper, lower = _one_of_four(words, THIRD, high, odd), _one_of_four(words, NUMBERS, high, odd)
    word = select(_cell(corner, words, 0, 0) >= middle, upper, lower)
    word = select(_cell(corner, words, 1, 2) >= middle, word >> 16, word)
    word = select(_cell(corner, words, 2, 2) >= middle, word >> 8, word)
    word = select(_cell(corner, words, 2, 1) >= middle, word >> 4, word)
    word = select(_cell(corner, words, 2, 0) >= middle, word >> 2, word)
    word = select(_cell(corner, words, 1, 0) >= middle, word >> 1, word)
    return (word & 1) != 0
