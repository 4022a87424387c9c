"""From what libjpeg-turbo writes to the result: the conversions that it lacks, and the orientation."""

import math

import numpy as np

from surefoot.jpeg import tables
from surefoot.jpeg.orders import Order
from surefoot.runtime.arrays import HostArray

_BAND = 1 << 14  # pixels converted at a time, which stay in the cache
_BYTES_PER_PIXEL = 48  # of a band: up to three arrays of four uint32
_LUMA = tables.WEIGHTS["rgb"][0, :3].astype(np.uint32)  # They add up to 2**16.


def in_place(order: Order, shape: tuple[int, ...]) -> bool:
    """Whether the library can write straight into the result."""
    return not order.transposed and not _converts(order, shape)


def needs(order: Order, shape: tuple[int, ...]) -> int:
    if not _converts(order, shape):
        return 0
    return _BYTES_PER_PIXEL * min(_band_rows(shape[1]) * shape[1], order.pixels)


def finish(order: Order, pixels: HostArray, result: HostArray) -> None:
    """`pixels` is the result itself, where `in_place` allows it."""
    if _converts(order, pixels.shape):
        stored, rows = order.as_stored(result), _band_rows(pixels.shape[1])
        for top in range(0, len(pixels), rows):
            stored[top : top + rows] = _convert(order, pixels[top : top + rows])
    elif order.orientation != 1:
        import cv2  # NumPy moves pixels of three bytes several times slower.

        if order.transposed:
            cv2.transpose(pixels, result)
        if (axis := {(-1, 1): 0, (1, -1): 1, (-1, -1): -1}.get(order.steps)) is not None:
            cv2.flip(result, axis, result)


def _converts(order: Order, shape: tuple[int, ...]) -> bool:
    return shape[2:] != order.shape[2:] or (order.mode is not None and order.jpeg.frame.precision != 8)


def _band_rows(width: int) -> int:
    return math.ceil(_BAND / width)


def _convert(order: Order, pixels: HostArray) -> HostArray:
    white = (1 << order.jpeg.frame.precision) - 1
    values: HostArray = pixels.astype(np.uint32)
    if values.shape[2:] == (4,):  # Adobe stores the inks inverted, so each is the light that it lets through.
        values = (values[..., :3] * values[..., 3:] + white // 2) // white
    if order.grey and values.ndim == 3:
        values = (values @ _LUMA + (1 << 15)) >> 16
    if order.mode and white != 255:
        values = (values * 255 + white // 2) // white
    return values if order.grey or values.ndim == 3 else values[..., None]
