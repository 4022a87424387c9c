"""Colours, colour maps and ranges of values, as the user gives them."""

from functools import lru_cache
from typing import Any

import numpy as np

from surefoot.runtime import checks
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError
from surefoot.voxels import cells
from surefoot.voxels.rays.jobs import GOLDEN
from surefoot.voxels.rays.surveys import Range

TABLE_ROWS, MOST_ROWS = 256, 4096
LABEL_ROWS = 61  # a prime, so that labels in steps of 10 or of 256 differ too


def checked_range(name: str, given: Any) -> Range:
    ends = cells.host_values(name, given)
    if ends.shape != (2,) or ends.dtype.kind not in "iuf" or ends[0] == ends[1]:
        raise InputError(f"{name} is {given!r}: give two numbers that differ, as (low, high)")
    low, high = (checks.number(f"an end of {name}", end, -3e38, 3e38) for end in ends.tolist())
    return low, high


def rgba(name: str, given: Any, cure: str = "") -> tuple[float, float, float, float]:
    from matplotlib import colors

    try:
        return colors.to_rgba(given if isinstance(given, str) else tuple(cells.host_values(name, given).tolist()))
    except (ValueError, TypeError):
        raise InputError(
            f"{name} is {given!r}: give {cure}a colour such as 'teal' or '#c0ffee', or red, green and blue from 0 to 1"
        ) from None


def table_of(colormap: Any) -> HostArray:
    """Rows of red, green, blue and perhaps opacity, as float32."""
    if isinstance(colormap, str):
        return _named(colormap)
    if callable(colormap):
        colormap = np.asarray(colormap(np.linspace(0, 1, TABLE_ROWS)))
        colormap = colormap[:, :3] if colormap.shape[1:] == (4,) and (colormap[:, 3] == 1).all() else colormap
    table = cells.host_values("colormap", colormap)
    if table.shape[1:] not in ((3,), (4,)) or table.dtype.kind not in "biuf" or not 2 <= len(table) <= MOST_ROWS:
        raise InputError(
            f"colormap is {table.dtype} of shape {table.shape}: give a name such as 'viridis', or 2 to {MOST_ROWS} "
            "rows of red, green, blue and perhaps opacity"
        )
    if not ((table >= 0) & (table <= 1)).all():
        raise InputError(f"colormap has values from {table.min()} to {table.max()}: give them from 0 to 1")
    return table.astype(np.float32)


def palette() -> HostArray:
    """Rows for labels. Those that are close differ much in hue, and those of a like hue in shade."""
    from matplotlib import colors

    rows = np.arange(LABEL_ROWS)
    tones = np.array([(0.75, 0.95), (0.45, 1), (0.8, 0.68)])[rows % 3]
    return colors.hsv_to_rgb(np.column_stack([rows * GOLDEN % 1, tones])).astype(np.float32)


def packed(table: HostArray) -> HostArray:
    """As kernels read it."""
    if table.shape[1] == 3:
        return np.pad(table, ((0, 0), (0, 1))).ravel()
    sums = np.cumsum(table[1:, 3] + table[:-1, 3], dtype=np.float64) / 2
    return np.concatenate([table.ravel(), [0], sums], dtype=np.float32)


@lru_cache(maxsize=16)
def _named(name: str) -> HostArray:
    from matplotlib import colormaps

    if name not in colormaps:
        raise InputError(f"colormap is {name!r}: give one of Matplotlib's, such as 'viridis', 'gray' or 'inferno'")
    return table_of(colormaps[name])
