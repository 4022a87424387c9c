"""Computes one piece on the CPU. `_gpu` offers the same names, and says what they do.

Arrays are contiguous. Only `list_cells`, `index` and `zeros` allocate, apart from each thread's scratch.
"""

from surefoot.voxels._cpu.blending import blend
from surefoot.voxels._cpu.cutting import cut_leaves
from surefoot.voxels._cpu.densifying import densify
from surefoot.voxels._cpu.finishing import finish_counts, finish_means
from surefoot.voxels._cpu.morphology import grow, reach
from surefoot.voxels._cpu.samples import sample
from surefoot.voxels._cpu.scatter import count_points, tally_points
from surefoot.voxels._cpu.smoothing import smooth, smooth_along
from surefoot.voxels._cpu.summaries import flatness, summarise
from surefoot.voxels._cpu.surveys import survey_dense
from surefoot.voxels._cpu.tables import cells_bytes, clear, index, index_bytes, list_cells, zeros

__all__ = ["blend", "flatness", "grow", "reach", "sample", "smooth", "smooth_along", "summarise"]
__all__ += ["cut_leaves", "densify", "survey_dense"]
__all__ += ["cells_bytes", "clear", "count_points", "finish_counts", "finish_means", "index", "index_bytes"]
__all__ += ["list_cells", "tally_points", "zeros"]
