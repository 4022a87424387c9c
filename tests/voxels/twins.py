"""Each operation on a dense Model, by NumPy and SciPy, in float64."""

import itertools
from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.interpolate import CubicHermiteSpline

from tests.voxels.models import Model

OPS = {name: getattr(np, name) for name in ("add", "subtract", "multiply", "divide", "minimum", "maximum")}
OVERLAPS = {"first": lambda a, b: a, "second": lambda a, b: b, **OPS}
RANKS = {6: 1, 18: 2, 26: 3}  # SciPy's connectivity, by ours

# The weights of four voxels in a row, anywhere between the middle two: Hermite's spline on central differences.
CATMULL_ROM = CubicHermiteSpline([-1, 0, 1, 2], np.eye(4), np.gradient(np.eye(4), axis=0))


def stored(values, dtype):
    with np.errstate(over="ignore"):
        if np.dtype(dtype) == np.int32:
            return np.clip(np.rint(np.nan_to_num(values)), -(2**31), 2**31 - 1).astype(dtype)
        return np.asarray(values).astype(np.float32).astype(dtype)


def where(mask, chosen, other):
    """For values that may have components."""
    return np.where(mask[..., None] if max(np.ndim(chosen), np.ndim(other)) == 4 else mask, chosen, other)


def painted(model, mask, values):
    changed = {name: where(mask, value, model.values[name]) for name, value in values.items()}
    return replace(model, values={name: changed.get(name, old).astype(old.dtype) for name, old in model.values.items()})


def fill(model, low, high, value=None, *, active=True):
    box = np.zeros_like(model.active)
    box[model.box(low, high)] = True
    return replace(painted(model, box, value or model.backgrounds), active=np.where(box, active, model.active))


def dilate(model, steps=1, *, connectivity=6, value=None):
    grown = ndimage.binary_dilation(model.active, ndimage.generate_binary_structure(3, RANKS[connectivity]), steps)
    return replace(painted(model, grown & ~model.active, value or {}), active=grown)


def erode(model, steps=1, *, connectivity=6):
    left = ndimage.binary_erosion(model.active, ndimage.generate_binary_structure(3, RANKS[connectivity]), steps)
    return replace(painted(model, model.active & ~left, model.backgrounds), active=left)


def smooth(model, *, size=3, sigma=None, iterations=1):
    def filtered(values, background):
        if values.ndim == 4:
            return np.stack([filtered(values[..., at], background[at]) for at in range(3)], axis=-1)
        outside, values = {"mode": "constant", "cval": float(background)}, values.astype(float)
        if sigma is not None:
            return ndimage.gaussian_filter(values, sigma, **outside)
        for axis, side in enumerate(np.broadcast_to(size, 3)):  # uniform_filter would drag a NaN along its line.
            values = ndimage.correlate1d(values, np.full(side, 1 / side), axis, **outside)
        return values

    for _ in range(iterations):
        floats = [name for name, values in model.values.items() if values.dtype != np.int32]
        means = {name: filtered(model.values[name], model.backgrounds[name]) for name in floats}
        model = painted(model, model.active, means)
    return model


def combine(first, second, op):
    """Two models with the same channels."""

    def apply(a, b):
        with np.errstate(all="ignore"):
            exact = OVERLAPS[op](a.astype(float), b.astype(float))
        return stored(exact, np.float32 if (op, a.dtype) == ("divide", np.int32) else a.dtype)

    values = {name: apply(own, second.values[name]) for name, own in first.values.items()}
    backgrounds = {name: apply(own, second.backgrounds[name]) for name, own in first.backgrounds.items()}
    return Model(first.low, first.active | second.active, values, backgrounds)


def union(first, second, *, overlap="maximum"):
    result = painted(combine(first, second, overlap), first.active & ~second.active, first.values)
    return painted(result, second.active & ~first.active, second.values)


def intersection(first, second, *, overlap="minimum"):
    result, both = combine(first, second, overlap), first.active & second.active
    kept = second.active if overlap == "first" else both
    return replace(painted(result, ~kept, result.backgrounds), active=both)


def sample(values, indices, method, slope=None):
    """At x, y, z within the array. `slope` is the axis, if any, along which the spline is differentiated."""
    if method == "nearest":
        return values[tuple(np.floor(indices + 0.5).astype(int).T[::-1])]
    if values.ndim == 4:
        return np.stack([sample(values[..., at], indices, method, slope) for at in range(3)], axis=-1)
    if method == "trilinear":
        return ndimage.map_coordinates(values.astype(float), indices.T[::-1], order=1)
    floors = np.floor(indices).astype(int)
    x, y, z = (floors[:, axis, None] + np.arange(-1, 3) for axis in range(3))
    total = values[z[:, :, None, None], y[:, None, :, None], x[:, None, None, :]].astype(float)
    for axis in range(3):
        total = np.einsum("n...i,ni->n...", total, CATMULL_ROM((indices - floors)[:, axis], int(axis == slope)))
    return total


def gradient(values, indices, method, transform):
    if method == "tricubic":
        slopes = [sample(values, indices, method, axis) for axis in range(3)]
    else:
        slopes = [sample(np.gradient(values.astype(float), axis=2 - axis), indices, method) for axis in range(3)]
    return np.stack(slopes, axis=-1) @ np.linalg.inv(transform.linear)


def voxels_of(low, high):
    """Rows of x, y and z, in a dense array's order."""
    return np.indices((np.subtract(high, low) + 1)[::-1]).reshape(3, -1).T[:, ::-1] + low


def resample(model, old, new, low, high, method):
    """The model's edge must be background, which is taken to go on."""
    exact = np.linalg.solve(old.linear, (voxels_of(low, high) @ new.linear.T + new.origin - old.origin).T).T
    indices = np.clip(exact.round(9) - model.low, 1, model.high - model.low - 2)
    shape, values = (np.subtract(high, low) + 1)[::-1], {}
    for name, dense in model.values.items():
        found = sample(dense, indices, "nearest" if dense.dtype == np.int32 else method)
        values[name] = stored(found, dense.dtype).reshape(*shape, *dense.shape[3:])
    active = sample(model.active, indices, "nearest" if method == "nearest" else "trilinear") > 0
    return Model(np.array(low), active.reshape(shape), values, model.backgrounds)


def from_points(points, transform, low, high, attributes=None, radius=0):
    """All that the points hit must be within `low` and `high`."""
    shape, attributes = (np.subtract(high, low) + 1)[::-1], attributes or {}
    indices = np.linalg.solve(transform.linear, (points - transform.origin).T).T
    reach = np.ceil(radius * np.linalg.norm(np.linalg.inv(transform.linear), axis=1)).astype(int)
    offsets = np.array(list(itertools.product(*(range(-side, side + 1) for side in reach))))
    voxels = np.floor(indices + 0.5).astype(int)[:, None] + offsets
    near = (((voxels - indices[:, None]) @ transform.linear.T) ** 2).sum(axis=2) / (radius or 1) ** 2
    point, offset = np.nonzero((near <= 1 + 1e-12) | ~offsets.any(axis=1))
    weights = np.maximum(np.maximum(1 - near[point, offset], 0) ** 2, 2**-20) if radius else np.ones(len(point))
    places = np.ravel_multi_index((voxels[point, offset] - low).T[::-1], shape)

    def mean(column):
        if column.ndim == 2:
            return np.stack([mean(part) for part in column.T], axis=-1)
        sums = np.bincount(places, weights * column[point], shape.prod()).reshape(shape)
        return (sums / np.where(total > 0, total, 1)).astype(np.float32)

    total = np.bincount(places, weights, shape.prod()).reshape(shape)
    values = {"weight": total.astype(np.float32)} if radius else {"count": total.astype(np.int32)}
    values |= {name: mean(column) for name, column in attributes.items()}
    zeros = {name: np.zeros(dense.shape[3:], dense.dtype) for name, dense in values.items()}
    return Model(np.array(low), total > 0, values, zeros)
