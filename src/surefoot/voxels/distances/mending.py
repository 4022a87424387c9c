"""Makes a mesh fit for winding numbers: without repeated parts or fine cracks, oriented, and with a known rim."""

import numpy as np

from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.voxels.cells import positions
from surefoot.voxels.distances.blocks import in_blocks
from surefoot.voxels.distances.meshes import NEXT, Mesh, edge_terms, linked, names_of, parts_of, volumes
from surefoot.voxels.distances.orienting import oriented

# Vertices of the rim are one if they are within both of these: of a voxel, and of their shortest edges on the rim.
WELD_VOXELS, WELD_EDGES = 1 / 16, 1 / 4
WELD_NEIGHBOURS = 8


def mended(call: Call, vertices: HostArray, faces: HostArray, bits: int) -> Mesh:
    """A voxel is 2**`bits` quanta."""
    names = names_of(call, vertices)
    mesh = _tidied(call, vertices, names, faces)
    if not mesh.rim.size or (welded := _welded(mesh, names, WELD_VOXELS * 2**bits)) is None:
        return mesh
    return _tidied(call, welded, names_of(call, welded), faces)


def _tidied(call: Call, vertices: HostArray, names: HostArray, faces: HostArray) -> Mesh:
    keys = np.empty(faces.shape[1], np.uint64)  # 0 for a face without three corners

    def work(block: slice) -> int:
        a, b, c = corners = names.take(faces[:, block])
        keys[block] = (a + b + c) * ((a != b) & (b != c) & (c != a))
        return int(edge_terms(corners).sum())

    closed = not sum(in_blocks(call, len(keys), work)) % 2**64
    if not keys.all():
        faces, keys = faces[:, keys != 0], keys[keys != 0]
    keys.sort()
    if (keys[1:] == keys[:-1]).any():
        return _without_repeats(call, vertices, names, faces)
    return Mesh(vertices, faces) if closed else oriented(call, vertices, names, faces)


def _without_repeats(call: Call, vertices: HostArray, names: HostArray, faces: HostArray) -> Mesh:
    """What a repeated face means depends on the connected part that it is in.

    In a closed part, solids touch or overlap there, so all copies count, unless the whole part is repeated. A part that
    cancels is two-sided. In an open one, a face counts once; if it has both sides, then maybe not at all.
    """
    corners = names[faces]
    _, firsts, same, copies = np.unique(corners.sum(axis=0), True, True, True)
    net = np.bincount(same, 2 * (corners < corners[NEXT]).sum(axis=0) - 3).astype(np.int64)
    order = np.argsort(firsts)
    faces, corners, copies, net = faces[:, firsts[order]], corners[:, firsts[order]], copies[order], net[order]
    net *= 2 * (corners < corners[NEXT]).sum(axis=0) - 3  # now of copies that face as the first does

    distinct, numbers = np.unique(corners.ravel(), return_inverse=True)
    parts = parts_of(len(distinct), numbers.reshape(3, -1))
    gaps, common = np.zeros(len(distinct), np.uint64), np.zeros(len(distinct), np.int64)
    np.add.at(gaps, parts, edge_terms(corners) * net.view(np.uint64))
    np.gcd.at(common, parts, net)
    torn, two_sided = gaps[parts] != 0, common[parts] == 0

    counts = np.where(torn | two_sided, 0, abs(net) // np.maximum(common[parts], 1))
    sure = np.repeat(np.where(net < 0, faces[::-1], faces), counts, axis=1)
    skins = oriented(call, vertices, names, faces[:, two_sided]).faces
    if sense := volumes(vertices, np.hstack([sure, faces[:, torn]])).sum():  # Among one-sided parts, a skin is solid.
        sizes = np.bincount(parts[two_sided], volumes(vertices, skins))
        skins = np.where(sense * sizes[parts[two_sided]] < 0, skins[::-1], skins)
    choices = [torn, torn & (abs(net) == copies)] if (torn & (abs(net) < copies)).any() else [torn]
    meshes = (oriented(call, vertices, names, np.hstack([sure, skins, faces[:, picked]])) for picked in choices)
    return min(meshes, key=lambda mesh: mesh.rim.size)


def _welded(mesh: Mesh, names: HostArray, most: float) -> HostArray | None:
    """The vertices, with the two sides of fine cracks made one; or None if there is no such crack."""
    from scipy.spatial import KDTree

    known, firsts, ends = np.unique(names[mesh.rim.ravel()], return_index=True, return_inverse=True)
    points = mesh.vertices[:, mesh.rim.ravel()[firsts]].T
    starts, stops = points[ends.reshape(2, -1)]
    reach = np.full(len(points), most)
    np.minimum.at(reach, ends, np.tile(WELD_EDGES * np.linalg.norm(stops - starts, axis=1), 2))
    distances, others = KDTree(points).query(points, range(2, WELD_NEIGHBOURS + 2), distance_upper_bound=most)
    near = distances <= np.minimum(reach[:, None], np.append(reach, 0)[others])
    if not near.any():
        return None
    labels = linked(len(points), np.nonzero(near)[0], others[near])
    leaders, at = np.unique(labels, return_index=True)[1][labels], positions(known, names)
    welded = mesh.vertices.copy()
    welded[:, at >= 0] = points[leaders[at[at >= 0]]].T
    return welded
