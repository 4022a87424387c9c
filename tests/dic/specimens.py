"""Generated tests, frame by frame, whose motion is known at every point."""

from dataclasses import dataclass

import numpy as np
from scipy.special import erf

from surefoot.dic.synthetic import pattern_at, to_bytes

BACKDROP = 12


def photograph(grey, frame, noise):
    return to_bytes(grey + np.random.default_rng(frame).normal(0, noise, grey.shape))


@dataclass(frozen=True)
class Tensile:
    """A bar, pulled along x from its left end: elastic, then evenly plastic, then necking, to twice its length."""

    length: int = 300
    width: int = 90
    frames: int = 200
    neck: float = 50  # the standard deviation of its bell, in pixels of frame 0
    noise: float = 2.0
    size: float = 5.0

    MARGIN, ELASTIC_SHARE, YIELD_STRAIN, NECKING_STRAIN, POISSON, MODULUS = 24, 0.15, 0.005, 0.6, 0.33, 70_000

    @property
    def shape(self):
        return self.width + 2 * self.MARGIN, 2 * self.length + 2 * self.MARGIN

    @property
    def rectangle(self):
        return self.MARGIN, self.MARGIN, self.MARGIN + self.length, self.MARGIN + self.width

    def strain(self, frame):
        """Engineering, of the whole bar."""
        share = frame / (self.frames - 1)
        return float(np.interp(share, (0, self.ELASTIC_SHARE, 1), (0, self.YIELD_STRAIN, 1)))

    def stress(self, frame):
        plastic = max(self.strain(frame) - self.YIELD_STRAIN, 0)
        return self.MODULUS * min(self.strain(frame), self.YIELD_STRAIN) + 400 * plastic * (1.2 - plastic)

    def _along(self, x, frame):
        """Where a section has moved to, and what share of its width it has left."""
        even, x = min(self.strain(frame), self.NECKING_STRAIN), x - self.MARGIN
        bell, end = (x - self.length / 2) / self.neck / 2**0.5, erf(self.length / 2 / self.neck / 2**0.5)
        extra = (self.strain(frame) - even) * self.length / (2 * end)
        stretch = 1 + even + extra * np.exp(-(bell**2)) * (2 / np.pi) ** 0.5 / self.neck
        elastic = min(even, self.YIELD_STRAIN)
        narrowing = (1 - self.POISSON * elastic) * (stretch / (1 + elastic)) ** -0.5
        return self.MARGIN + (1 + even) * x + extra * (erf(bell) + end), narrowing

    def displacement(self, x, y, frame):
        moved, narrowing = self._along(x, frame)
        return moved - x, (y - self.MARGIN - self.width / 2) * (narrowing - 1)

    def image(self, frame):
        return photograph(BACKDROP + self._light(np.arange(self.shape[1]), frame), frame, self.noise)

    def broken(self, frame, opening):
        """The frame's bar, parted near its middle."""
        crack, grey = self._along(self.MARGIN + self.length / 2 + 2.3, frame)[0], BACKDROP
        for side in (-1, 1):
            columns = np.arange(self.shape[1]) - side * opening / 2
            grey = grey + np.clip(side * (columns - crack) + 0.5, 0, 1) * self._light(columns, frame)
        return photograph(grey, round(1000 * opening), self.noise)

    def _light(self, columns, frame):
        sections = np.linspace(-self.MARGIN, self.shape[1], 200_001)
        x = np.interp(columns, self._along(sections, frame)[0], sections)
        middle, narrowing = self.MARGIN + self.width / 2, self._along(x, frame)[1]
        y = (np.arange(self.shape[0])[:, None] - middle) / narrowing
        cover = np.clip((self.width / 2 + 2 - np.abs(y)) * narrowing + 0.5, 0, 1)
        return cover * (pattern_at(np.broadcast_to(x, y.shape).copy(), y + middle, self.size, 0) - BACKDROP)


@dataclass(frozen=True)
class Cracked:
    """A plate that parts along a line through its middle. With a tip, the opening falls to nothing there."""

    openings: tuple[float, ...]  # in each frame, in pixels
    degrees: float = 0  # of the line, from x
    sliding: float = 0  # as a share of the opening
    parting: float = 1
    tip: float | None = None  # along the line, from the middle
    stretch: float = 0  # along y, by the last frame
    shape: tuple[int, int] = (170, 190)
    offset: float = 0  # of the line from the middle
    noise: float = 2.0
    size: float = 4.0

    def sides(self, x, y):
        """Along the line, and across it."""
        c, s = np.cos(np.radians(self.degrees)), np.sin(np.radians(self.degrees))
        x, y = x - self.shape[1] / 2 - 1.3, y - self.shape[0] / 2 - 2.1
        return c * x + s * y, c * y - s * x - self.offset

    def opening(self, x, y, frame):
        taper = 1 if self.tip is None else np.clip((self.tip - self.sides(x, y)[0]) / self.shape[1], 0, None)
        return self.openings[frame] * taper + 0 * x

    def displacement(self, x, y, frame, side):
        c, s = np.cos(np.radians(self.degrees)), np.sin(np.radians(self.degrees))
        half, stretch = side * self.opening(x, y, frame) / 2, self.stretch * frame / (len(self.openings) - 1)
        u, v = half * (c * self.sliding - s * self.parting), half * (s * self.sliding + c * self.parting)
        return u, v + stretch * (y - self.shape[0] / 2)

    def image(self, frame):
        (y, x), grey = np.indices(self.shape, float), np.full(self.shape, float(BACKDROP))
        for side in (-1, 1):
            at_x, at_y = x, y
            for _ in range(12):
                u, v = self.displacement(at_x, at_y, frame, side)
                at_x, at_y = x - u, y - v
            cover = np.clip(side * self.sides(at_x, at_y)[1] + 0.5, 0, 1)
            grey += cover * (pattern_at(at_x, at_y, self.size, 0) - BACKDROP)
        return photograph(grey, frame, self.noise)

    def misses(self, field, frame):
        """Each point's distance from the nearer of the two sides' motions."""
        sides = (self.displacement(field.x, field.y, frame, side) for side in (-1, 1))
        return np.minimum(*(np.hypot(field.u - u, field.v - v) for u, v in sides))
