"""Searches one piece on a GPU. `_cpu` offers the same names."""

from surefoot.haar.strong._gpu.search import BOXES_PER_STEP, BUNDLE_BOXES, count, fill, prepare, prepared_bytes

__all__ = ["BOXES_PER_STEP", "BUNDLE_BOXES", "count", "fill", "prepare", "prepared_bytes"]
