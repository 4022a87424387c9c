"""The taps of the named filters, as OpenCV makes them."""

import math

import numpy as np

from surefoot.runtime.arrays import HostArray

# Where no sigma is given, OpenCV takes these in place of a sampled Gaussian.
_SMALL_GAUSSIANS = {
    3: (1, 2, 1),
    5: (1, 4, 6, 4, 1),
    7: (2, 7, 14, 18, 14, 7, 2),
    9: (4, 13, 30, 51, 60, 51, 30, 13, 4),
}


def gaussian_size(sigma: float, *, eight_bit: bool) -> int:
    return round(sigma * (6 if eight_bit else 8) + 1) | 1


def gaussian(size: int, sigma: float) -> HostArray:
    """Taps that sum to 1. A sigma of 0 stands for one that suits the size."""
    if not sigma and size in _SMALL_GAUSSIANS:
        weights = np.array(_SMALL_GAUSSIANS[size], np.float64)
    else:
        squares = (np.arange(size) - (size - 1) / 2) ** 2
        sigma = max(sigma or 0.15 * size + 0.35, 1e-3)  # Below that the taps no longer change.
        weights = np.exp((squares.min() - squares) / (2 * sigma**2))
    return weights / weights.sum()


def fixed_point(taps: HostArray, bits: int) -> HostArray:
    """An odd, symmetric set as integers that sum to 2 ** bits: errors carry inward, and the centre takes the rest."""
    side, carry = [], 0.0
    for tap in taps[: len(taps) // 2].tolist():
        wanted = tap * 2**bits + carry
        side.append(round(wanted))
        carry = wanted - side[-1]
    return np.array([*side, 2**bits - 2 * sum(side), *side[::-1]], np.int64)


def sobel(size: int, order: int) -> HostArray:
    """Binomial smoothing, differenced `order` times. Size 1 is a bare difference of 3 taps, or no filter."""
    size = 3 if size == 1 and order else size
    taps = np.array([math.comb(size - 1 - order, at) for at in range(size - order)], np.float64)
    for _ in range(order):
        taps = np.convolve(taps, (-1, 1))
    return taps


def scharr(order: int) -> HostArray:
    return np.array((-1, 0, 1) if order else (3, 10, 3), np.float64)
