"""The short way for bytes that are on the GPU already: one picture or one stack, in one launch.

A small picture is encoded sooner than a call can be planned, so all that follows from its layout is worked out once.
"""

import sys
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from surefoot.jpeg import headers, pictures, tables
from surefoot.jpeg._gpu import encoder, strips
from surefoot.jpeg._gpu.launches import Batch
from surefoot.jpeg.pictures import Reading
from surefoot.jpeg.recipes import Recipe
from surefoot.runtime import arrays, direct
from surefoot.runtime.cuda import CudaDevice
from surefoot.runtime.errors import InputError
from surefoot.runtime.pieces import LARGEST_PIECE
from surefoot.runtime.transfers import DRIVER_BYTES

MOST_BYTES = 2 * LARGEST_PIECE  # of scratch


class _Layout(np.ndarray[Any, Any]):
    """An array with no memory behind it, to be sliced. A debugger must not print its values."""

    def __repr__(self) -> str:
        return f"<layout {self.shape} {self.strides}>"

    __str__ = __repr__


def encode(
    array: Any, reading: Reading, recipe: Recipe, opening: bytes, library: str | None, *, stacked: bool
) -> list[Any] | None:
    """The files; or None, if they must take the long way."""
    if recipe.progressive or reading.levels or not isinstance(reading.axes, str | None):
        return None
    if library and library not in sys.modules and library != "cupy":
        return None
    return direct.with_scratch(_prepare, (reading, recipe, library, stacked), "image", array, opening)


@lru_cache(maxsize=64)
def _prepare(
    key: tuple[Reading, Recipe, str | None, bool], shape: tuple[int, ...], strides: tuple[int, ...], dtype: Any
) -> direct.ScratchJob | None:
    if dtype != np.uint8:
        return None
    reading, recipe, library, stacked = key
    model = as_strided(np.zeros(1, np.uint8), shape, strides).view(_Layout)
    try:
        stack, axes = pictures.unstacked(model, reading.axes) if stacked else (model[None], reading.axes)
        if not stack.size:
            return None
        picture = pictures.of_array(stack[0, ...], reading._replace(axes=axes), recipe)
    except InputError:
        return None
    window, strip = picture.planes[0].values, strips.plan(picture.recipe, picture.height, picture.width)
    huffman = None if recipe.optimize else tables.STANDARD
    batch = Batch.of(picture.recipe, strip, window, huffman, pictures=len(stack), stride=stack.strides[0])
    count = batch.scratch_bytes + batch.pictures * batch.report_bytes
    run = partial(_run, batch, arrays.address(window) - arrays.address(model), library)
    return direct.ScratchJob(run, count, batch.pictures * strip.steps) if count <= MOST_BYTES else None


def _run(
    batch: Batch,
    offset: int,
    library: str | None,
    device: CudaDevice,
    stream: Any,
    source: Any,
    scratch: Any,
    opening: bytes,
) -> list[Any] | None:
    cupy, end = device.cupy, scratch.ptr + batch.scratch_bytes
    batch.encode(device, stream, source.data.ptr + offset, scratch.ptr, end)
    reports = batch.reports(device.download_bytes(end, batch.pictures * batch.report_bytes, stream))
    if (longest := max([report.length for report in reports])) > batch.room:
        return None
    if not library and batch.pictures == 1 and longest <= DRIVER_BYTES:
        header = opening + headers.baseline(batch.recipe, *batch.strip.shape, reports[0].huffman)
        return [device.download_bytes(scratch.ptr + batch.zeros, longest, stream, header)]

    files, downloads, made = [], [], []  # The headers last until their copies are done.
    for at, (length, _, huffman) in enumerate(reports):
        if not (at and batch.huffman):
            made.append(opening + headers.baseline(batch.recipe, *batch.strip.shape, huffman))
        start = batch.zeros + at * batch.room
        if library in (None, "numpy"):
            file, rest = encoder.host_file(made[-1], length, library)
            downloads.append((rest, cupy.ndarray((length,), np.uint8, scratch + start)))
        else:
            file = cupy.ndarray((len(made[-1]) + length,), np.uint8)
            device.fill(file, made[-1], scratch.ptr + start, stream.ptr)
        files.append(file)
    if downloads:
        device.transfers.download(downloads)
        return files
    stream.synchronize()
    return files if library == "cupy" else [arrays.as_library(file, str(library)) for file in files]
