"""Pictures to files on the GPU: many in a piece, or a large one strip by strip."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from surefoot.jpeg import headers, tables
from surefoot.jpeg._gpu import strips
from surefoot.jpeg._gpu.strips import CARRY, SYMBOLS, Strip
from surefoot.jpeg.headers import HuffmanTables
from surefoot.jpeg.pictures import Picture
from surefoot.runtime import arrays, pieces
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Write
from surefoot.runtime.cuda import CudaCall
from surefoot.runtime.pieces import LARGEST_PIECE, Pass, Piece

NO_CARRY = bytes(8 * CARRY)
COUNTS_BYTES = 8 * (2 * SYMBOLS + CARRY)
LONGEST_SCAN = 9  # times its first room: the longest codes, with every byte stuffed
STEPS_PER_MCU = 640


class Work:
    """Strips that are on the GPU together, so that one wait serves them all."""

    def __init__(self, call: CudaCall, parts: Sequence[tuple[Picture, Strip]], carry: bytes = NO_CARRY) -> None:
        self.call = call
        self.strips = [(picture.recipe, strip, strips.read(call, picture, strip), carry) for picture, strip in parts]

    def tally(self) -> HostArray:
        """For each strip, its carry and then its counts."""
        counts = self.call.read(np.zeros((len(self.strips), COUNTS_BYTES // 8), np.uint64))
        for at, strip in enumerate(self.strips):
            out = counts.data.ptr + at * COUNTS_BYTES
            strips.tally(self.call, *strip, out, out + 8 * CARRY)
        return self.call.fetch(counts)

    def encode(self, huffman: Sequence[HuffmanTables]) -> tuple[list[Array], HostArray]:
        """Each strip's scan, and its carry."""
        call = self.call
        out = call.empty((len(self.strips), CARRY), np.uint64)

        def launch(at: int, room: int) -> Array:
            return strips.encode(call, *self.strips[at], out.data.ptr + 8 * CARRY * at, huffman[at], room)

        scans = [launch(at, strip.room) for at, (_, strip, _, _) in enumerate(self.strips)]
        carries = call.fetch(out)
        lengths = enumerate(carries[:, -1].tolist())
        return [
            scans[at][:length] if length <= len(scans[at]) else launch(at, length) for at, length in lengths
        ], carries


def encode(call: CudaCall, pictures: Sequence[Picture], opening: bytes) -> list[Any]:
    """The files, as bytes; or as arrays, if the call names a library for its results."""

    def fits_whole(part: tuple[Picture, Strip]) -> bool:
        needs = _needs(*part)
        return needs <= LARGEST_PIECE and call.footprint(needs + LONGEST_SCAN * part[1].room) <= call.ledger.room

    files = []
    parts = [(picture, strips.plan(picture.recipe, picture.height, picture.width)) for picture in pictures]
    for whole, group in itertools.groupby(parts, fits_whole):
        if whole:
            files += _together(call, list(group), opening)
        else:
            files += [_in_strips(call, picture, opening) for picture, _ in group]
    return files


def _needs(picture: Picture, strip: Strip) -> int:
    return strips.needs(picture, strip) + picture.recipe.optimize * (COUNTS_BYTES + strip.workspace_bytes)


def _header(picture: Picture, opening: bytes, huffman: HuffmanTables) -> bytes:
    return opening + headers.baseline(picture.recipe, picture.height, picture.width, huffman)


def _together(call: CudaCall, parts: Sequence[tuple[Picture, Strip]], opening: bytes) -> list[Any]:
    files: list[Any] = [None] * len(parts)
    before = [0, *itertools.accumulate(_needs(*part) for part in parts)]

    def compute(box: Box, state: None) -> Piece:
        chosen = range(len(parts))[box[0]]
        work = Work(call, parts[box[0]])
        huffman: Sequence[HuffmanTables] = [tables.STANDARD] * len(chosen)
        if parts[0][0].recipe.optimize:
            huffman = [strips.optimal_tables(counts[CARRY:]) for counts in work.tally()]
        writes: list[Write] = []
        for at, scan, codes in zip(chosen, work.encode(huffman)[0], huffman, strict=True):
            header = np.frombuffer(_header(parts[at][0], opening, codes), np.uint8)
            files[at], target = _new_file(call, len(header) + len(scan))
            writes += (target[: len(header)], header), (target[len(header) :], scan)
        return Piece(writes)

    pieces.run(call, Pass("encoding", (len(parts),), lambda box: before[box[0].stop] - before[box[0].start], compute))
    return files


def _new_file(call: CudaCall, length: int) -> tuple[Any, Array]:
    """A file to be, and the array through which it is written."""
    if call.library:
        file = call.new_result((length,), np.uint8)
        return file, file
    return arrays.new_bytes(length)


def _in_strips(call: CudaCall, picture: Picture, opening: bytes) -> Any:
    recipe, size = picture.recipe, (picture.height, picture.width)
    huffman: HuffmanTables = tables.STANDARD
    scans: list[HostArray] = []

    def strip(box: Box) -> Strip:
        return strips.plan(recipe, *size, *((side.start, side.stop) for side in box))

    def run(stage: str, compute: Any, state: Any) -> Any:
        shape = recipe.frame(*size).mcus
        work = Pass(
            stage, shape, lambda box: _needs(picture, strip(box)), compute, STEPS_PER_MCU, in_order=True, state=state
        )
        return pieces.run(call, work)

    def tally(box: Box, state: tuple[bytes, HostArray | int]) -> Piece:
        (counts,) = Work(call, [(picture, strip(box))], state[0]).tally()
        return Piece(state=(counts[:CARRY].tobytes(), state[1] + counts[CARRY:]))

    def code(box: Box, carry: bytes) -> Piece:
        (scan,), ((predictors, bits, length),) = Work(call, [(picture, strip(box))], carry).encode([huffman])
        landed = call.host_result((int(length),), np.uint8)
        return Piece(
            [(landed, scan)], np.array([predictors, bits, 0], np.uint64).tobytes(), lambda: scans.append(landed)
        )

    if recipe.optimize:
        huffman = strips.optimal_tables(run("counting symbols", tally, (NO_CARRY, 0))[1])
    run("encoding", code, NO_CARRY)
    parts = [np.frombuffer(_header(picture, opening, huffman), np.uint8), *scans]
    length = sum(map(len, parts))
    file, target = (np.empty(length, np.uint8),) * 2 if call.library else arrays.new_bytes(length)
    np.concatenate(parts, out=target)
    return file
