"""Computes one piece on the CPU. `_gpu` offers the same names, and says what they do."""

from surefoot.voxels.contours._cpu.marching import count, link_faces, measure, place_vertices

__all__ = ["count", "link_faces", "measure", "place_vertices"]
