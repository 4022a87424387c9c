"""What a mesh is like."""

from typing import NamedTuple

import numpy as np

from surefoot.io.meshes.polygons import Mesh, welded
from surefoot.runtime.arrays import HostArray

_BLOCK_FACES = 2**16


class Measures(NamedTuple):
    area: float
    volume: float  # negative if the faces point inwards; only a guess if the mesh is open
    opening: float  # the area of the largest shadow of its holes, less that of those which face the other way


def box_of(mesh: Mesh) -> tuple[HostArray, HostArray]:
    """The least and the greatest corner of the faces."""
    used = np.zeros(len(mesh.vertices), bool)
    used[mesh.faces] = True
    columns = [column[used] for column in mesh.vertices.T]
    return np.array([*map(np.min, columns)], np.float64), np.array([*map(np.max, columns)], np.float64)


def measure(mesh: Mesh) -> Measures:
    area, volume, total = 0.0, 0.0, np.zeros(3)
    centre = np.mean(box_of(mesh), axis=0)
    for at in range(0, len(mesh.faces), _BLOCK_FACES):
        a, b, c = (mesh.vertices.take(rows, axis=0) - centre for rows in mesh.faces[at : at + _BLOCK_FACES].T)
        normals = np.cross(b - a, c - a)
        area += np.sqrt(np.einsum("fi,fi->f", normals, normals)).sum() / 2
        volume += np.einsum("fi,fi->", normals, a) / 6
        total += np.einsum("fi->i", normals) / 2
    return Measures(float(area), float(volume), float(np.linalg.norm(total)))


def faulty_edges(mesh: Mesh) -> tuple[int, int]:
    """How many edges border a hole, and how many others lie between faces that point opposite ways."""
    vertices, faces = welded(Mesh(mesh.vertices.astype(np.float64), mesh.faces))
    starts, ends = faces.ravel(), faces[:, [1, 2, 0]].ravel()
    keys = 2 * (np.minimum(starts, ends) * len(vertices) + np.maximum(starts, ends)) + (starts < ends)
    keys = np.sort(keys[starts != ends])
    firsts = np.flatnonzero(np.diff(keys >> 1, prepend=-1))
    surplus = np.add.reduceat(2 * (keys & 1) - 1, firsts)  # of faces that run along the edge one way
    return int(np.count_nonzero(surplus % 2)), int(np.count_nonzero((surplus % 2 == 0) & (surplus != 0)))
