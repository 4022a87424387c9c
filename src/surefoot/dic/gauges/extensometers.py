"""The distance between two points of the specimen."""

import math

import numpy as np

from surefoot.dic.gauges import passes
from surefoot.dic.gauges.results import Extension
from surefoot.dic.gauges.samples import Samples
from surefoot.dic.sequences.series import Series
from surefoot.dic.settings.model import Point, Segment
from surefoot.runtime.arrays import HostArray


def extensometer(series: Series, start: Point, end: Point) -> Extension:
    """Follow the distance between two points through a test. Rigid motion does not change it.

    Parameters
    ----------
    series : Series
    start, end : (x, y)
        Pixels of the first frame, anywhere on the measured region.

    Returns
    -------
    Extension
        Length, elongation and engineering strain. NaN in a frame where an end has lost its points or lies at a crack;
        what happens between the ends does not matter.
    """
    passes.check_series(series)
    gauge = Extensometer(series, Segment("extensometer", start, end))
    return gauge.result(passes.run(series, gauge.ends))


class Extensometer:
    """Each end is a gauge of its own, so nothing between them is read."""

    def __init__(self, series: Series, segment: Segment) -> None:
        self.series, self.segment = series, segment
        self.ends = [Samples(series, np.array([x]), np.array([y])) for x, y in (segment.start, segment.end)]
        for gauge, name in zip(self.ends, ("start", "end"), strict=True):
            gauge.check(f"the {name} of {segment.name!r}, at ({gauge.x[0]:g}, {gauge.y[0]:g}),")

    def result(self, found: dict[passes.Gauge, dict[str, HostArray]]) -> Extension:
        start, end, scale = self.segment.start, self.segment.end, self.series.scale or 1
        first, last = (found[gauge] for gauge in self.ends)
        across, down = (b - a + (last[name] - first[name])[:, 0] for a, b, name in zip(start, end, "uv", strict=True))
        length, initial = np.hypot(across, down) * scale, math.dist(start, end) * scale
        elongation = length - initial
        return Extension(start, end, length, elongation, elongation / initial, initial, passes.unit_of(self.series))
