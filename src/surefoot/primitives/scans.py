"""Running sums."""

from typing import Any

from surefoot.primitives import inputs, piece, rules, spans
from surefoot.runtime.arrays import Array
from surefoot.runtime.call import Call
from surefoot.runtime.entry import open_call
from surefoot.runtime.errors import InputError
from surefoot.runtime.pieces import Piece


def scan(values: Array, *, exclusive: bool = False) -> Array:
    """The running sum of all elements, in C order.

    Parameters
    ----------
    values : array of bool, integers or floats
        Of any shape.
    exclusive : bool
        Leave each element out of its own sum, which turns lengths into offsets.

    Returns
    -------
    array
        Shaped as `values`. float64 for floats, uint64 for uint64, and otherwise int64.

    Examples
    --------
    >>> import numpy as np, surefoot as sf
    >>> sf.primitives.scan(np.array([200, 100, 7], np.uint8), exclusive=True).tolist()
    [0, 200, 300]
    """
    with open_call(values) as call:
        return call.give(scan_in(call, inputs.numbers(call, "values", values), exclusive=exclusive)[0])


def segmented_scan(values: Array, heads: Array, *, exclusive: bool = False) -> Array:
    """A running sum, in C order, that starts afresh at each head.

    Parameters
    ----------
    values : array of bool, integers or floats
        Of any shape. A NaN or an infinity spoils only its own segment.
    heads : array of bool
        Shaped as `values`, and true at the first element of each segment. The very first need not be marked.
    exclusive : bool
        Leave each element out of its own sum, so that each head gets 0.

    Returns
    -------
    array
        As that of `scan`.

    Examples
    --------
    >>> import surefoot as sf
    >>> sf.primitives.segmented_scan([1, 2, 3, 4], [True, False, True, False]).tolist()
    [1, 3, 3, 7]
    """
    with open_call(values, heads) as call:
        values, heads = inputs.numbers(call, "values", values), inputs.flags(call, "heads", heads)
        if heads.shape != values.shape:
            raise InputError(f"heads has shape {heads.shape} and values {values.shape}: give one flag for each value")
        return call.give(scan_in(call, values, heads=heads, exclusive=exclusive)[0])


def scan_in(call: Call, values: Array, *, heads: Array = None, exclusive: bool = False) -> tuple[Array, Any]:
    """The running sums, where the call's inputs are; and the last inclusive one, as a NumPy scalar."""
    read_bytes = spans.read_bytes(values) + (0 if heads is None else spans.read_bytes(heads))

    def needs(count: int) -> int:
        return count * read_bytes + piece.scan_bytes(call, count)

    def compute(span: slice, carry: Any) -> Piece:
        window, marks = spans.read(call, values, span), None if heads is None else spans.read(call, heads, span)
        out, writes = spans.destination(call, sums.reshape(-1)[span])
        return Piece(writes, piece.scan(call, window, heads=marks, exclusive=bool(exclusive), carry=carry, out=out)[1])

    with call.result(values.shape, rules.sum_type(values.dtype)) as sums:
        zero = sums.dtype.type(0)
        return sums, spans.run(call, "scanning", values.size, needs, compute, state=zero, unit=rules.TILE)
