"""Small generated pairs with a known motion."""

from functools import cache

import numpy as np

from surefoot.dic.synthetic import speckle_pair, to_bytes

SHAPE = (111, 143)


def affine(matrix, shift=(0, 0), centre=(0, 0)):
    (a, b), (c, d) = np.asarray(matrix, float) - np.eye(2)

    def displacement(x, y):
        x, y = x - centre[0], y - centre[1]
        return a * x + b * y + shift[0], c * x + d * y + shift[1]

    return displacement


def rotation(degrees):
    c, s = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[c, -s], [s, c]])


GENTLE = affine([[1.01, 0.004], [-0.003, 0.992]], (1.3, -0.7))
STILL = affine(np.eye(2))


@cache
def gentle_pair():
    """Noisy, 8-bit and read-only."""
    pair = tuple(map(to_bytes, speckle_pair(SHAPE, GENTLE, noise=1.5)))
    for image in pair:
        image.flags.writeable = False
    return pair


def errors(field, displacement):
    """The length of each point's error; NaN where it is not valid."""
    u, v = displacement(field.x, field.y)
    return np.hypot(field.u - u, field.v - v)


def rms(values):
    return np.sqrt(np.nanmean(np.square(values, dtype=float)))


def in_view(field, displacement, margin=0.0):
    """Whether each point's whole subset stays in the image."""
    radius, (rows, columns) = field.settings["radius"], field.settings["image_shape"]
    inside = np.ones(field.x.shape, bool)
    for dx in (-radius, radius):
        for dy in (-radius, radius):
            x, y = field.x + dx, field.y + dy
            for at, moved, size in zip((x, y), displacement(x, y), (columns, rows), strict=True):
                inside &= (at + moved >= margin) & (at + moved <= size - 1 - margin)
    return inside


def assert_measures(field, displacement, worst):
    """Every point in view is valid, and every valid point is right."""
    assert in_view(field, displacement).any()
    assert field.valid[in_view(field, displacement)].all()
    assert np.nanmax(errors(field, displacement)) < worst
