"""Speckle images with a known deformation. The pattern is a formula, so no interpolation stands between the two."""

from collections.abc import Callable

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray

Displacement = Callable[[HostArray, HostArray], tuple[HostArray, HostArray]]  # (x, y) to (u, v)

BLOB_RADIUS = 2  # cells


def speckle_pair(
    shape: tuple[int, int],
    displacement: Displacement,
    *,
    size: float = 4.0,
    noise: float = 0.0,
    seed: int = 0,
    specimen: Callable[[HostArray, HostArray], HostArray] | None = None,
) -> tuple[HostArray, HostArray]:
    """Reference and deformed float64 images, within about 20 to 235 before noise.

    `size` is a speckle's width in pixels, `noise` a standard deviation in grey levels, and `specimen` the share of
    the pixel at (x, y) that is material.
    """
    y, x = np.indices(shape, np.float64)
    random = np.random.default_rng(seed)
    images = []
    for at_x, at_y in ((x, y), _origins(x, y, displacement)):
        grey = pattern_at(at_x, at_y, size, seed)
        if specimen:
            grey = 12 + (grey - 12) * specimen(at_x, at_y)
        images.append(grey + random.normal(0, noise, shape))
    return images[0], images[1]


def pattern_at(x: HostArray, y: HostArray, size: float, seed: int) -> HostArray:
    """The grey of the undeformed specimen at any float64 places."""
    grey = np.empty(x.shape)
    _add_blobs(x.ravel() * (2 / size), y.ravel() * (2 / size), seed, grey.ravel())
    return 128 + 120 * np.tanh(0.6 * grey)


def to_bytes(image: HostArray) -> HostArray:
    return image.round().clip(0, 255).astype(np.uint8)


def _origins(x: HostArray, y: HostArray, displacement: Displacement) -> tuple[HostArray, HostArray]:
    """The reference points that end up at (x, y), by Newton's method."""
    nudge = 1e-4
    at_x, at_y = x.copy(), y.copy()
    for _ in range(30):
        u, v = displacement(at_x, at_y)
        miss_x, miss_y = at_x + u - x, at_y + v - y
        if max(np.abs(miss_x).max(), np.abs(miss_y).max()) < 1e-6:
            return at_x, at_y
        (ux, vx), (uy, vy) = (
            ((moved[0] - u) / nudge, (moved[1] - v) / nudge)
            for moved in (displacement(at_x + nudge, at_y), displacement(at_x, at_y + nudge))
        )
        determinant = (1 + ux) * (1 + vy) - uy * vx
        at_x -= ((1 + vy) * miss_x - uy * miss_y) / determinant
        at_y -= ((1 + ux) * miss_y - vx * miss_x) / determinant
    raise ValueError("the displacement tears or folds the image")


@jit.kernel
def _add_blobs(x: HostArray, y: HostArray, seed: int, out: HostArray) -> None:
    """Each unit cell has one smooth blob, bright or dark, whose place and strength are a hash of the cell."""
    for at in range(out.size):
        column, row = int(np.floor(x[at])), int(np.floor(y[at]))
        total = 0.0
        for j in range(row - BLOB_RADIUS, row + BLOB_RADIUS + 1):
            for i in range(column - BLOB_RADIUS, column + BLOB_RADIUS + 1):
                bits = _mix(np.uint64(i + (j << 21) + (seed << 42)))
                dx, dy = i + (bits & 0xFFFF) / 65536 - x[at], j + (bits >> 16 & 0xFFFF) / 65536 - y[at]
                total += ((bits >> 32 & 0xFFFF) / 32768 - 1) * max(1 - (dx * dx + dy * dy) / BLOB_RADIUS**2, 0.0) ** 4
        out[at] = total


@jit.helper
def _mix(bits: np.uint64) -> int:
    """The finaliser of SplitMix64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))  # type: ignore[return-value]
