"""A sparse lattice of nodes, matched with care, whose warps then start all the points."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from surefoot.dic import coarse
from surefoot.dic.matches import MATCH_BYTES, WARP, Guide, Matches, Seeds, in_batches
from surefoot.dic.points import TREE_BYTES, Grid, Points
from surefoot.dic.retries import CURABLE, UNMATCHED, Attempts, clearly_better
from surefoot.dic.rules import Method
from surefoot.dic.solver import Solver
from surefoot.dic.stages import Stage
from surefoot.dic.status import Status
from surefoot.runtime.arrays import HostArray

NODE_RADIUS = 15  # at least: a smaller subset matches by chance too often to be trusted with a whole area
# At least. Nodes begin further from their answer than the points that they guide, and need not end as near to it.
NODE_LIMITS: dict[str, Any] = {"max_iterations": 30, "tolerance": 0.01, "max_uncertainty": 0.2}
MOST_NODES = 2**16
FEW_NODES = 2**12  # always affordable, however few the points
NODE_BYTES = 3 * MATCH_BYTES + TREE_BYTES
MIN_AGREEING = 2  # neighbours that must agree with a node
AGREEMENT = 0.15  # of their distance

PROBES = 3  # nodes that look far around for a better match, unless theirs is clean
CLEAN_ZNCC = 0.995
DOUBTFUL, SOUND_ZNCC = 10, 0.98  # a node with this many times the least residual is doubted, unless it is sound


def lay_out(points: Points, method: Method, shape: tuple[int, int]) -> tuple[Grid, Method]:
    """Nodes over the points and a little beyond, each with its whole subset in the image; and how to solve them."""
    radius = min(max(method.radius, NODE_RADIUS), max(min(shape) // 4, method.radius))
    x0, y0, x1, y1 = points.extent
    x0, x1 = (max(min(x, shape[1] - 1 - radius), radius) for x in (x0 - 2 * radius, x1 + 2 * radius))
    y0, y1 = (max(min(y, shape[0] - 1 - radius), radius) for y in (y0 - 2 * radius, y1 + 2 * radius))
    area = (x1 - x0 + 1) * (y1 - y0 + 1)
    # One node to 16 points, but never so far apart that their subsets no longer meet.
    step = min(max(round(4 * math.sqrt(area / points.size)), radius), 2 * radius)
    step = max(step, math.ceil(math.sqrt(area / min(max(points.size, FEW_NODES), MOST_NODES))))
    lattice = Grid.over(x0 + (x1 - x0) % step // 2, y0 + (y1 - y0) % step // 2, x1, y1, step)
    lenient = {name: max(getattr(method, name), least) for name, least in NODE_LIMITS.items()}
    return lattice, replace(method, radius=radius, **lenient)


class Nodes:
    def __init__(self, solver: Solver, lattice: Grid, method: Method) -> None:
        self.solver, self.lattice = solver, lattice
        self.matches = Matches.empty((lattice.size,))
        self.matches.status[:] = Status.POOR_MATCH
        self.lost = np.arange(lattice.size)
        self._attempts = Attempts(solver, lattice, method, self.matches)

    def find(self, stages: Sequence[Stage]) -> bool:
        """Try the stages in turn, while some area is still lost. Says whether any node was matched."""
        for stage in stages:
            proposal = stage.propose(self._attempts, self.lost)
            if proposal and self._try_lost(*proposal) and self.lost.size and self.matches.ok.any():
                # Leap over gaps. This also tells the nodes that left the view from those that are truly lost.
                self._try_lost(self.seeds().starts)
        return bool(self.matches.ok.any())

    def seeds(self, chosen: HostArray | None = None) -> Seeds:
        matched = np.flatnonzero(self.matches.ok if chosen is None else chosen)
        return Seeds(self.lattice.centres(matched), self.matches.warps[:, matched])

    def guide(self) -> Guide:
        """Each failed node takes over the warp of the nearest matched one."""
        warps = self.matches.warps
        if (failed := np.flatnonzero(~self.matches.ok)).size:
            warps[:, failed] = self.seeds().starts(self.lattice.centres(failed))[:, 2:].T
        return Guide(self.lattice, list(warps.reshape(len(WARP), *self.lattice.shape)))

    def blind_at(self, centres: HostArray) -> HostArray:
        """Whether the node nearest to each centre is masked, and so could say nothing."""
        column, row = self.lattice.nearest(*centres.T)
        return self.matches.status.reshape(self.lattice.shape)[row, column] == int(Status.MASKED)

    def _try_lost(self, starts: Callable[[HostArray], HostArray], binning: int = 0) -> bool:
        """Solve the lost nodes, and say whether any matched."""
        gained = self._attempts.solve("finding starts", in_batches(self.lost), starts, binning) > 0
        if gained:
            self._settle()
        self._count_lost()
        return gained

    def _settle(self) -> None:
        """Grow from the matched nodes, let the better match win where two areas meet, and drop those left alone."""
        self._attempts.grow()
        self._probe()
        unsupported, rivals = self._survey()
        fresh = self.matches.ok
        while (contested := np.flatnonzero((rivals >= 0) & fresh[rivals])).size:
            fresh = np.zeros_like(fresh)
            for index in in_batches(contested):
                fresh[self._attempts.challenge(index, self._attempts.from_donors(rivals[index]))] = True
            unsupported, rivals = self._survey()
        overruled = self._overrule()
        if (alone := np.flatnonzero(self.matches.ok & unsupported)).size or overruled:
            self.matches.status[alone], self.matches.warps[:, alone] = Status.POOR_MATCH, np.nan
            self._attempts.grow()

    def _probe(self) -> None:
        """In a nearly regular pattern, every node may have settled on the wrong cell. One right node wins them all."""
        solver, matched = self.solver, np.flatnonzero(self.matches.ok)
        probes = np.unique(matched[((np.arange(PROBES) + 0.5) / PROBES * matched.size).astype(int)])
        if (probes := probes[self.matches.zncc[probes] < CLEAN_ZNCC]).size:
            starts = self._attempts.from_donors(probes)(centres := self.lattice.centres(probes))
            for start, centre in zip(starts, centres, strict=True):
                start[2::3] = coarse.best_shift(solver.call, solver.reference, solver.deformed, centre, start[2::3])
            self._attempts.challenge(probes, lambda centres: starts)

    def _overrule(self) -> bool:
        """What has left the view has no true match to win. So far worse nodes answer to the nearest good one."""
        residuals = np.where(self.matches.ok, 1 - self.matches.zncc, np.nan)
        limit = max(DOUBTFUL * np.nanmin(residuals, initial=1), 1 - SOUND_ZNCC)
        if not (doubtful := np.flatnonzero(residuals > limit)).size:
            return False
        starts = self.seeds(residuals <= limit).starts
        return sum(self._attempts.challenge(index, starts).size for index in in_batches(doubtful)) > 0

    def _survey(self) -> tuple[HostArray, HostArray]:
        """For each node: whether too few of its unmasked neighbours agree with it; and its rival, or -1.

        A rival is the best of the neighbours that contradict a node with a clearly better match.
        """
        rows, columns = shape = self.lattice.shape
        warps, step = self.matches.warps.reshape(2, 3, *shape), self.lattice.step
        present = (self.matches.status != int(Status.MASKED)).reshape(shape)
        zncc = np.where(self.matches.ok, self.matches.zncc, np.nan).reshape(shape)
        numbers, rivals, best = np.arange(zncc.size).reshape(shape), np.full(shape, -1), zncc.copy()
        agreeing, possible = np.zeros((2, *shape), np.uint8)
        for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
            here = slice(0, rows - down), slice(max(-across, 0), columns - max(across, 0))
            there = slice(down, rows), slice(max(across, 0), columns - max(-across, 0))
            a, b = warps[:, :, *here], warps[:, :, *there]
            # The mean of the two gradients makes this exact for a quadratic field. It is NaN beside a failed node.
            miss = b[:, 0] - a[:, 0] - step / 2 * ((a[:, 1] + b[:, 1]) * across + (a[:, 2] + b[:, 2]) * down)
            apart = np.abs(miss).max(axis=0) / (AGREEMENT * step)
            for side, other in ((here, there), (there, here)):
                agreeing[side] += apart < 1
                possible[side] += present[other]
                if (beaten := apart >= 1).any():
                    beaten &= clearly_better(zncc[other], zncc[side]) & (zncc[other] > best[side])
                    rivals[side][beaten], best[side][beaten] = numbers[other][beaten], zncc[other][beaten]
        return (agreeing < np.minimum(possible, MIN_AGREEING)).ravel(), rivals.ravel()

    def _count_lost(self) -> None:
        """Lost nodes are those whose failure nothing explains: they have texture, and no neighbour is matched."""
        ok = self.matches.ok
        batches = self.matches.batches(UNMATCHED if ok.any() else CURABLE)
        alone = (index[~ok[self.lattice.neighbours(index)].any(axis=1)] for index in batches)
        self.lost = np.concatenate([self.lost[:0], *alone])
