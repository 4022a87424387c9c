"""Histograms."""

from pathlib import Path

import numpy as np

from surefoot.primitives._gpu.numbers import WIDE, adder, numbers, striding_threads
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.cuda import CudaCall
from surefoot.runtime.kernels import Kernel

SHARED_BINS = 6144  # 24 KiB: half of what a block may have, so that several share a multiprocessor
COUNT_BINS = Kernel(Path(__file__).with_suffix(".cu"), "count_bins", WIDE, {"SHARED_BINS": SHARED_BINS})


def bin_bytes(call: CudaCall, count: int, bins: int) -> int:
    return 16 * (bins + 1)


def count_bins(call: CudaCall, values: Array, edges: HostArray, bias: np.uint64, scale: float) -> HostArray:
    on_device, counts = call.read(edges), call.xp.zeros(len(edges) - 1, np.int64)
    arguments = numbers(values), edges.dtype.type(bias), on_device, np.int32(len(counts)), np.float64(scale), counts
    call.launch(COUNT_BINS, striding_threads(call, len(values)), *arguments, variant=adder(edges.dtype))
    return call.fetch(counts)
