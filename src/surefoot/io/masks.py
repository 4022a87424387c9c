"""Masks, as people paint them."""

import numpy as np

from surefoot.io.images import read_image
from surefoot.io.paths import PathLike
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError

MOST_GREY = 0.1  # of the pixels, in the middle half of the range: room for soft edges and JPEG's ringing


def read_mask(path: PathLike) -> HostArray:
    """Read a picture in two shades as booleans of shape (rows, columns): True where it is bright and opaque.

    Parameters
    ----------
    path : str or Path
        Any file that `read_image` reads. The shades may be 0 and 1, 0 and 255, or a colour and black or white.
    """
    image = read_image(path)
    if image.ndim == 3:
        channels = image.shape[2]
        colour = image[..., : 3 if channels >= 3 else 1].sum(axis=2, dtype=np.float32)
        image = colour if channels % 2 else np.where(image[..., -1] > image[..., -1].max() / 2, colour, 0)
    low, high = float(image.min()), float(image.max())
    if not high > 0:
        raise InputError(f"the mask {path} has no bright pixel: paint the specimen white, and the rest black")
    middle = (low + high) / 2 if low < high else 0
    if np.mean(np.abs(image - np.float32(middle)) < (high - low) / 4) > MOST_GREY:
        raise InputError(f"the mask {path} has more than two shades: paint the specimen white, and the rest black")
    return image > middle
