"""Launches the search. Small images are integrated in shared memory, and larger ones beforehand."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from surefoot.haar.strong import strips
from surefoot.haar.strong.strips import Task
from surefoot.primitives import piece
from surefoot.runtime.arrays import Array
from surefoot.runtime.cuda import WARP, CudaCall
from surefoot.runtime.kernels import Kernel, structure

BUNDLE_BOXES = 2**22  # take a warp some tens of milliseconds
BOXES_PER_STEP = 1
SHARED_SIDES = 32, 64  # of tables in shared memory. The larger takes 17 KiB, which leaves room for fewer warps.
WARPS = 4  # in a thread block
SHARED_BUNDLES = 64  # that a thread block takes, to repay integrating the image

_CONSTANTS = {
    "WARPS": WARPS,
    "KINDS": len(strips.STRONG_KINDS),
    **{
        name: getattr(strips, name)
        for name in ("FIRST_LINE", "QUADRANTS", "LEAST_SIDE", "SLACK_PER_PIXEL", "FEATURE_WORDS")
    },
}
_VARIANTS = tuple(f"{side}, {fills}" for side in (0, *SHARED_SIDES) for fills in ("false", "true"))
SEARCH = Kernel(Path(__file__).with_suffix(".cu"), "search", _VARIANTS, _CONSTANTS)


class Prepared(NamedTuple):
    pixels: Array
    tables: Array = None  # integral images
    turned: Array = None  # and their transposes


def prepared_bytes(count: int, rows: int, columns: int) -> int:
    return 0 if _shared_side(rows, columns) else 8 * count * (rows + 1) * (columns + 1)


def prepare(call: CudaCall, pixels: Array) -> Prepared:
    if _shared_side(*pixels.shape[1:]):
        return Prepared(pixels)
    tables = piece.integral_images(call, pixels, np.dtype(np.int32))
    return Prepared(pixels, tables, call.read(tables.transpose(0, 2, 1)))


def count(call: CudaCall, prepared: Prepared, task: Task, counts: Array) -> None:
    _launch(call, prepared, task, counts, None, None, 0, 0, 0)


def fill(call: CudaCall, prepared: Prepared, task: Task, ends: Array, before: int, origin: int, out: Array) -> None:
    """`out` takes the features from number `origin` on, as far as it goes. `before` is the number of the first."""
    _launch(call, prepared, task, None, ends, np.uint64(out.data.ptr), before, origin, len(out))


def _shared_side(rows: int, columns: int) -> int:
    """Of the table in shared memory that an image takes, or 0 if none holds it."""
    return next((side for side in SHARED_SIDES if max(rows, columns) <= side), 0)


def _launch(call: CudaCall, prepared: Prepared, task: Task, counts: Array, ends: Array, out: Array, *at: int) -> None:
    layout = task.layout
    side = _shared_side(layout.rows, layout.columns)
    share = SHARED_BUNDLES if side else WARPS
    per_image = -(-layout.per_image // share)
    first, last = (
        bundle // layout.per_image * per_image + bundle % layout.per_image // share
        for bundle in (task.first, task.stop - 1)
    )
    numbers = layout.rows, layout.columns, layout.per_image, *layout.widths, *layout.bundles
    numbers += task.image, task.first, task.stop, share, per_image, first
    job = structure("i" * len(numbers) + "f", *numbers, task.threshold)
    arguments = job, *prepared, counts, ends, out, *map(np.int64, at)
    variant = f"{side}, {counts is None}".lower()
    call.launch(SEARCH, (last + 1 - first) * WARPS * WARP, *arguments, variant=variant, block=WARPS * WARP)
