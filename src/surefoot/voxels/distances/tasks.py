"""What kernels are asked to do: the contract between the two devices.

They work on lattices of 8³ points, which are a leaf's voxels or the centres of larger cubes. Positions are int32, in
quanta of a small part of a voxel. Vertices are odd and lattice points even, so no ray along z ever meets a vertex.
Lengths are in units of a voxel's longest side.
"""

from enum import IntEnum
from typing import NamedTuple

from surefoot.runtime.arrays import Array, HostArray

FAN = 32  # triangles in a group, and children of a box
TURN_BITS = 22  # of a winding number, after the point. As integers, its terms add up alike in any order.
FAR = 6  # A cluster of edges whose centre is so many of its radii away counts as one, to some 2e-4 of a turn.
RIM_UNIT = 2.0**-20  # of the floats that describe a rim, per quantum: their products then stay within float32
PADDING = 1 / 128  # lattice steps around a triangle's box, so that rounding never brings the triangle nearer than it
LEAST_HEIGHT = 4  # quanta: a triangle that is flatter has no area, and adds no distances
LEAST_DISTANCE = 1e-7  # A voxel on the surface still has a sign.
CROSSING_BIAS = 1 / 257  # quanta: faces that coincide then pass a voxel on the same side, whatever the rounding

# A face that a point lies over sets a bit: by its height, in bins of 1 / SIDE_BINS, and 16 more if it is in front.
SIDE_BINS, LEAST_SIDE = 12, 2.0**-10  # Nearer than that, rounding would tell the side.
SIDE_SLACK = 0.5  # added to a squared distance within these bins, it covers the next two


class Triangles(NamedTuple):
    corners: Array  # int32 (groups, axis, corner, FAN)
    boxes: Array  # int32 (boxes, 6), low then high: of the groups, of each FAN of those, and of each FAN of these


class Lattices(NamedTuple):
    firsts: Array  # int32 (count, 3): the first point of each
    bits: int  # Points are 2**bits quanta apart.


class Search(NamedTuple):
    """For the triangles around each point."""

    linear: HostArray  # (3, 3): from quanta to lengths
    scales: HostArray  # A move of so many steps along x, y and z is at least ``|scales * steps|`` long.
    reach: float  # Triangles farther than this from all the voxels that a point stands for do not matter.
    half: float  # Those voxels are up to so many steps from it along each axis,
    radius: float  # and so up to this far.
    winds: bool  # whether to count crossings


class Tally(NamedTuple):
    """Arrays are (count, 512), in an order that suits the device, and start as 0."""

    nearness: Array  # uint32: the complement of the least squared distance's bits, as float32
    turns: Array  # int32: the winding number, with TURN_BITS
    sides: Array = None  # uint32: the bits of the faces that are about as near as the nearest


class Verdict(NamedTuple):
    """From a tally to values. A point is inside where its winding number is further than 0.5 from 0.

    Across a hole, the distance to that level is estimated from the number's slope, where it is `within` so much of it.
    The inside then ends at `box`, which layers that face the same way would bulge out of.
    """

    shift: float  # is taken from the signed distance,
    band: float  # which is then active if it is nearer to 0 than this.
    scale: float  # from lengths to values; or 0, for a value of 1 wherever a point is active or inside
    background: float
    within: float  # 0 for a closed mesh
    slopes: HostArray  # from the change along x, y and z in one step, to that in a unit of length
    box: HostArray  # (2, 3) positions
    pitches: HostArray  # lengths of a quantum, straight out from the box's sides
    mirrored: bool  # Indices are, so a winding number has the other sign in the world.


class Found(IntEnum):
    """Bits that say what some of a lattice's points are."""

    BAND = 1
    INSIDE = 2
    OUTSIDE = 4
    BURIED = 8  # inside, though in front of a face that is about as near as any
    FORWARDS = 16  # wound around in one sense,
    BACKWARDS = 32  # or in the other
