"""The matches of one frame, where the device's passes can reach them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from surefoot.dic.matches import CODES, VALUES, Matches
from surefoot.runtime import boxes, pieces
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call, Write

MARKS = len(CODES) + 1  # and the round of retries, modulo 256, in which the point was matched
STATE_BYTES = 4 * len(VALUES) + MARKS  # a point, without what is derived


@dataclass(frozen=True, eq=False)
class State:
    """Warps are from frame 0, and NaN unless the point is matched. Where a keyframe leaves one out, only u is."""

    numbers: Array  # (VALUES and what is derived from them, rows, columns) float32
    marks: Array  # (MARKS, rows, columns) uint8

    @property
    def values(self) -> Array:
        return self.numbers[: len(VALUES)]

    @property
    def derived(self) -> Array:
        return self.numbers[len(VALUES) :]

    @property
    def spare(self) -> Array:
        """The rounds' marks, which are free once the retries are over."""
        return self.marks[-1]

    def status(self, call: Call) -> HostArray:
        status = call.fetch(self.marks[0])
        return status.copy() if isinstance(self.marks, np.ndarray) else status

    def matches(self, call: Call) -> Matches:
        """Not to be written."""
        return Matches(call.fetch(self.values), call.fetch(self.marks[: len(CODES)]))

    def fill(self, call: Call, matches: Matches) -> None:
        load(call, [(self.values, matches.values), (self.marks[: len(CODES)], matches.codes)])


def lasting(call: Call, shape: Sequence[int], dtype: DTypeLike) -> Array:
    """An array for a whole run: on the GPU if there is room. On the host it is a result, which no budget counts."""
    call.trim()  # Carved from a cached block, it would hold on to all of that.
    return (call.host_result if call.device.gpu is None else call.between_passes)(shape, dtype)


def load(call: Call, writes: Sequence[Write]) -> None:
    """Fill such arrays from the host's, or from each other. Each is (planes, rows, columns)."""
    point_bytes = sum(len(source) * source.itemsize for _, source in writes)

    def compute(box: Box, state: None) -> pieces.Piece:
        return pieces.Piece([(target[:, *box], source[:, *box]) for target, source in writes])

    pieces.run(
        call, pieces.Pass("loading", writes[0][1].shape[1:], lambda box: boxes.volume(box) * point_bytes, compute)
    )


class Lead(NamedTuple):
    """What starts are guessed from: ``state + pace * (state - trail)``, at the point or else at a neighbour."""

    state: State
    trail: State
    donors: HostArray  # (rows, columns) bool: the points that have a say
    pace: float = 0.0
    round: int = 0  # of retries: from 1 on, the donors are the points that the round before matched


class States:
    """A fixed stock, all on the GPU or all on the host."""

    def __init__(self, call: Call, shape: tuple[int, int], count: int, derived: int) -> None:
        numbers = lasting(call, (count, len(VALUES) + derived, *shape), np.float32)
        marks = lasting(call, (count, MARKS, *shape), np.uint8)
        self._all = [State(numbers[slot], marks[slot]) for slot in range(count)]
        self._spare = self._all[::-1]

    def take(self) -> State:
        return self._spare.pop()

    def give_back(self, state: State) -> None:
        self._spare.append(state)

    def keep_only(self, states: Collection[State]) -> None:
        self._spare = [state for state in reversed(self._all) if state not in states]
