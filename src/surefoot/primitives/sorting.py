"""Stable sorting and splitting: at once where the budget allows, and otherwise by way of `partition`."""

from collections.abc import Sequence

import numpy as np

from surefoot.primitives import histograms, inputs, partition, reduction, rules
from surefoot.primitives.partition import Moves
from surefoot.runtime import checks
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.entry import open_call
from surefoot.runtime.errors import InputError


def sort_by_key(keys: Array, values: Array) -> tuple[Array, Array]:
    """Sort keys into rising order, and values with them. Equal keys keep their order.

    Parameters
    ----------
    keys : array of bool, integers or floats, shape (n,)
        NaNs come last. They count as equal, and so do 0.0 and -0.0.
    values : array of bool or numbers, shape (n, ...)
        ``arange(n)`` gives the sorting order itself.

    Returns
    -------
    keys, values : arrays
        Of the shapes and types that came in.

    Examples
    --------
    >>> import surefoot as sf
    >>> keys, values = sf.primitives.sort_by_key([7, -1, 7, 2], [0, 1, 2, 3])
    >>> keys.tolist(), values.tolist()
    ([-1, 2, 7, 7], [1, 3, 0, 2])
    """
    with open_call(keys, values) as call:
        keys, values = inputs.keys(call, "keys", keys), inputs.rows(call, values)
        inputs.check_paired(values, "keys", keys)
        keys, values = sort_in(call, keys, values)
        return call.give(keys), call.give(values)


def split(values: Array, buckets: Array, *, count: int) -> tuple[Array, Array]:
    """Group values by their bucket. Within one, they keep their order.

    Parameters
    ----------
    values : array of bool or numbers, shape (n, ...)
    buckets : array of bool or integers, shape (n,)
        The bucket of each value, from 0 to ``count - 1``.
    count : int
        The number of buckets.

    Returns
    -------
    grouped : array
        Of the shape and type of `values`.
    offsets : int64 array, shape (count + 1,)
        Bucket ``b`` is ``grouped[offsets[b]:offsets[b + 1]]``.

    Examples
    --------
    >>> import surefoot as sf
    >>> grouped, offsets = sf.primitives.split([10, 11, 12, 13], [2, 0, 2, 0], count=3)
    >>> grouped.tolist(), offsets.tolist()
    ([11, 13, 10, 12], [0, 2, 2, 4])
    """
    count = checks.integer("count", count, 1, histograms.MOST_BINS)
    with open_call(values, buckets) as call:
        values, buckets = inputs.rows(call, values), inputs.keys(call, "buckets", buckets)
        inputs.check_paired(values, "buckets", buckets)
        if buckets.dtype.kind == "f":
            raise InputError(f"buckets has type {buckets.dtype}: convert it to integers")
        grouped, offsets = split_in(call, values, buckets, count)
        return call.give(grouped), call.give(offsets)


def sort_in(call: Call, keys: Array, *values: Array) -> list[Array]:
    """The keys, and any number of arrays of values, sorted, where the call's inputs are."""
    moves = Moves(call, keys, (keys, *values), _results(call, (keys, *values)))
    if not moves.sort_at_once():
        partition.sort(moves)
    return moves.targets


def split_in(call: Call, values: Array, buckets: Array, count: int) -> tuple[Array, HostArray]:
    """The grouped values, where the call's inputs are; and the offsets, on the host."""
    call.check_result(16 * count, "ask for fewer buckets")
    edges = np.minimum(np.arange(count + 1, dtype=np.int64 if buckets.dtype.kind == "i" else np.uint64), count - 1)
    offsets = np.concatenate([[0], np.cumsum(histograms.histogram_in(call, buckets, edges))])
    if offsets[-1] != len(buckets):
        low, high = map(int, reduction.extremes_in(call, buckets))
        raise InputError(f"buckets run from {low} to {high}, and count is {count}: number them from 0 to count - 1")
    moves = Moves(call, buckets, (values,), _results(call, (values,)), bits=(count - 1).bit_length())
    if not moves.sort_at_once():
        partition.distribute(moves, offsets, edges)
    return moves.targets[0], offsets


def _results(call: Call, sources: Sequence[Array]) -> list[Array]:
    results = []
    for source in sources:
        with call.result(source.shape, rules.native(source.dtype)) as result:
            results.append(result)
    return results
