"""Keeping the elements that a mask marks."""

import math

from surefoot.primitives import inputs, piece, reduction, rules, spans
from surefoot.runtime.arrays import Array
from surefoot.runtime.call import Call
from surefoot.runtime.entry import open_call
from surefoot.runtime.pieces import Piece


def compact(values: Array, mask: Array) -> Array:
    """The values at which a mask is true, in their order: ``values[mask]``.

    Parameters
    ----------
    values : array of bool or numbers
        Its shape starts with that of `mask`. Any further axes make up a row, which is kept or dropped whole.
    mask : array of bool

    Returns
    -------
    array, shape (kept, ...)

    Examples
    --------
    >>> import surefoot as sf
    >>> sf.primitives.compact([[1, 2], [3, 4], [5, 6]], [True, False, True]).tolist()
    [[1, 2], [5, 6]]
    """
    with open_call(values, mask) as call:
        values, mask = inputs.rows(call, values), inputs.flags(call, "mask", mask)
        inputs.check_paired(values, "mask", mask)
        return call.give(compact_in(call, values, mask))


def compact_in(call: Call, values: Array, mask: Array) -> Array:
    """The kept rows, where the call's inputs are."""
    row = values.shape[mask.ndim :]
    item_bytes = spans.read_bytes(mask) + spans.read_bytes(values, row) + values.itemsize * math.prod(row)

    def needs(count: int) -> int:
        return count * item_bytes + piece.nonzero_bytes(call, count)

    def fill(span: slice, done: int) -> Piece:
        indices = piece.nonzero(call, spans.read(call, mask, span))
        if not len(indices):
            return Piece(state=done)
        out, writes = spans.destination(call, kept[done : done + len(indices)])
        piece.gather(call, spans.read(call, values, span, row), indices, out=out)
        return Piece(writes, done + len(indices))

    with call.result((int(reduction.sum_in(call, mask)), *row), rules.native(values.dtype)) as kept:
        spans.run(call, "compacting", mask.size, needs, fill, state=0)
        return kept
