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
# A decoder may never fall into step on data that repeats, as in a flat area. Then the truth creeps on by one thread
# block a round, and after this many the CPU is quicker.
MOST_ROUNDS = 16
STEPS_PER_SPAN = 8 * SPAN * 16  # a symbol a bit, decoded over and over

_FILE, _CONSTANTS = Path(__file__).with_name("index.cu"), scans.CONSTANTS | {"SPAN": SPAN}
FIND_END, SETTLE, INDEX_BLOCKS = (
    Kernel(_FILE, name, constants=_CONSTANTS) for name in ("find_end", "settle", "index_blocks")
)


class Report(NamedTuple):
    """The kernels' struct. Its first four members are the carry."""

    position: int = 0
    k_and_phase: int = 0
    blocks: int = 0
    predictors: int = 0
    counter: int = 0
    end: int = 0
    restarts: int = 0
    unsettled: int = 0
    irregular: int = 0
    finished: int = 0


_REPORT, _CARRY = struct.Struct("IIQQQ5I4x"), struct.Struct("IIQQ")


def index(call: CudaCall, layout: Layout, data: Array, entries: Array) -> int:
    """Fill in an entry for each block of a scan, and return where the scan ends in the file."""
    start, scan = layout.scan.start, layout.argument()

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
        window, tiles = scans.window(part, origin), -(-count // THREADS)
        shared = window, scan, call.read(layout.lookups()), packed(_CARRY.pack(*before[:4])), np.int32(count)
        report = call.read(np.frombuffer(_REPORT.pack(*Report(end=len(part))), np.uint8))
        notes = call.empty((count * SPAN_BYTES,), np.uint8), call.empty((2, tiles + 1), np.uint64), report
        call.launch(FIND_END, -(-len(part) // 16), window, report)
        for done in range(MOST_ROUNDS):
            call.launch(SETTLE, count, *shared, np.int32(done == 0), *notes, block=THREADS)
            if done % 2 or tiles == 1:
                call.launch(INDEX_BLOCKS, count, *shared, *notes, target, block=THREADS)
                if not (after := Report(*_REPORT.unpack(call.fetch(report)))).unsettled:
                    break
        if after.unsettled or after.irregular or not (after.finished or count * SPAN < after.end):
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
