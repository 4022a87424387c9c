"""Pictures through the CPU's encoder, one to a thread."""

import math
from collections.abc import Sequence

import numpy as np

from surefoot.jpeg._cpu import encoder
from surefoot.jpeg.headers import PLAIN_OPENING
from surefoot.jpeg.pictures import Picture
from surefoot.runtime import boxes, pieces, threads
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import TASKS_PER_THREAD, Call
from surefoot.runtime.pieces import Pass, Piece

MAPPED_AT_ONCE = 1 << 14  # values, in float64


def encode(call: Call, pictures: Sequence[Picture], opening: bytes) -> list[bytes]:
    files = [b""] * len(pictures)
    sizes = [_needs(picture) for picture in pictures]

    def needs(box: Box) -> int:
        return call.if_cpu(sum(sorted(sizes[box[0]])[-call.threads :]))

    def compute(box: Box, state: None) -> Piece:
        call.charge(needs(box))
        fetched = {at: [call.fetch(plane.values) for plane in pictures[at].planes] for at in range(len(files))[box[0]]}

        def one(at: int) -> None:
            file = encoder.encode(_pixels(pictures[at], fetched[at]), pictures[at].recipe)
            files[at] = bytes(file) if opening == PLAIN_OPENING else opening + memoryview(file)[len(PLAIN_OPENING) :]

        threads.each(one, fetched, call.threads)
        return Piece()

    def too_large(box: Box) -> bool:
        return boxes.volume(box) > TASKS_PER_THREAD * call.threads

    pieces.run(call, Pass("encoding", (len(files),), needs, compute, too_large=too_large, largest=call.ledger.budget))
    return files


def _shape(picture: Picture) -> tuple[int, ...]:
    return (picture.height, picture.width, 3) if picture.channels > 1 else (picture.height, picture.width)


def _needs(picture: Picture) -> int:
    as_it_is = picture.is_bytes and picture.planes[0].values.flags.c_contiguous
    mapping = 0 if picture.levels is None else 8 * min(MAPPED_AT_ONCE, math.prod(_shape(picture)))
    return encoder.needs(_shape(picture), picture.recipe) + (not as_it_is) * math.prod(_shape(picture)) + mapping


def _pixels(picture: Picture, planes: Sequence[HostArray]) -> HostArray:
    if picture.is_bytes:
        return np.ascontiguousarray(planes[0]).reshape(_shape(picture))
    pixels = np.empty((picture.height, picture.width, picture.channels), np.uint8)
    for first, (values, (_, (across, down))) in enumerate(zip(planes, picture.planes, strict=True)):
        for y, x in np.ndindex(down, across):
            target = pixels[y::down, x::across, first : first + values.shape[2]]
            for box in boxes.runs(boxes.whole(target.shape), MAPPED_AT_ONCE):
                target[box] = values[box] if picture.levels is None else _mapped(values[box], *picture.levels)
    return pixels.reshape(_shape(picture))


def _mapped(values: HostArray, low: float, scale: float) -> HostArray:
    with np.errstate(over="ignore", invalid="ignore"):
        level = np.subtract(values, low, dtype=np.float64)
        level *= scale
    return np.rint(np.fmin(np.fmax(level, 0, out=level), 255, out=level), out=level)
