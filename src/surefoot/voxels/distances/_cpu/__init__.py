"""Computes one piece on the CPU. `_gpu` offers the same names, and says what they do."""

from surefoot.runtime.sizes import MiB
from surefoot.voxels.distances._cpu.rim import tally_rim
from surefoot.voxels.distances._cpu.triangles import tally_triangles
from surefoot.voxels.distances._cpu.verdicts import finish, survey

LARGEST = 24 * MiB  # A piece's tally then stays in the cache, and in pages that the last one used.

__all__ = ["LARGEST", "finish", "survey", "tally_rim", "tally_triangles"]
