"""Fields and strains that no correlation made."""

from dataclasses import replace

import numpy as np

from surefoot.dic import Field, Strain

MEASURED = ("u", "v", "ux", "uy", "vx", "vy", "zncc", "uncertainty")
FIELD_ARRAYS = ("x", "y", *MEASURED, "status", "iterations")
STRAINS = ("exx", "eyy", "exy", "e1", "e2", "angle")
SHAPES = [(4, 6), (1, 5), (5, 1), (7,), (1,), (0,), (0, 3)]
SETTINGS = {"radius": 15, "tolerance": 1e-3, "start": "é", "mask": False, "region": [1, 2, 3, 4], "points": None}


def make(shape=(4, 6), *, failed=0.3):
    """A field and its strain: a grid from (10, 20) in steps of 5, or a list."""
    random = np.random.default_rng(0)
    if len(shape) == 2:
        x = np.broadcast_to(10.0 + 5 * np.arange(shape[1]), shape)
        y = np.broadcast_to(20.0 + 5 * np.arange(shape[0])[:, None], shape)
    else:
        x, y = random.uniform(0, 50, (2, *shape))
    status = np.where(random.random(shape) < failed, random.integers(1, 6, shape), 0).astype(np.uint8)

    def values(names):
        return {name: np.where(status, np.nan, random.normal(size=shape)).astype(np.float32) for name in names}

    iterations = random.integers(0, 256, shape, np.uint8)
    field = Field(x, y, **values(MEASURED), status=status, iterations=iterations, settings=SETTINGS)
    return field, Strain(x, y, **values(STRAINS), measure="green", window=5)


def converted(result, convert):
    return replace(result, **{name: convert(a) for name, a in vars(result).items() if isinstance(a, np.ndarray)})
