"""What kernels are asked to do: the contract between the two devices. Arrays in these are on the device."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from surefoot.runtime.arrays import Array, HostArray
from surefoot.voxels import cells
from surefoot.voxels.channels import Channel
from surefoot.voxels.topology import Topology
from surefoot.voxels.transforms import Mapping

MARGIN = 2  # voxels of true values around a scan's surface: what tricubic sampling and gradients read
FUSED_RADIUS = 4  # the widest smoothing that is done in one step
MOST_STEPS = cells.EDGE  # of one morphology kernel, which sees only the neighbouring leaves
SUM_BITS = 31  # of each term of a mean, below the largest term in its voxel. 2³¹ of them still fit 64 bits.
LEAST_WEIGHT = 2.0**-20
RIM = 1 + 1e-9  # A voxel this many squared radii away still counts, whatever the rounding.


class Field(NamedTuple):
    """Answers for any voxel. A channel without leaves has its background everywhere."""

    topology: Topology
    channel: Channel


class Op(IntEnum):
    FIRST = 0
    SECOND = 1
    ADD = 2
    SUBTRACT = 3
    MULTIPLY = 4
    DIVIDE = 5
    MINIMUM = 6
    MAXIMUM = 7
    ABSOLUTE = 8  # of the first
    BACKGROUND = 9  # the result's
    SIGNED_BACKGROUND = 10  # its negative, where the first is below 0
    CUT = 11  # the maximum of the first and minus the second


class Rule(NamedTuple):
    """Makes one voxel from two, in float64. A voxel's case is 1 if the first is active, plus 2 if the second is."""

    ops: tuple[Op, Op, Op, Op]  # by case
    active_cases: int  # a bit for each
    follows: bool = False  # instead, active if it equals one of the two that is
    # Values are clipped to these, and NaN becomes the background. One that is then ± the background is not active.
    limits: tuple[float, float] | None = None

    def apply(self, first: HostArray, second: HostArray, cases: HostArray, background: Any) -> HostArray:
        """For tiles, on the host. Values are float64 of shape (count, 1 or 3)."""
        result = np.empty(np.broadcast_shapes(first.shape, second.shape))
        with np.errstate(all="ignore"):
            for case, op in enumerate(self.ops):
                a, b = first[cases == case], second[cases == case]
                if op in _UFUNCS:
                    values = _UFUNCS[op](a, b)
                elif op == Op.CUT:
                    values = np.maximum(a, -b)
                elif op == Op.SIGNED_BACKGROUND:
                    values = np.where(a < 0, -background, background)
                else:
                    values = {Op.FIRST: a, Op.SECOND: b, Op.ABSOLUTE: abs(a), Op.BACKGROUND: background}[op]
                result[cases == case] = values
        if self.limits:
            low, high = self.limits
            return np.where(np.isnan(result), background, np.where(result > low, np.minimum(result, high), low))
        return result


_UFUNCS = {op: getattr(np, op.name.lower()) for op in Op if Op.ADD <= op <= Op.MAXIMUM}

WHERE_FIRST, WHERE_EITHER, WHERE_BOTH, WHERE_ONLY_FIRST = 0b1010, 0b1110, 0b1000, 0b0010
WHERE_SECOND, ANYWHERE = 0b1100, 0b1111


def everywhere(op: Op, active_cases: int = WHERE_FIRST) -> Rule:
    return Rule((op, op, op, op), active_cases)


class Cells(NamedTuple):
    """Some cells, for a set."""

    keys: Array
    directions: Array = None  # uint32: not each cell itself, but its neighbours in these
    flatness: Array = None  # uint8: without those that have NONE_ACTIVE
    axis: int = 0
    reach: int = 0  # with all that are up to so many cells away along the axis


class Method(IntEnum):
    NEAREST = 0
    TRILINEAR = 1
    TRICUBIC = 2


class Points(NamedTuple):
    """Rows of x, y, z of any type; or int64 keys, which stand for all 512 indices in each of their cells."""

    array: Array
    mapping: Mapping

    @property
    def total(self) -> int:
        return len(self.array) * (cells.VOXELS if self.array.ndim == 1 else 1)


class Footprint(NamedTuple):
    """The voxels that a point hits: the nearest, and those in its box whose ``|metric @ offset|²`` is within RIM."""

    reach: HostArray  # half the box, in voxels along x, y and z
    metric: HostArray

    @property
    def sides(self) -> list[int]:
        """The most voxels that the box can hold, along each axis."""
        return [int(2 * reach) + 1 for reach in self.reach.tolist()]

    @property
    def spans(self) -> list[int]:
        """The most cells that it can meet."""
        return [(side + cells.EDGE - 2) // cells.EDGE + 1 for side in self.sides]


def box_footprint(reach: Any) -> Footprint:
    return Footprint(np.full(3, reach, np.float64), np.zeros((3, 3)))


class Tally(NamedTuple):
    """Sums that no order of the points can change. Both arrays are (leaves, 512, components), and start as 0."""

    peaks: Array  # uint32: the greatest biased float64 exponent of any term
    sums: Array  # int64: of the terms, each rounded to SUM_BITS bits below that exponent


class Criterion(NamedTuple):
    """Which voxels of a dense array are active, by their values as float64."""

    background: HostArray  # float64, for each component
    tolerance: float
    threshold: float | None  # If there is one, it alone decides, and true values are kept within MARGIN.


class Flatness(IntEnum):
    """Bits that describe a leaf."""

    LIKE_FIRST = 1  # All its values are like its first.
    LIKE_BACKGROUND = 2
    ALL_ACTIVE = 4
    NONE_ACTIVE = 8
