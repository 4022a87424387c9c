"""A series of any size, whose noisy frames are made when they are read."""

import numpy as np

from surefoot.dic.points import Grid
from surefoot.dic.sequences.frames import Header, Note
from surefoot.dic.sequences.series import Series
from surefoot.dic.settings.model import Settings

STEP = 5


class Noise:
    """A stretch along x that ends at 100%, under noise that nothing compresses."""

    def __init__(self, grid, count, noise):
        self.notes, self.x = [Note(0)] * count, np.broadcast_to(grid.axes()[0].astype(np.float32), grid.shape)
        self.noise = np.random.default_rng(0).normal(0, noise, (16, *grid.shape)).astype(np.float32)

    def read(self, names, indices, box):
        return {name: np.array([self.array(name, index, box) for index in indices]) for name in names}

    def array(self, name, index, box):
        if name in ("status", "iterations"):
            return np.zeros(self.x[box].shape, np.uint8)
        strain, noise = index / (len(self.notes) - 1), self.noise[(index + sum(name.encode())) % 16][box]
        if name in ("u", "v"):
            return noise + self.x[box] * strain * (name == "u")
        return noise / 50 + {"ux": strain, "exx": strain, "e1": strain, "zncc": 0.95, "uncertainty": 0.1}.get(name, 0)


class Photographed(Series):
    def image_at(self, index):
        return self.image


def long_series(count, shape, *, noise=0.02, **settings):
    """`shape` is the grid's."""
    grid = Grid(15, 15, STEP, shape)
    image = np.random.default_rng(1).integers(0, 256, [30 + STEP * side for side in shape], np.uint8)
    names = [f"img_{index:04}.tif" for index in range(count)]
    chosen = Settings(radius=15, step=STEP, window=5, **settings)
    return Photographed(Header(grid, chosen, image, None, names, range(count), None, None), Noise(grid, count, noise))
