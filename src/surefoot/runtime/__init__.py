"""Devices, the memory budget, pieces, transfers and kernels. Knows no imaging."""
