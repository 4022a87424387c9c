"""The values of features on a stack of windows."""

from typing import Any

import numpy as np

from surefoot.haar import models, pixels
from surefoot.haar.features import listing
from surefoot.primitives import spans
from surefoot.runtime import boxes, pieces
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.entry import open_call
from surefoot.runtime.errors import InputError
from surefoot.runtime.pieces import Pass, Piece


def feature_values(windows: Array, features: Any = None, *, value_range: tuple[float, float] | None = None) -> Array:
    """The value of each feature on each window, equal to scikit-image's ``haar_like_feature``.

    Parameters
    ----------
    windows : (count, rows, columns) or (count, rows, columns, channels) array
    features : structured array
        Some of `window_features`. By default, all.
    value_range : (low, high)
        The values for black and for white. Needed for any type but uint8.

    Returns
    -------
    (count, features) int32 array
        The sum of a feature's second cell, less that of the others. Of four cells, the top right and bottom left count
        against the other two.

    Examples
    --------
    >>> feature_values(np.array([[[1, 5], [2, 9]]], np.uint8)).tolist()
    [[4, 11, 7, 1, 5, 4, -3]]
    """
    with open_call(windows) as call:
        stack = pixels.stack(call, "windows", windows, value_range)
        count, height, width = stack.shape
        if not 0 < width * height <= models.MOST_PIXELS or max(width, height) > models.LONGEST_SIDE:
            raise InputError(
                f"the windows are {width:,} × {height:,}: give from 1 to {models.MOST_PIXELS:,} pixels, "
                f"and sides of at most {models.LONGEST_SIDE:,}"
            )
        chosen = None if features is None else listing.checked(features, width, height)
        total = listing.count(width, height) if chosen is None else len(chosen)
        cure = "pass fewer windows at a time, or only some features"
        call.check_result(4 * count * total, cure, on_gpu=call.results_on_gpu())
        remembered = chosen is None and total <= listing.MOST_REMEMBERED
        backend, result = call.backend("surefoot.haar.features"), call.new_result((count, total), np.int32)
        in_place = spans.is_local(call, result)

        def needs(box: Box) -> int:
            some, wanted = boxes.shape_of(box)
            tables = 4 * padded(some, backend.BUNCH) * (width + 1) * (height + 1)
            each = (
                listing.GRID_BYTES + call.if_cpu(listing.LISTING_BYTES) * (not remembered) + 4 * some * (not in_place)
            )
            return stack.needs(call, some, height) + tables + wanted * each

        def grids(part: slice) -> HostArray:
            if remembered:
                return listing.all_grids(width, height)[part]
            call.charge(call.if_cpu(listing.LISTING_BYTES * (part.stop - part.start)))
            return listing.grids(
                listing.numbered(width, height, range(total)[part]) if chosen is None else chosen[part]
            )

        def compute(box: Box, state: None) -> Piece:
            some = stack.read(call, box[0])
            tables = backend.Tables(call, padded(len(some), backend.BUNCH), height, width)
            tables.fill(some, 0, None)
            values = result[box] if in_place else call.empty(boxes.shape_of(box), np.int32)
            tables.evaluate(call.read(grids(box[1])), values, balanced=False)
            return Piece([] if in_place else [(result[box], values)])

        def axis_to_cut(box: Box) -> int:
            some, wanted = boxes.shape_of(box)
            return int(too_large(box) or (wanted > 1 and some <= backend.BUNCH))

        def too_large(box: Box) -> bool:
            """Features that are listed afresh for each piece come a few at a time, with many windows."""
            return not remembered and boxes.shape_of(box)[1] > listing.AT_ONCE

        work = Pass("evaluating features", result.shape, needs, compute, too_large=too_large, axis_to_cut=axis_to_cut)
        pieces.run(call, work)
        return call.give(result)


def padded(count: int, unit: int) -> int:
    return -(-count // unit) * unit
