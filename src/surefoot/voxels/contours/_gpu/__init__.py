"""Computes one piece on a GPU. `_cpu` offers the same names. Arrays are on the device, and nothing allocates."""

from surefoot.voxels.contours._gpu.marching import count, link_faces, measure, place_vertices

__all__ = ["count", "link_faces", "measure", "place_vertices"]
