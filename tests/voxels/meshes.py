"""What a mesh must be, by NumPy alone."""

import numpy as np

from surefoot.runtime.arrays import to_numpy
from surefoot.voxels import area, to_mesh, volume
from surefoot.voxels.contours.tasks import CLEARANCE


def assert_closed(vertices, faces):
    """Each edge is passed once in each direction, every vertex is used and distinct, and every face has an area."""
    assert (vertices.dtype, faces.dtype, vertices.shape[1:], faces.shape[1:]) == (np.float64, np.int32, (3,), (3,))
    starts, ends = faces.astype(np.int64).ravel(), np.roll(faces, 1, axis=1).astype(np.int64).ravel()
    edges = np.sort(starts << 32 | ends)
    assert np.diff(edges).all()
    assert np.array_equal(edges, np.sort(ends << 32 | starts))
    assert np.array_equal(np.unique(faces), np.arange(len(vertices)))
    assert np.isfinite(vertices).all()
    assert np.diff(in_order(vertices), axis=0).any(axis=1).all()
    assert _normals(vertices, faces).any(axis=1).all()


def measures(vertices, faces):
    """The signed volume, and the area."""
    normals = _normals(vertices, faces)
    return ((vertices[faces[:, 0]] - vertices[0]) * normals).sum() / 6, np.linalg.norm(normals, axis=1).sum() / 2


def checked_mesh(grid, **options):
    """On the host. It is closed, faces outwards, and has the grid's `volume` and `area`."""
    vertices, faces = map(to_numpy, to_mesh(grid, **options))
    assert_closed(vertices, faces)
    found = volume(grid, **options), area(grid, **options)
    assert all(type(number) is float and number > 0 for number in found)
    np.testing.assert_allclose(found, measures(vertices, faces), rtol=1e-8)
    return vertices, faces


def crossings(model, iso):
    """Where a model's values pass `iso` along each axis, as indices."""
    values, found = model.only.astype(np.float64).T, []
    for axis, step in enumerate(np.eye(3, dtype=int)):
        starts = np.argwhere(np.diff(values >= iso, axis=axis))
        first, second = values[tuple(starts.T)], values[tuple((starts + step).T)]
        with np.errstate(invalid="ignore"):
            share = np.where(np.isfinite(second - first), (iso - first) / (second - first), 0.5)
        found.append(model.low + starts + step * share.clip(CLEARANCE, 1 - CLEARANCE)[:, None])
    return np.concatenate(found)


def assert_same_points(found, expected, close=1e-9):
    """Of points on distinct edges between voxels, in any order."""
    on_edges = [np.floor(points) + np.ceil(points) for points in (found, expected)]
    found, expected = (points[np.lexsort(edges.T)] for points, edges in zip((found, expected), on_edges, strict=True))
    np.testing.assert_allclose(found, expected, rtol=0, atol=close)


def in_order(points):
    return points[np.lexsort(points.T)]


def box_measures(sides):
    """The volume and the area of a box of voxels whose edges and corners are cut off at half a voxel."""
    x, y, z = np.subtract(sides, 1.0)
    edges, flats = x + y + z, x * y + y * z + z * x
    return x * y * z + flats + edges / 2 + 1 / 6, 2 * flats + 8**0.5 * edges + 3**0.5


def _normals(vertices, faces):
    a, b, c = vertices[faces.T]
    return np.cross(b - a, c - a)
