"""Computes one piece on the CPU. `_gpu` offers the same names."""

from surefoot.primitives._cpu.bins import bin_bytes, count_bins
from surefoot.primitives._cpu.keys import extremes, order, order_bytes, ranks
from surefoot.primitives._cpu.rows import gather, list_true, scatter
from surefoot.primitives._cpu.tables import sum_columns, sum_rows
from surefoot.primitives._cpu.tiles import scan_tiles, scratch_bytes, total_tiles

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
