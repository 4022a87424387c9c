"""Computes one piece on a GPU. `_cpu` offers the same names.

Arrays are on the device and contiguous, unless they are said to be on the host. Only `list_cells`, `index`, `zeros` and
`survey_dense` allocate.
"""

from surefoot.voxels._gpu.dense import cut_leaves, densify, survey_dense
from surefoot.voxels._gpu.leaves import blend, flatness, grow, reach, smooth, smooth_along, summarise
from surefoot.voxels._gpu.samples import sample
from surefoot.voxels._gpu.scatter import (
    cells_bytes,
    clear,
    count_points,
    finish_counts,
    finish_means,
    index,
    index_bytes,
    list_cells,
    tally_points,
    zeros,
)

__all__ = ["blend", "flatness", "grow", "reach", "sample", "smooth", "smooth_along", "summarise"]
__all__ += ["cut_leaves", "densify", "survey_dense"]
__all__ += ["cells_bytes", "clear", "count_points", "finish_counts", "finish_means", "index", "index_bytes"]
__all__ += ["list_cells", "tally_points", "zeros"]
