"""The decoder's first pass, over a scan's bytes: where each block begins, and its DC value."""

import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

from surefoot.jpeg._gpu import scans
from surefoot.jpeg._gpu.scans import THREADS, IrregularError, Layout
from surefoot.runtime import arrays, pieces
from surefoot.runtime.arrays import Array
from surefoot.runtime.boxes import Box
from surefoot.runtime.cuda import GRAIN, CudaCall
from surefoot.runtime.kernels import Kernel, packed
from surefoot.runtime.pieces import LARGEST_PIECE, Pass, Piece

SPAN = 128  # bytes to a thread
SPAN_BYTES = 24  # of what is noted about each
MARGIN = 32  # bytes that a reader may look past its span: a symbol and what it buffers, all stuffed, and a marker
BLOCKS_PER_BYTE = 4  # at most: a block has a DC and an AC code
ROUNDS_AT_ONCE = 4  # at most, between two waits
# Where decoders never fall into step, the truth creeps on by one span a pass. After this many the CPU is quicker.
MOST_PASSES, PASSES_PER_TILE = 2048, 4
STEPS_PER_SPAN = 8 * SPAN * 16  # a symbol a bit, decoded over and over

_FILE, _CONSTANTS = Path(__file__).with_name("index.cu"), scans.CONSTANTS | {"SPAN": SPAN}
FIND_END, FIND_LEADERS, SETTLE, INDEX_BLOCKS = (
    Kernel(_FILE, name, constants=_CONSTANTS) for name in ("find_end", "find_leaders", "settle", "index_blocks")
)


class Report(NamedTuple):
    """The kernels' struct. Its first four members are the carry."""

    position: int = 0
    k_and_phase: int = 0
    blocks: int = 0
    predictors: int = 0
    counter: int = 0
    end: int = 0
    latest: int = 0
    restarts: int = 0
    unsettled: int = 0
    irregular: int = 0
    finished: int = 0


_REPORT, _CARRY = struct.Struct("IIQQQ6I"), struct.Struct("IIQQ")


def index(call: CudaCall, layout: Layout, data: Array, entries: Array) -> int:
    """Fill in an entry for each block of a scan, and return where the scan ends in the file."""
    start = layout.scan.start

    def most_blocks(box: Box) -> int:
        return min(layout.blocks, BLOCKS_PER_BYTE * SPAN * (box[0].stop - box[0].start + 1))

    def needs(box: Box) -> int:
        count = box[0].stop - box[0].start
        staged = arrays.on_host(entries) * (count * SPAN + MARGIN + entries.itemsize * most_blocks(box))
        return staged + (SPAN_BYTES + 1) * count + 8 * scans.LOOKUP_BYTES + 6 * GRAIN

    def too_large(box: Box) -> bool:
        return (box[0].stop - box[0].start) * SPAN > LARGEST_PIECE

    def compute(box: Box, before: Report) -> Piece:
        if before.finished:
            return Piece(state=before)
        count, origin = box[0].stop - box[0].start, start + box[0].start * SPAN
        part = call.read(data[origin : origin + count * SPAN + MARGIN])
        staged = arrays.on_host(entries)
        target = call.empty((most_blocks(box),), entries.dtype) if staged else entries[before.blocks :]
        after = _index_window(call, layout, part, origin, count, before, target)
        if after.irregular or not (after.finished or count * SPAN < after.end):
            raise IrregularError
        writes = [(entries[before.blocks : after.blocks], target[: after.blocks - before.blocks])] if staged else []
        position, restarts = after.position - 8 * count * SPAN, before.restarts + after.restarts
        return Piece(writes, after._replace(position=position, restarts=restarts, end=origin + after.end))

    shape = (-(-(len(data) - start) // SPAN),)
    work = Pass("finding blocks", shape, needs, compute, STEPS_PER_SPAN, too_large, in_order=True, state=Report())
    last: Report = pieces.run(call, work)
    if not last.finished or last.restarts != (layout.blocks - 1) // layout.interval:
        raise IrregularError
    return last.end


def _index_window(
    call: CudaCall, layout: Layout, part: Array, origin: int, count: int, before: Report, entries: Array
) -> Report:
    """Settle `count` spans, and write their blocks' entries."""
    window, tiles = scans.window(part, origin), -(-count // THREADS)
    shared = window, layout.argument(), call.read(layout.lookups()), packed(_CARRY.pack(*before[:4])), np.int32(count)
    report = call.read(np.frombuffer(_REPORT.pack(*Report(end=len(part))), np.uint8))
    notes = call.empty((count * SPAN_BYTES,), np.uint8), call.empty((2, tiles + 1), np.uint64), report
    flat_bits, rounds, passes = layout.flat_bits(), range(min(tiles, 2)), 0
    call.launch(FIND_END, -(-len(part) // 16), window, np.int32(tiles), *notes[1:])
    call.launch(FIND_LEADERS, count, window, np.int32(count), np.uint32(flat_bits), *notes, block=THREADS)
    while passes < MOST_PASSES + PASSES_PER_TILE * tiles:
        for number in rounds:
            call.launch(SETTLE, count, *shared, np.int32(number), np.uint32(flat_bits), *notes, block=THREADS)
        call.launch(INDEX_BLOCKS, count, *shared, *notes, entries, block=THREADS)
        after = Report(*_REPORT.unpack(call.fetch(report).data))
        if not after.unsettled:
            return after
        last_change, its_passes = divmod(after.latest, 256)
        if last_change < rounds[-1]:
            flat_bits = 0  # What repeats was not flat.
        passes += len(rounds) * its_passes
        rounds = range(rounds.stop, rounds.stop + min(2 * len(rounds), ROUNDS_AT_ONCE))
    raise IrregularError
