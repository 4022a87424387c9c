"""A mesh in fixed point, and the 64-bit hashes by which its vertices, edges and faces are known.

With those, a sound mesh is recognised by one sort. A collision would open one small hole, which winding numbers bridge.
"""

from typing import NamedTuple

import numpy as np

from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.voxels.distances.blocks import in_blocks

NEXT = [1, 2, 0]  # corner


class Mesh(NamedTuple):
    vertices: HostArray  # int32 (3, count), in quanta
    faces: HostArray  # (3, count)
    rim: HostArray = np.empty((2, 0), np.int64)  # the vertices that the edges with no partner run from, and to


def names_of(call: Call, vertices: HostArray) -> HostArray:
    """The factors are SplitMix64's."""
    names = np.zeros(vertices.shape[1], np.uint64)

    def work(block: slice) -> None:
        own = names[block]
        for coordinates in vertices[:, block]:
            own += coordinates.view(np.uint32)
            for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
                own *= np.uint64(factor)
                own ^= own >> np.uint64(29)

    in_blocks(call, len(names), work)
    return names


def edge_terms(corners: HostArray) -> HostArray:
    """For faces with these names at their corners. They add up to 0 if every edge has a partner that runs back."""
    (a, b, c), (i, j, k) = corners, corners >> np.uint64(32)
    return a * (k - j) + b * (i - k) + c * (j - i)


def areas(vertices: HostArray, faces: HostArray) -> HostArray:
    a, b, c = (vertices[:, corner].astype(np.float64) for corner in faces)
    return np.linalg.norm(np.cross(b - a, c - a, axis=0), axis=0) / 2


def volumes(vertices: HostArray, faces: HostArray) -> HostArray:
    """Each face's share."""
    a, b, c = (vertices[:, corner].astype(np.float64) for corner in faces)
    return (a * np.cross(b - a, c - a, axis=0)).sum(axis=0) / 6


def parts_of(count: int, faces: HostArray) -> HostArray:
    """A label below `count` for each face, which those that hang together by their so many vertices share."""
    a, b, c = faces
    return linked(count, np.append(a, a), np.append(b, c))[a]


def linked(count: int, first: HostArray, second: HostArray) -> HostArray:
    """A label for each of so many things, which those that are linked share."""
    from scipy.sparse import coo_array, csgraph

    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return csgraph.connected_components(graph, directed=False)[1]
