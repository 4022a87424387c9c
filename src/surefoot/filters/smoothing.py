"""Box and Gaussian filters, and sums along rows and columns."""

import math
from typing import Any

from surefoot.filters import kinds, options, taps, weights
from surefoot.filters.execution import apply
from surefoot.filters.options import Subject
from surefoot.filters.plans import Plan
from surefoot.filters.signatures import PerAxis, shares_options
from surefoot.filters.steps import LONGEST_FIXED_POINT, MEAN_SHIFT, ByteMean, FixedGaussian, Sum
from surefoot.runtime import checks
from surefoot.runtime.arrays import Array
from surefoot.runtime.errors import InputError

MAX_SIGMA = 8000  # whose default size is within options.MAX_SIDE
LARGEST_FIXED_MEAN = 256  # the area up to which OpenCV divides in fixed point
OPENCV_VECTOR = 8  # elements that OpenCV's box rounds at once, at the least


@shares_options
def box(
    image: Array,
    size: PerAxis,
    *,
    anchor: PerAxis | None = None,
    border: str = "reflect101",
    value: float = 0,
    dtype: Any = None,
    axes: str | None = None,
    out: Any = None,
) -> Array:
    """The mean of the window around each pixel of an image or a volume, as ``cv2.blur`` gives it.

    Parameters
    ----------
    {image}
    {size}
    {anchor}
    {border}
    dtype : type, optional
        Of the result. By default the image's.
    {axes}
    {out}

    {returns}

    Examples
    --------
    >>> box(np.array([[0, 0, 90, 0, 0]], np.uint8), 3)
    array([[ 0, 30, 30, 30,  0]], dtype=uint8)
    """
    return apply(_plan_box, (size, anchor, border, value, dtype), image, axes, out)


@shares_options
def gaussian(
    image: Array,
    sigma: PerAxis,
    *,
    size: PerAxis | None = None,
    anchor: PerAxis | None = None,
    border: str = "reflect101",
    value: float = 0,
    dtype: Any = None,
    axes: str | None = None,
    out: Any = None,
) -> Array:
    """Blur an image or a volume with a Gaussian.

    Images of uint8 and uint16 get exactly what ``cv2.GaussianBlur`` gives, up to 31 taps a side. Beyond that, where
    OpenCV's fixed point leaves ripples, integers are within 1 of the true value instead.

    Parameters
    ----------
    {image}
    sigma : float, or one for each axis
        In pixels, up to 8,000. 0 leaves an axis as it is; or, with `size`, stands for the sigma that suits the size.
    size : int, or one for each axis, optional
        The number of taps. By default it covers ±3 sigma for uint8 and ±4 sigma for other types.
    {anchor}
    {border}
    dtype : type, optional
        Of the result. By default the image's.
    {axes}
    {out}

    {returns}

    Examples
    --------
    >>> gaussian(np.array([[0, 0, 0, 200, 0, 0, 0]], np.uint8), 0.8)
    array([[  0,   5,  45, 100,  45,   5,   0]], dtype=uint8)
    """
    return apply(_plan_gaussian, (sigma, size, anchor, border, value, dtype), image, axes, out)


@shares_options
def row_sum(
    image: Array,
    size: int,
    *,
    anchor: int | None = None,
    border: str = "reflect101",
    value: float = 0,
    dtype: Any = None,
    axes: str | None = None,
    out: Any = None,
) -> Array:
    """The sum of `size` neighbouring pixels along each row.

    Parameters
    ----------
    {image}
    size : int
        Up to 65,535.
    anchor : int, optional
        The pixel's own place among them, from 0. By default the middle.
    {border}
    {wide_dtype}
    {axes}
    {out}

    {returns}

    Examples
    --------
    >>> row_sum(np.array([[200, 200, 0, 0]], np.uint8), 3, border="constant")
    array([[400., 400., 200.,   0.]], dtype=float32)
    """
    return apply(_plan_line_sum, ("x", size, anchor, border, value, dtype), image, axes, out)


def column_sum(
    image: Array,
    size: int,
    *,
    anchor: int | None = None,
    border: str = "reflect101",
    value: float = 0,
    dtype: Any = None,
    axes: str | None = None,
    out: Any = None,
) -> Array:
    """The sum of `size` neighbouring pixels along each column. The options are those of `row_sum`.

    Examples
    --------
    >>> column_sum(np.array([[1], [2], [4]], np.uint8), 2, border="constant").ravel()
    array([1., 3., 6.], dtype=float32)
    """
    return apply(_plan_line_sum, ("y", size, anchor, border, value, dtype), image, axes, out)


def _plan_box(subject: Subject, size: Any, anchor: Any, border: Any, value: Any, dtype: Any) -> Plan:
    depth, rows, columns = sides = subject.size(size)
    window, area = subject.window(sides, anchor, border, value), depth * rows * columns
    kind = subject.result_kind(dtype, stays_in_range=True)
    if subject.kind != "uint8" or kind != "uint8" or depth > 1 or area == 1:
        return _sum(subject, 1 / area, kind, window)
    offset = multiplier = 0
    if area <= LARGEST_FIXED_MEAN:
        multiplier, rest = divmod(2**MEAN_SHIFT, area)
        offset = area // 2 + (2 * rest < area)
        multiplier += 2 * rest >= area
    elements = subject.length("x") * subject.interleaved
    window |= {"offset": offset, "multiplier": multiplier, "vector_elements": elements - elements % OPENCV_VECTOR}
    return Plan(subject, kind, (ByteMean(scale=1 / area, result=kinds.UINT8, **window),))


def _plan_line_sum(subject: Subject, axis: str, size: Any, anchor: Any, border: Any, value: Any, dtype: Any) -> Plan:
    size = options.side("size", size)
    anchor = size // 2 if anchor is None else checks.integer("anchor", anchor, 0, size - 1)
    sides = subject.size([size if name == axis else 1 for name in subject.spatial])
    window = subject.window(sides, [anchor if name == axis else 0 for name in subject.spatial], border, value)
    return _sum(subject, 1.0, subject.result_kind(dtype, stays_in_range=False), window)


def _sum(subject: Subject, scale: float, kind: str, window: dict[str, Any]) -> Plan:
    work = weights.work_type(subject, kind)
    if subject.native == work == kinds.FLOAT32 and scale < 1:  # "No data" is often marked by the largest float.
        window["weights"] = tuple(0.5 ** (side - 1).bit_length() for side in window["size"])
        scale /= math.prod(window["weights"])
    return Plan(subject, kind, (Sum(scale=scale, work=work, result=weights.result_type(kind, work), **window),))


def _plan_gaussian(subject: Subject, sigma: Any, size: Any, anchor: Any, border: Any, value: Any, dtype: Any) -> Plan:
    sigmas = subject.per_axis("sigma", sigma, lambda name, value: checks.number(name, value, 0, MAX_SIGMA), 0.0)
    if size is not None:
        sides = subject.size(size)
        given = [sigmas["zyx".index(axis)] for axis in subject.spatial]
        if checks.is_single(size) and 0 in given and any(given):
            raise InputError(f"sigma is {sigma!r}: give a size for each axis, with 1 for one that is to stay as it is")
    else:
        z, y, x = (taps.gaussian_size(sigma, eight_bit=subject.kind == "uint8") for sigma in sigmas)
        sides = z, y, x
    if size is not None and anchor is None and any(side % 2 == 0 for side in sides):
        raise InputError(
            f"size is {size!r}: an even size shifts the image by half a pixel; give an odd one, or anchor="
        )
    window = subject.window(sides, anchor, border, value)
    kind = subject.result_kind(dtype, stays_in_range=True)
    exact = [taps.gaussian(side, sigma) for side, sigma in zip(sides, sigmas, strict=True)]
    like_opencv = sides[0] == 1 and all(side % 2 and side <= LONGEST_FIXED_POINT for side in sides)
    if kind == subject.kind and kind in ("uint8", "uint16") and like_opencv:
        bits = 8 * subject.native.itemsize
        fixed = taps.fixed_point(exact[1], bits), taps.fixed_point(exact[2], bits)
        step = FixedGaussian(taps=fixed, bits=bits, sigmas=sigmas[1:], result=subject.native, **window)
        return Plan(subject, kind, (step,))
    return Plan(subject, kind, (weights.separable(subject, exact, 1.0, kind, window),))
