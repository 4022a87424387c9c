"""The searches that propose starts for lost points, from the cheapest to the widest."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from surefoot.dic import coarse, features
from surefoot.dic.matches import starts_at
from surefoot.dic.retries import Attempts
from surefoot.runtime.arrays import HostArray

COARSE_BINNING = 4  # searches 128 pixels, to within what the next search, of 32, makes exact
BLEMISH = 0.03  # of the matched area: a smaller lost one is glare or flaked paint, and not worth reading whole images

Proposal = tuple[Callable[[HostArray], HostArray], int]  # starts for given centres, and the binning of their search


@dataclass(frozen=True)
class Stage:
    search: Callable[[Attempts, HostArray], Proposal | None]
    least_lost: float = 0

    def propose(self, attempts: Attempts, lost: HostArray) -> Proposal | None:
        worthwhile = lost.size and lost.size >= self.least_lost * np.count_nonzero(attempts.matches.ok)
        return self.search(attempts, lost) if worthwhile else None


def _coarsely(attempts: Attempts, lost: HostArray) -> Proposal:
    return starts_at, max(COARSE_BINNING, attempts.method.binning)


def _finely(attempts: Attempts, lost: HostArray) -> Proposal:
    """A narrow window bears more strain, and fits on a narrower specimen."""
    return starts_at, attempts.method.binning


def _everywhere(attempts: Attempts, lost: HostArray) -> Proposal:
    solver = attempts.solver
    shift = coarse.overall_shift(solver.call, solver.reference, solver.deformed)
    return partial(starts_at, shift=shift), max(COARSE_BINNING, attempts.method.binning)


def _by_features(attempts: Attempts, lost: HostArray) -> Proposal | None:
    solver = attempts.solver
    seeds = features.find_seeds(solver.call, solver.reference, solver.deformed, attempts.points.centres(lost))
    return None if seeds is None else (seeds.starts, 0)


AUTO = Stage(_coarsely), Stage(_finely), Stage(_everywhere, BLEMISH), Stage(_by_features, BLEMISH)
FEATURES = AUTO[-1:]
