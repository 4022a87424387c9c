"""Pictures to files on the GPU: many in a piece, or a large one strip by strip."""

import itertools
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from surefoot.jpeg import headers, tables
from surefoot.jpeg._gpu import launches, strips
from surefoot.jpeg._gpu.launches import NO_CARRY, Batch, Report
from surefoot.jpeg._gpu.strips import Strip
from surefoot.jpeg.headers import HuffmanTables
from surefoot.jpeg.pictures import Picture
from surefoot.runtime import arrays, pieces
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.cuda import GRAIN, CudaCall
from surefoot.runtime.errors import OutOfMemoryError
from surefoot.runtime.pieces import LARGEST_PIECE, Pass, Piece

Part = tuple[Picture, Strip]


def encode(call: CudaCall, pictures: Sequence[Picture], opening: bytes) -> list[Any]:
    """The files, as bytes; or as arrays, if the call names a library for its results."""
    files: list[Any] = []
    parts = [(picture, strips.plan(picture.recipe, picture.height, picture.width)) for picture in pictures]
    needs = [_needs(*part) for part in parts]

    def fits_whole(at: int) -> bool:
        short = parts[at][1].steps <= call.device.steps_per_piece(1)
        return short and needs[at] <= LARGEST_PIECE and call.footprint(needs[at]) <= call.ledger.room

    while (start := len(files)) < len(parts):
        stop = next((at for at in range(start, len(parts)) if not fits_whole(at)), len(parts))
        with suppress(OutOfMemoryError):  # A picture outgrew its first room, and the second does not fit.
            _together(call, parts[start:stop], needs[start:stop], opening, files)
        if len(files) < len(parts):
            files.append(_in_strips(call, pictures[len(files)], opening))
    return files


def _together(call: CudaCall, parts: Sequence[Part], needs: Sequence[int], opening: bytes, files: list[Any]) -> None:
    """Add each picture's file to `files`, as it is finished."""
    before = [0, *itertools.accumulate(needs)]

    def compute(box: Box, state: None) -> Piece:
        chosen, writes, made = parts[box[0]], [], []
        huffman = None if chosen[0][0].recipe.optimize else tables.STANDARD
        for (picture, _), (scan, report) in zip(chosen, _code(call, chosen, huffman), strict=True):
            header = _header(picture, opening, report.huffman)
            if call.library in (None, "numpy"):
                file, rest = host_file(header, report.length, call.library)
                writes.append((rest, scan))
            else:
                file = call.new_result((len(header) + report.length,), np.uint8)
                call.fill(file, header, scan.data.ptr)
            made.append(file)
        return Piece(writes, then=lambda: files.extend(made))

    pieces.run(call, Pass("encoding", (len(parts),), lambda box: before[box[0].stop] - before[box[0].start], compute))


def _in_strips(call: CudaCall, picture: Picture, opening: bytes) -> Any:
    recipe, size = picture.recipe, (picture.height, picture.width)
    huffman: HuffmanTables = tables.STANDARD
    scans: list[HostArray] = []

    def part(box: Box) -> Part:
        return picture, strips.plan(recipe, *size, *((side.start, side.stop) for side in box))

    def needs(box: Box) -> int:
        return _needs(*part(box))

    def run(stage: str, compute: Callable[[Box, Any], Piece], state: Any) -> Any:
        shape = recipe.frame(*size).mcus
        steps = strips.plan(recipe, *size).steps / math.prod(shape)
        return pieces.run(call, Pass(stage, shape, needs, compute, steps, in_order=True, state=state))

    def tally(box: Box, state: tuple[HostArray | int, bytes]) -> Piece:
        window = strips.read(call, *part(box))
        batch = Batch.of(recipe, part(box)[1], window, None, carry=state[1], room=0)
        memory, carry = call.empty((batch.scratch_bytes,), np.uint8), call.empty((launches.CARRY,), np.uint8)
        batch.tally(call.device, call.stream, window.data.ptr, memory.data.ptr, carry.data.ptr)
        counts = call.fetch(memory[: launches.COUNTS]).view(np.uint64)
        return Piece(state=(state[0] + counts, call.fetch(carry).tobytes()))

    def code(box: Box, carry: bytes) -> Piece:
        ((scan, report),) = _code(call, [part(box)], huffman, carry)
        landed = call.host_result((report.length,), np.uint8)
        return Piece([(landed, scan)], report.carry, lambda: scans.append(landed))

    if recipe.optimize:
        huffman = launches.optimal_tables(run("counting symbols", tally, (0, NO_CARRY))[0])
    run("encoding", code, NO_CARRY)
    file, rest = host_file(_header(picture, opening, huffman), sum(map(len, scans)), call.library)
    np.concatenate(scans, out=rest)
    return file


def _needs(picture: Picture, strip: Strip) -> int:
    """What `_code` takes for a strip, but for a second try."""
    return strips.read_needs(picture, strip) + launches.most_bytes(strip, picture.recipe.optimize) + 3 * GRAIN


def _code(
    call: CudaCall,
    parts: Sequence[Part],
    huffman: HuffmanTables | None,
    carry: bytes = NO_CARRY,
    room: int | None = None,
) -> list[tuple[Array, Report]]:
    """Each strip's scan, with these tables or its own optimal ones. One wait serves them all."""
    before = [0, *itertools.accumulate([launches.report_bytes(picture.recipe, huffman) for picture, _ in parts])]
    reports, started = call.empty((before[-1],), np.uint8), []
    codes = call.read(launches.code_table(huffman)).data.ptr if huffman and huffman != tables.STANDARD else 0
    for at, (picture, strip) in enumerate(parts):
        window = strips.read(call, picture, strip)
        batch = Batch.of(picture.recipe, strip, window, huffman, carry=carry, room=room)
        memory = call.empty((batch.scratch_bytes,), np.uint8)
        addresses = window.data.ptr, memory.data.ptr, reports.data.ptr + before[at]
        batch.encode(call.device, call.stream, *addresses, codes)
        started.append((batch, memory))
    coded, data = [], call.fetch(reports).tobytes()
    for at, (batch, memory) in enumerate(started):
        (report,) = batch.reports(data[before[at] : before[at + 1]])
        if report.length <= batch.room:
            coded.append((memory[batch.zeros : batch.zeros + report.length], report))
        else:
            coded += _code(call, [parts[at]], report.huffman, carry, report.length)
    return coded


def _header(picture: Picture, opening: bytes, huffman: HuffmanTables) -> bytes:
    return opening + headers.baseline(picture.recipe, picture.height, picture.width, huffman)


def host_file(header: bytes, length: int, library: str | None) -> tuple[Any, HostArray]:
    """A file that lacks its scan, and the array to write that through."""
    if not library:
        return arrays.new_bytes(header, length)
    file = np.empty(len(header) + length, np.uint8)
    file[: len(header)] = np.frombuffer(header, np.uint8)
    return file, file[len(header) :]
