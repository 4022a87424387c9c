"""Sparse grids, in parts."""

from functools import partial

from benchmarks import trials

PARTS = {
    "points": ("cuda",),
    "smooth": ("cuda",),
    "first": ("cuda",),
    "dense": ("cpu",),
    "budget": ("cuda", "cpu"),
    "operations": ("cuda", "cpu"),
    "files": ("cpu",),
    "meshes": ("cuda", "cpu"),
    "rendering": ("cuda", "cpu"),
}

rows = partial(trials.rows, __name__, PARTS)
