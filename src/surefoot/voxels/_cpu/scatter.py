"""Adds points to leaves, by sums of integers, which no order can change.

Where a point hits one voxel, threads share out the points, and add atomically. Where it hits many, they share out the
leaves, and add whole rows.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.simd.memory import atomic_add, atomic_max, prefetch, typed
from surefoot.runtime.simd.rows import Row, cast, lane, rint, select, view
from surefoot.voxels import tasks
from surefoot.voxels._cpu import arguments
from surefoot.voxels._cpu.arguments import LEAST_POINTS, Footprint, Numbers, Points, address
from surefoot.voxels._cpu.points import (
    BATCH,
    KEYS,
    LOCATED_BYTES,
    NOT_A_POINT,
    VOXELS_IN_LEAF,
    locate,
    patch_of,
    voxel_in_leaf,
    weigh,
)
from surefoot.voxels._cpu.tables import Index, hashed, leaf_of, run_batches
from surefoot.voxels._cpu.trees import key_of
from surefoot.voxels._cpu.values import load_items, store_items, widen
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
    given = arguments.points(points), points.total, address(leaves.entries), leaves.bits
    terms = arguments.numbers(attribute, tally.sums.shape[2:]), tally_of(tally), bool(sums_up)
    if footprint.reach.any():
        shares = min(call.threads, math.ceil(points.total * math.prod(footprint.spans) / LEAST_POINTS))
        arguments.run(call, _tally_wide, shares, *given, *terms, arguments.footprint(footprint), shares, least=1)
    else:
        run_batches(call, _tally_nearest, points, footprint, *given, *terms, call.threads > 1)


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
        widen(attribute, first, (count + EDGE - 1) // EDGE, to, 2 * BATCH)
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


@jit.helper
def _add_row(tally: Tally, item: int, component: int, terms: Row, sums_up: bool) -> None:
    peaks, sums, components = typed(tally.peaks, np.int32), typed(tally.sums, np.int64), tally.components
    peak = load_items(peaks, item, component, components)
    if sums_up:
        units = select(peak < NOT_FINITE, rint(scaled(terms, UNIT - cast(peak, np.int64))), 0)
        added = load_items(sums, item, component, components) + cast(units, np.int64)
        store_items(sums, item, component, components, added)
    else:
        exponent = cast(view(terms, np.int64) >> 52 & NOT_FINITE, np.int32)
        store_items(peaks, item, component, components, select(exponent > peak, exponent, peak))


@jit.helper
def _splat(footprint: Footprint, patch: Any, cell: Any, leaf: int, values: Any, tally: Tally, sums_up: bool) -> None:
    """Tally the part of a patch that lies in one cell."""
    (x0, y0, z0), low, high = cell, patch[2], patch[3]
    for x in range(max(low[0], x0), min(high[0] + 1, x0 + EDGE)):
        for y in range(max(low[1], y0), min(high[1] + 1, y0 + EDGE)):
            hit, weights = weigh(footprint, patch, x, y, z0)
            item = leaf * VOXELS + voxel_in_leaf(x, y, z0)
            for component in range(tally.components if hit else 0):
                _add_row(tally, item, component, select(hit, weights * values[component], 0), sums_up)


@jit.kernel
def _tally_wide(
    start: int,
    stop: int,
    scratch: int,
    points: Points,
    total: int,
    entries: int,
    bits: int,
    attribute: Numbers,
    tally: Tally,
    sums_up: bool,
    footprint: Footprint,
    shares: int,
) -> None:
    """Goes through all points, for the leaves whose hashes put them in the shares from `start` to `stop`."""
    for first in range(0, total, BATCH):
        count = min(BATCH, total - first)
        locate(points, first, count, scratch)
        _read_attribute(attribute, first, count, scratch + LOCATED_BYTES)
        for at in range(count):
            if typed(scratch + KEYS, np.int64)[at] == NOT_A_POINT:
                continue
            patch = patch_of(points, footprint, scratch, at)
            low, high = patch[2], patch[3]
            values = typed(scratch + LOCATED_BYTES + 8 * at * tally.components, np.float64)
            for x in range(low[0] & -EDGE, high[0] + 1, EDGE):
                for y in range(low[1] & -EDGE, high[1] + 1, EDGE):
                    for z in range(low[2] & -EDGE, high[2] + 1, EDGE):
                        key = key_of(x, y, z)
                        leaf = leaf_of(entries, bits, key) if start <= hashed(key, 16) * shares >> 16 < stop else -1
                        if leaf >= 0:
                            _splat(footprint, patch, (x, y, z), leaf, values, tally, sums_up)
