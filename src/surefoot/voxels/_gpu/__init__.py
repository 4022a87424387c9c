"""Computes one piece on a GPU. `_cpu` offers the same names.

Arrays are on the device and contiguous, unless they are said to be on the host. Only `list_cells`, `join_cells`,
`index`, `zeros` and `survey_dense` allocate. `join_cells` is the GPU's alone: on the host, NumPy does that.
"""

from surefoot.voxels._gpu.arguments import clear, zeros
from surefoot.voxels._gpu.cell_sets import cells_bytes, join_cells, list_cells
from surefoot.voxels._gpu.dense import cut_leaves, densify, survey_dense
from surefoot.voxels._gpu.leaves import blend, flatness, grow, reach, smooth, smooth_along, summarise
from surefoot.voxels._gpu.samples import sample
from surefoot.voxels._gpu.scatter import count_points, finish_counts, finish_means, index, index_bytes, tally_points

__all__ = ["blend", "flatness", "grow", "reach", "sample", "smooth", "smooth_along", "summarise"]
__all__ += ["cut_leaves", "densify", "survey_dense"]
__all__ += ["cells_bytes", "clear", "count_points", "finish_counts", "finish_means", "index", "index_bytes"]
__all__ += ["join_cells", "list_cells", "tally_points", "zeros"]
