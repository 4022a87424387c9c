"""Haar-like features and cascades, in parts."""

from functools import partial

from benchmarks import trials

PARTS = dict.fromkeys(("strong", "training", "detection"), ("cuda", "cpu"))

rows = partial(trials.rows, __name__, PARTS)
