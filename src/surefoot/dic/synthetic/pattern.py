"""The grey of a speckled specimen, on the scale of 8 bits."""

from collections.abc import Callable

import numpy as np

from surefoot.dic.synthetic import origins
from surefoot.runtime.arrays import HostArray

Outline = Callable[[HostArray, HostArray], HostArray]  # the share of the pixel at (x, y) that is material

BACKDROP = 12  # grey


def pattern_at(x: HostArray, y: HostArray, size: float, seed: int) -> HostArray:
    """The grey of the undeformed specimen at any float64 places."""
    from surefoot.dic.synthetic.blobs import add_blobs

    grey = np.empty(x.shape)
    add_blobs(x.ravel() * (2 / size), y.ravel() * (2 / size), seed, grey.ravel())
    return 128 + 120 * np.tanh(0.6 * grey)


def speckle_pair(
    shape: tuple[int, int],
    displacement: origins.Displacement,
    *,
    size: float = 4.0,
    noise: float = 0.0,
    seed: int = 0,
    specimen: Outline | None = None,
) -> tuple[HostArray, HostArray]:
    """Reference and deformed images with no rounding: float64, within about 20 to 235 before noise.

    `size` is a speckle's width in pixels, and `noise` a standard deviation in grey levels.
    """
    pixels = np.indices(shape, np.float64)[::-1].reshape(2, -1)
    found, solved = origins.solve(displacement, pixels, pixels)
    origins.check_solved(pixels[:, ~solved])
    random = np.random.default_rng(seed)
    images = []
    for x, y in (pixels, found):
        grey = pattern_at(x, y, size, seed)
        if specimen:
            grey = BACKDROP + (grey - BACKDROP) * specimen(x, y)
        images.append(grey.reshape(shape) + random.normal(0, noise, shape))
    return images[0], images[1]


def to_bytes(image: HostArray) -> HostArray:
    return image.round().clip(0, 255).astype(np.uint8)
