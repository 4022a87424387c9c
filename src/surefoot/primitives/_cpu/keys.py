"""The order of numbers: their extremes, their ranks, and a radix sort that threads share."""

import numpy as np

from surefoot.primitives import rules
from surefoot.primitives._cpu import chunks
from surefoot.runtime import jit, threads
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call

DIGIT_BITS = 8
DIGITS = 2**DIGIT_BITS
LEAST_KEYS = 2**16  # for one thread


def extremes(call: Call, values: HostArray) -> HostArray:
    found = call.empty((-(-len(values) // chunks.CHUNK), 2), values.dtype)

    def work(span: slice) -> None:
        found[span.start // chunks.CHUNK] = values[span].min(), values[span].max()

    chunks.each(call, len(values), work)
    return np.array([found.min(), found.max()])


def ranks(call: Call, keys: HostArray, itemsize: int) -> HostArray:
    """Always uint64: the sort skips the digits that all keys share."""
    found, marks = call.empty(keys.shape, np.uint64), np.array(rules.landmarks(keys.dtype), np.uint64)

    def work(span: slice) -> None:
        found[span] = keys[span].view(rules.unsigned(keys.itemsize))
        _rank(found[span], *marks)

    chunks.each(call, len(keys), work)
    return found


def order_bytes(call: Call, count: int, itemsize: int) -> int:
    return 32 * count + 24 * DIGITS * len(chunks.shares(call, count, LEAST_KEYS))


def order(call: Call, ranks: HostArray) -> HostArray:
    """Spoils `ranks`."""
    shares = chunks.shares(call, len(ranks), LEAST_KEYS)
    call.charge(8 * len(ranks) + 24 * DIGITS * len(shares))
    now = ranks, np.arange(len(ranks), dtype=np.int64)
    spare = call.empty(ranks.shape, np.uint64), call.empty(ranks.shape, np.int64)
    varying = int(np.bitwise_or.reduce(ranks) ^ np.bitwise_and.reduce(ranks))
    for shift in range(0, 64, DIGIT_BITS):
        if (varying >> shift) % DIGITS:
            _sort_digit(call, shares, np.uint64(shift), now, spare)
            now, spare = spare, now
    return now[1]


def _sort_digit(
    call: Call, shares: list[slice], shift: np.uint64, now: tuple[HostArray, ...], into: tuple[HostArray, ...]
) -> None:
    (ranks, indices), parts = now, range(len(shares))
    counts = np.zeros((len(shares), DIGITS), np.int64)
    threads.each(lambda at: _count(ranks[shares[at]], shift, counts[at]), parts, call.threads)
    counts[...] = np.cumsum(counts.T).reshape(DIGITS, -1).T - counts
    threads.each(
        lambda at: _deal(ranks[shares[at]], indices[shares[at]], shift, counts[at], *into), parts, call.threads
    )


@jit.kernel
def _rank(bits: HostArray, sign: np.uint64, infinity: np.uint64) -> None:
    for at in range(len(bits)):
        magnitude = bits[at] & ~sign
        if not infinity:
            bits[at] ^= sign
        elif magnitude > infinity:
            bits[at] = sign + infinity + np.uint64(1)
        else:
            bits[at] = sign - magnitude if bits[at] & sign else sign + magnitude


@jit.kernel
def _count(ranks: HostArray, shift: np.uint64, counts: HostArray) -> None:
    for rank in ranks:
        counts[(rank >> shift) & np.uint64(DIGITS - 1)] += 1


@jit.kernel
def _deal(
    ranks: HostArray,
    indices: HostArray,
    shift: np.uint64,
    places: HostArray,
    to_ranks: HostArray,
    to_indices: HostArray,
) -> None:
    for at in range(len(ranks)):
        digit = (ranks[at] >> shift) & np.uint64(DIGITS - 1)
        place = np.uint64(places[digit])
        places[digit] += 1
        to_ranks[place], to_indices[place] = ranks[at], indices[at]
