"""Computes one piece on the CPU. `_gpu` offers the same names."""

from surefoot.dic._cpu.planes import plane_bytes, prepare
from surefoot.dic._cpu.refinement import refine, scratch_bytes
from surefoot.dic._cpu.searches import guided_starts, search
from surefoot.dic._cpu.strains import STRAIN_BYTES, fit_strain

__all__ = ["STRAIN_BYTES", "fit_strain", "guided_starts", "plane_bytes", "prepare", "refine", "scratch_bytes", "search"]
