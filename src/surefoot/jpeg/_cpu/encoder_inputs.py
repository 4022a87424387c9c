"""Brings pictures to the CPU's encoder as it takes them: contiguous bytes on the host."""

import io
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from surefoot.jpeg._cpu import batches, encoder
from surefoot.jpeg.pictures import Picture, Plane
from surefoot.primitives import levels
from surefoot.runtime import arrays, boxes, pieces
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call
from surefoot.runtime.errors import OutOfMemoryError
from surefoot.runtime.pieces import Pass, Piece
from surefoot.runtime.sizes import format_bytes


def encode_all(call: Call, given: Sequence[Picture], opening: bytes) -> list[bytes | HostArray]:
    """The files, as bytes; or as arrays, if the call names a library for its results."""
    with call.quietly():  # A batch counts files, and not the pieces of each.
        pictures = [replace(each, planes=tuple(_on_host(call, plane) for plane in each.planes)) for each in given]
    copies = [_copy_bytes(picture) for picture in pictures]
    costs = [encoder.needs(_shape(each), each.recipe) + copy for each, copy in zip(pictures, copies, strict=True)]

    def encode(at: int) -> bytes | HostArray:
        file = io.BytesIO(encoder.encode(_pixels(pictures[at]), pictures[at].recipe, opening))  # for a writable view
        return np.frombuffer(file.getbuffer(), np.uint8) if call.library else file.getvalue()

    try:
        return batches.run(call, "encoding", encode, costs, [picture.height * picture.width for picture in pictures])
    except OutOfMemoryError as error:
        copy = next((copies[at] for at, cost in enumerate(costs) if cost > call.ledger.room), 0)
        if not call.if_cpu(copy):
            raise
        raise OutOfMemoryError(
            f"{error}. Of that, {format_bytes(copy)} is for a copy of the image, which a C-contiguous uint8 array "
            "in rows, columns and channels does without"
        ) from error


def _on_host(call: Call, plane: Plane) -> Plane:
    values = plane.values
    if arrays.on_host(values):
        return plane
    copy = call.host_result(values.shape, values.dtype)
    gathered = not (values.flags.c_contiguous and arrays.aligned(values))  # on the GPU, before they cross the bus

    def needs(box: Box) -> int:
        return gathered * boxes.volume(box) * values.itemsize

    def compute(box: Box, state: None) -> Piece:
        return Piece([(copy[box], values[box])])

    pieces.run(call, Pass("copying to the host", values.shape, needs, compute, in_order=True))
    return plane._replace(values=copy)


def _shape(picture: Picture) -> tuple[int, ...]:
    return (picture.height, picture.width, 3) if picture.channels > 1 else (picture.height, picture.width)


def _copy_bytes(picture: Picture) -> int:
    as_it_is = picture.is_bytes and picture.planes[0].values.flags.c_contiguous
    mapping = 0 if picture.levels is None else levels.host_bytes(math.prod(_shape(picture)))
    return (not as_it_is) * math.prod(_shape(picture)) + mapping


def _pixels(picture: Picture) -> HostArray:
    if picture.is_bytes:
        # An axis of length 1 counts as contiguous with any stride, but not to the libraries.
        return picture.planes[0].values.ravel().reshape(_shape(picture))
    pixels = np.empty((picture.height, picture.width, picture.channels), np.uint8)
    for first, (values, (across, down)) in enumerate(picture.planes):
        for y, x in np.ndindex(down, across):
            target = pixels[y::down, x::across, first : first + values.shape[2]]
            if picture.levels is None:
                target[...] = values[boxes.whole(target.shape)]
            else:
                levels.map_on_host(values, picture.levels, target)
    return pixels.reshape(_shape(picture))
