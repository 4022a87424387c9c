"""How the noise of two images turns into that of displacement and strain."""

import math

import numpy as np

from surefoot.dic import rules
from surefoot.dic.suggestions.speckle import Speckle
from surefoot.runtime.arrays import HostArray


def of_displacement(speckle: Speckle, radius: int, order: int) -> float:
    """The standard deviation of u or v, in pixels."""
    ratio = speckle.noise**2 / speckle.steepness
    of_one_pixel = math.sqrt(2 * ratio * (1 + rules.NOISE_IN_GRADIENT * ratio))
    return of_one_pixel * _norm(_subset_filter(radius, order))


def strain_per_displacement(radius: int, step: int, window: int, order: int) -> float:
    """The noise of exx or eyy for each pixel of that of u or v. Subsets that overlap share their noise."""
    offsets = np.arange(window) - window // 2
    apart = min(step, 2 * radius + 1)  # Subsets that do not touch are alike at any distance.
    slope, mean = np.zeros((2, (window - 1) * apart + 1))
    slope[::apart], mean[::apart] = offsets / (step * float(np.square(offsets).sum())), 1 / window
    subset = _subset_filter(radius, order)
    return _norm([(np.convolve(across, slope), np.convolve(down, mean)) for across, down in subset]) / _norm(subset)


def _subset_filter(radius: int, order: int) -> list[tuple[HostArray, HostArray]]:
    """The weight of each pixel in the displacement at the centre, as a sum of outer products."""
    squares = np.square(np.arange(-radius, radius + 1.0))
    mean, bend = np.full(squares.size, 1 / squares.size), squares - squares.mean()
    curve = bend * bend[radius] / np.square(bend).sum()
    return [(mean, mean)] if order == 1 else [(mean, mean), (curve, mean), (mean, curve)]


def _norm(terms: list[tuple[HostArray, HostArray]]) -> float:
    return math.sqrt(sum((a * c).sum() * (b * d).sum() for a, b in terms for c, d in terms))
