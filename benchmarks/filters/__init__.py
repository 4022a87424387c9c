"""Filters, in four parts: large GPU arrays, one video frame, NumPy to NumPy, and disk to disk."""

from argparse import Namespace
from collections.abc import Iterator

from benchmarks.filters import disk, host
from benchmarks.table import Row


def rows(options: Namespace) -> Iterator[Row]:
    parts = {"host": host.rows, "disk": disk.rows}
    if "cuda" in options.devices:
        from benchmarks.filters import resident  # It needs CuPy.

        parts = {"large": resident.large_rows, "frame": resident.frame_rows} | parts
    for name, part in parts.items():
        if not options.part or name in options.part:
            yield from part(options)
