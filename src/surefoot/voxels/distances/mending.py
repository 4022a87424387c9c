"""Makes a mesh fit for winding numbers: no face twice, neighbours that agree on the outside, and a known rim.

Vertices, edges and faces are known by 64-bit hashes, so a sound mesh is recognised with one sort. A collision would
open one small hole, which winding numbers bridge.
"""

from typing import NamedTuple

import numpy as np

from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.voxels.cells import positions
from surefoot.voxels.distances.blocks import in_blocks
from surefoot.voxels.tiles import runs

WELD_BITS = 8  # In a mesh with cracks, vertices that round to the same 256th of a voxel are one.

_NEXT = [1, 2, 0]
_SIEVE = 2**20  # entries, by which most edges are known not to be on the rim


class Mesh(NamedTuple):
    vertices: HostArray  # int32 (3, count), in quanta
    faces: HostArray  # (3, count)
    rim: HostArray  # (2, count): the vertices that the edges with no partner run from, and to


def closed(vertices: HostArray, faces: HostArray) -> Mesh:
    return Mesh(vertices, faces, np.empty((2, 0), np.int64))


def mended(call: Call, vertices: HostArray, faces: HostArray, bits: int) -> Mesh:
    """A voxel is 2**`bits` quanta."""
    names = _names(call, vertices)
    keys, whole = _survey(call, names, faces)
    if not whole:
        names = _names(call, vertices + (1 << bits - WELD_BITS - 1) >> bits - WELD_BITS)
        vertices, (keys, whole) = _welded(vertices, names), _survey(call, names, faces)
    if not keys.all():
        faces, keys = faces[:, keys != 0], keys[keys != 0]
    keys.sort()
    if not (keys[1:] == keys[:-1]).any():
        return closed(vertices, faces) if whole else _oriented(call, vertices, names, faces)
    choices = (_oriented(call, vertices, names, some) for some in _without_repeats(faces, names[faces]))
    return min(choices, key=lambda mesh: mesh.rim.size)


def _names(call: Call, vertices: HostArray) -> HostArray:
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


def _survey(call: Call, names: HostArray, faces: HostArray) -> tuple[HostArray, bool]:
    """Each face's key, which is 0 unless it has three corners; and whether every edge has a partner that runs back."""
    keys = np.empty(faces.shape[1], np.uint64)

    def work(block: slice) -> int:
        a, b, c = corners = names.take(faces[:, block])
        keys[block] = (a + b + c) * ((a != b) & (b != c) & (c != a))
        i, j, k = corners >> np.uint64(32)
        return int((a * (k - j) + b * (i - k) + c * (j - i)).sum())  # Partners' terms cancel.

    return keys, not sum(in_blocks(call, len(keys), work)) % 2**64


def _welded(vertices: HostArray, names: HostArray) -> HostArray:
    order = np.argsort(names)
    (starts, lengths), leaders = runs(names[order]), np.empty_like(order)
    leaders[order] = np.repeat(np.minimum.reduceat(order, starts), lengths)
    return vertices.take(leaders, axis=1)


def _without_repeats(faces: HostArray, corners: HostArray) -> list[HostArray]:
    """A face that is there with both sides is one of a two-sided skin, or lies between two parts: so try both ways."""
    _, firsts, same, counts = np.unique(corners.sum(axis=0), True, True, True)
    rising = np.bincount(same, (corners < corners[_NEXT]).sum(axis=0) == 2)
    single = firsts[(rising == 0) | (rising == counts)]
    return [faces[:, np.sort(picked)] for picked in ([firsts, single] if 0 < len(single) < len(firsts) else [firsts])]


def _oriented(call: Call, vertices: HostArray, names: HostArray, faces: HostArray) -> Mesh:
    """With faces turned where their neighbours' edges run the same way as theirs."""
    edges = np.empty((faces.shape[1], 3), np.uint64)  # The last bit tells the direction.

    def work(block: slice) -> None:
        corners = names.take(faces[:, block])
        edges[block] = (corners + corners[_NEXT] << np.uint64(1) | (corners < corners[_NEXT])).T

    in_blocks(call, len(edges), work)
    keys = np.sort(edges, axis=None)
    if (keys[1:] == keys[:-1]).any():
        faces = np.where(_to_turn(vertices, faces, edges.ravel()), faces[::-1], faces)
        in_blocks(call, len(edges), work)
        keys = np.sort(edges, axis=None)
    meets = keys[1:] ^ keys[:-1] == 1
    paired = np.append(meets, False) | np.append(False, meets)
    single, counts = np.unique(keys[~paired], return_counts=True)  # Where edges repeat, more of these may cancel.
    left = counts - np.append(counts, 0)[positions(single, single ^ np.uint64(1))]
    single, left = single[left > 0], left[left > 0]
    maybe = np.zeros(_SIEVE, bool)
    maybe[single % _SIEVE] = True
    found = np.flatnonzero(maybe.take(edges.view(np.int64) & _SIEVE - 1))
    numbers, firsts = np.unique(positions(single, edges.ravel()[found]), return_index=True)
    owners, sides = np.divmod(np.repeat(found[firsts[numbers >= 0]], left), 3)
    return Mesh(vertices, faces, faces[np.stack([sides, (sides + 1) % 3]), owners])


def _to_turn(vertices: HostArray, faces: HostArray, edges: HostArray) -> HostArray:
    """The faces that disagree with most of their sheet's area. In the graph, each face has a node for either side."""
    from scipy.sparse import coo_array, csgraph

    order, count = np.argsort(edges), faces.shape[1]
    starts, lengths = runs(edges[order] >> np.uint64(1))
    first, second = order[starts[lengths == 2]], order[starts[lengths == 2] + 1]
    left, right, clashes = first // 3, second // 3, edges[first] == edges[second]
    links = np.append(left, left + count), np.append(right + count * clashes, right + count * ~clashes)
    graph = coo_array((np.ones(len(links[0]), bool), links), shape=(2 * count, 2 * count))
    sides, labels = csgraph.connected_components(graph, directed=False)
    votes, (front, back) = np.bincount(labels[:count], areas(vertices, faces), sides), labels.reshape(2, count)
    return (votes[front] < votes[back]) | ((votes[front] == votes[back]) & (front > back))


def areas(vertices: HostArray, faces: HostArray) -> HostArray:
    a, b, c = (vertices[:, corner].astype(np.float64) for corner in faces)
    return np.linalg.norm(np.cross(b - a, c - a, axis=0), axis=0) / 2
