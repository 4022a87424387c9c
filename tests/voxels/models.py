"""A box of a grid as dense arrays, read from its leaves and tiles by NumPy alone."""

from dataclasses import dataclass, replace

import numpy as np

from surefoot.runtime.arrays import to_numpy
from surefoot.voxels import cells
from tests.promises.nested import assert_same_bits


@dataclass(frozen=True)
class Model:
    low: np.ndarray  # x, y and z of the first voxel
    active: np.ndarray  # [z, y, x]
    values: dict
    backgrounds: dict

    @property
    def high(self):
        return self.low + self.active.shape[::-1] - 1

    @property
    def only(self):
        (values,) = self.values.values()
        return values

    def box(self, low, high):
        """The slices of these voxels, so far as it has them."""
        starts, stops = np.maximum(low - self.low, 0), np.maximum(high - self.low + 1, 0)
        return tuple(map(slice, starts[::-1], stops[::-1]))

    def cropped(self, margin):
        box = self.box(self.low + margin, self.high - margin)
        values = {name: array[box] for name, array in self.values.items()}
        return replace(self, low=self.low + margin, active=self.active[box], values=values)


def model_of(grid, low, high):
    low, shape = np.array(low, np.int64), (np.subtract(high, low) + 1)[::-1]
    backgrounds = {name: channel.background for name, channel in grid.channels.items()}
    values = {name: np.full((*shape, *value.shape), value) for name, value in backgrounds.items()}
    model = Model(low, np.zeros(shape, bool), values, backgrounds)
    keys, masks, tile_keys, levels, tile_active = map(to_numpy, grid.topology.arrays)
    bits = (masks[:, :, None] >> np.arange(64, dtype=np.uint64) & 1 != 0).reshape(-1, 8, 8, 8)
    layers = [(model.active, bits, tile_active)]
    layers += [(values[name], to_numpy(held.leaves), to_numpy(held.tiles)) for name, held in grid.channels.items()]
    for at, first, last in _meeting(model, tile_keys, cells.EDGES[levels]):
        for dense, _, tiles in layers:
            dense[model.box(first, last)] = tiles[at]
    for at, first, last in _meeting(model, keys, np.full(len(keys), 8)):
        inside = tuple(map(slice, np.maximum(low - first, 0), model.high - first + 1))
        for dense, leaves, _ in layers:
            dense[model.box(first, last)] = leaves[at][inside].swapaxes(0, 2)
    return model


def around(grid, corner=(0, 0, 0), reach=20):
    return model_of(grid, np.subtract(corner, reach), np.add(corner, reach - 1))


def _meeting(model, keys, edges):
    firsts = cells.origins_of(keys).astype(np.int64)
    lasts = firsts + edges[:, None] - 1
    meets = ((firsts <= model.high) & (lasts >= model.low)).all(axis=1)
    return zip(np.flatnonzero(meets), firsts[meets], lasts[meets], strict=True)


def assert_sound(grid):
    """Keys rise, nothing overlaps, and what the topology remembers on the host is what its arrays hold."""
    topology = grid.topology
    keys, masks, tile_keys, levels, active = map(to_numpy, topology.arrays)
    assert [array.dtype.name for array in topology.arrays] == ["int64", "uint64", "int64", "uint8", "bool"]
    assert len({type(array) for array in grid.arrays}) == 1
    assert (masks.shape, levels.shape, active.shape) == ((len(keys), 8), tile_keys.shape, tile_keys.shape)
    assert (np.diff(keys, prepend=-1) > 0).all()
    assert (np.diff(tile_keys, prepend=-1) > 0).all()
    assert not (tile_keys % cells.SPANS[levels]).any()
    firsts = np.concatenate([keys, tile_keys])
    lasts = np.concatenate([keys, tile_keys + (cells.SPANS[levels] - 1)])
    order = np.argsort(firsts, kind="stable")
    assert (firsts[order][1:] > lasts[order][:-1]).all()
    for remembered, held in zip(
        (topology.host_keys, *topology.host_tiles), (keys, tile_keys, levels, active), strict=True
    ):
        assert np.array_equal(remembered, held)


def assert_matches(grid, model, *, close=0, whole=True):
    """`close` is the error allowed, besides float16's rounding. With `whole`, no voxel outside the model is active."""
    assert_sound(grid)
    found = model_of(grid, model.low, model.high)
    assert list(found.values) == list(model.values)
    _assert_equal(found.active, model.active, "active")
    for name, expected in model.values.items():
        np.testing.assert_array_equal(found.backgrounds[name], model.backgrounds[name], strict=True)
        assert_close(found.values[name], expected, close, name)
    if whole:
        assert grid.active_count == model.active.sum()


def assert_close(found, expected, close=0, name=""):
    found = to_numpy(found)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape), name
    if not close or found.dtype.kind != "f":
        return _assert_equal(found, expected, name)
    unlike, rounding = found != expected, 2**-10 if found.dtype == np.float16 else 0
    found, expected = found[unlike].astype(float), expected[unlike].astype(float)
    return np.testing.assert_allclose(found, expected, rtol=rounding, atol=close, err_msg=name)


def _assert_equal(found, expected, name):
    if not np.array_equal(found, expected):  # NumPy's assertion is slow, but takes NaN and says more.
        np.testing.assert_array_equal(found, expected, err_msg=name)


def assert_same(found, expected):
    """Two grids, bit for bit, wherever their arrays are."""
    assert_sound(found)
    assert list(found.channels) == list(expected.channels)
    assert_same_bits(*((grid.topology.arrays, dict(grid.channels)) for grid in (found, expected)))
