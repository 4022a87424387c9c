"""The pass that runs a cascade on every window of a batch of images."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from surefoot.haar.detection import sweeps
from surefoot.haar.detection.programs import Program
from surefoot.haar.detection.pyramids import Pyramid
from surefoot.haar.detection.sweeps import WORD, Sweep, Windows
from surefoot.haar.pixels import Images
from surefoot.primitives import piece
from surefoot.runtime import boxes, pieces
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call
from surefoot.runtime.pieces import Pass, Piece


class Hits(NamedTuple):
    """The windows of one piece that passed every stage."""

    sweep: Sweep
    first_image: int
    indices: HostArray  # of the mask's words that have any
    words: HostArray
    scores: HostArray | None = None

    @property
    def total(self) -> int:
        return int(np.bitwise_count(self.words).sum())

    def bits(self) -> HostArray:
        """Their places in the mask."""
        bits = np.flatnonzero(_flags(self.words))
        return self.indices[bits // WORD] * WORD + bits % WORD

    def windows(self) -> Windows:
        return self.sweep.windows(self.bits(), self.first_image)

    def some(self, ranks: HostArray) -> Windows:
        """Those with these ranks among the piece's hits, without listing the others."""
        ends = np.cumsum(np.bitwise_count(self.words), dtype=np.int64)
        at = np.searchsorted(ends, ranks, side="right")
        later = np.cumsum(_flags(self.words[at])[:, ::-1], axis=1, dtype=np.uint8) >= (ends[at] - ranks)[:, None]
        return self.sweep.windows(self.indices[at] * WORD + later.sum(axis=1) - 1, self.first_image)


def search(
    call: Call, program: Program, images: Images, pyramid: Pyramid, take: Callable[[Hits], None], *, scores: bool
) -> None:
    """Hand `take` each piece's hits, in order."""
    backend = call.backend("surefoot.haar.detection")
    rows, in_place = int(pyramid.down.sum()), images.in_place(call)

    def planned(box: Box) -> tuple[int, Sweep]:
        count = boxes.shape_of(box)[0]
        return count, sweeps.plan(pyramid, box[1].start, box[1].stop, in_place or count > 1)

    def needs(box: Box) -> int:
        count, sweep = planned(box)
        # Every window may be a hit, whose sum is then picked out by its index.
        sums = scores * 3 * 8 * WORD * count * sweep.words
        return images.needs(call, count, sweep.source_height) + backend.needs(call, program, sweep, count) + sums

    def compute(box: Box, state: None) -> Piece:
        count, sweep = planned(box)
        sums = call.empty((count * sweep.words * WORD,), np.int64) if scores else None
        source = images.read(call, box[0], sweep.source_rows)
        hits = Hits(sweep, box[0].start, *backend.scan(call, program, sweep, source, sums))
        if scores:
            hits = hits._replace(scores=program.scores(call.fetch(piece.gather(call, sums, call.read(hits.bits())))))
        return Piece(then=partial(take, hits))

    windows, pixels = float(pyramid.across @ pyramid.down), float(pyramid.sizes.prod(axis=1).sum())
    steps = (windows * program.steps / backend.WINDOWS_AT_ONCE + pixels) / max(rows, 1)
    pieces.run(call, Pass("detecting", (images.shape[0], rows), needs, compute, max(steps, 1), in_order=True))


def _flags(words: HostArray) -> HostArray:
    return np.unpackbits(words.view(np.uint8), bitorder="little").view(bool).reshape(-1, WORD)
