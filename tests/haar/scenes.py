"""Small things to learn, and MNIST's digits."""

from functools import cache

import cv2
import numpy as np

import surefoot as sf
from tests.haar.oracles import blotches


def rings(count, size=(10, 8), seed=0, noise=35):
    """Bright rings, a little off centre, under noise."""
    random = np.random.default_rng(seed)
    y, x = np.indices(size[::-1]) / (np.array(size[::-1]) - 1)[:, None, None] - 0.5
    shifts = random.normal(0, 0.05, (2, count, 1, 1))
    ring = np.exp(-(((np.hypot(x - shifts[0], y - shifts[1]) - 0.3) / 0.12) ** 2))
    return np.clip(70 + 110 * ring + random.normal(0, noise, ring.shape), 0, 255).astype(np.uint8)


def clutter(count, size=(10, 8), seed=0):
    return blotches((count * size[1], size[0]), seed).reshape(count, *size[::-1])


def with_rings(boxes, shape=(120, 160), seed=99):
    image = blotches(shape, seed)
    for (x, y, width, height), ring in zip(boxes, rings(len(boxes), seed=seed, noise=5), strict=True):
        image[y : y + height, x : x + width] = cv2.resize(ring, (width, height))
    return image


@cache
def digits(data):
    """The images, and which are zeros."""
    images, labels = (
        sf.io.read_idx(data / "haar" / f"mnist-25k-{name}-ubyte.gz") for name in ("images-idx3", "labels-idx1")
    )
    return images, labels == 0
