"""Further attempts at points that failed."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from surefoot.dic.matches import BATCH_BYTES, Matches, carried, has_status, in_batches
from surefoot.dic.points import Points
from surefoot.dic.rules import Method
from surefoot.dic.solver import Solver
from surefoot.dic.status import Status
from surefoot.runtime.arrays import HostArray

UNMATCHED = (Status.NOT_CONVERGED, Status.POOR_MATCH)
# A wrong start can also end outside the image, or on faint texture that the right start would have matched.
CURABLE = (*UNMATCHED, Status.OUT_OF_IMAGE, Status.NO_TEXTURE)


def clearly_better(zncc: HostArray, other: HostArray) -> HostArray:
    """Whether a match leaves under half the residual of another: more than noise or rounding could decide."""
    return 1 - zncc + 1e-4 < (1 - other) / 2


@dataclass(frozen=True)
class Attempts:
    """Points, and their best matches so far."""

    solver: Solver
    points: Points
    method: Method
    matches: Matches  # flat

    def solve(
        self,
        stage: str,
        batches: Iterable[HostArray],
        starts: Callable[[HostArray], HostArray],
        binning: int = 0,
    ) -> int:
        """Solve failed points from ``starts(centres)``, and count those that succeed."""
        successes = 0
        for index in batches:
            with self.solver.call.host_scratch(index.size * BATCH_BYTES):
                found = self.solver.solve_list(stage, starts(self.points.centres(index)), self.method, binning)
                self.matches.store(index, found)
                successes += int(np.count_nonzero(found.ok))
        return successes

    def challenge(self, index: HostArray, starts: Callable[[HostArray], HostArray]) -> HostArray:
        """Solve a batch of matched points anew. Returns those that now match clearly better, or left the view."""
        with self.solver.call.host_scratch(index.size * BATCH_BYTES):
            found = self.solver.solve_list("comparing matches", starts(self.points.centres(index)), self.method)
            better = found.ok & clearly_better(found.zncc, self.matches.zncc[index])
            better |= found.status == int(Status.OUT_OF_IMAGE)
            self.matches.store(index, found, better)
            return index[better]

    def from_donors(self, donors: HostArray) -> Callable[[HostArray], HostArray]:
        """Starts for as many points as there are donors."""
        return partial(carried, self.matches.warps[:, donors], self.points.centres(donors))

    def grow(self) -> None:
        """Retry failed points from good neighbours, in rounds, until a round gains none."""
        status, zncc = self.matches.status, self.matches.zncc
        for failed in self.matches.batches(CURABLE):
            with self.solver.call.host_scratch(failed.size * BATCH_BYTES):
                around = self.points.neighbours(failed)
                best = np.where(status[around] == int(Status.OK), zncc[around], -np.inf).argmax(axis=1)
                rounds = deque([(failed, around[np.arange(failed.size), best])])
                del around
            while rounds:
                index, donors = rounds.popleft()
                hopeful = (status[index] != int(Status.OK)) & (status[donors] == int(Status.OK))
                if hopeful.any():
                    index, donors = self._round(index[hopeful], donors[hopeful])
                    rounds.extend(zip(in_batches(index), in_batches(donors), strict=True))

    def _round(self, index: HostArray, donors: HostArray) -> tuple[HostArray, HostArray]:
        """Solve points from their donors. Returns the failed neighbours of those that succeed, and their donors."""
        if not self.solve("retrying from neighbours", [index], self.from_donors(donors)):
            return index[:0], donors[:0]
        gained = index[self.matches.status[index] == int(Status.OK)]
        with self.solver.call.host_scratch(gained.size * BATCH_BYTES):
            around = self.points.neighbours(gained)
            donor, which = np.nonzero(has_status(self.matches.status[around], CURABLE))
            failed, first = np.unique(around[donor, which], return_index=True)
            return failed, gained[donor[first]]
