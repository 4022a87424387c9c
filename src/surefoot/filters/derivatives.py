"""Sobel, Scharr and Laplacian filters."""

import dataclasses
from typing import Any

import numpy as np

from surefoot.filters import taps, weights
from surefoot.filters.execution import apply
from surefoot.filters.options import Subject
from surefoot.filters.plans import Plan
from surefoot.filters.signatures import shares_options
from surefoot.filters.steps import Named, Separable
from surefoot.runtime import checks
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.errors import InputError

MAX_SIZE = 55  # beyond which the result for 16-bit pixels overflows float32
MAX_SCALE = 1e200
LARGEST_NAMED = 5  # whose sums of bytes fit int16
LARGEST_DENSE_LAPLACIAN = 5  # beyond which two separable passes are less work


@shares_options
def sobel(
    image: Array,
    *,
    dx: int = 0,
    dy: int = 0,
    size: int = 3,
    scale: float = 1,
    border: str = "reflect101",
    value: float = 0,
    dtype: Any = None,
    axes: str | None = None,
    out: Any = None,
) -> Array:
    """A smoothed derivative of an image, as ``cv2.Sobel`` gives it.

    Parameters
    ----------
    {image}
    dx, dy : int
        Its order along x (to the right) and y (down). Give at least one.
    size : int
        Odd, up to 55. 1 stands for a difference of three pixels with no smoothing.
    scale : float
        A factor on the result. At size 3, 1/8 gives grey levels per pixel.
    {border}
    {wide_dtype}
    {axes}
    {out}

    {returns}

    Examples
    --------
    >>> sobel(np.array([[9, 9, 9, 1, 1]], np.uint8), dx=1)
    array([[  0.,   0., -32., -32.,   0.]], dtype=float32)
    """
    return apply(_plan_sobel, (dx, dy, size, scale, border, value, dtype), image, axes, out)


@shares_options
def scharr(
    image: Array,
    *,
    dx: int = 0,
    dy: int = 0,
    scale: float = 1,
    border: str = "reflect101",
    value: float = 0,
    dtype: Any = None,
    axes: str | None = None,
    out: Any = None,
) -> Array:
    """A 3 × 3 first derivative that depends less on direction than Sobel's, as ``cv2.Scharr`` gives it.

    Parameters
    ----------
    {image}
    dx, dy : int
        Set one of them to 1.
    scale : float
        A factor on the result. 1/32 gives grey levels per pixel.
    {border}
    {wide_dtype}
    {axes}
    {out}

    {returns}

    Examples
    --------
    >>> scharr(np.array([[0, 2, 4, 6]], np.uint8), dx=1, scale=1 / 32)
    array([[0., 2., 2., 0.]], dtype=float32)
    """
    return apply(_plan_scharr, (dx, dy, scale, border, value, dtype), image, axes, out)


@shares_options
def laplacian(
    image: Array,
    *,
    size: int = 1,
    scale: float = 1,
    border: str = "reflect101",
    value: float = 0,
    dtype: Any = None,
    axes: str | None = None,
    out: Any = None,
) -> Array:
    """The sum of an image's second derivatives along x and y, as ``cv2.Laplacian`` gives it.

    Parameters
    ----------
    {image}
    size : int
        Of the two Sobel filters: odd, up to 55. 1 gives the four neighbours less four times the pixel.
    scale : float
        A factor on the result.
    {border}
    {wide_dtype}
    {axes}
    {out}

    {returns}

    Examples
    --------
    >>> laplacian(np.array([[0, 0, 5, 0, 0]], np.uint8))
    array([[  0.,   5., -10.,   5.,   0.]], dtype=float32)
    """
    return apply(_plan_laplacian, (size, scale, border, value, dtype), image, axes, out)


def _plan_sobel(subject: Subject, dx: Any, dy: Any, size: Any, *common: Any) -> Plan:
    size = _odd(size)
    dx, dy = (checks.integer(name, order, 0, max(size, 3) - 1) for name, order in (("dx", dx), ("dy", dy)))
    if not dx + dy:
        raise InputError("dx and dy are both 0: pass dx=1 for the slope along x, or dy=1 for that along y")
    named = ("Sobel", {"dx": dx, "dy": dy, "ksize": size}) if size <= LARGEST_NAMED else None
    return _derivative("sobel", named, subject, taps.sobel(size, dy), taps.sobel(size, dx), *common)


def _plan_scharr(subject: Subject, dx: Any, dy: Any, *common: Any) -> Plan:
    dx, dy = checks.integer("dx", dx, 0, 1), checks.integer("dy", dy, 0, 1)
    if dx + dy != 1:
        raise InputError(f"dx is {dx} and dy is {dy}: set one of them to 1")
    named = "Scharr", {"dx": dx, "dy": dy}
    return _derivative("scharr", named, subject, taps.scharr(dy), taps.scharr(dx), *common)


def _derivative(name: str, named: Named | None, subject: Subject, y: HostArray, x: HostArray, *common: Any) -> Plan:
    scale, border, value, dtype = common
    subject.require_planes(name)
    kind = subject.result_kind(dtype, stays_in_range=False)
    window = subject.window((1, len(y), len(x)), None, border, value) | {"named": named}
    return Plan(subject, kind, (weights.separable(subject, (np.ones(1), y, x), _scale(scale), kind, window),))


def _plan_laplacian(subject: Subject, size: Any, scale: Any, border: Any, value: Any, dtype: Any) -> Plan:
    subject.require_planes("laplacian")
    size, scale, kind = _odd(size), _scale(scale), subject.result_kind(dtype, stays_in_range=False)
    curve = taps.sobel(size, 2)
    smooth = taps.sobel(size, 0) if size > 1 else np.array([0.0, 1, 0])
    window = subject.window((1, len(curve), len(curve)), None, border, value)
    if size <= LARGEST_DENSE_LAPLACIAN:
        window["named"] = "Laplacian", {"ksize": size}
        kernel = np.outer(smooth, curve) + np.outer(curve, smooth)
        return Plan(subject, kind, (weights.dense(subject, kernel, scale, kind, window),))

    def half(y: HostArray, x: HostArray) -> tuple[Separable]:
        step = weights.separable(subject, (np.ones(1), y, x), scale, kind, window)
        return (dataclasses.replace(step, result=step.work),)

    return Plan(subject, kind, half(smooth, curve), half(-curve, smooth))


def _odd(size: Any) -> int:
    if not checks.integer("size", size, 1, MAX_SIZE) % 2:
        raise InputError(f"size is {size!r}: give an odd number")
    return int(size)


def _scale(scale: Any) -> float:
    return checks.number("scale", scale, -MAX_SCALE, MAX_SCALE)
