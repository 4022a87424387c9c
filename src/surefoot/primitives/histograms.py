"""Counting values in bins."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from surefoot.primitives import inputs, piece, reduction, rules, spans
from surefoot.runtime import arrays, checks
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.entry import open_call
from surefoot.runtime.errors import InputError
from surefoot.runtime.pieces import Piece

MOST_BINS = 2**30  # Kernels number bins in 32 bits.
SEARCH_STEPS = 4


def histogram(values: Array, *, bins: Any = 10, range: tuple[float, float] | None = None) -> tuple[Array, Array]:
    """Count all elements in bins, as `numpy.histogram` does.

    Parameters
    ----------
    values : array of bool, integers or floats
        Of any shape. NaN and values outside the edges are not counted.
    bins : int or array
        The number of equal bins, or their rising edges. A bin includes its left edge, and the last its right one too.
    range : (low, high), optional
        The outer edges of equal bins. By default the least and the greatest value, which must then be finite.

    Returns
    -------
    counts : int64 array, shape (bins,)
    edges : array, shape (bins + 1,)

    Examples
    --------
    >>> import numpy as np, surefoot as sf
    >>> counts, edges = sf.primitives.histogram(np.array([[0, 9], [130, 255]], np.uint8), bins=4, range=(0, 256))
    >>> counts.tolist(), edges.tolist()
    ([2, 0, 1, 1], [0.0, 64.0, 128.0, 192.0, 256.0])
    """
    with open_call(values) as call:
        values = inputs.numbers(call, "values", values)
        listed = (isinstance(bins, Sequence) and not isinstance(bins, str)) or getattr(bins, "ndim", 0) > 0
        edges = _listed_edges(bins) if listed else _equal_edges(call, values, bins, range)
        return call.give(histogram_in(call, values, edges)), call.give(edges)


def histogram_in(
    call: Call, values: Array, edges: HostArray, *, convert: Callable[[Array], Array] | None = None
) -> HostArray:
    """The counts, on the host. `convert` changes each piece's values first, in up to 8 bytes for each."""
    bins = len(edges) - 1

    def needs(count: int) -> int:
        return count * (spans.read_bytes(values) + (8 if convert else 0)) + piece.histogram_bytes(call, count, bins)

    def compute(span: slice, counts: HostArray) -> Piece:
        window = spans.read(call, values, span)
        return Piece(state=counts + piece.histogram(call, convert(window) if convert else window, edges))

    return spans.run(call, "counting", values.size, needs, compute, state=np.zeros(bins, np.int64), steps=SEARCH_STEPS)


def _listed_edges(bins: Any) -> HostArray:
    edges = arrays.host_array("bins", bins if arrays.on_host(bins) else arrays.to_numpy(bins))
    usable = edges.dtype.kind in "iuf" and edges.itemsize <= 8 and edges.ndim == 1 and len(edges) > 1
    if not usable or not (edges[:-1] <= edges[1:]).all():
        raise InputError(f"bins is {edges!r}: give a number of bins, or a list of two or more edges that never fall")
    return edges.astype(rules.native(edges.dtype))


def _equal_edges(call: Call, values: Array, bins: Any, limits: Any) -> HostArray:
    bins = checks.integer("bins", bins, 1, MOST_BINS)
    call.check_result(16 * bins, "ask for fewer bins")
    if limits is None:
        ends = reduction.extremes_in(call, values)
        if not np.isfinite(ends).all():
            raise InputError(f"values run from {ends[0]} to {ends[1]}: give a finite range=(low, high)")
    else:
        ends = np.empty(0, rules.native(values.dtype))
        try:
            low, high = limits
            usable = math.isfinite(low) and math.isfinite(high) and low <= high
        except (TypeError, ValueError):
            usable = False
        if not usable:
            raise InputError(f"range is {limits!r}: give (low, high), both finite and in that order")
    try:
        with np.errstate(over="raise", invalid="raise"):
            return np.histogram_bin_edges(ends.astype(np.uint8) if ends.dtype == bool else ends + 0, bins, limits)
    except (TypeError, ValueError, FloatingPointError) as error:
        raise InputError(
            f"the range {limits if limits is not None else ends.tolist()} cannot be cut into {bins} equal bins for "
            f"{values.dtype} values: ask for fewer, or pass their edges as bins="
        ) from error
