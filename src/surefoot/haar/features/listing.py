"""The features of a window, in scikit-image's order, and the rectangles that each is made of."""

from functools import lru_cache
from typing import Any

import numpy as np

from surefoot.haar import models
from surefoot.runtime import checks
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError

KINDS = ("type-2-x", "type-2-y", "type-3-x", "type-3-y", "type-4")
CELLS = np.array([(2, 1), (1, 2), (3, 1), (1, 3), (2, 2)], np.int16)  # of each kind, across and down
FEATURE = np.dtype([(name, np.int16) for name in ("kind", "x", "y", "width", "height")])
GRID_BYTES = 12  # of a feature as kernels take it
MOST_LISTED = 2**26  # A window of 100 × 100 has 48 million.
MOST_REMEMBERED = 2**19  # features of a window, from call to call
LISTING_BYTES = 128  # of a feature, while it is worked out
AT_ONCE = 2**16


def window_features(width: int, height: int) -> HostArray:
    """List every feature of a window, in the order of scikit-image's ``haar_like_feature_coord``.

    Returns
    -------
    structured array
        `kind` indexes `KINDS`. `x`, `y`, `width` and `height` are the box around all of a feature's cells.

    Examples
    --------
    >>> len(window_features(24, 24))
    162336
    """
    width, height = (checks.integer(*side, 1, models.LONGEST_SIDE) for side in (("width", width), ("height", height)))
    if (total := count(width, height)) > MOST_LISTED:
        raise InputError(
            f"a window of {width} × {height} has {total:,} features, and {MOST_LISTED:,} is the most that are listed: "
            "shrink the windows, or give just the features that you need"
        )
    return numbered(width, height, range(total))


def count(width: int, height: int) -> int:
    across, down = _choices(width, height)
    return int(across.sum(axis=1) @ down.sum(axis=1))


def numbered(width: int, height: int, numbers: range | HostArray) -> HostArray:
    """Some of a window's features, without listing the others."""
    across, down = _choices(width, height)
    firsts = models.starts((down[:, :, None] * across[:, None]).ravel())
    features = np.empty(len(numbers), FEATURE)
    for start in range(0, len(numbers), AT_ONCE):
        some, part = numbers[start : start + AT_ONCE], features[start : start + AT_ONCE]
        some = np.arange(some.start, some.stop) if isinstance(some, range) else some
        corners = np.searchsorted(firsts, some, side="right") - 1
        part["kind"], part["y"], part["x"] = kind, _, x = np.unravel_index(corners, (len(KINDS), height, width))
        taller, wider = np.divmod(some - firsts[corners], across[kind, x])
        part["width"], part["height"] = (wider + 1) * CELLS[kind, 0], (taller + 1) * CELLS[kind, 1]
    return features


def checked(given: Any, width: int, height: int) -> HostArray:
    names = FEATURE.names or ()
    fields = (given.dtype.fields or {}) if isinstance(given, np.ndarray) and given.ndim == 1 else {}
    if not all(name in fields and fields[name][0].kind in "iu" for name in names):
        raise InputError(f"features must be some of window_features(...): one axis, and integers {', '.join(names)}")
    kind, x, y, across, down = (given[name].clip(None, models.LONGEST_SIDE + 1).astype(np.int64) for name in names)
    cells = CELLS[kind % len(KINDS)].T
    faults = {
        f"has a kind that is not from 0 to {len(KINDS) - 1}": (kind < 0) | (kind >= len(KINDS)),
        "does not divide into its kind's cells": (across < 1) | (down < 1) | (across % cells[0] + down % cells[1] > 0),
        f"is not inside {width} × {height}": (x < 0) | (y < 0) | (x + across > width) | (y + down > height),
    }
    for fault, faulty in faults.items():
        if faulty.any():
            raise InputError(f"feature {faulty.argmax()} {fault}: it is {given[faulty.argmax()]}")
    return given[list(names)].astype(FEATURE)


def grids(features: HostArray) -> HostArray:
    """What kernels take: int16 [features, 6] of x, y, a cell's width and height, and the cells across and down."""
    cells = CELLS.take(features["kind"], axis=0).T
    return np.column_stack(
        [features["x"], features["y"], features["width"] // cells[0], features["height"] // cells[1], *cells]
    )


@lru_cache(maxsize=4)
def all_grids(width: int, height: int) -> HostArray:
    """Not to be written."""
    return grids(window_features(width, height))


def rectangles(features: HostArray) -> tuple[HostArray, HostArray]:
    """A `Model`'s rects and weights: the whole box against its second cell, and of four its third, to a mean of 0."""
    x, y, width, height, across, down = grids(features).T
    wide, four = across > 1, across * down == 4
    whole = x, y, width * across, height * down
    second = x + wide * width, y + ~wide * height, width, height
    third = four * np.array([x, y + height, width, height])
    weights = np.column_stack([np.full(len(x), -1), np.maximum(across, down), 2 * four])
    return np.array([whole, second, third]).transpose(2, 0, 1), weights


def _choices(width: int, height: int) -> tuple[HostArray, HostArray]:
    """For each kind, how many widths fit from each column on, and how many heights from each row."""
    return (width - np.arange(width)) // CELLS[:, :1], (height - np.arange(height)) // CELLS[:, 1:]
