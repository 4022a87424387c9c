"""Faces as files list them, and the triangles that they become."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from surefoot.io.paths import damaged
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError

_WELD_BITS = 36  # of the mesh's size. CAD programs write one corner as 0 here, and as 1e-16 there.
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64)  # SplitMix64's


class Mesh(NamedTuple):
    """Triangles.

    Attributes
    ----------
    vertices : ndarray of float64, shape (count, 3)
    faces : ndarray of int64, shape (count, 3)
        Rows of `vertices`.
    """

    vertices: HostArray
    faces: HostArray


class Model(NamedTuple):
    mesh: Mesh
    unit: str | None = None  # as the file states it


def triangulated(vertices: HostArray, corners: HostArray, lengths: HostArray | None = None) -> Mesh:
    """`corners` lists each polygon's vertices in turn, and `lengths` tells how many each has: by default three."""
    vertices, corners = np.array(vertices, np.float64).reshape(-1, 3), np.array(corners, np.int64).ravel()
    if len(corners) and not 0 <= corners.min() <= corners.max() < len(vertices):
        raise damaged(f"a face uses a vertex that is not among its {len(vertices):,}")
    if not np.isfinite(vertices).all():
        finite: HostArray = np.asarray(np.isfinite(vertices).all(axis=1))
        if len(bad := corners[~finite[corners]]):
            raise InputError(f"a face has a corner at {vertices[bad[0]].tolist()}; repair it, or export it again")
        vertices, corners = vertices[finite], (np.cumsum(finite) - 1)[corners]
    if lengths is None or (lengths == 3).all():
        return Mesh(vertices, corners.reshape(-1, 3))
    lengths = lengths.astype(np.int64)
    starts, faces = np.cumsum(lengths) - lengths, [np.empty((0, 3), np.int64)]
    for length in np.unique(lengths[lengths >= 3]):
        faces += _split(vertices, corners[starts[lengths == length, None] + np.arange(length)])
    return Mesh(vertices, np.concatenate(faces))


def _split(vertices: HostArray, polygons: HostArray) -> list[HostArray]:
    """A fan from the first corner, unless that would reach outside the polygon."""
    from mapbox_earcut import triangulate_float64

    spokes = vertices[polygons] - vertices[polygons[:, :1]]
    blades = np.cross(spokes[:, 1:-1], spokes[:, 2:])
    normals = blades.sum(axis=1)
    concave = (np.einsum("pbi,pi->pb", blades, normals) < 0).any(axis=1)
    fan = [(0, corner, corner + 1) for corner in range(1, polygons.shape[1] - 1)]
    faces, end = [polygons[~concave][:, fan].reshape(-1, 3)], np.array([polygons.shape[1]], np.uint32)
    for polygon, points, normal in zip(polygons[concave], spokes[concave], normals[concave], strict=True):
        axis = int(np.abs(normal).argmax())
        flat = np.ascontiguousarray(points[:, [axis - 2, axis - 1]])
        ears = np.sort(triangulate_float64(flat, end).reshape(-1, 3))  # In the polygon's order, they face as it does.
        faces.append(polygon[ears])
        if len(ears) < len(fan):
            faces.append(polygon[_slivers(ears, len(polygon))])
    return faces


def _slivers(ears: HostArray, length: int) -> HostArray:
    """Earcut drops corners that look straight or repeated to it, which would part a polygon from its neighbours."""
    edges = Counter(pairwise([*range(length), 0]))
    edges.update((b, a) for ear in ears.tolist() for a, b in pairwise([*ear, ear[0]]))
    edges -= Counter((b, a) for a, b in edges.elements())  # Those that run both ways cancel.
    onward: dict[int, list[int]] = {}
    for a, b in edges.elements():
        onward.setdefault(a, []).append(b)
    faces = []
    for first, ways in onward.items():
        while ways:  # These edges run in loops, and each loop gets a fan.
            loop = [ways.pop()]
            while loop[-1] != first:
                loop.append(onward[loop[-1]].pop())
            faces += [(first, a, b) for a, b in pairwise(loop[:-1])]
    return np.array(faces, np.intp).reshape(-1, 3)


def welded(mesh: Mesh) -> Mesh:
    """With equal vertices merged, in the order of their first appearance."""
    if not len(mesh.vertices):
        return mesh
    size = max(column.max() / 2 - column.min() / 2 for column in mesh.vertices.T)
    with np.errstate(over="ignore"):
        vertices = np.rint(np.ldexp(mesh.vertices, _WELD_BITS - np.frexp(size)[1])) + 0.0  # −0 becomes 0.
    # Sorting one hash is several times quicker than sorting rows. A collision can only leave two vertices unmerged.
    hashes = np.zeros(len(vertices), np.uint64)
    for bits, mixer in zip(vertices.view(np.uint64).T, _MIXERS, strict=True):
        hashes ^= bits
        hashes ^= hashes >> np.uint64(32)
        hashes *= mixer
    order = np.argsort(hashes)
    new = np.arange(len(order)) == 0
    for column in vertices.T:
        ranked = column[order]
        new[1:] |= ranked[1:] != ranked[:-1]
    first = np.empty_like(order)
    first[order] = np.minimum.reduceat(order, np.flatnonzero(new))[np.cumsum(new) - 1]
    kept = first == np.arange(len(first))
    return Mesh(mesh.vertices[kept], (np.cumsum(kept) - 1)[first][mesh.faces])


def assembled(parts: Iterable[tuple[Mesh, HostArray]]) -> Mesh:
    """A scene's parts, each placed by its 4 × 4 matrix. A mirrored one still faces outwards."""
    vertices, faces, count = [np.empty((0, 3))], [np.empty((0, 3), np.int64)], 0
    for part, matrix in parts:
        if not np.isfinite(matrix).all():
            raise damaged("a part's transform is not finite")
        vertices.append(part.vertices @ matrix[:3, :3].T + matrix[:3, 3])
        faces.append((part.faces[:, ::-1] if np.linalg.det(matrix[:3, :3]) < 0 else part.faces) + count)
        count += len(part.vertices)
    return welded(Mesh(np.concatenate(vertices), np.concatenate(faces)))
