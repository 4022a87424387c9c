"""Joins what new points gave to what a field held, and makes the masks."""

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.simd.memory import load, typed
from surefoot.runtime.simd.rows import Row, cast, select
from surefoot.voxels import tasks
from surefoot.voxels._cpu import arguments
from surefoot.voxels._cpu.arguments import Numbers, Tree, Values, address, field
from surefoot.voxels._cpu.scatter import NOT_FINITE, UNIT, Tally, scaled, tally_of
from surefoot.voxels._cpu.trees import NOTHING, ROWS, find, row_mask
from surefoot.voxels._cpu.values import load_items, load_row, store_row
from surefoot.voxels.cells import EDGE, VOXELS
from surefoot.voxels.channels import Channel
from surefoot.voxels.tasks import Field


def finish_counts(call: Call, old: Field, keys: HostArray, counts: HostArray, masks: HostArray) -> None:
    given = *field(old), address(keys), arguments.numbers(counts, ()), address(masks)
    arguments.run(call, _finish_counts, len(keys), *given)


def finish_means(
    call: Call,
    old: Field,
    old_weights: Channel,
    keys: HostArray,
    weights: tasks.Tally,
    terms: tasks.Tally | None,
    out: HostArray,
    masks: HostArray | None,
) -> None:
    given = *field(old), arguments.values(old_weights), address(keys), tally_of(weights), tally_of(terms)
    arguments.run(call, _finish_means, len(keys), *given, arguments.numbers(out, out.shape[4:]), address(masks))


@jit.kernel
def _finish_counts(
    start: int, stop: int, scratch: int, tree: Tree, values: Values, keys: int, counts: Numbers, masks: int
) -> None:
    for leaf in range(start, stop):
        slot = find(tree, typed(keys, np.int64)[leaf])
        for row in range(ROWS):
            item = leaf * VOXELS + row * EDGE
            fresh, old_mask = load(typed(counts.address, np.int32), item), row_mask(tree, slot, row)
            typed(masks, np.uint8)[leaf * ROWS + row] = old_mask | (fresh != 0)
            if slot != NOTHING or values.background[0] != 0:
                old = select((fresh != 0) & ~old_mask, 0, load_row(values, slot, row, 0, np.float64))
                store_row(counts, item, 0, old + cast(fresh, np.float64))


@jit.helper
def _total(tally: Tally, item: int, component: int) -> Row:
    peaks = cast(load_items(typed(tally.peaks, np.int32), item, component, tally.components), np.int64)
    sums = cast(load_items(typed(tally.sums, np.int64), item, component, tally.components), np.float64)
    return select(peaks < NOT_FINITE, scaled(sums, select(sums == 0, 0, peaks - UNIT)), np.nan)


@jit.kernel
def _finish_means(
    start: int,
    stop: int,
    scratch: int,
    tree: Tree,
    old_values: Values,
    old_weights: Values,
    keys: int,
    weights: Tally,
    terms: Tally,  # Without them, it is the weights that are joined.
    target: Numbers,
    masks: int,
) -> None:
    for leaf in range(start, stop):
        slot = find(tree, typed(keys, np.int64)[leaf])
        for row in range(ROWS):
            item, old_mask = leaf * VOXELS + row * EDGE, row_mask(tree, slot, row)
            weight, before = _total(weights, item, 0), load_row(old_weights, slot, row, 0, np.float64)
            hit, before = weight > 0, select(old_mask & (before > 0), before, 0)
            for component in range(target.components):
                old, new = load_row(old_values, slot, row, component, np.float64), before + weight
                if hit and terms.sums:
                    new = (select(before > 0, old * before, 0) + _total(terms, item, component)) / new
                store_row(target, item, component, select(hit, new, old))
            if masks:
                typed(masks, np.uint8)[leaf * ROWS + row] = old_mask | hit
