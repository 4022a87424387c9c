"""Sparse voxel grids."""

from surefoot.voxels.arithmetic import combine
from surefoot.voxels.channels import Channel
from surefoot.voxels.contours.measuring import area, volume
from surefoot.voxels.contours.meshing import to_mesh
from surefoot.voxels.densifying import active_mask, to_dense
from surefoot.voxels.distances.offsetting import offset
from surefoot.voxels.distances.voxelizing import from_mesh
from surefoot.voxels.files import read, write
from surefoot.voxels.filling import empty, fill
from surefoot.voxels.fogging import to_fog
from surefoot.voxels.grid import Grid
from surefoot.voxels.joining import difference, intersection, union
from surefoot.voxels.layering import layers
from surefoot.voxels.morphology import dilate, erode
from surefoot.voxels.pruning import prune, voxelize
from surefoot.voxels.rays.cameras import Camera
from surefoot.voxels.rays.casting import Hits, cast_rays, transmittance
from surefoot.voxels.rays.rendering import render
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
__all__ += ["area", "difference", "from_mesh", "layers", "offset", "to_fog", "to_mesh", "volume"]
__all__ += ["Camera", "Hits", "cast_rays", "render", "transmittance"]
