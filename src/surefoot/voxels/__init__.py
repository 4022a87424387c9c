"""Sparse voxel grids."""

from surefoot.voxels.channels import Channel
from surefoot.voxels.files import read, write
from surefoot.voxels.grid import Grid
from surefoot.voxels.topology import Topology
from surefoot.voxels.transforms import Transform

__all__ = ["Channel", "Grid", "Topology", "Transform", "read", "write"]
