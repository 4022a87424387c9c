"""Pictures to files on the GPU: many in a piece, or a large one strip by strip."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from surefoot.jpeg import headers, tables
from surefoot.jpeg._gpu import launches, strips
from surefoot.jpeg._gpu.launches import NO_CARRY, Part
from surefoot.jpeg.headers import HuffmanTables
from surefoot.jpeg.pictures import Picture
from surefoot.runtime import arrays, pieces
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.cuda import CudaCall
from surefoot.runtime.errors import OutOfMemoryError
from surefoot.runtime.pieces import LARGEST_PIECE, Pass, Piece

STEPS_PER_MCU = 640


def encode(call: CudaCall, pictures: Sequence[Picture], opening: bytes) -> list[Any]:
    """The files, as bytes; or as arrays, if the call names a library for its results."""
    files, parts, needs = [], [], [0]
    for picture in pictures:
        strip = strips.plan(picture.recipe, picture.height, picture.width)
        count = launches.needs(picture, strip)
        if count <= LARGEST_PIECE and call.footprint(count) <= call.ledger.room:
            parts.append((picture, strip))
            needs.append(count)
        else:
            files += [*_together(call, parts, needs, opening), _in_strips(call, picture, opening)]
            parts, needs = [], [0]
    return files + _together(call, parts, needs, opening)


def _together(call: CudaCall, parts: Sequence[Part], needs: Sequence[int], opening: bytes) -> list[Any]:
    files: list[Any] = [None] * len(parts)
    before = list(itertools.accumulate(needs))

    def compute(box: Box, state: None) -> Piece:
        writes, huffman = [], None if parts[0][0].recipe.optimize else tables.STANDARD
        for at, coded in enumerate(launches.encode(call, parts[box[0]], huffman), box[0].start):
            header = _header(parts[at][0], opening, coded.huffman)
            if call.library in (None, "numpy"):
                files[at], rest = _host_file(call, header, coded.length)
                writes.append((rest, coded.scan))
            else:
                files[at] = call.new_result((len(header) + coded.length,), np.uint8)
                call.fill(files[at], header, coded.memory.data.ptr + coded.start)
        return Piece(writes)

    try:
        pieces.run(
            call, Pass("encoding", (len(parts),), lambda box: before[box[0].stop] - before[box[0].start], compute)
        )
    except OutOfMemoryError:  # A picture outgrew its first room, and the second does not fit.
        return [_in_strips(call, picture, opening) for picture, _ in parts]
    return files


def _in_strips(call: CudaCall, picture: Picture, opening: bytes) -> Any:
    recipe, size = picture.recipe, (picture.height, picture.width)
    huffman: HuffmanTables = tables.STANDARD
    scans: list[HostArray] = []

    def part(box: Box) -> Part:
        return picture, strips.plan(recipe, *size, *((side.start, side.stop) for side in box))

    def needs(box: Box) -> int:
        return launches.needs(*part(box))

    def run(stage: str, compute: Callable[[Box, Any], Piece], state: Any) -> Any:
        shape = recipe.frame(*size).mcus
        return pieces.run(call, Pass(stage, shape, needs, compute, STEPS_PER_MCU, in_order=True, state=state))

    def tally(box: Box, state: tuple[HostArray | int, bytes]) -> Piece:
        counts, carry = launches.tally(call, part(box), state[1])
        return Piece(state=(state[0] + counts, carry))

    def code(box: Box, carry: bytes) -> Piece:
        (coded,) = launches.encode(call, [part(box)], huffman, carry)
        landed = call.host_result((coded.length,), np.uint8)
        return Piece([(landed, coded.scan)], coded.carry, lambda: scans.append(landed))

    if recipe.optimize:
        huffman = launches.optimal_tables(run("counting symbols", tally, (0, NO_CARRY))[0])
    run("encoding", code, NO_CARRY)
    file, rest = _host_file(call, _header(picture, opening, huffman), sum(map(len, scans)))
    np.concatenate(scans, out=rest)
    return file


def _header(picture: Picture, opening: bytes, huffman: HuffmanTables) -> bytes:
    return opening + headers.baseline(picture.recipe, picture.height, picture.width, huffman)


def _host_file(call: CudaCall, header: bytes, length: int) -> tuple[Any, HostArray]:
    """A file that lacks its scan, and the array to write that through."""
    if not call.library:
        return arrays.new_bytes(header, length)
    file = call.host_result((len(header) + length,), np.uint8)
    file[: len(header)] = np.frombuffer(header, np.uint8)
    return file, file[len(header) :]
