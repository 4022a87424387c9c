"""The short way for bytes that are on the GPU already: one picture or one stack, in one launch or a few.

A small picture is encoded sooner than a call can be planned, so all that follows from its layout is worked out once.
"""

import math
import sys
import threading
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from surefoot.jpeg import headers, pictures, tables
from surefoot.jpeg._gpu import encoder, strips
from surefoot.jpeg._gpu.launches import Batch, Report
from surefoot.jpeg.pictures import Reading
from surefoot.jpeg.recipes import Recipe
from surefoot.runtime import arrays, direct, threads
from surefoot.runtime.call import Write
from surefoot.runtime.cuda import GRAIN, CudaDevice
from surefoot.runtime.errors import InputError
from surefoot.runtime.pieces import LARGEST_PIECE
from surefoot.runtime.transfers import DRIVER_BYTES

MOST_BYTES = 2 * LARGEST_PIECE  # of scratch
GROUP_PIXELS, MOST_GROUPS = 2**25, 4  # Smaller groups, or more, lose as much to the GIL as they gain by overlapping.
ON_HOST = None, "numpy"  # the libraries whose files are there


class _Group(NamedTuple):
    """Pictures that share a launch."""

    batch: Batch
    source: int  # bytes into the array
    scratch: int  # and into the scratch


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
    first, count, groups = arrays.address(window) - arrays.address(model), 0, []
    size = _group_size(len(stack), picture.height * picture.width) if library in ON_HOST else len(stack)
    for start in range(0, len(stack), size):
        members = min(size, len(stack) - start)
        batch = Batch.of(picture.recipe, strip, window, huffman, pictures=members, stride=stack.strides[0])
        groups.append(_Group(batch, first + start * batch.stride, count))
        count += -(-(batch.scratch_bytes + members * batch.report_bytes) // GRAIN) * GRAIN
    run = partial(_run if len(groups) == 1 else _run_in_groups, groups, library)
    return direct.ScratchJob(run, count, len(stack) * strip.steps) if count <= MOST_BYTES else None


def _group_size(count: int, pixels: int) -> int:
    return max(GROUP_PIXELS // pixels, math.ceil(count / MOST_GROUPS))


def _run(
    groups: list[_Group],
    library: str | None,
    device: CudaDevice,
    stream: Any,
    source: Any,
    scratch: Any,
    opening: bytes,
) -> list[Any] | None:
    ((batch, offset, _),), end = groups, scratch.ptr + groups[0].batch.scratch_bytes
    batch.encode(device, stream, source.data.ptr + offset, scratch.ptr, end)
    reports = batch.reports(device.download_bytes(end, batch.pictures * batch.report_bytes, stream))
    if (longest := max([report.length for report in reports])) > batch.room:
        return None
    headings = _headers(batch, reports, opening)  # They last until their copies are done.
    if not library and batch.pictures == 1 and longest <= DRIVER_BYTES:
        return [device.download_bytes(scratch.ptr + batch.zeros, longest, stream, headings[0])]
    if library in ON_HOST:
        files, downloads = _host_files(device, batch, scratch, reports, headings, library)
        device.transfers.download(downloads)
        return files

    files = []
    for at, (header, report) in enumerate(zip(headings, reports, strict=True)):
        files.append(device.cupy.ndarray((len(header) + report.length,), np.uint8))
        device.fill(files[-1], header, scratch.ptr + batch.zeros + at * batch.room, stream.ptr)
    stream.synchronize()
    return files if library == "cupy" else [arrays.as_library(file, str(library)) for file in files]


def _run_in_groups(
    groups: list[_Group],
    library: str | None,
    device: CudaDevice,
    stream: Any,
    source: Any,
    scratch: Any,
    opening: bytes,
) -> list[Any] | None:
    """Each group has a launch, and a thread that brings its files to the host while the next are encoded."""
    cupy, ends, found = device.cupy, [], dict[int, list[Any]]()
    for batch, offset, start in groups:
        own = scratch.ptr + start
        batch.encode(device, stream, source.data.ptr + offset, own, own + batch.scratch_bytes)
        ends.append(cupy.cuda.Event(disable_timing=True))
        ends[-1].record(stream)

    def when_encoded(at: int) -> list[Write]:
        batch, own = groups[at].batch, scratch + groups[at].scratch
        told = np.empty(batch.pictures * batch.report_bytes, np.uint8)
        with cupy.cuda.Device(device.gpu):
            ends[at].synchronize()
            device.transfers.download([(told, cupy.ndarray(told.shape, np.uint8, own + batch.scratch_bytes))])
        reports = batch.reports(told.tobytes())
        if any(report.length > batch.room for report in reports):
            return []
        found[at], downloads = _host_files(device, batch, own, reports, _headers(batch, reports, opening), library)
        return downloads

    def fetch(_: int) -> None:
        with turn:  # One thread at a time waits for the GPU, which it does by spinning.
            downloads = when_encoded(next(order))
        device.transfers.download_aside(downloads)

    turn, order = threading.Lock(), iter(range(len(groups)))
    threads.each(fetch, range(len(groups)), len(groups))
    return [file for at in range(len(groups)) for file in found[at]] if len(found) == len(groups) else None


def _headers(batch: Batch, reports: list[Report], opening: bytes) -> list[bytes]:
    distinct = reports[:1] if batch.huffman else reports
    made = [opening + headers.baseline(batch.recipe, *batch.strip.shape, report.huffman) for report in distinct]
    return made * (len(reports) // len(made))


def _host_files(
    device: CudaDevice, batch: Batch, scratch: Any, reports: list[Report], headings: list[bytes], library: str | None
) -> tuple[list[Any], list[Write]]:
    """The files, and the downloads that they still lack."""
    files, downloads = [], []
    for at, (header, report) in enumerate(zip(headings, reports, strict=True)):
        file, rest = encoder.host_file(header, report.length, library)
        files.append(file)
        downloads.append((rest, device.cupy.ndarray(rest.shape, np.uint8, scratch + (batch.zeros + at * batch.room))))
    return files, downloads
