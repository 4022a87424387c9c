"""Passes that solve points: which windows of the images a piece needs, and what it costs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from surefoot.dic import rules, splines
from surefoot.dic.images import Image
from surefoot.dic.matches import MATCH_BYTES, START_BYTES, Guide, Matches
from surefoot.dic.points import Grid, Points, compact_order
from surefoot.dic.rules import Method
from surefoot.runtime import boxes, pieces
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call, Kept

MOST_POINTS = 100_000  # a piece: enough to fill a large GPU, few enough that downloads hide behind the next piece
SMALL_IMAGE = 2**20  # pixels that cost less to prepare than to plan around
GUIDE_BYTES = 128  # a node, while a piece finds its window and its starts

Coordinates = tuple[HostArray, HostArray]  # any number of x, and of y


def backend(call: Call) -> Any:
    return call.backend("surefoot.dic")


class Solver:
    """Solves points of one pair of images.

    The images are prepared whole if that fits and pays; otherwise each piece prepares its own windows. A point's
    answer is the same either way, since all that it may read lies within a fixed distance of its start.
    """

    def __init__(self, call: Call, reference: Image, deformed: Image, degree: int) -> None:
        self.call, self.reference, self.deformed, self.degree = call, reference, deformed, degree
        self._kernels = backend(call)
        self.before: Kept[Any] = Kept()  # The prepared images, which solvers that share one may share too.
        self.after: Kept[Any] = Kept()

    @property
    def prepared(self) -> bool:
        return self.before.value is not None and self.after.value is not None

    def expect(self, points: Points, method: Method, least_read: float = 0.25) -> None:
        """Prepare the whole images, if these points will read at least that share of them."""
        x0, y0, x1, y1 = points.extent
        side = 2 * method.reach
        read = min((x1 - x0 + side) * (y1 - y0 + side), points.size * side**2)
        windows = boxes.whole(self.reference.shape), boxes.whole(self.deformed.shape)
        if boxes.volume(windows[0]) <= max(read / least_read, SMALL_IMAGE):
            self._keep(windows)

    def solve_piece(self, starts: Array, method: Method) -> tuple[Array, Array]:
        """Within a piece, from starts on the device to values and codes there. Starts whose u is NaN get neither."""
        if self.prepared:
            return self._kernels.refine(self.call, self._planes_of(self.before.value, self.after.value), starts, method)
        listed, found = self.call.fetch(starts), Matches.empty((len(starts),))
        wanted = np.flatnonzero(~np.isnan(listed[:, 2]))
        self.call.charge(self.call.if_cpu(len(starts) * (2 * START_BYTES + 3 * MATCH_BYTES)))
        found.store(wanted, self.solve_list("correlating", listed[wanted], method))
        return self.call.read(found.values), self.call.read(found.codes)

    def solve_grid(self, grid: Grid, guide: Guide, method: Method, binning: int, out: Matches) -> None:
        """Solve every point of a grid from a guide; with `binning`, after an FFT search around each start."""

        def where(box: Box) -> tuple[Coordinates, Coordinates]:
            part = grid.part(box)
            return part.axes(), guide.destinations(part)

        def starts(box: Box) -> Array:
            part = grid.part(box)
            return self._kernels.guided_starts(self.call, part, guide.serving(part))

        def guide_bytes(box: Box) -> int:
            return GUIDE_BYTES * boxes.volume(guide.lattice.cells_under(grid.part(box)))

        self._run("correlating", out, method, binning, where, starts, guide_bytes)

    def solve_list(self, stage: str, starts: HostArray, method: Method, binning: int = 0) -> Matches:
        """Solve a batch of scattered points."""
        order = None if self.prepared else compact_order(starts[:, :2])
        listed, found = starts if order is None else starts[order], Matches.empty((len(starts),))

        def where(box: Box) -> tuple[Coordinates, Coordinates]:
            x, y, u, _, _, v, _, _ = listed[box].T
            return (x, y), (x + u, y + v)

        self._run(stage, found, method, binning, where, lambda box: self.call.read(listed[box]), lambda box: 0)
        if order is not None:
            found.store(order, Matches(found.values.copy(), found.codes.copy()))
        return found

    def _run(
        self,
        stage: str,
        out: Matches,
        method: Method,
        binning: int,
        where: Callable[[Box], tuple[Coordinates, Coordinates]],
        starts: Callable[[Box], Array],
        start_bytes: Callable[[Box], int],
    ) -> None:
        if binning:
            method = replace(method, trusted_drift=0.0)  # A search finds the best of many chances.
        search = (rules.FFT_SIZE // 2 + 2) * binning
        # Two more pixels: for the gradient in the reference, and for rounding in the deformed image.
        spline = splines.HALF_LENGTH[self.degree] + splines.SAMPLE_REACH
        halos = max(method.radius, search) + 2, method.reach + search + spline + 2

        def windows(box: Box) -> tuple[Box, Box]:
            centres, destinations = where(box)
            return _window(centres, halos[0], self.reference), _window(destinations, halos[1], self.deformed)

        def needs(box: Box) -> int:
            count = boxes.volume(box)
            points = count * (2 * START_BYTES + MATCH_BYTES) + self._kernels.scratch_bytes(self.call, method, count)
            return points + start_bytes(box) + (0 if self.prepared else self._plane_bytes(windows(box)))

        def too_large(box: Box) -> bool:
            count = boxes.volume(box)
            if count > MOST_POINTS or self.prepared:
                return count > MOST_POINTS
            return boxes.volume(windows(box)[1]) > max(count * (4 * halos[1]) ** 2, SMALL_IMAGE // 4)

        def compute(box: Box, state: None) -> pieces.Piece:
            sides = (self.before.value, self.after.value) if self.prepared else self._prepare(windows(box))
            planes = self._planes_of(*sides)
            guesses = starts(box)
            if binning:
                guesses = self._kernels.search(self.call, planes, guesses, binning)
            found = self._kernels.refine(self.call, planes, guesses, method)
            targets = out.values[:, *box], out.codes[:, *box]
            return pieces.Piece([(to, part.reshape(to.shape)) for to, part in zip(targets, found, strict=True)])

        steps = (2 * method.radius + 1) ** 2 * method.max_iterations + (rules.FFT_SIZE * binning) ** 2
        # Whole rows are the quickest to write; square pieces have the least halo.
        pieces.run(self.call, pieces.Pass(stage, out.status.shape, needs, compute, steps, too_large, self.prepared))

    def _plane_bytes(self, windows: tuple[Box, Box]) -> int:
        return self._kernels.plane_bytes(self.reference, self.deformed, windows)

    def _keep(self, windows: tuple[Box, Box]) -> None:
        """Either image is of use only with the other, so the first needs room for both."""
        call, kernels, count = self.call, self._kernels, self._plane_bytes(windows)
        if self.after.value is None:
            self.after = call.keep(
                count, lambda: kernels.prepare_deformed(call, self.deformed, windows[1], self.degree)
            )
        if self.before.value is None and self.after.value is not None:
            self.before = call.keep(count // 2, lambda: kernels.prepare_reference(call, self.reference, windows[0]))

    def _prepare(self, windows: tuple[Box, Box]) -> tuple[Any, Any]:
        before = self._kernels.prepare_reference(self.call, self.reference, windows[0])
        return before, self._kernels.prepare_deformed(self.call, self.deformed, windows[1], self.degree)

    def _planes_of(self, before: Any, after: Any) -> Any:
        return self._kernels.planes_of(before, after, self.degree)


def _window(coordinates: Coordinates, halo: int, image: Image) -> Box:
    """Around all coordinates that are numbers. Those outside the image count as on its edge."""
    sides = []
    for values, size in zip(reversed(coordinates), image.shape, strict=True):
        low, high = (np.nan_to_num(end.reduce(values, axis=None)).clip(0, size - 1) for end in (np.fmin, np.fmax))
        sides.append(slice(int(low), int(high) + 2))
    return boxes.widen(tuple(sides), halo, image.shape)
