"""Images, volumes, point clouds and tables on disk."""

from surefoot.io.clouds import Cloud, read_cloud
from surefoot.io.images import read_image
from surefoot.io.kernels import read_footprint, read_kernel
from surefoot.io.masks import read_mask
from surefoot.io.outputs import write_image
from surefoot.io.paths import atomic_write
from surefoot.io.points import read_points
from surefoot.io.volumes import Volume, open_volume

__all__ = [
    "Cloud",
    "Volume",
    "atomic_write",
    "open_volume",
    "read_cloud",
    "read_footprint",
    "read_image",
    "read_kernel",
    "read_mask",
    "read_points",
    "write_image",
]
