"""What kernels are asked to do: the contract between the two devices.

A vertex lies between an inside voxel and an outside neighbour, and belongs to the inside one's cell. A cube of 2³
voxels belongs to the cell of its first inside corner. So an outside background owns nothing, even past the limits.

Within a cell, vertices go by row, then by way (as in `cases`), then by z. A row's word says which there are: it has bit
``8 * way + z`` for each, and from RANK_SHIFT up, the number of the cell's vertices in earlier rows.
"""

from typing import NamedTuple

from surefoot.runtime.arrays import Array
from surefoot.voxels import cells
from surefoot.voxels.topology import Bounds
from surefoot.voxels.transforms import Transform

ROWS = cells.EDGE**2
WAYS = 6
RANK_SHIFT = WAYS * cells.EDGE
STEPS = 4 * cells.VOXELS  # for a cell full of noise

# Of an edge, between a vertex and either voxel. float32 tells that apart up to 2¹⁴ voxels from the world's origin.
CLEARANCE = 2.0**-9


class Contour(NamedTuple):
    """Where a grid's surface is. `surfaces.Surface` describes the first two."""

    level: float
    below: bool
    box: Bounds  # A vertex on the way out of it lies halfway.
    clips: bool  # All that is beyond the box is outside.
    transform: Transform


class Numbering(NamedTuple):
    """The numbers of the vertices in some cells."""

    keys: Array  # rising
    starts: Array  # int64: the number of each cell's first vertex
    words: Array  # uint64 (cells, ROWS)
