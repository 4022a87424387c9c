"""Computes one piece on a GPU. `_cpu` offers the same names."""

from surefoot.dic._gpu.planes import plane_bytes, prepare
from surefoot.dic._gpu.refinement import refine, scratch_bytes
from surefoot.dic._gpu.searches import guided_starts, search
from surefoot.dic._gpu.strains import STRAIN_BYTES, fit_strain

__all__ = ["STRAIN_BYTES", "fit_strain", "guided_starts", "plane_bytes", "prepare", "refine", "scratch_bytes", "search"]
