"""Sparse voxel grids."""

from surefoot.voxels.arithmetic import combine
from surefoot.voxels.channels import Channel
from surefoot.voxels.densifying import active_mask, to_dense
from surefoot.voxels.files import read, write
from surefoot.voxels.filling import empty, fill
from surefoot.voxels.grid import Grid
from surefoot.voxels.joining import intersection, union
from surefoot.voxels.morphology import dilate, erode
from surefoot.voxels.pruning import prune, voxelize
from surefoot.voxels.resampling import resample
from surefoot.voxels.sampling import gather, gradient, sample
from surefoot.voxels.smoothing import smooth
from surefoot.voxels.sparsifying import from_dense
from surefoot.voxels.splatting import add_points, from_points
from surefoot.voxels.summaries import Statistics, statistics
from surefoot.voxels.topology import Topology
from surefoot.voxels.transforms import Transform

__all__ = ["Channel", "Grid", "Statistics", "Topology", "Transform", "read", "write"]
__all__ += ["active_mask", "add_points", "empty", "from_dense", "from_points", "to_dense"]
__all__ += ["gather", "gradient", "sample", "statistics"]
__all__ += ["combine", "dilate", "erode", "fill", "intersection", "prune", "resample", "smooth", "union", "voxelize"]
