"""Further attempts at points that failed."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from surefoot.dic.matches import BATCH, BATCH_BYTES, Matches, carried, has_status
from surefoot.dic.points import Points
from surefoot.dic.rules import Method
from surefoot.dic.solver import Solver
from surefoot.dic.status import Status
from surefoot.runtime.arrays import HostArray

UNMATCHED = (Status.NOT_CONVERGED, Status.POOR_MATCH)
# A wrong start can also end outside the image, or on faint texture that the right start would have matched.
CURABLE = (*UNMATCHED, Status.OUT_OF_IMAGE, Status.NO_TEXTURE)


@dataclass(frozen=True)
class Attempts:
    """Points, and their best matches so far. A point that is OK is never solved again."""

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
        *,
        keep_failures: bool = True,
    ) -> int:
        """Solve points from ``starts(centres)``, and count those that succeed."""
        successes = 0
        for index in batches:
            with self.solver.call.host_scratch(index.size * BATCH_BYTES):
                found = self.solver.solve_list(stage, starts(self.points.centres(index)), self.method, binning)
                self.matches.store(index, found, slice(None) if keep_failures else found.ok)
                successes += int(np.count_nonzero(found.ok))
        return successes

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
                    rounds.extend(
                        (index[at : at + BATCH], donors[at : at + BATCH]) for at in range(0, index.size, BATCH)
                    )

    def _round(self, index: HostArray, donors: HostArray) -> tuple[HostArray, HostArray]:
        """Solve points from their donors. Returns the failed neighbours of those that succeed, and their donors."""

        def starts(centres: HostArray) -> HostArray:
            return carried(self.matches.warps[:, donors], self.points.centres(donors), centres)

        if not self.solve("retrying from neighbours", [index], starts):
            return index[:0], donors[:0]
        gained = index[self.matches.status[index] == int(Status.OK)]
        with self.solver.call.host_scratch(gained.size * BATCH_BYTES):
            around = self.points.neighbours(gained)
            donor, which = np.nonzero(has_status(self.matches.status[around], CURABLE))
            failed, first = np.unique(around[donor, which], return_index=True)
            return failed, gained[donor[first]]
