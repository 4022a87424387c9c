"""A series that is a formula, for what reads one."""

import numpy as np

from surefoot.dic.points import Grid
from surefoot.dic.sequences.frames import Frame, Header, InMemory, Note
from surefoot.dic.sequences.series import Series
from surefoot.dic.settings.model import Settings
from surefoot.dic.status import Status
from surefoot.dic.synthetic import speckle_pair, to_bytes
from surefoot.dic.tensors import strain_of


def exact_frame(grid, displacement, status=None, reference=0):
    """`displacement(x, y)` gives u and v, and `status(x, y)` each point's."""
    x, y = np.meshgrid(*(axis.astype(float) for axis in grid.axes()))

    def at(dx, dy):
        return np.array(np.broadcast_arrays(*displacement(x + dx, y + dy), x)[:2])

    (u, v), (ux, vx), (uy, vy) = at(0, 0), (at(0.01, 0) - at(-0.01, 0)) / 0.02, (at(0, 0.01) - at(0, -0.01)) / 0.02
    values = np.array([u, ux, uy, v, vx, vy, 0 * u + 0.99, 0 * u + 0.01], np.float32)
    codes = np.array([0 * x + (status(x, y) if status else 0), 0 * x + 3], np.uint8)
    values[:, codes[0] != Status.OK] = np.nan
    return Frame(values, codes, strain_of(values[[1, 2, 4, 5]].astype(float), "green"), Note(reference))


def exact_series(displacement, count, *, shape=(120, 200), step=5, status=None, times=None, unreadable=(), **settings):
    """`displacement(x, y, frame)` gives u and v, and `status(x, y, frame)` each point's. Strain is Green's."""
    grid = Grid.over(15, 15, shape[1] - 16, shape[0] - 16, step)
    frames = [
        Frame.without_image(grid.shape, Note(0, f"cannot read img_{index:04}.tif: it is damaged"))
        if index in unreadable
        else exact_frame(
            grid,
            lambda x, y, index=index: displacement(x, y, index),
            status and (lambda x, y, index=index: status(x, y, index)),
        )
        for index in range(count)
    ]
    image = to_bytes(speckle_pair(shape, lambda x, y: (0 * x, 0 * y))[0])
    names = [f"img_{index:04}.tif" for index in range(count)]
    chosen = Settings(radius=15, step=step, window=5, **settings)
    times = None if times is None else np.asarray(times, float)
    return Series(Header(grid, chosen, image, None, names, range(count), times, None), InMemory(frames))
