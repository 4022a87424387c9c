"""One stage's windows and features on the device, and the search among them for the best feature."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from surefoot.haar.features.values import padded
from surefoot.haar.training import rules
from surefoot.runtime import boxes, pieces
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call
from surefoot.runtime.errors import OutOfMemoryError
from surefoot.runtime.pieces import Pass, Piece
from surefoot.runtime.sizes import format_bytes

HOST_BYTES = 96  # of a window, while a stage is boosted
STEPS_OF_A_STORED_BIN = 1 / 8


class Samples:
    """The positives and then the negatives, each padded as `rules` says. Bins are kept as far as the budget goes."""

    def __init__(self, call: Call, positives: HostArray, negatives: HostArray, grids: HostArray) -> None:
        self.call, self._backend = call, call.backend("surefoot.haar.training")
        self.positives = padded(len(positives), rules.SAMPLE)
        self.count = self.positives + padded(len(negatives), rules.SAMPLE)
        self._real = slice(len(positives)), slice(self.positives, self.positives + len(negatives))
        self.grids, self.scales = call.read(grids), call.empty((self.count,), np.float32)
        self.tables = call.backend("surefoot.haar.features").Tables(call, self.count, *positives.shape[1:])
        self._values = call.empty((self.count, 1), np.int32)
        self._tabulate(positives, 0)
        self._tabulate(negatives, self.positives)
        self._scales = self._unpadded(self.scales)
        group = self._backend.GROUP * self.count
        self._groups = -(-len(grids) // self._backend.GROUP)
        kept = min(self._groups, max(call.ledger.room * 5 // 8 - call.footprint(0), 0) // group)
        self._bins = call.keep(kept * group, lambda: self._binned(kept))

    def best_feature(self, weights: HostArray) -> int:
        """`weights` are int32, for each window but the padding."""
        spread = np.zeros(self.count, np.int32)
        spread[self._real[0]], spread[self._real[1]] = weights[self._real[0]], weights[self._real[0].stop :]
        kept = 0 if self._bins.value is None else len(self._bins.value)
        key = max(self._search(0, kept, spread, stored=True), self._search(kept, self._groups, spread, stored=False))
        return rules.LAST_NUMBER - (key & rules.LAST_NUMBER)

    def values(self, feature: int) -> HostArray:
        """The float32 that the detector holds against a stump's threshold."""
        self.tables.evaluate(self.grids[feature : feature + 1], self._values, balanced=True)
        return self._unpadded(self._values).astype(np.float32) * self._scales

    def _unpadded(self, array: Array) -> HostArray:
        flat = self.call.fetch(array).ravel()
        return np.concatenate([flat[own] for own in self._real])

    def _tabulate(self, windows: HostArray, first: int) -> None:
        run_bytes = rules.SAMPLE * windows[0].size

        def compute(box: Box, state: None) -> Piece:
            start, stop = box[0].start * rules.SAMPLE, box[0].stop * rules.SAMPLE
            some = windows[start:stop]
            if stop > len(windows):
                self.call.charge(self.call.if_cpu(boxes.volume(box) * run_bytes))
                some = windows.take(range(start, stop), axis=0, mode="wrap")
            self.tables.fill(self.call.read(some), first + start, self.scales)
            return Piece()

        runs = (-(-len(windows) // rules.SAMPLE),)
        pieces.run(self.call, Pass("tabulating", runs, lambda box: boxes.volume(box) * run_bytes, compute, run_bytes))

    def _binned(self, groups: int) -> Array:
        bins = self.call.empty((groups, self._backend.GROUP * self.count), np.uint8)

        def compute(box: Box, state: None) -> Piece:
            self._backend.fill_bins(self.call, self, box[0], bins)
            return Piece()

        pieces.run(self.call, Pass("binning", (groups,), lambda box: 0, compute, bins.shape[1]))
        return bins

    def _search(self, first: int, stop: int, weights: HostArray, *, stored: bool) -> int:
        def bins() -> Any:
            return self._bins.value if stored else None  # They may be given up at any time.

        def needs(box: Box) -> int:
            return self._backend.search_needs(self.call, self, boxes.volume(box), bins() is not None)

        def compute(box: Box, best: int) -> Piece:
            groups = slice(first + box[0].start, first + box[0].stop)
            return Piece(state=max(best, self._backend.search(self.call, self, groups, bins(), weights)))

        steps = self._backend.GROUP * self.count * (STEPS_OF_A_STORED_BIN if stored else 1)
        return pieces.run(self.call, Pass("choosing a feature", (stop - first,), needs, compute, steps, state=0))


@contextmanager
def prepared(call: Call, positives: HostArray, negatives: HostArray, grids: HostArray) -> Iterator[Samples]:
    count, height, width = len(positives) + len(negatives), *positives.shape[1:]
    on_host = count * HOST_BYTES + positives.nbytes + negatives.nbytes + grids.nbytes
    tables = 4 * (count + 2 * rules.SAMPLE) * ((height + 1) * (width + 1) + 2)
    if (needed := tables + (call.if_cpu(on_host) or grids.nbytes)) > call.ledger.room:
        raise OutOfMemoryError(
            f"a stage of {count:,} windows needs {format_bytes(needed)} of working memory on {call.device.name}, but "
            f"the budget is {format_bytes(call.ledger.budget)}: raise memory= (--memory, SUREFOOT_MEMORY) if it is "
            "set, or train on fewer or smaller windows"
        )
    with call.host_scratch(on_host), call.scratch(), call.quietly():
        try:
            yield Samples(call, positives, negatives, grids)
        finally:
            call.drop_kept()
