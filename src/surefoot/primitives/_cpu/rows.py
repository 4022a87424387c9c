"""Listing and moving rows."""

import numpy as np

from surefoot.primitives import rules
from surefoot.primitives._cpu import chunks
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call


def list_true(call: Call, mask: HostArray, starts: HostArray, indices: HostArray) -> None:
    """`starts` counts the true elements before each tile. Reuses the scratch that counting was charged for."""

    def work(span: slice) -> None:
        found = indices[starts[span.start // rules.TILE] : starts[rules.tiles(span.stop)]]
        np.add(np.flatnonzero(mask[span]), span.start, out=found)

    chunks.each(call, len(mask), work)


def gather(call: Call, rows: HostArray, indices: HostArray, out: HostArray) -> None:
    # In its default mode, `take` would fill a copy of `out` first.
    chunks.each(call, len(indices), lambda span: rows.take(indices[span], 0, out[span], "clip"))


def scatter(call: Call, rows: HostArray, indices: HostArray, out: HostArray) -> None:
    def work(span: slice) -> None:
        out[indices[span]] = rows[span]

    chunks.each(call, len(indices), work)
