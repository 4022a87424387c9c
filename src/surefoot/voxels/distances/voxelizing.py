"""Grids from meshes."""

from typing import Any

import numpy as np

from surefoot.primitives import inputs
from surefoot.runtime import arrays, checks
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.errors import InputError, warn
from surefoot.voxels import blending, cells, solids, tasks, transforms
from surefoot.voxels.distances import bodies, descent, offsetting, senses
from surefoot.voxels.distances.bodies import Body
from surefoot.voxels.distances.descent import Made, Shape
from surefoot.voxels.distances.offsetting import HALF_WIDTH, MOST_HALF_WIDTH
from surefoot.voxels.distances.tasks import Found
from surefoot.voxels.grid import Grid, check_name
from surefoot.voxels.placement import QUICK_VOXELS, working_on
from surefoot.voxels.tasks import Op
from surefoot.voxels.transforms import Transform

KINDS = ("level_set", "solid", "shell")
BOTH_SENSES = Found.FORWARDS | Found.BACKWARDS
NO_INSIDE = (
    "no voxel is inside the mesh: it is a sheet, or has two sides that cancel, or is thinner than a voxel. "
    "Use kind='shell' or smaller voxels"
)


def from_mesh(
    vertices: Array,
    faces: Array,
    *,
    voxel_size: Any = None,
    origin: Any = None,
    transform: Any = None,
    kind: str = "level_set",
    half_width: float | None = None,
    name: str | None = None,
) -> Grid:
    """A level set, a solid or a shell of a triangle mesh.

    A voxel is inside if the mesh winds around its centre more than half a time, in either sense. So holes are bridged,
    parts that overlap are joined, and a surface that faces inwards within another makes a cavity. Repeated, degenerate
    and flipped faces do no harm.

    Parameters
    ----------
    vertices : array, shape (count, 3)
        x, y and z.
    faces : integer array, shape (count, 3)
    voxel_size : number, or one each for x, y and z
        In the mesh's unit.
    origin : (x, y, z)
        The centre of voxel (0, 0, 0). By default it is 0.
    transform : Transform or 4 × 4 matrix
        In place of those two.
    kind : "level_set", "solid" or "shell"
        A level set holds the distance to the surface, negative inside. The others hold 1 in their active voxels: those
        inside, or those near the surface.
    half_width : float
        How far active voxels lie from the surface, in voxels, by their longest side. By default 3 for a level set;
        and for a shell half the diagonal, which takes every voxel that the surface touches.
    name : str
        Of the grid and its channel. By default "surface" for a level set, and else "density".

    Examples
    --------
    >>> import surefoot as sf
    >>> corners, faces = [[0, 0, 0], [9, 0, 0], [0, 9, 0], [0, 0, 9]], [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]
    >>> grid = sf.voxels.from_mesh(corners, faces, voxel_size=1)
    >>> [round(distance, 4) for distance in grid.sample([[2, 2, 1], [2, 2, -2]]).tolist()]
    [-1.0, 2.0]
    """
    where = transforms.chosen(transform, "voxel_size", voxel_size, origin)
    shape = _shape(checks.choice("kind", kind, KINDS), half_width, where)
    name = name if name is not None else "surface" if shape.scale else "density"
    check_name(name)
    with working_on(others=(vertices, faces), voxels=QUICK_VOXELS) as call:
        body = bodies.body_of(
            call, *_checked_mesh(call, vertices, faces), where, shape.reach, mend=shape.winds, sort=True
        )
        made = descent.descend(call, body, shape)
        if body and not len(body.rim) and made.found & BOTH_SENSES == BOTH_SENSES:
            made = _with_parts_turned(call, body, where, shape) or made
    if body and shape.winds and not made.found & Found.INSIDE:
        warn(NO_INSIDE)
    if not shape.scale:
        return Grid(made.topology, {name: made.channel}, where, name, "fog", threshold=0.5)
    grid = Grid(made.topology, {name: made.channel}, where, name, "level_set")
    return _without_buried_faces(grid, made.buried, shape.band) if len(made.buried) else grid


def _shape(kind: str, half_width: float | None, where: Transform) -> Shape:
    side = where.voxel_size.max()
    if kind == "solid":
        if half_width is not None:
            raise InputError(f"half_width is {half_width!r}, but a solid has no band: leave it out")
        return Shape(0, 0, winds=True, scale=0)
    usual, least = (descent.half_diagonal(where.linear) / side, 0.5) if kind == "shell" else (HALF_WIDTH, 1)
    band = usual if half_width is None else checks.number("half_width", half_width, least, MOST_HALF_WIDTH)
    return Shape(0, band, winds=False, scale=0) if kind == "shell" else Shape(0, band, True, side, finds_buried=True)


def _with_parts_turned(call: Call, body: Body, where: Transform, shape: Shape) -> Made | None:
    vertices, faces, parts = senses.parts_in(call, body, where)

    def made_of(some: HostArray, wanted: Shape) -> Made:
        return descent.descend(
            call, bodies.body_of(call, vertices, some, where, wanted.reach, mend=False, sort=False), wanted
        )

    def level_set(some: HostArray) -> Grid:
        topology, channel, *_ = made_of(some, Shape(0, 2, True, where.voxel_size.max()))
        return Grid(topology, {"": channel}, where)

    turned = senses.agreeing(vertices, faces, parts, level_set)
    return None if turned is None else made_of(turned, shape)


def _without_buried_faces(grid: Grid, keys: HostArray, band: float) -> Grid:
    """Around these leaves, distances are taken again, from the surface that the voxels' signs give.

    Only that part is meshed. The lesser of the two distances counts, so the faces where the part is cut off do not.
    """
    (name, channel), linear = next(iter(grid.channels.items())), grid.transform.linear
    reach = (2 * band + 3) * grid.transform.voxel_size.max() * np.linalg.norm(np.linalg.inv(linear), axis=1)
    part = solids.on_leaves(grid, None, name, blending.unchanged(channel), cells.widened(keys, np.ceil(reach)))
    again, background = offsetting.offset(part, 0), channel.background
    rule = tasks.everywhere(Op.MINIMUM, tasks.WHERE_EITHER)._replace(limits=(-float(background), float(background)))
    return solids.blended(grid, again, {name: blending.Recipe(rule, channel, again.channel(), background)})


def _checked_mesh(call: Call, vertices: Array, faces: Array) -> tuple[HostArray, HostArray]:
    points = arrays.to_numpy(inputs.numbers(call, "vertices", vertices))
    corners = arrays.to_numpy(inputs.numbers(call, "faces", faces))
    if points.shape[1:] != (3,):
        raise InputError(f"vertices has shape {points.shape}: give a row of x, y and z for each")
    if corners.shape[1:] != (3,) or corners.dtype.kind not in "iu":
        raise InputError(f"faces is {corners.dtype} {corners.shape}: give a row of 3 integers for each triangle")
    if corners.size and not 0 <= corners.min() <= corners.max() < len(points):
        raise InputError(
            f"faces names the vertices {corners.min()} to {corners.max()}, and there are {len(points)}: count from 0"
        )
    return points, corners
