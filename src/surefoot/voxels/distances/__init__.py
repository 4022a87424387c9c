"""Distances and winding numbers: from a mesh to a grid."""
