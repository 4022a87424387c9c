"""Every quantity through a test, at a point or along a line."""

import math

import numpy as np

from surefoot.dic.gauges import passes
from surefoot.dic.gauges.results import History, Profile
from surefoot.dic.gauges.samples import Samples
from surefoot.dic.sequences.series import Series
from surefoot.dic.settings.model import Point, Probe, Segment
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError

_OTHERS = ("ux", "uy", "vx", "vy", "zncc", "uncertainty", "exx", "eyy", "exy", "e1", "e2")


def probe(series: Series, at: Point) -> History:
    """Follow one point of the specimen through a test.

    Parameters
    ----------
    series : Series
    at : (x, y)
        Pixels of the first frame, anywhere on the measured region.

    Returns
    -------
    History
        NaN in a frame where the points around it are lost, or where it lies at a crack.
    """
    passes.check_series(series)
    gauge = point_gauge(series, Probe("probe", at))
    return history(gauge, passes.run(series, [gauge])[gauge])


def line_probe(series: Series, start: Point, end: Point) -> Profile:
    """Follow evenly spaced points of a line on the specimen, at most a step of the grid apart.

    Parameters
    ----------
    series : Series
    start, end : (x, y)
        Pixels of the first frame. The line may cross holes and edges.

    Returns
    -------
    Profile
        NaN at points that are off the measured region, lost, or at a crack.
    """
    passes.check_series(series)
    gauge = line_gauge(series, Segment("line", start, end))
    return profile(gauge, passes.run(series, [gauge])[gauge])


def point_gauge(series: Series, point: Probe) -> Samples:
    x, y = point.at
    gauge = Samples(series, np.array([x]), np.array([y]), _OTHERS)
    gauge.check(f"{point.name!r}, at ({x:g}, {y:g}),")
    return gauge


def line_gauge(series: Series, line: Segment) -> Samples:
    length, (rows, columns) = math.dist(line.start, line.end), series.image.shape[:2]
    what = f"{line.name!r}, from {line.start} to {line.end},"
    if length > 2 * (rows + columns):
        raise InputError(f"{what} is far longer than the image: give pixels within its {columns} × {rows}")
    x, y = np.linspace(line.start, line.end, math.ceil(length / series.header.grid.step) + 1).T
    gauge = Samples(series, x, y, _OTHERS)
    gauge.check(what)
    return gauge


def history(gauge: Samples, found: dict[str, HostArray]) -> History:
    arrays = {name: array[:, 0] for name, array in found.items()}
    return History(x=gauge.x[0], y=gauge.y[0], **passes.curves(gauge.series, arrays))


def profile(gauge: Samples, found: dict[str, HostArray]) -> Profile:
    distance = np.hypot(gauge.x - gauge.x[0], gauge.y - gauge.y[0]) * (gauge.series.scale or 1)
    return Profile(x=gauge.x, y=gauge.y, distance=distance, **passes.curves(gauge.series, found))
