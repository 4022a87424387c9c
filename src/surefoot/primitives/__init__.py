"""Parallel building blocks that keep to the budget, count in 64 bits, and give the same bits on every device.

A job that has a `Call` open uses the functions whose names end in ``_in`` between its passes, and `piece` inside one.
"""

from surefoot.primitives.histograms import histogram
from surefoot.primitives.integrals import integral_image
from surefoot.primitives.reduction import reduce
from surefoot.primitives.scans import scan, segmented_scan
from surefoot.primitives.selection import compact
from surefoot.primitives.sorting import sort_by_key, split

__all__ = ["compact", "histogram", "integral_image", "reduce", "scan", "segmented_scan", "sort_by_key", "split"]
