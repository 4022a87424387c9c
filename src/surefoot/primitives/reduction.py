"""One number from many."""

from typing import Any

import numpy as np

from surefoot.primitives import inputs, piece, rules, spans
from surefoot.runtime import checks
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.entry import open_call
from surefoot.runtime.errors import InputError
from surefoot.runtime.pieces import Piece


def reduce(values: Array, *, op: str = "sum") -> Array:
    """The sum, the least or the greatest of all elements.

    Parameters
    ----------
    values : array of bool, integers or floats
        Of any shape.
    op : "sum", "min" or "max"
        Any NaN makes the result NaN. An empty array sums to 0, and has no least or greatest element.

    Returns
    -------
    scalar
        For arrays of other libraries than NumPy, an array with no axes. A sum is float64 for floats, uint64 for uint64
        and otherwise int64, and equals the last element of `scan`. "min" and "max" keep the type.

    Examples
    --------
    >>> import numpy as np, surefoot as sf
    >>> int(sf.primitives.reduce(np.full(1000, 255, np.uint8)))
    255000
    """
    checks.choice("op", op, ("sum", "min", "max"))
    with open_call(values) as call:
        values = inputs.numbers(call, "values", values)
        if op != "sum" and not values.size:
            raise InputError(f"values has shape {values.shape}, and so no {op}: give at least one element")
        found = sum_in(call, values) if op == "sum" else extremes_in(call, values)[int(op == "max")]
        if found.dtype.kind == "f":  # Devices differ in which NaN and which zero they prefer.
            found = found.dtype.type(np.nan if np.isnan(found) else found or 0)
        result = call.give(call.place(np.array([found])).reshape(()))
        return result[()] if isinstance(result, np.ndarray) else result


def sum_in(call: Call, values: Array) -> Any:
    """The sum, as a NumPy scalar."""

    def needs(count: int) -> int:
        return count * spans.read_bytes(values) + piece.total_bytes(call, count)

    def compute(span: slice, carry: Any) -> Piece:
        return Piece(state=piece.total(call, spans.read(call, values, span), carry=carry))

    zero = rules.sum_type(values.dtype).type(0)
    return spans.run(call, "summing", values.size, needs, compute, state=zero, unit=rules.TILE)


def extremes_in(call: Call, values: Array) -> HostArray:
    """The least and the greatest value, on the host. Empty if `values` is."""

    def needs(count: int) -> int:
        return count * spans.read_bytes(values) + piece.total_bytes(call, count)

    def compute(span: slice, so_far: HostArray) -> Piece:
        found = np.concatenate([so_far, piece.extremes(call, spans.read(call, values, span))])
        return Piece(state=np.array([found.min(), found.max()]))

    none = np.empty(0, rules.native(values.dtype))
    return spans.run(call, "finding the range", values.size, needs, compute, state=none)
