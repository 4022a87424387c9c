"""Windows of one TIFF page, read by as few rows, strips or tiles as cover them."""

import math
from functools import partial
from itertools import product
from typing import Any, BinaryIO

import numpy as np

from surefoot.io import raw, tiff
from surefoot.io.layout import Layout
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.boxes import Box

_DECODED_COPIES = 3  # of a strip or tile: decompressed, unpacked or swapped, and with its predictor undone


def layout(page: Any) -> Layout:
    samples = (page.samplesperpixel,) if page.samplesperpixel > 1 else ()
    pixel = tiff.as_displayed(np.zeros((1, 1, *samples), page.dtype), page)
    shape = (page.imagelength, page.imagewidth, *pixel.shape[2:])
    scratch = raw.SCRATCH_BYTES
    if not page.is_final:
        scratch += max(page.databytecounts) + _DECODED_COPIES * math.prod(page.chunks) * page.dtype.itemsize
    if _is_indirect(page):
        scratch += page.nbytes + math.prod(shape) * pixel.itemsize
    rows, columns = _segment_shape(page)
    return Layout(shape, pixel.dtype, scratch, not page.is_final and rows >= shape[0] and columns >= shape[1])


def read(file: BinaryIO, page: Any, window: Box, out: HostArray, shift: int = 0) -> None:
    """Fill `out` from a window of rows and columns. `shift` leads to raw pixels that are laid out like the page's."""
    samples = (page.samplesperpixel,) if page.samplesperpixel > 1 else ()
    stored = np.empty(out.shape[:2] + samples, page.dtype) if _is_indirect(page) else out
    planes, _, rows, columns, interleaved = page.shaped
    planar = np.moveaxis(stored, 2, 0)[..., None] if planes > 1 else np.atleast_3d(stored)[None]
    if page.is_final:
        dtype = page.dtype.newbyteorder(page.parent.byteorder)
        array = raw.RawArray(page.dataoffsets[0] + shift, (planes, rows, columns, interleaved), dtype)
        array.read(file, (slice(0, planes), *window, slice(0, interleaved)), planar)
    else:
        _decode(file, page, window, planar)
    if (shown := tiff.as_displayed(stored, page)) is not out:
        out[...] = shown


def _decode(file: BinaryIO, page: Any, window: Box, out: HostArray) -> None:
    """`out` is [planes, rows, columns, interleaved samples]."""
    (height, width), (ys, xs) = _segment_shape(page), window
    down, across = math.ceil(page.imagelength / height), math.ceil(page.imagewidth / width)
    tops = range(ys.start // height * height, ys.stop, height)
    lefts = range(xs.start // width * width, xs.stop, width)
    decode = partial(page.decode, jpegtables=page.jpegtables, jpegheader=page.jpegheader)
    for plane, top, left in product(range(len(out)), tops, lefts):
        index = (plane * down + top // height) * across + left // width
        file.seek(page.dataoffsets[index])
        segment = decode(file.read(page.databytecounts[index]), index)[0][0]
        y, x = max(top, ys.start), max(left, xs.start)
        part = out[plane, y - ys.start : top + height - ys.start, x - xs.start : left + width - xs.start]
        part[...] = segment[y - top : y - top + part.shape[0], x - left : x - left + part.shape[1]]
        del segment  # before the next one is decoded


def _segment_shape(page: Any) -> tuple[int, int]:
    return (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, page.imagewidth)


def _is_indirect(page: Any) -> bool:
    """Whether the stored samples are of another type or shape than the pixels that they stand for."""
    return page.dtype == bool or page.photometric == tiff.PALETTE
