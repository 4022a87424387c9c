"""Computes one piece on a GPU. `_cpu` offers the same names."""

from surefoot.primitives._gpu.bins import bin_bytes, count_bins
from surefoot.primitives._gpu.keys import extremes, order, order_bytes, ranks
from surefoot.primitives._gpu.rows import gather, list_true, scatter
from surefoot.primitives._gpu.tables import sum_columns, sum_rows
from surefoot.primitives._gpu.tiles import scan_tiles, scratch_bytes, total_tiles

__all__ = [
    "bin_bytes",
    "count_bins",
    "extremes",
    "gather",
    "list_true",
    "order",
    "order_bytes",
    "ranks",
    "scan_tiles",
    "scatter",
    "scratch_bytes",
    "sum_columns",
    "sum_rows",
    "total_tiles",
]
