"""The primitives on one piece, for use inside a pass's `compute`.

Arrays are on the call's device and contiguous, as `Call.read` and `Call.empty` give them, and nothing is checked.
Results are working memory. Each ``_bytes`` function is what to add to the pass's `needs`, the result included.
"""

from typing import Any

import numpy as np

from surefoot.primitives import rules
from surefoot.primitives.rules import DType
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.call import Call


def backend(call: Call) -> Any:
    return call.backend("surefoot.primitives")


def total(call: Call, values: Array, *, carry: Any = 0) -> Any:
    """`carry` plus the sum of flat `values`, as a NumPy scalar."""
    return _carries(call, values, None, carry)[-1]


def total_bytes(call: Call, count: int) -> int:
    return 32 * (rules.tiles(count) + 1) + backend(call).scratch_bytes(call, count)


def scan(
    call: Call, values: Array, *, heads: Array = None, exclusive: bool = False, carry: Any = 0, out: Array = None
) -> tuple[Array, Any]:
    """The running sums of flat `values`, from `carry` on; and the carry for the next piece, as a NumPy scalar.

    Floats have the same bits at every budget if pieces start at multiples of `rules.TILE`.
    """
    carries = _carries(call, values, heads, carry)
    sums = call.empty(values.shape, carries.dtype) if out is None else out
    backend(call).scan_tiles(call, values, heads, carries, exclusive, sums)
    return sums, carries[-1]


def scan_bytes(call: Call, count: int) -> int:
    return 8 * count + total_bytes(call, count)


def nonzero(call: Call, mask: Array) -> Array:
    """The int64 indices at which a flat bool `mask` is true. `gather` then compacts any number of arrays."""
    starts = _carries(call, mask, None, 0)
    indices = call.empty((int(starts[-1]),), np.int64)
    backend(call).list_true(call, mask, starts, indices)
    return indices


nonzero_bytes = scan_bytes


def order(call: Call, keys: Array, *, bits: int = 64) -> Array:
    """The int64 indices that sort flat `keys`, stably. Integers from 0 to below 2**`bits` may sort faster."""
    itemsize = min(keys.itemsize, np.min_scalar_type(2**bits - 1).itemsize)
    return backend(call).order(call, backend(call).ranks(call, keys, itemsize))


def order_bytes(call: Call, count: int, itemsize: int) -> int:
    return backend(call).order_bytes(call, count, itemsize)


def gather(call: Call, rows: Array, indices: Array, *, out: Array = None) -> Array:
    """``rows[indices]``. It takes only its result's memory."""
    picked = call.empty((len(indices), *rows.shape[1:]), rows.dtype) if out is None else out
    backend(call).gather(call, rows, indices, picked)
    return picked


def extremes(call: Call, values: Array) -> HostArray:
    """The least and the greatest of flat `values`, of which there must be some. It takes `total_bytes`."""
    return backend(call).extremes(call, values)


def histogram(call: Call, values: Array, edges: HostArray) -> HostArray:
    """The int64 counts of flat `values` between `edges`, on the host. The last bin includes its right edge."""
    kind = np.result_type(values.dtype, edges.dtype).kind
    bias = np.uint64(2**63 if kind == "i" else 0)  # Signed integers then compare as unsigned ones.
    limits = edges.astype(np.float64) if kind == "f" else edges.astype(np.uint64) + bias
    width = float(edges[-1]) - float(edges[0])
    return backend(call).count_bins(call, values, limits, bias, (len(edges) - 1) / width if width > 0 else 0.0)


def histogram_bytes(call: Call, count: int, bins: int) -> int:
    return backend(call).bin_bytes(call, count, bins)


def integral_images(call: Call, images: Array, dtype: DType) -> Array:
    """The (n, rows + 1, columns + 1) tables of (n, rows, columns) `images`. It takes only its result's memory.

    `dtype` is float64 for floats, and for integers any type of 32 or 64 bits, in which they wrap.
    """
    count, rows, columns = images.shape
    tables = call.empty((count, rows + 1, columns + 1), dtype)
    backend(call).sum_rows(call, images[..., None], None, False, tables[..., None])
    backend(call).sum_columns(call, tables, None, tables)
    return tables


def _carries(call: Call, values: Array, heads: Array, carry: Any) -> HostArray:
    """The running sum before each tile, and after the last. There are few enough tiles for the host to add them."""
    totals, has_head = backend(call).total_tiles(call, values, heads)
    dtype = rules.sum_type(values.dtype)
    carries = np.concatenate([np.array([carry], dtype), totals.view(dtype)])
    restarts = np.concatenate([[0], np.flatnonzero(has_head) + 1, [len(carries)]])
    with np.errstate(over="ignore", invalid="ignore"):
        for at in np.flatnonzero(np.diff(restarts) > 1):
            stretch = carries[restarts[at] : restarts[at + 1]]
            np.add.accumulate(stretch, out=stretch)
    return carries
