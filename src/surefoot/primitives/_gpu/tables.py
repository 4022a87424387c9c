"""Integral images: running sums along each row, and then down each column."""

from pathlib import Path

import numpy as np

from surefoot.primitives._gpu.numbers import WIDE, adder, numbers
from surefoot.runtime.arrays import Array
from surefoot.runtime.cuda import WARP, CudaCall
from surefoot.runtime.kernels import Kernel

COLUMN_BLOCK = 64  # One image has few columns: small blocks spread them over the multiprocessors.

_FILE = Path(__file__).with_suffix(".cu")
SUM_ROWS = Kernel(_FILE, "sum_rows", (*WIDE, "unsigned"))
SUM_COLUMNS = Kernel(_FILE, "sum_columns", (*WIDE, "unsigned"))


def sum_rows(call: CudaCall, pixels: Array, before: Array, squared: bool, sums: Array) -> None:
    """Both are (n, rows, columns, channels). Where `sums` has a row or a column more, that is its first, of zeros."""
    count, height, width, channels = sums.shape
    sizes = map(np.int64, (count * height, height, width, channels))
    options = map(np.int32, (height - pixels.shape[1], width - pixels.shape[2], squared))
    threads = WARP * count * height * channels
    call.launch(SUM_ROWS, threads, numbers(pixels), before, sums, *sizes, *options, variant=adder(sums.dtype))


def sum_columns(call: CudaCall, values: Array, above: Array, sums: Array) -> None:
    """Both are (n, rows, columns), and may be one array. `above` is the row before them, if n is 1."""
    count, height, width = sums.shape
    arguments = values, above, sums, *map(np.int64, (count * width, height, width))
    call.launch(SUM_COLUMNS, count * width, *arguments, variant=adder(sums.dtype), block=COLUMN_BLOCK)
