"""Searches one piece on the CPU. `_gpu` offers the same names."""

from surefoot.haar.strong._cpu.search import BOXES_PER_STEP, BUNDLE_BOXES, count, fill, prepare, prepared_bytes

__all__ = ["BOXES_PER_STEP", "BUNDLE_BOXES", "count", "fill", "prepare", "prepared_bytes"]
