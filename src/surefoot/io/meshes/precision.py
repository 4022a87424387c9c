"""Whether a mesh survives float32."""

import numpy as np

from surefoot.io.meshes.polygons import Mesh

_OF_EDGE, _OF_SIZE = 1e-2, 1e-4  # how far a vertex may move, as shares of the usual edge and of the whole mesh
_SAMPLED_FACES = 10_000


def harm(mesh: Mesh) -> float:
    """The farthest that float32 would move a vertex along an axis, if that would show; else 0."""
    vertices, faces = mesh
    if vertices.dtype == np.float32 or not len(faces):
        return 0
    with np.errstate(over="ignore"):
        error = float(np.abs(vertices.astype(np.float32) - vertices).max())
    corners = vertices[faces[:: len(faces) // _SAMPLED_FACES + 1]]
    edge = np.median(np.abs(corners - np.roll(corners, 1, axis=1)).max(axis=(1, 2)))
    size = max(np.ptp(column) for column in vertices.T)
    return error if error > min(_OF_EDGE * edge or np.inf, _OF_SIZE * size) else 0
