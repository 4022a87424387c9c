"""The passes that cut a dense array into leaves."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from surefoot.io.volumes import Volume
from surefoot.primitives import piece, spans
from surefoot.runtime import boxes, pieces
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call
from surefoot.runtime.errors import InputError
from surefoot.runtime.pieces import LARGEST_PIECE, Pass, Piece
from surefoot.voxels import cells, passes, placement, tasks
from surefoot.voxels.cells import EDGE
from surefoot.voxels.channels import FLOAT32, INT32, DType
from surefoot.voxels.tasks import Criterion
from surefoot.voxels.tiles import Tiles
from surefoot.voxels.topology import Topology

# The sorted keys of the leaves; the keys and values of the tiles; and the least finite value.
Survey = tuple[HostArray, HostArray, HostArray, float]


class Cutter:
    """Two passes over the array's cells: one counts, and one fills."""

    def __init__(self, call: Call, source: Array | Volume, stored: DType) -> None:
        self.call, self.kernels, self.stored = call, placement.backend(call), stored
        self.sizes, self.item = source.shape[:3], source.shape[3:]
        self.shape = tuple(-(-size // EDGE) for size in self.sizes)
        self.source: Callable[[], Any] = (
            (lambda: source) if isinstance(source, Volume) else placement.held(call, source)
        )
        self.value_bytes = stored.itemsize * math.prod(self.item)

    def would_decode_often(self) -> bool:
        return self.source().whole_slices and self._largest() > self.call.ledger.room

    def survey(self, criterion: Criterion) -> Survey:
        call, kernels, none = self.call, self.kernels, np.empty(0, np.int64)
        found = [(none, none, np.empty((0, *self.item), self.stored), math.inf)]

        def needs(box: Box) -> int:
            marks = math.prod(size + 2 for size in boxes.shape_of(box)) + boxes.volume(box) * (1 + self.value_bytes)
            checking = piece.total_bytes(call, cells.VOXELS * boxes.volume(box)) if self._may_not_fit() else 0
            return self._window_bytes(box, 0) + marks + checking

        def compute(box: Box, state: None) -> Piece:
            window, shape = self._read(self._voxels(box, 0)), boxes.shape_of(box)
            if self._may_not_fit():
                _check_range(call, window, self.stored)
            touched, flat = kernels.zeros(call, tuple(size + 2 for size in shape), bool), call.empty(shape, bool)
            firsts = call.empty((*shape, *self.item), self.stored)
            lowest = kernels.survey_dense(call, window, criterion, touched, flat, firsts)
            around, flat = boxes.widen(box, 1, self.shape), call.fetch(flat)
            marks = call.fetch(touched)[boxes.within(around, tuple(slice(side.start - 1, None) for side in box))]
            values = call.fetch(firsts)[flat] if flat.any() else found[0][2]
            found.append((_keys(marks, around), _keys(flat, box), values, lowest))
            return Piece()

        self._run("surveying", needs, compute)
        touched, flat, values, lowest = zip(*found, strict=True)
        marked, solid = cells.distinct(*touched), np.concatenate(flat)
        return np.delete(marked, cells.positions(marked, solid)), solid, np.concatenate(values), min(lowest)

    def cut(self, criterion: Criterion, keys: HostArray, solid: Tiles, background: Any) -> tuple[Topology, Array]:
        call, halo = self.call, 0 if criterion.threshold is None else tasks.MARGIN
        leaves, topology = passes.new_leaves(call, len(keys), background), placement.new_topology(call, keys, solid)
        results, in_place = (leaves, topology.masks), spans.is_local(call, leaves)
        leaf_bytes = 20 + (0 if in_place else cells.VOXELS * self.value_bytes + placement.TOPOLOGY_BYTES)
        listing, whole = _Listing(keys, self.shape), boxes.whole(self.shape)

        def needs(box: Box) -> int:
            count = len(keys) if box == whole else len(listing.within(box))
            return count and self._window_bytes(box, halo) + count * leaf_bytes

        def compute(box: Box, state: None) -> Piece:
            if not needs(box):
                return Piece()
            voxels = self._voxels(box, halo)
            cut = partial(self.kernels.cut_leaves, call, self._read(voxels), criterion)
            if box == whole and call.device.gpu is not None:  # The CPU is quicker in the array's order.
                parts = [spans.destination(call, result) for result in results]
                cut(call.read(topology.keys), None, *(part for part, _ in parts))
                return Piece([write for _, writes in parts for write in writes])
            places = listing.within(box)
            corners = call.read(listing.origins[places] - np.array([side.start for side in voxels[::-1]], np.int32))
            if in_place:
                cut(corners, call.read(places), *results)
                return Piece()
            staged = [call.empty((len(places), *result.shape[1:]), result.dtype) for result in results]
            cut(corners, None, *staged)
            landed = [np.empty(part.shape, part.dtype) for part in staged]
            return Piece(list(zip(landed, staged, strict=True)), then=partial(_scatter, call, results, places, landed))

        self._run("making leaves", needs, compute)
        return topology, leaves

    def _run(self, stage: str, needs: Callable[[Box], int], compute: Callable[[Box, None], Piece]) -> None:
        work = Pass(stage, self.shape, needs, compute, cells.VOXELS, in_order=True, largest=self._largest())
        pieces.run(self.call, work)

    def _largest(self) -> int:
        """Slices that decode only whole are read a layer of cells at a time, however large that is."""
        if not getattr(self.source(), "whole_slices", False):
            return LARGEST_PIECE
        layer = (EDGE + 2 * tasks.MARGIN) * math.prod(self.source().shape[1:]) * self.source().dtype.itemsize
        leaves = math.prod(self.shape[1:]) * cells.VOXELS * self.value_bytes
        return 3 * self.call.footprint(layer + leaves + self.source().scratch_bytes)

    def _voxels(self, box: Box, halo: int) -> Box:
        return boxes.widen(tuple(slice(EDGE * side.start, EDGE * side.stop) for side in box), halo, self.sizes)

    def _window_bytes(self, box: Box, halo: int) -> int:
        source, voxels = self.source(), self._voxels(box, halo)
        count = boxes.volume(voxels) * math.prod(self.item) * source.dtype.itemsize
        if isinstance(source, Volume):
            return count + self.call.if_cpu(source.scratch_bytes)
        return count if passes.row_bytes(self.call, source[voxels]) else 0

    def _read(self, voxels: Box) -> Array:
        if isinstance(source := self.source(), Volume):
            count = boxes.volume(voxels) * math.prod(self.item) * source.dtype.itemsize
            self.call.charge(self.call.if_cpu(count + source.scratch_bytes))
        return self.call.read(source[voxels])

    def _may_not_fit(self) -> bool:
        return self.stored != FLOAT32 and not np.can_cast(self.source().dtype, self.stored)


class _Listing:
    """Leaves in the array's own order, in which each piece is one run."""

    def __init__(self, keys: HostArray, shape: tuple[int, ...]) -> None:
        self._keys, self._shape = keys, shape

    @cached_property
    def origins(self) -> HostArray:
        return cells.origins_of(self._keys)

    @cached_property
    def _order(self) -> tuple[HostArray, HostArray]:
        numbers = np.ravel_multi_index(tuple(self.origins.T[::-1] // EDGE), self._shape)
        order = np.argsort(numbers)
        return order, numbers[order]

    def within(self, box: Box) -> HostArray:
        order, numbers = self._order
        first, last = np.ravel_multi_index([(side.start, side.stop - 1) for side in box], self._shape)
        return order[slice(*np.searchsorted(numbers, [first, last + 1]))]


def _keys(marks: HostArray, box: Box) -> HostArray:
    """Of the marked cells of a box, in the array's order."""
    if not marks.any():
        return np.empty(0, np.int64)
    low, high = zip(*((EDGE * side.start, EDGE * side.stop - 1) for side in box[::-1]), strict=True)
    return cells.in_box(low, high)[marks]


def _scatter(call: Call, results: tuple[HostArray, ...], places: HostArray, landed: list[HostArray]) -> None:
    def work(start: int, stop: int) -> None:
        for result, rows in zip(results, landed, strict=True):
            result[places[start:stop]] = rows[start:stop]

    call.spread(work, len(places), least=1024)


def _check_range(call: Call, window: Array, stored: DType) -> None:
    limits = np.iinfo(stored) if stored == INT32 else np.finfo(stored)
    low, high = piece.extremes(call, window.reshape(-1)).tolist()
    if stored != INT32 and not math.isfinite(high - low):  # NaN and infinities fit, but hide the other values.
        finite = (plane[np.isfinite(plane)] for plane in call.fetch(window))
        lows, highs = zip(*((float(some.min(initial=0)), float(some.max(initial=0))) for some in finite), strict=True)
        low, high = min(lows), max(highs)
    if low < float(limits.min) or high > float(limits.max) or (stored == INT32 and math.isnan(low)):
        raise InputError(f"array has values from {low} to {high}, which {stored} cannot hold: give dtype='float32'")
