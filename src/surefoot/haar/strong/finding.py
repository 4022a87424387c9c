"""Strong features: all at once, their counts, or a piece at a time."""

import contextvars
from collections.abc import Iterator
from typing import Any

import numpy as np

from surefoot.haar import pixels
from surefoot.haar.pixels import Images
from surefoot.haar.strong import passes
from surefoot.haar.strong.passes import Search
from surefoot.haar.strong.strips import FEATURE, Layout
from surefoot.runtime import arrays, checks, pieces
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.entry import open_call
from surefoot.runtime.errors import InputError

MOST_PIXELS = 2**22  # An image's sum fits int32. It has up to 4 * 10**12 boxes.
LONGEST_SIDE = 2**13  # A warp gets through the longest strip in a fraction of a second.
MOST_IMAGES = 2**31 - 1  # that a record can name
BUNDLES_AHEAD = 2**17  # that the iterator counts at a time: 1 MiB of ends, for some 2,600 images of 28 × 28
BOXES_AHEAD = 2**34  # likewise, so that a large image's first piece does not wait for its last


def find_features(images: Array, *, threshold: float = 200, value_range: tuple[float, float] | None = None) -> Array:
    """Every strong Haar-like feature of every image.

    Each box of at least 5 × 5 pixels is split into a white part and a black part in the five ways of `STRONG_KINDS`.
    Its value is ``white sum / white divisor - black sum / black divisor`` in float32, where a divisor is the part's
    rows for the horizontal kinds, its columns for the vertical kinds, and its pixels for four rectangles. It is strong
    if the sums differ and the value's magnitude is above ``threshold * (x2 - x1)``, ``threshold * (y2 - y1)`` or
    `threshold`, in the same order.

    Parameters
    ----------
    images : array, shape (count, rows, columns) or (count, rows, columns, 1 to 4 channels)
        uint8. Colour is RGB, and is made grey. An image may have up to 4,194,304 pixels, and 8,192 on a side.
    threshold : float
        In grey levels of 0 to 255, whatever `value_range` is.
    value_range : (low, high), optional
        The values that become 0 and 255. Needed for any type but uint8.

    Returns
    -------
    structured array, shape (features,)
        With `image` and `kind` (int32), the inclusive corners `x1`, `y1`, `x2` and `y2` (int16), and `value` (float32).
        Sorted by image and kind; then by ``y2 - y1``, `y1`, `x1` and `x2`, with x and y swapped for the vertical kinds.
        It is CuPy's if the images are on a GPU, and otherwise NumPy's: PyTorch and JAX have no structured types.

    Raises
    ------
    OutOfMemoryError
        If the features, once counted, cannot fit. `iter_features` gives them in pieces.

    Examples
    --------
    >>> import numpy as np, surefoot as sf
    >>> images = np.zeros((2, 5, 5), np.uint8)
    >>> images[1, :3] = 255
    >>> sf.haar.find_features(images).tolist()
    [(1, 0, 0, 0, 4, 4, 1275.0)]
    """
    with open_call(images) as call:
        stack, threshold = _checked(call, images, threshold, value_range)
        layout = passes.lay_out(call, stack)
        span = slice(0, stack.shape[0] * layout.per_image)
        with Search(call, stack, layout, threshold) as search:
            # Ends that find no room are counted again.
            fits = 8 * span.stop <= min(pieces.LARGEST_PIECE, call.ledger.room // 4)
            kept = call.keep(8 * span.stop, lambda: call.empty((span.stop,), np.int64) if fits else None)

            def ends(part: slice) -> Array | None:
                return None if kept.value is None else kept.value[part]

            total = search.count(span, ends)
            cure = f"take the {total:,} features in pieces from iter_features, or raise the threshold"
            features = _new_features(call, total, cure)
            if total:
                search.fill(span, ends, features)
        return features


def count_features(images: Array, *, threshold: float = 200, value_range: tuple[float, float] | None = None) -> Array:
    """How many strong features each image has. The arguments are those of `find_features`.

    Returns
    -------
    int64 array, shape (count,)

    Examples
    --------
    >>> import numpy as np, surefoot as sf
    >>> images = np.zeros((2, 5, 5), np.uint8)
    >>> images[1, :3] = 255
    >>> sf.haar.count_features(images).tolist()
    [0, 1]
    """
    with open_call(images) as call:
        stack, threshold = _checked(call, images, threshold, value_range)
        layout = passes.lay_out(call, stack)
        ends = call.host_result(stack.shape[:1], np.int64)
        ends.fill(0)
        with Search(call, stack, layout, threshold) as search:
            search.count(slice(0, len(ends) * layout.per_image), ends.__getitem__, every=layout.per_image)
        return call.give(np.diff(ends, prepend=0))


def iter_features(
    images: Array, *, threshold: float = 200, value_range: tuple[float, float] | None = None, size: int = 2**22
) -> Iterator[Array]:
    """The result of `find_features` in consecutive pieces, for when it is larger than memory.

    The settings in force at this call hold for all pieces. The images must not change until the last has been taken.

    Parameters
    ----------
    images, threshold, value_range
        As for `find_features`.
    size : int
        The most features in a piece, of 20 bytes each. No piece is empty, and one may end within an image.

    Examples
    --------
    >>> import numpy as np, surefoot as sf
    >>> images = np.zeros((3, 5, 5), np.uint8)
    >>> images[:, :3] = 255
    >>> [piece["image"].tolist() for piece in sf.haar.iter_features(images, size=2)]
    [[0, 1], [2]]
    """
    size = checks.integer("size", size, 1, 2**48)
    with open_call(images) as call:
        stack, threshold = _checked(call, images, threshold, value_range)
        layout = passes.lay_out(call, stack)
    # A list is made an array only once. An array on a GPU is accepted anew each time, which waits for its stream.
    source = stack.values if arrays.on_host(images) else images
    return _pieces(contextvars.copy_context(), source, stack, layout, threshold, size)


def _pieces(
    context: contextvars.Context, source: Array, stack: Images, layout: Layout, threshold: float, size: int
) -> Iterator[Array]:
    """Each step is a call of its own, so that none is open while the user's code runs."""

    def count(span: slice) -> HostArray:
        with open_call(source) as call, Search(call, stack, layout, threshold) as search:
            call.accept("images", source)
            ends = call.host_result((span.stop - span.start,), np.int64)
            search.count(span, ends.__getitem__)
            return ends

    def take(start: int, ends: HostArray, origin: int) -> Array:
        with open_call(source) as call, Search(call, stack, layout, threshold) as search:
            call.accept("images", source)
            features = _new_features(call, min(size, int(ends[-1]) - origin), "lower size")
            first, last = np.searchsorted(ends, [origin, origin + len(features) - 1], "right").tolist()
            search.fill(
                slice(start + first, start + last + 1),
                lambda part: ends[part.start - start : part.stop - start],
                features,
                before=int(ends[first - 1]) if first else 0,
                origin=origin,
            )
            return features

    bundles = stack.shape[0] * layout.per_image
    ahead = min(BUNDLES_AHEAD, BOXES_AHEAD // max(*layout.boxes, 1))
    for start in range(0, bundles, ahead):
        ends = context.run(count, slice(start, min(start + ahead, bundles)))
        for origin in range(0, int(ends[-1]), size):
            yield context.run(take, start, ends, origin)


def _new_features(call: Call, count: int, cure: str) -> Array:
    call.check_result(count * FEATURE.itemsize, cure, on_gpu=call.results_on_gpu())
    # CuPy cannot take a field of an array that has no memory.
    return call.new_result((count,), FEATURE) if count else call.new_result((1,), FEATURE)[:0]


def _checked(call: Call, images: Array, threshold: Any, value_range: Any) -> tuple[Images, float]:
    threshold = checks.number("threshold", threshold, 0, 2**16)
    stack = pixels.stack(call, "images", images, value_range)
    count, rows, columns = stack.shape
    check_size("images are", columns, rows, "shrink them, or cut them into windows")
    if count > MOST_IMAGES:
        raise InputError(f"there are {count:,} images: give at most {MOST_IMAGES:,} at a time")
    return stack, threshold


def check_size(what: str, columns: int, rows: int, cure: str) -> None:
    if rows * columns > MOST_PIXELS or max(rows, columns) > LONGEST_SIDE:
        raise InputError(
            f"{what} {columns:,} × {rows:,}, but the search, whose work grows as the pixels squared, takes at most "
            f"{MOST_PIXELS:,} pixels and {LONGEST_SIDE:,} on a side: {cure}"
        )
