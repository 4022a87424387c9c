"""The two passes over bundles: one counts their features, and the other writes them where the counts say."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from surefoot.haar.pixels import Images
from surefoot.haar.strong import strips
from surefoot.haar.strong.strips import FEATURE, Layout, Task
from surefoot.primitives import piece, spans
from surefoot.runtime import pieces
from surefoot.runtime.arrays import Array
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call
from surefoot.runtime.ledger import Arena
from surefoot.runtime.pieces import Pass, Piece

LEAST_STAGED = 1024  # features on their way to the host, for which each piece leaves room

# Each bundle's end: the number of features up to its last. Given the span, it gives None if they are no longer held.
Ends = Callable[[slice], Array | None]


def lay_out(call: Call, images: Images) -> Layout:
    return strips.lay_out(*images.shape[1:], call.backend("surefoot.haar.strong").BUNDLE_BOXES)


class Search:
    """Both passes, for a ``with`` statement. The images of the latest piece stay prepared: a large one takes many."""

    def __init__(self, call: Call, images: Images, layout: Layout, threshold: float) -> None:
        self.call, self.images, self.layout = call, images, layout
        self.threshold = min(threshold, strips.HIGHEST_THRESHOLD)
        self.backend = call.backend("surefoot.haar.strong")
        self._arena = Arena()
        self._held: slice | None = None
        self._prepared: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._let_go()

    def count(self, span: slice, into: Ends, *, every: int = 1) -> int:
        """The number of features in a span. The end of `every` so many bundles, counted from its start, goes `into`."""

        def compute(part: slice, done: int) -> Piece:
            ends, total = self._ends(part, done)
            first, stop = part.start - span.start, part.stop - span.start
            target = into(slice(first // every, stop // every))
            wanted = target is not None and len(target)
            return Piece([(target, ends[every - 1 - first % every :: every])] if wanted else [], total)

        def needs(bundles: int) -> int:
            return self._counting_bytes(bundles) + (8 * (bundles // every + 1) if every > 1 else 0)

        return self._run("counting features", span, needs, compute, 0)

    def fill(self, span: slice, known: Ends, features: Array, *, before: int = 0, origin: int = 0) -> None:
        """Write the features from number `origin` on. `before` is the number of the span's first."""
        call, in_place = self.call, spans.is_local(self.call, features)

        def compute(part: slice, done: int) -> Piece:
            prepared, task = self._prepare(part)
            ends = known(part)
            ends, total = self._ends(part, done) if ends is None else (call.read(ends), int(call.fetch(ends[-1:])[0]))
            first, stop = max(done, origin), min(total, origin + len(features))

            def write(some: slice, state: None) -> Piece:
                out, writes = spans.destination(call, features[first - origin :][some])
                self.backend.fill(call, prepared, task, ends, done, first + some.start, out)
                return Piece(writes)

            if first < stop and in_place:
                write(slice(0, stop - first), None)
            elif first < stop:  # One bundle alone may hold more than the budget.
                with call.quietly():
                    spans.run(call, "fetching features", stop - first, lambda count: count * FEATURE.itemsize, write)
            return Piece(state=total)

        def needs(bundles: int) -> int:
            staged = 0 if in_place else call.footprint(max(bundles, LEAST_STAGED) * FEATURE.itemsize)
            return self._counting_bytes(bundles) + staged

        self._run("listing features", span, needs, compute, before)

    def _run(
        self, stage: str, span: slice, needs: Callable[[int], int], compute: Callable[[slice, int], Piece], done: int
    ) -> int:
        call, layout, per_step = self.call, self.layout, self.backend.BOXES_PER_STEP
        most_boxes = per_step * call.device.steps_per_piece(call.threads)

        def part(box: Box) -> slice:
            return slice(span.start + box[0].start, span.start + box[0].stop)

        work = Pass(
            stage,
            (span.stop - span.start,),
            lambda box: needs(box[0].stop - box[0].start) + self._preparing_bytes(layout.images(part(box))),
            lambda box, state: compute(part(box), state),
            steps=max(min(layout.boxes), 1) / per_step,
            too_large=lambda box: layout.boxes_in(part(box)) > most_boxes,  # In a thin image, the kinds' costs differ.
            in_order=True,
            state=done,
        )
        return pieces.run(call, work)

    def _ends(self, span: slice, done: int) -> tuple[Array, int]:
        prepared, task = self._prepare(span)
        counts = self.call.empty((span.stop - span.start,), np.int32)
        self.backend.count(self.call, prepared, task, counts)
        ends, total = piece.scan(self.call, counts, carry=done)
        return ends, int(total)

    def _counting_bytes(self, bundles: int) -> int:
        return 4 * bundles + piece.scan_bytes(self.call, bundles)

    def _prepare(self, span: slice) -> tuple[Any, Task]:
        call, images = self.call, self.layout.images(span)
        if images != self._held:
            self._let_go()
            self._prepared = call.inside(
                self._arena, lambda: self.backend.prepare(call, self.images.read(call, images))
            )
            self._held = images
        before = images.start * self.layout.per_image
        return self._prepared, Task(self.layout, self.threshold, images.start, span.start - before, span.stop - before)

    def _preparing_bytes(self, images: slice) -> int:
        """Beyond what the images that are held give back."""
        if images == self._held:
            return 0
        count, rows, columns = images.stop - images.start, self.layout.rows, self.layout.columns
        needs = self.images.needs(self.call, count, rows) + self.backend.prepared_bytes(count, rows, columns)
        return max(needs - self._arena.bytes, 0)

    def _let_go(self) -> None:
        self._held = self._prepared = None
        self.call.release(self._arena)
