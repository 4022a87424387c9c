"""Listing and moving rows."""

import math
from pathlib import Path

import numpy as np

from surefoot.primitives import rules
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.cuda import WARP, CudaCall
from surefoot.runtime.kernels import Kernel

_FILE = Path(__file__).with_suffix(".cu")
LIST_TRUE = Kernel(_FILE, "list_true", constants={"TILE": rules.TILE})
MOVE_ROWS = Kernel(_FILE, "move_rows", constants={"TILE": rules.TILE})


def list_true(call: CudaCall, mask: Array, starts: HostArray, indices: Array) -> None:
    """`starts` counts the true elements before each tile."""
    call.launch(LIST_TRUE, WARP * rules.tiles(len(mask)), mask, np.int64(len(mask)), call.read(starts), indices)


def gather(call: CudaCall, rows: Array, indices: Array, out: Array) -> None:
    _move(call, rows, indices, out, scatters=False)


def scatter(call: CudaCall, rows: Array, indices: Array, out: Array) -> None:
    _move(call, rows, indices, out, scatters=True)


def _move(call: CudaCall, rows: Array, indices: Array, out: Array, *, scatters: bool) -> None:
    row_bytes = rows.itemsize * math.prod(rows.shape[1:])
    word = math.gcd(8, row_bytes, rows.data.ptr, out.data.ptr)
    count = len(indices) * row_bytes // word
    sizes = np.int64(count), np.int64(row_bytes // word), np.int32(word)
    call.launch(MOVE_ROWS, count, out, rows, indices, *sizes, np.int32(scatters))
