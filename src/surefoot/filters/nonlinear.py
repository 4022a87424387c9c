"""Filters that smooth but keep edges: median and bilateral."""

from typing import Any

import numpy as np

from surefoot.filters import options, weights
from surefoot.filters.execution import apply
from surefoot.filters.options import Subject
from surefoot.filters.plans import Plan
from surefoot.filters.signatures import PerAxis, shares_options
from surefoot.filters.steps import Bilateral, Median
from surefoot.runtime import checks
from surefoot.runtime.arrays import Array
from surefoot.runtime.axes import MOST_CHANNELS
from surefoot.runtime.errors import InputError

SIGMA_RANGE = 1e-30, 1e30  # whose inverses float32 holds
RADIUS_PER_SIGMA = 1.5  # OpenCV's default


@shares_options
def median(
    image: Array,
    size: PerAxis,
    *,
    anchor: PerAxis | None = None,
    border: str = "replicate",
    value: float = 0,
    axes: str | None = None,
    out: Any = None,
) -> Array:
    """The median of the window around each pixel of an image or a volume, as ``cv2.medianBlur`` gives it.

    The window may hold up to 2**20 pixels. Of an even number, the median is the greater of the middle two.

    Parameters
    ----------
    {image}
    {size}
    {anchor}
    {border}
    {axes}
    {out}

    {returns}

    Examples
    --------
    >>> median(np.array([[5, 5, 255, 5, 9, 9]], np.uint8), 3)
    array([[5, 5, 5, 9, 9, 9]], dtype=uint8)
    """
    return apply(_plan_median, (size, anchor, border, value), image, axes, out)


@shares_options
def bilateral(
    image: Array,
    sigma_color: float,
    sigma_space: float,
    *,
    size: int | None = None,
    border: str = "reflect101",
    value: float = 0,
    axes: str | None = None,
    out: Any = None,
) -> Array:
    """Average each pixel with those that are near it and like it, as ``cv2.bilateralFilter`` does.

    Parameters
    ----------
    {image}
    sigma_color : float
        In grey levels: pixels that differ by much more are not mixed. Differences are summed over the channels.
    sigma_space : float
        In pixels.
    size : int, optional
        The diameter of the round window, up to 1,023; an even one is rounded up. By default about 3 × `sigma_space`.
    {border}
    {axes}
    {out}

    {returns}

    Examples
    --------
    >>> bilateral(np.array([[10, 14, 10, 200, 204, 200]], np.uint8), 20, 2)
    array([[ 12,  12,  11, 201, 202, 202]], dtype=uint8)
    """
    return apply(_plan_bilateral, (sigma_color, sigma_space, size, border, value), image, axes, out)


def _plan_median(subject: Subject, size: Any, anchor: Any, border: Any, value: Any) -> Plan:
    sides = subject.size(size)
    options.check_area(sides, "median")
    return Plan(subject, subject.kind, (Median(result=subject.native, **subject.window(sides, anchor, border, value)),))


def _plan_bilateral(subject: Subject, sigma_color: Any, sigma_space: Any, size: Any, border: Any, value: Any) -> Plan:
    subject.require_planes("bilateral")
    if (channels := subject.length("c")) > MOST_CHANNELS:
        raise InputError(f'bilateral compares up to 4 channels, not {channels}: to filter each, name their axis "n"')
    sigma_color = checks.number("sigma_color", sigma_color, *SIGMA_RANGE)
    sigma_space = checks.number("sigma_space", sigma_space, *SIGMA_RANGE)
    radius = max(round(RADIUS_PER_SIGMA * sigma_space) if size is None else options.side("size", size) // 2, 1)
    sides = 1, 2 * radius + 1, 2 * radius + 1
    options.check_area(sides, "bilateral")
    squares = np.add.outer(*[np.arange(-radius, radius + 1.0) ** 2] * 2)
    nearness = np.exp(squares / (-2 * sigma_space**2)) * (squares <= radius**2)
    kind = subject.result_kind(None, stays_in_range=True)
    work = weights.work_type(subject, kind)
    window = subject.window(sides, None, border, value)
    step = Bilateral(
        weights=nearness, sigma_color=sigma_color, work=work, result=weights.result_type(kind, work), **window
    )
    return Plan(subject, kind, (step,))
