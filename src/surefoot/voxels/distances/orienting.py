"""Makes neighbouring faces agree on which side is out, and finds the edges that are left without a partner."""

import numpy as np

from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.voxels.cells import positions
from surefoot.voxels.distances.blocks import in_blocks
from surefoot.voxels.distances.meshes import NEXT, Mesh, areas, linked
from surefoot.voxels.tiles import runs

_SIEVE = 2**20  # entries, by which most edges are known not to be on the rim


def oriented(call: Call, vertices: HostArray, names: HostArray, faces: HostArray) -> Mesh:
    """With faces turned where their neighbours' edges run the same way as theirs."""
    if not faces.size:
        return Mesh(vertices, faces)
    edges = np.empty((faces.shape[1], 3), np.uint64)  # The last bit tells the direction.

    def work(block: slice) -> None:
        corners = names.take(faces[:, block])
        edges[block] = (corners + corners[NEXT] << np.uint64(1) | (corners < corners[NEXT])).T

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
    order, count = np.argsort(edges), faces.shape[1]
    starts, lengths = runs(edges[order] >> np.uint64(1))
    first, second = order[starts[lengths == 2]], order[starts[lengths == 2] + 1]
    left, right, clashes = first // 3, second // 3, edges[first] == edges[second]
    links = np.append(left, left + count), np.append(right + count * clashes, right + count * ~clashes)
    front, back = linked(2 * count, *links).reshape(2, count)
    votes = np.bincount(front, areas(vertices, faces), 2 * count)
    return (votes[front] < votes[back]) | ((votes[front] == votes[back]) & (front > back))
