"""Sums, in the order that `rules` lays down."""

import numpy as np

from surefoot.primitives import rules
from surefoot.primitives._cpu import chunks
from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call

_NO_HEADS = np.empty(0, bool)


def scratch_bytes(call: Call, count: int) -> int:
    """A widened chunk for each thread."""
    return 8 * min(count, call.threads * chunks.CHUNK)


def total_tiles(call: Call, values: HostArray, heads: HostArray | None) -> tuple[HostArray, HostArray]:
    """Each tile's sum from its last head on, and whether it has a head."""
    dtype = rules.sum_type(values.dtype)
    totals = call.empty((rules.tiles(len(values)),), rules.adder_type(dtype))
    call.charge(scratch_bytes(call, len(values)))
    has_head = np.zeros(len(totals), bool)

    def work(span: slice) -> None:
        tiles, starts = _tiles_of(span), np.arange(0, span.stop - span.start, rules.TILE)
        if heads is not None:
            has_head[tiles] = np.logical_or.reduceat(heads[span], starts)
        if heads is None and dtype.kind != "f":
            np.add.reduceat(values[span], starts, dtype=dtype, out=totals[tiles].view(dtype))
        else:
            _sweep(*_operands(values, heads, span), totals[tiles], False, totals[:0])

    chunks.each(call, len(values), work)
    return totals, has_head


def scan_tiles(
    call: Call, values: HostArray, heads: HostArray | None, carries: HostArray, exclusive: bool, sums: HostArray
) -> None:
    """Reuses the scratch that `total_tiles` was charged for."""
    adder = rules.adder_type(sums.dtype)

    def work(span: slice) -> None:
        _sweep(*_operands(values, heads, span), carries[_tiles_of(span)].view(adder), exclusive, sums[span].view(adder))

    chunks.each(call, len(values), work)


def _tiles_of(span: slice) -> slice:
    return slice(span.start // rules.TILE, rules.tiles(span.stop))


def _operands(values: HostArray, heads: HostArray | None, span: slice) -> tuple[HostArray, HostArray]:
    dtype = rules.sum_type(values.dtype)
    wide = values[span].astype(dtype, copy=False).view(rules.adder_type(dtype))
    return jit.read_only(wide), jit.read_only((_NO_HEADS if heads is None else heads[span]).view(np.uint8))


@jit.kernel
def _sweep(values: HostArray, heads: HostArray, carries: HostArray, exclusive: bool, sums: HostArray) -> None:
    """Write `sums`, from `carries`; or, if `sums` is empty, write each tile's total to `carries`."""
    zero = carries.dtype.type(0)
    for tile in range(len(carries)):
        of_tiles, of_runs = carries[tile], zero
        for start in range(tile * rules.TILE, min((tile + 1) * rules.TILE, len(values)), rules.RUN):
            of_run = zero
            for step in range(min(rules.RUN, len(values) - start)):
                at = np.uint64(start + step)  # Unsigned, it spares the test for a negative index.
                if len(heads) and heads[at]:
                    of_tiles = of_runs = of_run = zero
                before = of_run
                of_run += values[at]
                if len(sums):
                    running = of_tiles + (of_runs + (before if exclusive else of_run))
                    sums[at] = running
                    if running != running:
                        sums[at] = np.nan
            of_runs += of_run
        if not len(sums):
            carries[tile] = of_runs
