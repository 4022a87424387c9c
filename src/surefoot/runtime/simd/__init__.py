"""Vectors and raw memory for Numba kernels."""
