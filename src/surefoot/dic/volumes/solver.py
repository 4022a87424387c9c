"""Passes that solve points: which windows of the volumes a piece needs, and what it costs.

A point reads only voxels within a reach that its start decides, in coordinates relative to its subset. So it gets the
same bits from any windows that hold that reach.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from surefoot.dic import rules, splines
from surefoot.dic.volumes import blockwise, criteria
from surefoot.dic.volumes.criteria import Method
from surefoot.dic.volumes.grids import Grid, column
from surefoot.dic.volumes.scans import Scan
from surefoot.dic.volumes.warps import WARP, VolumeMatches
from surefoot.runtime import boxes, pieces
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call
from surefoot.runtime.sizes import MiB

MOST_POINTS = 2**15  # a piece
MOST_VOXELS = 2**23  # among a piece's points, which then fill a large GPU several times over
LARGEST_PIECE = 480 * MiB  # Halos take much of a piece in three dimensions. Two such stay in a GPU's cache of memory.
FEW_VOXELS = 2**20  # that cost less to prepare than to plan around
POINT_BYTES = 160  # its places, start and match
PLANNING_BYTES = 400  # a point, on the host


def backend(call: Call) -> Any:
    return call.backend("surefoot.dic.volumes")


class Job(NamedTuple):
    """The points of one piece."""

    numbers: HostArray
    places: HostArray  # (3, 3, count) int32: centres; the whole voxels nearest to their starts; the reach around those
    warps: HostArray  # their starts
    before: Box  # the window of the reference
    after: Box  # of the deformed volume, or of its spline, which goes on for SPLINE_PAD beyond its faces


def spline_stages(window: Box, shape: tuple[int, ...]) -> list[Box]:
    """The voxels that a window of the spline is made from, and what is left after filtering along x, y and z."""
    source = boxes.widen(window, splines.HALF_LENGTH[criteria.DEGREE], shape)
    return [source[:axis] + window[axis:] for axis in (3, 2, 1, 0)]


@dataclass(frozen=True)
class Solver:
    """Solves points of a grid from the starts that their matches hold: all, or those whose numbers are given."""

    call: Call
    reference: Scan
    deformed: Scan
    grid: Grid
    matches: VolumeMatches

    def refine(self, stage: str, method: Method, numbers: HostArray | None = None) -> None:
        if self.reference.is_spread and self.deformed.is_spread:
            return blockwise.run(self, stage, partial(Solver.refine, stage=stage, method=method), numbers)
        call, kernels, matches, radius = self.call, backend(self.call), self.matches, column(method.radius)

        def reach(warps: HostArray) -> HostArray:
            """Room for the subset as its start shapes it, and for some travel."""
            extent = np.einsum("akn,k->an", np.abs(warps[:, 1:] + np.eye(3, dtype="f4")[..., None]), radius[:, 0])
            return np.fmin(np.rint(extent), 3 * radius + 8) + 3 + radius // 4

        def plan(numbers: HostArray) -> Job:  # The gradient and a sample each read two voxels further.
            return self._plan(numbers, radius + 2, reach, 2, rules.SPLINE_PAD)

        def needs(job: Job) -> int:
            return kernels.refine_bytes(call, self.reference, self.deformed, job)

        def solve(job: Job) -> tuple[Array, ...]:
            return kernels.refine(call, self.reference, self.deformed, job, method)

        def store(job: Job, values: HostArray, codes: HostArray) -> None:
            np.copyto(values[: len(WARP)], job.warps.reshape(len(WARP), -1), where=codes[0] != rules.OK)
            matches.store(job.numbers, VolumeMatches(values, codes))

        self._run(stage, numbers, math.prod(method.sides) * method.max_iterations, plan, needs, solve, store)

    def search(self, binning: tuple[int, ...], numbers: HostArray | None = None) -> None:
        """Move each start to the peak of the cross-correlation around it."""
        if self.reference.is_spread and self.deformed.is_spread:
            return blockwise.run(self, "searching", partial(Solver.search, binning=binning), numbers)
        call, kernels = self.call, backend(self.call)
        half = criteria.SEARCH_SIZE // 2 * column(binning)
        reach = half + criteria.SEARCH_SIZE // 2  # A binned search is followed by a narrow one.

        def plan(numbers: HostArray) -> Job:
            return self._plan(numbers, half, lambda warps: reach, 0, 0)

        def needs(job: Job) -> int:
            return kernels.search_bytes(call, self.reference, self.deformed, job)

        def solve(job: Job) -> tuple[Array, ...]:
            return (kernels.search(call, self.reference, self.deformed, job, binning),)

        def store(job: Job, lags: HostArray) -> None:
            self.matches.warps[:, 0, job.numbers] = job.places[1] - job.places[0] + lags

        steps = criteria.SEARCH_SIZE**3 * (math.prod(binning) + 16)
        self._run("searching", numbers, steps, plan, needs, solve, store)

    def _plan(
        self, numbers: HostArray, halo: HostArray, reach: Callable[[HostArray], HostArray], margin: int, pad: int
    ) -> Job:
        warps, size = self.matches.warps.take(numbers, axis=2), column(self.reference.shape)
        places = np.empty((3, 3, numbers.size), np.int32)
        places[0], places[2] = self.grid.centres(numbers), reach(warps)
        places[1] = np.fmin(np.fmax(places[0] + np.rint(warps[:, 0]), -1), size)  # All beyond is alike out of view.
        before = _window(places[0] - halo, places[0] + halo, 0, size)
        after = _window(places[1] - places[2] - margin, places[1] + places[2] + margin, -pad, size + pad)
        return Job(numbers, places, warps, before, after)

    def _run(
        self,
        stage: str,
        numbers: HostArray | None,
        steps: int,
        plan: Callable[[HostArray], Job],
        job_bytes: Callable[[Job], int],
        solve: Callable[[Job], tuple[Array, ...]],
        store: Callable[..., None],
    ) -> None:
        call, grid = self.call, self.grid
        cells = None if numbers is None else grid.cells(numbers)
        most = min(MOST_POINTS, call.device.steps_per_piece(call.threads) / steps)

        @lru_cache(maxsize=1)
        def planned(low: tuple[int, ...], high: tuple[int, ...]) -> Job | None:
            if numbers is None:
                return plan(grid.numbers(tuple(map(slice, low, high))))
            within = numbers[((cells >= column(low)) & (cells < column(high))).all(axis=0)]
            return plan(within) if within.size else None

        def job_of(box: Box) -> Job | None:
            return planned(*zip(*((side.start, side.stop) for side in box), strict=True))

        def too_large(box: Box) -> bool:
            count = boxes.volume(box)
            if numbers is None and (count > most or count * grid.step.prod() > MOST_VOXELS):
                return True
            if not (job := job_of(box)):
                return False
            apart = job.numbers.size * math.prod((4 * job.places[2, :, 0]).tolist())
            return job.numbers.size > most or boxes.volume(job.after) > max(apart, FEW_VOXELS)

        def needs(box: Box) -> int:
            job = job_of(box)
            return job_bytes(job) + job.numbers.size * (POINT_BYTES + call.if_cpu(PLANNING_BYTES)) if job else 0

        def compute(box: Box, state: None) -> pieces.Piece:
            if not (job := job_of(box)):
                return pieces.Piece()
            call.charge(call.if_cpu(job.numbers.size * PLANNING_BYTES))
            found = solve(job)
            landed = [np.empty(part.shape, part.dtype) for part in found]
            return pieces.Piece(list(zip(landed, found, strict=True)), then=lambda: store(job, *landed))

        def longest(box: Box) -> int:
            return int(np.argmax((column(boxes.shape_of(box)) - 1) * grid.step))

        work = pieces.Pass(stage, grid.shape, needs, compute, 1, too_large, axis_to_cut=longest, largest=LARGEST_PIECE)
        pieces.run(call, work)


def _window(lows: HostArray, highs: HostArray, start: int, stop: HostArray) -> Box:
    first, last = np.maximum(lows.min(axis=1), start), np.minimum(highs.max(axis=1) + 1, stop[:, 0])
    return tuple(map(slice, first.tolist(), last.tolist()))
