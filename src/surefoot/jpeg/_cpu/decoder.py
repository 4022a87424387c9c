"""Decodes a whole file on one core, with libjpeg-turbo.

simplejpeg reports the library's warnings, by which alone it tells of corrupt data, but takes only 8 bits and the usual
samplings. imagecodecs takes every file, and hides the warnings: what it decodes is checked apart.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from surefoot.jpeg import parsing
from surefoot.jpeg._cpu import batches, finishing, rewriting
from surefoot.jpeg.frames import BLOCK
from surefoot.jpeg.orders import STAGE, Order, blaming
from surefoot.jpeg.segments import damaged
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.sizes import GiB, KiB

_TABLE_BYTES = 64 * KiB  # libjpeg's tables and pools
_LARGEST_BUFFER = 2 * GiB - 1  # simplejpeg counts its bytes in an int
_CHANNELS = {"GRAY": (), "RGB": (3,), "CMYK": (4,)}
# Parts of libjpeg-turbo's messages.
_ODD_SAMPLING, _LEFT_OVER, _NO_MEMORY = "determine subsampling", "extraneous bytes", "Insufficient memory"


class Job(NamedTuple):
    order: Order
    result: HostArray
    rewrite: bool  # whether the library gets a tidy copy of the file, and not the user's bytes


def decode_all(call: Call, orders: dict[int, Order], numbered: bool) -> dict[int, HostArray]:
    """The pictures, by the files' indices, which errors name if the files are `numbered`."""
    call.check_result(sum(order.nbytes for order in orders.values()), "free some memory, or ask for mode='grey'")
    jobs = {at: Job(each, np.empty(each.shape, each.dtype), _needs_rewriting(each)) for at, each in orders.items()}
    if doubtful := _run(call, STAGE, jobs, numbered):
        _run(call, "checking JPEG", {at: jobs[at]._replace(rewrite=True) for at in doubtful}, numbered)
    return {at: job.result for at, job in jobs.items()}


def _run(call: Call, stage: str, jobs: dict[int, Job], numbered: bool) -> list[int]:
    """Returns the indices of the files that must be tried again, rewritten."""
    indices = list(jobs)

    def work(at: int) -> bool:
        with blaming(indices[at], numbered):
            return decode(jobs[indices[at]])

    done = batches.run(call, stage, work, [*map(needs, jobs.values())], [job.order.pixels for job in jobs.values()])
    return [index for index, filled in zip(indices, done, strict=True) if not filled]


def _needs_rewriting(order: Order) -> bool:
    """Whether the headers alone show that the user's bytes will not do. Several scans must be counted beforehand."""
    return order.mode == "ycbcr" or not _for_simplejpeg(order) or _in_scans(order)


def needs(job: Job) -> int:
    """The bytes that `decode` takes besides the result."""
    order, frame = job.order, job.order.jpeg.frame
    shape, dtype = _decoded(order)
    # Two rows of MCUs, and a pointer to every row.
    count = _TABLE_BYTES + 2 * BLOCK * frame.finest.down * frame.width * len(frame.components) * dtype.itemsize
    count += 8 * frame.height
    if _in_scans(order):
        count += (2 * BLOCK**2 + 8) * frame.block_count  # every coefficient; and for our check, which of them are 0
    if job.rewrite:
        count += 2 * len(order.jpeg.view)  # the copy; and for our check, a scan
    if not _for_simplejpeg(order):
        count += math.prod(shape) // BLOCK**2  # the small picture that it makes as a judge
    if not finishing.in_place(order, shape):
        count += math.prod(shape) * dtype.itemsize + finishing.needs(order, shape)
    return count


def decode(job: Job) -> bool:
    """Fill the result. False means that the library objects to the user's bytes, perhaps only for a quirk."""
    order, result, rewrite = job
    shape, dtype = _decoded(order)
    pixels = result if finishing.in_place(order, shape) else np.empty(shape, dtype)
    if rewrite:
        _decode_rewritten(order, pixels)
    elif _complaint(order.jpeg.view, _colorspace(order), buffer=pixels):
        return False
    finishing.finish(order, pixels, result)
    return True


def _for_simplejpeg(order: Order) -> bool:
    """Whether it can write the pixels, if it knows the sampling."""
    lossy = order.jpeg.process.order != "lossless"
    return lossy and order.jpeg.frame.precision == 8 and math.prod(_decoded(order)[0]) <= _LARGEST_BUFFER


def _in_scans(order: Order) -> bool:
    jpeg = order.jpeg
    return jpeg.process.order == "progressive" or len(jpeg.components_in(jpeg.header)) < len(jpeg.frame.components)


def _colorspace(order: Order) -> str:
    """What the library is asked for. It converts no colours of a lossless file, and none from CMYK."""
    frame = order.jpeg.frame
    if len(frame.components) == 4:
        return "CMYK"
    if order.jpeg.process.order == "lossless":
        return "GRAY" if frame.colors == "grey" else "RGB"
    return "GRAY" if order.grey else "RGB"


def _decoded(order: Order) -> tuple[tuple[int, ...], np.dtype[Any]]:
    """The shape and type of what the library writes."""
    frame = order.jpeg.frame
    dtype = np.dtype(np.uint8 if frame.precision <= 8 else np.uint16)
    return (frame.height, frame.width, *_CHANNELS[_colorspace(order)]), dtype


def _decode_rewritten(order: Order, pixels: HostArray) -> None:
    jpeg, colorspace = order.jpeg, _colorspace(order)
    scans = list(jpeg.headers())
    # YCbCr that is labelled RGB is left unconverted.
    copy, precision_at = rewriting.tidy(jpeg, scans, "rgb" if order.mode == "ycbcr" else jpeg.frame.colors)
    if jpeg.process.order == "lossless":
        complaint, judged = None, False
    else:
        if _for_simplejpeg(order):
            if not (complaint := _complaint(copy, colorspace, buffer=pixels)):
                return
        else:
            # The entropy coding is the same at any precision, so simplejpeg can judge it, at an eighth of the size.
            copy[precision_at] = 8
            complaint = _complaint(copy, colorspace, min_height=1, min_width=1)
            copy[precision_at] = jpeg.frame.precision
        judged = not complaint
    # What is left over after a Huffman scan may be mere padding, which our own check can tell.
    if complaint and _ODD_SAMPLING not in complaint and (_LEFT_OVER not in complaint or jpeg.process.arithmetic):
        raise _failure(complaint)
    _decode_unchecked(copy, colorspace, pixels)
    if not judged:
        _check(jpeg, scans)


def _complaint(data: memoryview | bytearray, colorspace: str, **options: Any) -> str | None:
    """Decode, and return the library's first warning or error."""
    import simplejpeg

    try:
        simplejpeg.decode_jpeg(data, colorspace, fastdct=False, fastupsample=False, strict=True, **options)
    except ValueError as error:
        return str(error)
    return None


def _decode_unchecked(data: bytearray, colorspace: str, pixels: HostArray) -> None:
    import imagecodecs

    try:
        imagecodecs.jpeg8_decode(data, outcolorspace=colorspace, out=pixels)
    except (imagecodecs.Jpeg8Error, ValueError) as error:
        raise _failure(str(error)) from error


def _check(jpeg: parsing.Jpeg, scans: list[tuple[parsing.Header, int]]) -> None:
    from surefoot.jpeg._cpu import verifying  # Numba is slow to import, and few files come here.

    verifying.verify(jpeg, scans)


def _failure(message: str) -> Exception:
    return MemoryError(message) if _NO_MEMORY in message else damaged(f"libjpeg-turbo says: {message}")
