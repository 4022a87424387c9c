"""Trees of boxes over a mesh's triangles and over its rim. Kernels can take any part of either on its own."""

import numpy as np

from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.voxels.distances.blocks import in_blocks
from surefoot.voxels.distances.meshes import Mesh
from surefoot.voxels.distances.tasks import FAN, FAR, RIM_UNIT, Triangles

RIM_FAN = 4
GROUP_BYTES = 36 * FAN + 26  # with its share of the boxes

# A rim is a list of these, each cluster before what it holds. An edge runs from `low` to `high`, and holds nothing.
NODE = np.dtype(
    [
        ("low", np.int32, 3),
        ("high", np.int32, 3),
        ("after", np.int32),  # the number of the next node that is not within this one
        ("far", np.float32),  # the squared distance from which the moments stand for the edges
        ("moments", np.float32, (2, 4)),  # the edges' x and y, times their middles' x, y and z from the centre, and 1
    ]
)

_KEY_BITS = 60
_SPREAD = (np.arange(1024)[:, None] >> np.arange(10) & 1) @ 8 ** np.arange(10)


def in_order(call: Call, mesh: Mesh, breadth: float) -> Mesh:
    """With neighbours near each other in the list. Faces far larger than the usual `breadth` are kept apart."""
    keys = np.arange(count := mesh.faces.shape[1])
    number_bits = count.bit_length()
    bits, low, high = (_KEY_BITS - number_bits) // 3, mesh.vertices.min(axis=1), mesh.vertices.max(axis=1)

    def work(block: slice) -> None:
        corners = mesh.vertices.take(mesh.faces[:, block], axis=1)
        lows, highs = corners.min(axis=1), corners.max(axis=1)
        ranks = np.clip(np.frexp((highs - lows).max(axis=0) / breadth)[1] // 3, 0, 7).astype(np.int64)
        keys[block] |= ranks << _KEY_BITS | _morton(lows + highs >> 1, low, high, bits) << number_bits

    in_blocks(call, count, work)
    keys.sort()
    keys &= (1 << number_bits) - 1
    return mesh._replace(faces=mesh.faces.take(keys, axis=1))


def groups_of(call: Call, mesh: Mesh) -> Triangles:
    """With only the groups' own boxes. The last group is filled up with points."""
    count = -(-mesh.faces.shape[1] // FAN)
    groups = Triangles(np.empty((count, 3, 3, FAN), np.int32), np.empty((count, 6), np.int32))

    def work(block: slice) -> None:
        corners, boxes = (array[block.start // FAN : block.stop // FAN] for array in groups)
        given, faces = mesh.faces[:, block], np.full((3, len(corners) * FAN), mesh.faces[0, -1], np.intp)
        faces[:, : given.shape[1]] = given
        corners[:] = mesh.vertices.take(faces, axis=1).reshape(3, 3, -1, FAN).transpose(2, 0, 1, 3)
        flat = corners.reshape(-1, 3, 3 * FAN)
        boxes[:, :3], boxes[:, 3:] = flat.min(axis=2), flat.max(axis=2)

    in_blocks(call, mesh.faces.shape[1], work)
    return groups


def tree_of(groups: Triangles, picked: HostArray) -> Triangles:
    in_a_run = picked[-1] - picked[0] + 1 == len(picked)
    corners, boxes = (array[slice(picked[0], picked[-1] + 1) if in_a_run else picked] for array in groups)
    above = _joined(boxes, FAN)
    return Triangles(corners, np.concatenate([boxes, above, _joined(above, FAN)]))


def rim_frame(linear: HostArray) -> HostArray:
    """From quanta to lengths with the world's angles, in which rays still run along z. It is lower triangular."""
    upper = np.linalg.qr(linear[:, ::-1]).R
    return RIM_UNIT * (upper * np.sign(upper.diagonal())[:, None])[::-1, ::-1]


def rim_of(mesh: Mesh, frame: HostArray) -> HostArray:
    """Moments and distances are in the `frame` of `rim_frame`."""
    if not (count := mesh.rim.shape[1]):
        return np.empty(0, NODE)
    ends = mesh.vertices[:, mesh.rim]
    sums = ends.sum(axis=1)
    order = np.argsort(_morton(sums, sums.min(axis=1), sums.max(axis=1), _KEY_BITS // 3), kind="stable")
    starts, stops = ends[..., order].transpose(1, 2, 0)
    middles = np.column_stack([(starts + stops) / 2 @ frame.T, np.ones(count)])
    moments = ((stops - starts) @ frame.T)[:, :2, None] * middles[:, None]
    boxes = np.concatenate([np.minimum(starts, stops), np.maximum(starts, stops)], axis=1)
    levels = [np.zeros(count, NODE)]
    levels[0]["low"], levels[0]["high"] = starts, stops
    while len(boxes) > 1:
        boxes, moments = _joined(boxes, RIM_FAN), np.add.reduceat(moments, np.arange(0, len(boxes), RIM_FAN))
        levels.insert(0, nodes := np.zeros(len(boxes), NODE))
        low, high = nodes["low"], nodes["high"] = boxes[:, :3], boxes[:, 3:]
        nodes["far"] = ((FAR / 2 * (high - low) @ abs(frame.T)) ** 2).sum(axis=1)
        nodes["moments"] = moments
        nodes["moments"][..., :3] = moments[..., :3] - moments[..., 3:] * ((low + high) / 2 @ frame.T)[:, None]
    spans = np.repeat(RIM_FAN ** np.arange(len(levels))[::-1], [len(level) for level in levels])  # in edges
    firsts = np.concatenate([np.arange(len(level)) for level in levels]) * spans
    order = np.argsort(firsts, kind="stable")
    nodes = np.concatenate(levels)[order]
    nodes["after"] = np.searchsorted(firsts[order], (firsts + spans)[order])
    return nodes


def rim_part(nodes: HostArray, span: slice) -> HostArray:
    """As rows of int32. The clusters that it starts in come too, without moments: they only tell what is not opened."""
    around = nodes[np.flatnonzero(nodes["after"][: span.start] > span.start)]
    around["moments"] = 0
    part = np.concatenate([around, nodes[span]])
    part["after"] -= span.start - len(around)
    return part.view(np.int32).reshape(len(part), -1)


def _joined(boxes: HostArray, fan: int) -> HostArray:
    starts = np.arange(0, len(boxes), fan)
    return np.hstack([np.minimum.reduceat(boxes[:, :3], starts), np.maximum.reduceat(boxes[:, 3:], starts)])


def _morton(points: HostArray, low: HostArray, high: HostArray, bits: int) -> HostArray:
    """Of (3, count) integers in a box, from the first `bits` of each, up to 20."""
    points = points - low[:, None] >> max(int((high - low).max()).bit_length() - bits, 0)
    x, y, z = _SPREAD.take(points >> 10) << 30 | _SPREAD.take(points & 1023)
    return x << 2 | y << 1 | z
