"""Sorting within the budget.

Ranges of keys are chosen so that each fits the budget or holds a single key. Rows are dealt to their range's place in
the result, in order, and then each range is sorted where it lies. So nothing but the result is as large as the input.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from surefoot.primitives import histograms, piece, spans
from surefoot.runtime import pieces
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call
from surefoot.runtime.errors import OutOfMemoryError
from surefoot.runtime.pieces import Pass, Piece

STEPS = 16  # for each key
FEWEST_ROWS = 256  # that a range may be limited to: below that, the tables outgrow the rows
RANGES_PER_CAPACITY = 4  # so that a sample seldom leaves one too full
SAMPLES_PER_RANGE = 4
PARTS = 16  # into which a range that is still too full is cut
RANGE_BYTES = 64  # of tables on the host


@dataclass(frozen=True)
class Moves:
    """Arrays whose rows go to new results, in the order of their keys."""

    call: Call
    keys: Array
    sources: Sequence[Array]
    targets: list[Array]
    bits: int = 64

    def needs(self, count: int) -> int:
        """What sorting `count` rows takes."""
        rows = sum(source.itemsize * math.prod(source.shape[1:]) for source in self.sources)
        keys = 0 if self.sources[0] is self.keys else self.keys.itemsize
        return count * (2 * rows + keys) + piece.order_bytes(self.call, count, self.keys.itemsize)

    def fits(self, count: int, room: int) -> bool:
        brief = count * STEPS <= self.call.device.steps_per_piece(self.call.threads)
        return brief and self.call.footprint(self.needs(count)) <= room

    def read(self, span: slice) -> tuple[Array, list[Array]]:
        """The keys of a span, and its rows."""
        rows = [self.call.read(source[span]) for source in self.sources]
        return rows[0] if self.sources[0] is self.keys else self.call.read(self.keys[span]), rows

    def sort_at_once(self) -> bool:
        """Sort in one piece, which is several times faster, and say whether there was the memory."""
        count = len(self.keys)

        def compute(span: slice, state: None) -> Piece:
            keys, windows = self.read(span)
            order, writes = piece.order(self.call, keys, bits=self.bits), []
            for window, target in zip(windows, self.targets, strict=True):
                out, remaining = spans.destination(self.call, target)
                piece.gather(self.call, window, order, out=out)
                writes += remaining
            return Piece(writes)

        if count and not self.fits(count, self.call.ledger.room):
            return False
        try:
            spans.run(self.call, "sorting", count, self.needs, compute, unit=max(count, 1))
        except OutOfMemoryError:
            return False
        return True


def sort(moves: Moves) -> None:
    """The first source is the keys."""
    call, capacity = moves.call, len(moves.keys) // 2
    while capacity > FEWEST_ROWS and not moves.fits(capacity, min(call.ledger.room // 2, pieces.LARGEST_PIECE)):
        capacity = 3 * capacity // 4
    capacity = max(capacity, FEWEST_ROWS)

    def ranks(keys: Array) -> Array:
        return piece.backend(call).ranks(call, keys, keys.itemsize)

    with call.host_scratch(RANGE_BYTES * RANGES_PER_CAPACITY * math.ceil(len(moves.keys) / capacity)):
        edges, counts, mixed = _ranges(call, moves.keys, capacity, ranks)
        offsets = np.concatenate([[0], np.cumsum(counts)])
        distribute(moves, offsets, edges, ranks)
        placed = Moves(call, moves.targets[0], moves.targets, moves.targets)

        def unsorted(box: Box) -> slice:
            return slice(int(offsets[box[0].start]), int(offsets[box[0].stop if mixed[box].any() else box[0].start]))

        def needs(box: Box) -> int:
            return placed.needs(unsorted(box).stop - unsorted(box).start)

        def compute(box: Box, state: None) -> Piece:
            span = unsorted(box)
            if span.start == span.stop:
                return Piece()
            keys, windows = placed.read(span)
            order = piece.order(call, keys)
            pairs = zip(placed.targets, windows, strict=True)
            return Piece([(target[span], piece.gather(call, window, order)) for target, window in pairs])

        pieces.run(call, Pass("sorting", counts.shape, needs, compute))


def distribute(
    moves: Moves, offsets: HostArray, edges: HostArray, convert: Callable[[Array], Array] | None = None
) -> None:
    """Deal rows to the bins between `edges`, which start at `offsets`. Rows with equal keys keep their order."""
    call, bins = moves.call, len(edges) - 1

    def needs(count: int) -> int:
        tables = piece.histogram_bytes(call, count, bins) + call.if_cpu(32 * bins)
        return moves.needs(count) + (24 if convert else 16) * count + tables

    def compute(span: slice, cursors: HostArray) -> Piece:
        keys, windows = moves.read(span)
        counts = piece.histogram(call, convert(keys) if convert else keys, edges)
        order = piece.order(call, keys, bits=moves.bits)
        call.charge(call.if_cpu(32 * bins + 16 * len(keys)))
        places = np.repeat(cursors - (np.cumsum(counts) - counts), counts)
        places += np.arange(len(places))
        local = call.read(places) if spans.is_local(call, moves.targets[0]) else None
        for window, target in zip(windows, moves.targets, strict=True):  # A retry writes the same rows again.
            rows = piece.gather(call, window, order)
            if local is None:
                target[places] = call.fetch(rows)
            else:
                piece.backend(call).scatter(call, rows, local, target)
        return Piece(state=cursors + counts)

    spans.run(call, "splitting", len(moves.keys), needs, compute, state=offsets[:-1], steps=STEPS)


def _ranges(
    call: Call, keys: Array, capacity: int, ranks: Callable[[Array], Array]
) -> tuple[HostArray, HostArray, HostArray]:
    """Edges between ranks; each range's count; and whether it may hold several keys, and so at most `capacity`."""
    end = 256**keys.itemsize
    starts = {0, *_sample(call, keys[:: capacity // (RANGES_PER_CAPACITY * SAMPLES_PER_RANGE)], ranks)} - {end}
    while True:
        lows = sorted(starts)
        highs = [*lows[1:], end]
        edges = np.array([*lows, end - 1], np.uint64)
        counts = histograms.histogram_in(call, keys, edges, convert=ranks)
        mixed = np.array([high - low > 1 for low, high in zip(lows, highs, strict=True)])
        full = counts > capacity
        if not (full & mixed).any():
            return edges, counts, mixed
        # An empty range joins the one before it, unless that one needs to stay narrow.
        starts -= {lows[at + 1] for at in np.flatnonzero((counts[1:] == 0) & ~full[:-1])}
        for at in np.flatnonzero(full & mixed):
            starts.update(range(lows[at], highs[at], -(-(highs[at] - lows[at]) // PARTS)))


def _sample(call: Call, keys: Array, ranks: Callable[[Array], Array]) -> list[int]:
    """Ranks that cut `keys` evenly. A common one is followed by the next, so that it gets a range to itself."""
    found = np.empty(len(keys), np.uint64)

    def compute(span: slice, state: None) -> Piece:
        found[span] = call.fetch(ranks(call.read(keys[span])))
        return Piece()

    spans.run(call, "sampling", len(keys), lambda count: 16 * count, compute)
    found.sort()
    cuts, repeats = np.unique(found[::SAMPLES_PER_RANGE], return_counts=True)
    return [*map(int, cuts), *(int(cut) + 1 for cut in cuts[repeats > 1])]
