"""Sums, in the order that `rules` lays down. CuPy's own would depend on the size of the piece."""

from pathlib import Path

import numpy as np

from surefoot.primitives import rules
from surefoot.primitives._gpu.numbers import WIDE, adder, numbers
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.cuda import CudaCall
from surefoot.runtime.kernels import Kernel

RUNS = rules.TILE // rules.RUN
SUM_TILES = Kernel(Path(__file__).with_suffix(".cu"), "sum_tiles", WIDE, {"RUN": rules.RUN, "TILE": rules.TILE})


def scratch_bytes(call: CudaCall, count: int) -> int:
    return 0


def total_tiles(call: CudaCall, values: Array, heads: Array) -> tuple[HostArray, HostArray]:
    """Each tile's sum from its last head on, and whether it has a head."""
    totals = call.empty((rules.tiles(len(values)),), rules.sum_type(values.dtype))
    has_head = None if heads is None else call.empty(totals.shape, bool)
    arguments = numbers(values), heads, totals, has_head, None, np.int32(0)
    call.launch(SUM_TILES, RUNS * len(totals), *arguments, variant=adder(totals.dtype), block=RUNS)
    return call.fetch(totals), np.zeros(len(totals), bool) if has_head is None else call.fetch(has_head)


def scan_tiles(call: CudaCall, values: Array, heads: Array, carries: HostArray, exclusive: bool, sums: Array) -> None:
    arguments = numbers(values), heads, call.read(carries), None, sums, np.int32(exclusive)
    call.launch(SUM_TILES, RUNS * rules.tiles(len(values)), *arguments, variant=adder(sums.dtype), block=RUNS)
