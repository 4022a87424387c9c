"""A mesh as kernels see it: in a grid's indices, in fixed point, and in trees."""

import math
from typing import NamedTuple

import numpy as np

from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.errors import InputError
from surefoot.voxels import cells
from surefoot.voxels.cells import EDGE, EDGES
from surefoot.voxels.distances import hierarchies, mending
from surefoot.voxels.distances.blocks import in_blocks
from surefoot.voxels.distances.meshes import Mesh, areas
from surefoot.voxels.distances.tasks import Triangles
from surefoot.voxels.transforms import Transform

MOST_ACROSS = 2**20  # voxels, which leaves each 512 quanta
SPAN_BITS = 30  # of all positions, so that a sum of cross products fits 64 bits
MOST_BITS = 20  # of a voxel
FIRST_LATTICES = 4096  # If no more cover the mesh, coarser ones save no time.
_SAMPLE = 4096  # faces that the estimates are made from


class Body(NamedTuple):
    groups: Triangles
    box: HostArray  # (2, 3) positions, a voxel outside the triangles
    rim: HostArray
    frame: HostArray  # of the rim
    linear: HostArray  # from indices to lengths
    low: HostArray  # the first voxel that can matter,
    high: HostArray  # and the last
    centre: HostArray  # the voxel at position 0
    bits: int  # A voxel is 2**bits quanta.
    level: int  # of the cells that the search starts from
    area: float  # roughly, in voxels
    breadth: float  # of a mean triangle, likewise


def body_of(
    call: Call, vertices: HostArray, faces: HostArray, where: Transform, reach: float, *, mend: bool, sort: bool
) -> Body | None:
    """None if there is no face. Unless it is to be mended, a mesh counts as closed."""
    if not len(faces):
        return None
    points, linear = _indices(call, vertices, where), where.linear / where.voxel_size.max()
    spare = np.ones(len(vertices), bool)
    in_blocks(call, len(faces), lambda block: spare.put(faces[block].astype(np.intp), False))
    points[:, spare] = points[:, faces[0, :1]]
    low, high = points.min(axis=1), points.max(axis=1)
    if not np.isfinite([low, high]).all():
        first = np.flatnonzero(~np.isfinite(points).all(axis=0) & ~spare)[0]
        raise InputError(f"vertex {first} is {vertices[first].tolist()}: remove the faces that use it")
    margin = reach * np.linalg.norm(np.linalg.inv(linear), axis=1)
    low, high = _checked_box(low - margin, high + margin)

    counts = [math.prod((high // width - low // width + 1).tolist()) for width in EDGE * EDGES[:2]]
    level, centre = sum(count > FIRST_LATTICES for count in counts), (low + high) // 2
    bits = min(SPAN_BITS - int((high - low).max() + 2 * EDGE * EDGES[level] + 2).bit_length(), MOST_BITS)
    quanta = _quanta(call, points, centre, bits)
    mesh = mending.mended(call, quanta, faces.T, bits) if mend else Mesh(quanta, faces.T)
    if not (count := mesh.faces.shape[1]):
        return None
    sample = mesh.faces[:, :: -(-count // _SAMPLE)]
    area = count * areas(mesh.vertices, sample).mean() / 4**bits
    breadth = np.ptp(mesh.vertices[:, sample], axis=1).max(axis=0).mean() + 1
    groups = hierarchies.groups_of(call, hierarchies.in_order(call, mesh, breadth) if sort else mesh)
    rim = hierarchies.rim_of(mesh, frame := hierarchies.rim_frame(linear))
    box = np.array([groups.boxes[:, :3].min(axis=0) - 2**bits, groups.boxes[:, 3:].max(axis=0) + 2**bits])
    return Body(groups, box, rim, frame, linear, low, high, centre, bits, level, area, breadth / 2**bits)


def _indices(call: Call, vertices: HostArray, where: Transform) -> HostArray:
    """As float64 of shape (3, count)."""
    points, (matrix, origin, divisors, _) = np.empty((3, len(vertices))), where.mapping

    def work(block: slice) -> None:
        with np.errstate(invalid="ignore", over="ignore"):
            x, y, z = moved = np.subtract(vertices[block].T, origin[:, None], order="C")
            turned = moved if where.upright else matrix[:, :1] * x + matrix[:, 1:2] * y + matrix[:, 2:] * z
            points[:, block] = turned / divisors[:, None]

    in_blocks(call, len(vertices), work)
    return points


def _quanta(call: Call, points: HostArray, centre: HostArray, bits: int) -> HostArray:
    quanta = np.empty(points.shape, np.int32)

    def work(block: slice) -> None:
        quanta[:, block] = 2 * np.rint((points[:, block] - centre[:, None]) * 2 ** (bits - 1)) + 1

    in_blocks(call, points.shape[1], work)
    return quanta


def _checked_box(low: HostArray, high: HostArray) -> tuple[HostArray, HostArray]:
    if not (across := (high - low).max()) <= MOST_ACROSS:
        raise InputError(
            f"the mesh and its band are {across:,.0f} voxels across, and the limit is {MOST_ACROSS:,}: "
            "use larger voxels, whose size is in the mesh's own unit"
        )
    low, high = np.floor(low), np.ceil(high)
    if low.min() < -cells.LIMIT or high.max() >= cells.LIMIT:
        what = f"the mesh reaches from voxel {tuple(map(int, low))} to {tuple(map(int, high))}"
        raise cells.out_of_range(what, "give an origin near the mesh")
    return low.astype(np.int64), high.astype(np.int64)
