"""NanoVDB's files, of major version 32. A grid is one buffer, laid out as a GPU reads it."""

from surefoot.voxels.nvdb.compression import COMPRESSIONS
from surefoot.voxels.nvdb.layout import SIGNATURES
from surefoot.voxels.nvdb.segments import read, write

__all__ = ["COMPRESSIONS", "SIGNATURES", "read", "write"]
