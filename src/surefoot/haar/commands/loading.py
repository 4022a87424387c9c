"""An item's pixels as bytes: upright, cropped to its box, and if asked in grey and at a window's size."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from surefoot.haar.commands.sources import Item, Size
from surefoot.io import ranges, upright
from surefoot.io.ranges import Range
from surefoot.primitives import levels
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import Error, InputError, OutOfMemoryError, warn

_WHY = "Haar features are taken of 8 bits"


class Loaded(NamedTuple):
    item: Item
    pixels: HostArray  # uint8, grey or RGB


def load(item: Item, value_range: Range | None) -> HostArray:
    """The whole image. Alpha has no say, as in OpenCV."""
    if item.frame is None:
        return _to_bytes(*upright.read(item.path), value_range, str(item), 2)
    return _to_bytes(upright.turned(item.stack[item.frame], item.orientation), item.bits, value_range, str(item), 2)


def each(items: Iterable[Item], value_range: Range | None) -> Iterator[Loaded | tuple[Item, Error]]:
    """One image at a time, or what is wrong with it. A file is read once for all its boxes or frames."""
    last: Item | None = None
    whole: HostArray | Error = InputError()
    for item in items:
        at_once = isinstance(item.stack, np.ndarray)
        if last is None or item.path != last.path or not (at_once or item.box):
            whole = InputError()  # The last image goes before the next comes.
            try:
                whole = (
                    _to_bytes(item.stack, None, value_range, str(item.path), 3) if at_once else load(item, value_range)
                )
            except (InputError, OutOfMemoryError) as error:
                if at_once:  # The same would be said of every frame.
                    raise
                whole = type(error)(f"{item.origin}: {error}") if item.origin else error
        last = item
        if isinstance(whole, Error):
            yield item, whole
        elif item.box:
            yield _cropped(item, whole)
        else:
            yield Loaded(item, whole[item.frame] if at_once else whole)


def to_grey(pixels: HostArray) -> HostArray:
    import cv2

    return pixels if pixels.ndim == 2 else cv2.cvtColor(np.ascontiguousarray(pixels), cv2.COLOR_RGB2GRAY)


def to_window(pixels: HostArray, window: Size | None) -> HostArray:
    """In grey, and resized as opencv_createsamples does it."""
    import cv2

    grey = to_grey(pixels)
    if window is None or grey.shape[::-1] == window:
        return grey
    shrinks = grey.shape[1] >= window[0] and grey.shape[0] >= window[1]
    return cv2.resize(grey, window, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR_EXACT)


def _cropped(item: Item, pixels: HostArray) -> Loaded | tuple[Item, Error]:
    assert item.box is not None
    (x, y, width, height), (rows, columns) = item.box, pixels.shape[:2]
    if x + width > columns or y + height > rows:
        return item, InputError(
            f"{item.origin}: the box {x} {y} {width} {height} ends outside {item.path}, which is {columns} x {rows}; "
            "correct it, and check that it is x y width height, and not two corners"
        )
    return Loaded(item, pixels[y : y + height, x : x + width].copy())  # A view would keep the whole image.


def _to_bytes(pixels: HostArray, bits: int | None, given: Range | None, name: str, axes: int) -> HostArray:
    """`axes` counts those before the channels."""
    if pixels.ndim > axes:
        pixels = pixels[..., :3] if pixels.shape[-1] >= 3 else pixels[..., 0]
    # The detector passes over faint windows, so bytes need stretching too. 0 to 1, or past 255, is for other files.
    stretch = given is not None and given[0] >= 0 and 1 < given[1] <= 255
    try:
        chosen, faint = ranges.choose(pixels, bits, given, _WHY, stretch=stretch)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    for warning in faint:
        warn(f"{name}: {warning}")
    if (mapping := levels.checked(chosen)) is None:
        return pixels
    mapped = np.empty(pixels.shape, np.uint8)
    levels.map_on_host(pixels, mapping, mapped)
    return mapped
