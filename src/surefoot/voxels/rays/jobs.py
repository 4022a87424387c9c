"""What the kernels of rays are asked to do: the contract between the two devices.

Numba takes these records as they are, and jobs.cuh declares the same members in the same order. An array goes by its
address on the device, which is 0 if there is none. Points in the world count from the grid's origin.
"""

from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np

from surefoot.runtime import arrays
from surefoot.runtime.arrays import Array
from surefoot.voxels import cells

Record: TypeAlias = Any


class Seek(IntEnum):
    """What rays look for."""

    SURFACE = 0
    BLOCKS = 1
    FOG = 2
    SECTION = 3


class Aim(IntEnum):
    """Where rays come from."""

    LISTED = 0
    CAMERA = 1
    SHADOW = 2  # to the light, from where a camera's rays ended
    LATTICE = 3  # to the light


# Each is a constant of the same name on the GPU too.
VAST = 1e30  # stands for infinite values, and leaves room for their sums
HALVINGS = 12  # of the stretch that holds a crossing, before a last secant
ON_FACE = 2**-13  # voxels. Rounding may leave a ray so far past the face by which it enters a cell.
TABLE_STEPS = 16  # that a ray takes where fog's values cross all of a table of opacities
SOFT_SPREAD = 1.25  # voxels between the 27 points that a smoothed normal comes from
AHEAD = 12  # bricks that a ray asks for, after the one that it waits for
STRAIGHT = sum(1 << bit for bit, way in enumerate(cells.DIRECTIONS.tolist()) if way.count(0) >= 2)  # directions
GOLDEN = 0.618034  # spreads any number of samples evenly over a pixel
HALF_LIGHT = 0.693147  # the optical depth at which fog has its distance
SEAM_WIDTH, SEAM_SHADE = 0.07, 0.3  # of the lines between blocks, in voxels; and how much they darken
KEY_LIGHT, SKY_LIGHT, HEAD_LIGHT, GLOSS = 0.74, 0.17, 0.13, 0.1
SHADE_RED, SHADE_GREEN, SHADE_BLUE = 0.36, 0.41, 0.52  # of fog that only the sky lights


def _layout(*members: tuple[Any, str]) -> np.dtype[np.void]:
    return np.dtype([(name, kind) for kind, names in members for name in names.split()], align=True)


VALUES = _layout(
    ("i8", "leaves tiles"),
    ("3f4", "background"),
    ("i4", "kind components"),
    ("i4", "nearest"),  # They are labels, or blocks.
)

SCENE = _layout(
    ("i8", "nodes slots masks tile_active"),
    ("i8", "marks marked"),  # uint64 (bricks, 8): a bit for each cell with a corner inside; uint8: whether any has
    (VALUES, "shape paint"),
    ("(3,3)f8", "to_tree"),  # from the world
    ("3f8", "offset"),
    ("3f8", "low high"),  # of the box that rays stay in
    ("4f8", "plane"),  # All goes that lies further along this normal than the last number says.
    ("(3,3)f4", "to_world"),  # for normals
    ("3f4", "plane_normal"),  # along the grid's axes
    ("3i4", "first last"),  # If `capped`, voxels beyond these repeat them, and the box closes the solid.
    ("i4", "top capped cut"),
    ("i4", "visits_empty"),  # The background shows.
    ("i4", "by_voxel"),  # Rays cross tiles as they would their voxels.
)

LOOK = _layout(
    ("i8", "table"),  # float32 (rows, 4): colour and opacity; then any (rows,) integrals of the opacity
    ("i8", "light"),  # uint8 lattice[x, y, z] of what reaches fog
    ("f4", "level scale least"),  # A value counts as (value - level) * scale. From `least` on, that is inside.
    ("f4", "most density deepest"),  # Fog is as dense as that, up to `most`. Rays end at this optical depth.
    ("f4", "paint_level paint_scale"),
    ("3f4", "color"),  # where there is no paint
    ("f4", "seams"),  # from 0 to 1
    ("f4", "stride"),  # voxels between the samples of fog in a tile
    ("3f4", "light_scale light_corner"),
    ("3i4", "light_shape"),
    ("i4", "rows painted"),
    ("i4", "own_paint"),  # The paint is the shape's own channel, and inactive voxels count too.
    ("i4", "labels"),  # They take the table's rows in turn.
    ("i4", "dark"),  # Inactive voxels are black, in a section.
    ("i4", "opacities"),  # The table has the fog's.
    ("i4", "soft"),  # Normals are smoothed.
    ("i4", "facing"),  # Seen from inside, they point inwards.
    ("i4", "endless"),  # Fog goes on beyond the box.
)

SOURCE = _layout(
    ("i8", "origins directions limits"),  # listed rays; a camera's depths; or the normals and distances for shadows
    ("3f8", "position"),  # of a camera, of a lattice, or of the world that rays are listed in
    ("3f8", "right down forward"),  # The first two are a pixel long. All three are a lattice's steps.
    ("3f8", "light"),  # towards it
    ("f8", "centre_x centre_y"),  # pixels
    ("f8", "lift"),  # voxels above a surface, where shadow rays start
    ("i8", "first"),  # of a lattice's points
    ("3i4", "steps"),  # for each array: 0 if one row serves all rays
    ("3i4", "doubles"),  # or else float32
    ("i4", "aim perspective samples"),
    ("i4", "left top columns rows"),
)

FOUND = _layout(
    ("i8", "flags"),  # uint8: 1 for a hit; or the light in fog
    ("i8", "distances"),  # float64
    ("i8", "normals colors"),  # float32 (rays, 3). A miss has no colour.
    ("i8", "passing"),  # float32: the share of the light from behind
)

# Only a GPU may have just some of the bricks. A ray that meets another one waits there.
WINDOW = _layout(
    ("i8", "bricks"),  # int32, rising: those that the scene's slots belong to
    ("i8", "wanted"),  # int32 for each ray: the brick that it waits for, or DONE
    ("i8", "pauses"),  # PAUSE_WORDS of float64 for each ray
    ("i8", "wishes"),  # int32 (2, places), as zeros: 1 + some of the bricks that rays wait for, and that lie ahead
    ("i4", "count places resumes"),
)
DONE, PAUSE_WORDS = -1, 4

JOB = _layout((SCENE, "scene"), (LOOK, "look"), (SOURCE, "source"), (FOUND, "found"), (WINDOW, "window"))

CANVAS = _layout(
    ("i8", "pixels depths"),  # uint8 (pixels, channels), and float32
    ("i8", "backdrop"),  # as the pixels; in place of `background`
    ("4f4", "background"),
    ("3f4", "light sky eye halfway"),  # towards each
    ("i4", "channels"),
)


def record(layout: np.dtype[np.void], **members: Any) -> Record:
    return filled(np.zeros(1, layout)[0], **members)


def copied(job: Record) -> Record:
    """By its bytes: NumPy's own copy goes member by member."""
    return np.frombuffer(bytearray(job.tobytes()), job.dtype)[0]


def filled(target: Record, **members: Any) -> Record:
    for name, value in members.items():
        target[name] = value
    return target


def point(target: Record, **given: Array) -> None:
    """The caller keeps the arrays alive."""
    for name, array in given.items():
        target[name] = 0 if array is None or not array.size else arrays.address(array)
