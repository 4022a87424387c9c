"""Filters with the user's own kernel."""

import math
from typing import Any

import numpy as np

from surefoot.filters import options, weights
from surefoot.filters.execution import apply
from surefoot.filters.options import Subject, Table
from surefoot.filters.plans import Plan
from surefoot.filters.signatures import PerAxis, shares_options
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.errors import InputError


@shares_options
def correlate(
    image: Array,
    kernel: Array,
    *,
    anchor: PerAxis | None = None,
    border: str = "reflect101",
    value: float = 0,
    dtype: Any = None,
    axes: str | None = None,
    out: Any = None,
) -> Array:
    """Weigh the window around each pixel by a 2D kernel, as ``cv2.filter2D`` does.

    Parameters
    ----------
    {image}
    kernel : array
        ``(rows, columns)``, of up to 2**20 taps. It is not mirrored: to convolve, pass ``kernel[::-1, ::-1]``.
    {anchor}
    {border}
    dtype : type, optional
        Of the result. By default the image's; but float32 for an integer image if any tap is negative.
    {axes}
    {out}

    {returns}

    Examples
    --------
    >>> correlate(np.array([[10, 10, 3, 3]], np.uint8), [[-1, 1]])
    array([[ 0.,  0., -7.,  0.]], dtype=float32)
    """
    return apply(_plan_dense, (Table.of("kernel", kernel), anchor, border, value, dtype), image, axes, out)


@shares_options
def separable(
    image: Array,
    kernels: Any,
    *,
    anchor: PerAxis | None = None,
    border: str = "reflect101",
    value: float = 0,
    dtype: Any = None,
    axes: str | None = None,
    out: Any = None,
) -> Array:
    """Filter an image or a volume with a 1D kernel along each axis, as ``cv2.sepFilter2D`` does.

    Parameters
    ----------
    {image}
    kernels : sequence of arrays
        One for each axis, in the array's order: for an image, the one along y and then the one along x.
    {anchor}
    {border}
    dtype : type, optional
        Of the result. By default the image's; but float32 for an integer image if any tap is negative.
    {axes}
    {out}

    {returns}

    Examples
    --------
    >>> separable(np.array([[0, 0, 80, 0, 0]], np.uint8), ([1], [0.25, 0.5, 0.25]))
    array([[ 0, 20, 40, 20,  0]], dtype=uint8)
    """
    if not isinstance(kernels, tuple | list):
        raise InputError(f"kernels is of type {type(kernels).__name__}: give a tuple with a 1D kernel for each axis")
    tables = tuple(Table.of("a kernel", kernel) for kernel in kernels)
    return apply(_plan_separable, (tables, anchor, border, value, dtype), image, axes, out)


def _plan_dense(subject: Subject, table: Table, anchor: Any, border: Any, value: Any, dtype: Any) -> Plan:
    subject.require_planes("correlate")
    (kernel,) = subject.table("kernel", table)
    window = subject.window((1, kernel.shape[0], kernel.shape[1]), anchor, border, value)
    kind = subject.result_kind(dtype, stays_in_range=_has_no_negative_tap([kernel]))
    return Plan(subject, kind, (weights.dense(subject, kernel, 1.0, kind, window),))


def _plan_separable(subject: Subject, tables: Any, anchor: Any, border: Any, value: Any, dtype: Any) -> Plan:
    if len(tables) != len(subject.spatial) or not all(table.shape for table in tables):
        raise InputError(f"kernels must hold a 1D kernel for each of ({', '.join(subject.spatial)}), such as [1, 2, 1]")
    z, y, x = taps = subject.per_axis("a kernel", tables, _line, np.ones(1))
    window = subject.window((len(z), len(y), len(x)), anchor, border, value)
    kind = subject.result_kind(dtype, stays_in_range=_has_no_negative_tap(list(taps)))
    return Plan(subject, kind, (weights.separable(subject, taps, 1.0, kind, window),))


def _line(name: str, table: Table) -> HostArray:
    if max(table.shape) < math.prod(table.shape):
        raise InputError(f"{name} has shape {table.shape}: give 1D kernels, or use correlate for a 2D one")
    options.side(f"the length of {name}", max(table.shape))
    return table.values(name).ravel()


def _has_no_negative_tap(factors: list[HostArray]) -> bool:
    return all(factor.min() >= 0 for factor in factors)
