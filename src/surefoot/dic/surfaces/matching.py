"""Matching the two cameras' first images, and telling from the matches whether the calibration is theirs."""

from dataclasses import dataclass, replace

import numpy as np

from surefoot.dic import starts
from surefoot.dic.calibration.rigs import Calibration
from surefoot.dic.images import normalised
from surefoot.dic.matches import WARP, Matches
from surefoot.dic.points import Grid
from surefoot.dic.retries import Attempts
from surefoot.dic.solver import Solver
from surefoot.dic.stages import BLEMISH, Proposal, Stage
from surefoot.dic.status import Status
from surefoot.dic.surfaces import epipolar
from surefoot.dic.tracking.followers import Follower
from surefoot.dic.tracking.searching import STAGES
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.errors import InputError, warn

SWAPPED = (
    "the cameras seem to be swapped: {}. Give the other camera's frames first, in the order that the rig was "
    "calibrated in"
)


@dataclass(frozen=True, eq=False, kw_only=True)
class _OnSpeckle(Stage):
    """Spends no search on a backdrop, whose noise can never be matched."""

    grid: Grid
    speckled: HostArray

    def propose(self, attempts: Attempts, lost: HostArray) -> Proposal | None:
        column, row = self.grid.nearest(*attempts.points.centres(lost).T)
        return super().propose(attempts, lost[self.speckled[row, column]])


def match(first: Follower, image: Array, calibration: Calibration) -> Matches:
    """From the grid in the first follower's frame 0 to camera 1's image. A curved surface needs second order."""
    call, grid, method = first.call, first.grid, replace(first.method, order=2)
    reference, matches = first.history.last, Matches.empty(grid.shape)
    solver = Solver(call, reference.image, normalised(call, image), first.degree)
    solver.expect(grid, method)
    # The searches of a pair know nothing of the rig, and so find what a wrong calibration would hide.
    stages = [*[Stage(epipolar.Search(calibration), BLEMISH)] * epipolar.ROUNDS, *STAGES]
    stages = [_OnSpeckle(stage.search, stage.least_lost, grid=grid, speckled=reference.matched) for stage in stages]
    starts.from_nodes(stages, solver, grid, method, matches)
    call.drop(solver.before)
    call.drop(solver.after)
    unusable = matches.ok & ~reference.matched
    matches.status[unusable], matches.values[: len(WARP), unusable] = reference.state.status(call)[unusable], np.nan
    if reference.matched.any() and not matches.ok.any():
        raise InputError(
            "no point of camera 0's first frame was found in camera 1's: check that both show the same speckle in "
            "focus, and that the region is on it; for noisy images, lower min_zncc"
        )
    return matches


def check_rig(errors: HostArray, swapped_errors: HostArray, most: float) -> None:
    """From each point's epipolar error with the calibration as it is, and with its cameras the other way round."""
    matched = ~(np.isnan(errors) & np.isnan(swapped_errors))
    usual, other = (
        float(np.median(np.nan_to_num(each[matched], nan=np.inf, posinf=np.inf))) for each in (errors, swapped_errors)
    )
    told = f"lie {usual:.2g} pixels from their epipolar lines" if np.isfinite(usual) else "lie behind the cameras"
    if 2 * other < usual and other <= most:
        raise InputError(SWAPPED.format(f"most matches {told}, and the other way round {other:.2g} pixels from them"))
    if usual > most:
        allow = f"; or raise max_epipolar_error from {most:g}" if np.isfinite(usual) else ""
        raise InputError(
            f"the calibration does not fit the first frame, where most matches {told}: check that it is this rig's, "
            f"and that the frames were not cropped or turned; {Status.OFF_EPIPOLAR.cure}{allow}"
        )
    if other < min(3 * usual, most):
        warn(
            f"the frames fit the calibration either way round, to {usual:.2g} pixels as given and {other:.2g} swapped: "
            "make sure that camera 0's came first, as when the rig was calibrated, or depths are mirrored"
        )
