"""Adds points to leaves. Threads share the leaves through atomic sums of integers, which no order can change."""

from typing import NamedTuple

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.voxels import tasks
from surefoot.voxels._cpu import arguments
from surefoot.voxels._cpu.arguments import Footprint, Numbers, Points, address
from surefoot.voxels._cpu.memory import atomic_add, atomic_max, prefetch, store, typed
from surefoot.voxels._cpu.points import (
    BATCH,
    COORDINATES,
    KEYS,
    LOCATED_BYTES,
    NOT_A_POINT,
    VOXELS_IN_LEAF,
    locate,
    patch_of,
    voxel_in_leaf,
    weigh,
)
from surefoot.voxels._cpu.rows import Row, cast, lane, lowest_lane, rint, view
from surefoot.voxels._cpu.tables import Index, hashed, leaf_of, run_batches
from surefoot.voxels._cpu.trees import key_of
from surefoot.voxels._cpu.values import widen
from surefoot.voxels.cells import EDGE, VOXELS

NOT_FINITE = 2047  # as a biased exponent
UNIT = 1022 + tasks.SUM_BITS  # Less the peak, this scales a term to a whole number.


class Tally(NamedTuple):
    """tasks.Tally describes these."""

    peaks: int
    sums: int
    components: int


def tally_of(tally: tasks.Tally | None) -> Tally:
    return Tally(0, 0, 0) if tally is None else Tally(address(tally.peaks), address(tally.sums), tally.sums.shape[2])


def count_points(call: Call, points: tasks.Points, leaves: Index, counts: HostArray) -> None:
    given = arguments.points(points), points.total, address(leaves.entries), leaves.bits, address(counts)
    run_batches(call, _count, points, tasks.box_footprint(0), *given, call.threads > 1)


def tally_points(
    call: Call,
    points: tasks.Points,
    footprint: tasks.Footprint,
    leaves: Index,
    attribute: HostArray | None,
    tally: tasks.Tally,
    sums_up: bool,
) -> None:
    given = arguments.points(points), points.total, arguments.footprint(footprint), address(leaves.entries), leaves.bits
    terms = arguments.numbers(attribute, tally.sums.shape[2:]), tally_of(tally), bool(sums_up), call.threads > 1
    run_batches(call, _tally_wide if footprint.reach.any() else _tally_nearest, points, footprint, *given, *terms)


@jit.helper
def scaled(row: Row, powers: Row) -> Row:
    """``ldexp``, for powers that one float64 may not reach. Only the second step can round."""
    half = powers >> 1
    return row * view(half + 1023 << 52, np.float64) * view(powers - half + 1023 << 52, np.float64)


@jit.helper
def _find_voxels(points: Points, first: int, count: int, entries: int, bits: int, scratch: int) -> None:
    """Locate points, and count their nearest voxels from the first leaf's first. Those in no leaf are negative."""
    locate(points, first, count, scratch)
    keys, voxels = typed(scratch + KEYS, np.int64), typed(scratch + VOXELS_IN_LEAF, np.int64)
    for at in range(count):
        prefetch(entries + 16 * hashed(keys[at], bits))
    last, leaf = NOT_A_POINT, -1
    for at in range(count):
        if keys[at] != last:
            last = keys[at]
            leaf = leaf_of(entries, bits, last)
        voxels[at] += leaf * VOXELS


@jit.kernel
def _count(
    start: int, stop: int, scratch: int, points: Points, total: int, entries: int, bits: int, counts: int, shared: bool
) -> None:
    voxels = typed(scratch + VOXELS_IN_LEAF, np.int64)
    for first in range(start * BATCH, stop * BATCH, BATCH):
        count = min(BATCH, total - first)
        _find_voxels(points, first, count, entries, bits, scratch)
        for at in range(count):
            prefetch(counts + 4 * voxels[at])
        for at in range(count):
            if voxels[at] >= 0 and shared:
                atomic_add(typed(counts, np.int32), voxels[at], 1)
            elif voxels[at] >= 0:
                typed(counts, np.int32)[voxels[at]] += 1


@jit.helper
def _read_attribute(attribute: Numbers, first: int, count: int, to: int) -> None:
    if attribute.address:
        widen(attribute, first, (count + EDGE - 1) // EDGE, to)
    else:
        for at in range(3 * count):
            typed(to, np.float64)[at] = 1


@jit.helper
def _add(tally: Tally, at: int, term: float, sums_up: bool, shared: bool) -> None:
    peaks, sums, terms = typed(tally.peaks, np.int32), typed(tally.sums, np.int64), cast(term, np.float64)
    if not sums_up:
        exponent = lane(view(terms, np.int64), 0) >> 52 & NOT_FINITE
        if not shared:
            peaks[at] = max(peaks[at], exponent)
        elif exponent > peaks[at]:
            atomic_max(peaks, at, exponent)
    elif peaks[at] < NOT_FINITE:
        units = np.int64(lane(rint(scaled(terms, cast(UNIT - peaks[at], np.int64))), 0))
        if shared:
            atomic_add(sums, at, units)
        else:
            sums[at] += units


@jit.kernel
def _tally_nearest(
    start: int,
    stop: int,
    scratch: int,
    points: Points,
    total: int,
    footprint: Footprint,
    entries: int,
    bits: int,
    attribute: Numbers,
    tally: Tally,
    sums_up: bool,
    shared: bool,
) -> None:
    voxels, terms = typed(scratch + VOXELS_IN_LEAF, np.int64), typed(scratch + LOCATED_BYTES, np.float64)
    components = tally.components
    for first in range(start * BATCH, stop * BATCH, BATCH):
        count = min(BATCH, total - first)
        _find_voxels(points, first, count, entries, bits, scratch)
        for at in range(count):
            prefetch(tally.peaks + 4 * components * voxels[at])
            if sums_up:
                prefetch(tally.sums + 8 * components * voxels[at])
        _read_attribute(attribute, first, count, scratch + LOCATED_BYTES)
        for at in range(count):
            for component in range(components if voxels[at] >= 0 else 0):
                _add(tally, voxels[at] * components + component, terms[at * components + component], sums_up, shared)


@jit.kernel
def _tally_wide(
    start: int,
    stop: int,
    scratch: int,
    points: Points,
    total: int,
    footprint: Footprint,
    entries: int,
    bits: int,
    attribute: Numbers,
    tally: Tally,
    sums_up: bool,
    shared: bool,
) -> None:
    terms, components = typed(scratch + LOCATED_BYTES, np.float64), tally.components
    held = typed(scratch + COORDINATES, np.float64)
    for first in range(start * BATCH, stop * BATCH, BATCH):
        count = min(BATCH, total - first)
        locate(points, first, count, scratch)
        _read_attribute(attribute, first, count, scratch + LOCATED_BYTES)
        for at in range(count):
            if typed(scratch + KEYS, np.int64)[at] == NOT_A_POINT:
                continue
            patch = patch_of(points, footprint, scratch, at)
            low, high = patch[2], patch[3]
            for x0 in range(low[0] & -EDGE, high[0] + 1, EDGE):
                for y0 in range(low[1] & -EDGE, high[1] + 1, EDGE):
                    for z0 in range(low[2] & -EDGE, high[2] + 1, EDGE):
                        leaf = leaf_of(entries, bits, key_of(x0, y0, z0))
                        if leaf < 0:
                            continue
                        for x in range(max(low[0], x0), min(high[0] + 1, x0 + EDGE)):
                            for y in range(max(low[1], y0), min(high[1] + 1, y0 + EDGE)):
                                hit, weights = weigh(footprint, patch, x, y, z0)
                                store(held, 0, weights)
                                while hit:
                                    z = lowest_lane(hit)
                                    hit &= hit - 1
                                    item = (leaf * VOXELS + voxel_in_leaf(x, y, z)) * components
                                    for component in range(components):
                                        term = held[z] * terms[at * components + component]
                                        _add(tally, item + component, term, sums_up, shared)
