"""Grids from meshes."""

import math
from typing import Any

from surefoot.primitives import inputs
from surefoot.runtime import arrays, checks
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.errors import InputError
from surefoot.voxels import transforms
from surefoot.voxels.distances import bodies, descent, offsetting
from surefoot.voxels.distances.descent import Shape
from surefoot.voxels.distances.offsetting import HALF_WIDTH, MOST_HALF_WIDTH
from surefoot.voxels.grid import Grid, check_name
from surefoot.voxels.placement import QUICK_VOXELS, working_on

KINDS = ("level_set", "solid", "shell")
HALF_DIAGONAL = math.sqrt(3) / 2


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
    parts that overlap are joined, and a surface that faces inwards makes a cavity. Repeated, degenerate and flipped
    faces do no harm.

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
        and for a shell √3 / 2, which takes every voxel that the surface touches.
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
    shape = _shape(checks.choice("kind", kind, KINDS), half_width, where.voxel_size.max())
    name = name if name is not None else "surface" if shape.scale else "density"
    check_name(name)
    with working_on(others=(vertices, faces), voxels=QUICK_VOXELS) as call:
        body = bodies.body_of(call, *_checked_mesh(call, vertices, faces), where, shape.reach, sound=False)
        topology, channel, overlaps = descent.descend(call, body, shape)
    if not shape.scale:
        return Grid(topology, {name: channel}, where, name, "fog", threshold=0.5)
    grid = Grid(topology, {name: channel}, where, name, "level_set")
    return offsetting.offset(grid, 0) if overlaps else grid  # Buried faces are no part of the surface.


def _shape(kind: str, half_width: float | None, side: float) -> Shape:
    if kind == "solid":
        if half_width is not None:
            raise InputError(f"half_width is {half_width!r}, but a solid has no band: leave it out")
        return Shape(0, 0, winds=True, scale=0)
    usual, least = (HALF_DIAGONAL, 0.5) if kind == "shell" else (HALF_WIDTH, 1)
    band = checks.number("half_width", usual if half_width is None else half_width, least, MOST_HALF_WIDTH)
    return Shape(0, band, winds=kind != "shell", scale=0 if kind == "shell" else side)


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
