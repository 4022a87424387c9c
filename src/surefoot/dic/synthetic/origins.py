"""Where each pixel of a deformed image came from. Places are arrays of (2, count), x first."""

from collections.abc import Callable
from typing import Any

import numpy as np

from surefoot.dic.points import tree_of
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError

Displacement = Callable[[HostArray, HostArray], Any]  # (x, y) to (u, v)

TOLERANCE, NUDGE = 1e-6, 1e-4  # pixels
JOINT_STEPS, MOST_STEPS = 8, 80  # At first all points step, which is quicker than picking out those that need to.
SHORTEST_STEP = 1e-4  # of Newton's; a point that even this brings no closer has no origin nearby


class Landmarks:
    """Points of the specimen and where they went. Newton's method starts from the nearest, however far they moved."""

    def __init__(self, displacement: Displacement, places: HostArray, shape: tuple[int, int]) -> None:
        moved = evaluate(displacement, places)
        self._places, self._ends = places, places + moved
        self._slopes = _slopes(displacement, places, moved)
        if (wild := ~np.isfinite(self._slopes).all(axis=0)).any():
            raise InputError(f"the displacement is no number at {_first(places[:, wild])}: define it on the specimen")
        in_view = ((self._ends.T >= 0) & np.less(self._ends.T, shape[::-1])).all(axis=1)
        if (folded := in_view & (_determinant(self._slopes) <= 0)).any():
            raise InputError(
                f"the displacement folds the specimen over at {_first(places[:, folded])} of the reference: make it "
                "gentler there, or leave that place out of specimen"
            )
        self._tree = tree_of(self._ends.T)

    def nearest(self, targets: HostArray) -> HostArray:
        return self._tree.query(targets.T, eps=0.5)[1]

    def guess(self, targets: HostArray, nearest: HostArray) -> HostArray:
        places, ends, slopes = (array.take(nearest, axis=1) for array in (self._places, self._ends, self._slopes))
        return places - _newton_step(slopes, ends - targets)


def solve(displacement: Displacement, targets: HostArray, start: HostArray) -> tuple[HostArray, HostArray]:
    """The places that move to `targets`, and whether each was found. One that was not is the closest that was."""
    places = start.copy()
    moved = evaluate(displacement, places)
    miss = places + moved - targets
    distance, share = _length(miss), np.ones(targets.shape[1])
    for turn in range(MOST_STEPS):
        hopeful = (distance >= TOLERANCE) & (share >= SHORTEST_STEP)
        if not hopeful.any():
            break
        some = slice(None) if turn < JOINT_STEPS else np.flatnonzero(hopeful)
        slopes = _slopes(displacement, places[:, some], moved[:, some])
        trial = places[:, some] - share[some] * _newton_step(slopes, miss[:, some])
        trial_moved = evaluate(displacement, trial)
        trial_miss = trial + trial_moved - targets[:, some]
        trial_distance = _length(trial_miss)
        closer = trial_distance < np.maximum(distance[some], TOLERANCE)
        for kept, tried in ((places, trial), (moved, trial_moved), (miss, trial_miss), (distance, trial_distance)):
            kept[..., some] = tried if closer.all() else np.where(closer, tried, kept[..., some])
        share[some] = np.where(closer, np.minimum(2 * share[some], 1), share[some] / 4)
    return places, distance < TOLERANCE


def check_solved(unsolved: HostArray) -> None:
    if unsolved.size:
        raise InputError(
            f"no point of the specimen moves to {_first(unsolved)}, where the displacement tears or folds it: make it "
            "smooth there; for a crack, give a list of displacements, and in specimen the outline of each part"
        )


def evaluate(displacement: Displacement, places: HostArray) -> HostArray:
    given, moved = displacement(*places), np.empty(places.shape)
    try:
        moved[0], moved[1] = given
    except (TypeError, ValueError) as error:
        raise InputError(f"displacement must return u and v, as numbers or arrays shaped as x ({error})") from error
    return moved


def _slopes(displacement: Displacement, places: HostArray, moved: HostArray) -> HostArray:
    """(4, count): ux, vx, uy and vy."""
    return np.concatenate([(evaluate(displacement, places + nudge) - moved) / NUDGE for nudge in NUDGE * _AXES])


_AXES = np.eye(2)[..., None]


def _determinant(slopes: HostArray) -> HostArray:
    ux, vx, uy, vy = slopes
    return (1 + ux) * (1 + vy) - uy * vx


def _newton_step(slopes: HostArray, miss: HostArray) -> HostArray:
    (ux, vx, uy, vy), (x, y) = slopes, miss
    step = np.array([(1 + vy) * x - uy * y, (1 + ux) * y - vx * x])
    determinant = _determinant(slopes)
    # A displacement is never asked about a place that is no number.
    return np.divide(step, determinant, out=np.zeros_like(step), where=np.abs(determinant) > 0)


def _length(vectors: HostArray) -> HostArray:
    return np.maximum(*np.abs(vectors))


def _first(places: HostArray) -> str:
    return f"x = {places[0, 0]:g}, y = {places[1, 0]:g}"
