"""MNIST's first 25,000 digits."""

from functools import cache

import numpy as np

import surefoot as sf
from benchmarks.trials import data_folder


@cache
def digits() -> tuple[np.ndarray, np.ndarray]:
    """The images and their labels."""
    folder = data_folder("haar")
    return tuple(sf.io.read_idx(folder / f"mnist-25k-{name}-ubyte.gz") for name in ("images-idx3", "labels-idx1"))
