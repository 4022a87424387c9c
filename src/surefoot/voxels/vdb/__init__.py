"""OpenVDB's ``.vdb`` files, for grids of one channel."""

from surefoot.voxels.vdb.archive import SIGNATURES, read, write
from surefoot.voxels.vdb.chunks import COMPRESSIONS

__all__ = ["COMPRESSIONS", "SIGNATURES", "read", "write"]
