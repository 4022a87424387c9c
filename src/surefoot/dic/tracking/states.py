"""The matches of one frame, where the device's passes can reach them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from surefoot.dic.matches import CODES, VALUES, Matches
from surefoot.dic.tensors import COMPONENTS
from surefoot.runtime import boxes, pieces
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call

MARKS = len(CODES) + 1  # and the round of retries, modulo 256, in which the point was matched
STATE_BYTES = 4 * len(VALUES) + MARKS  # a point, without its strain


@dataclass(frozen=True, eq=False)
class State:
    """Warps are from frame 0, and NaN unless the point is matched."""

    numbers: Array  # (VALUES and COMPONENTS, rows, columns) float32
    marks: Array  # (MARKS, rows, columns) uint8

    @property
    def values(self) -> Array:
        return self.numbers[: len(VALUES)]

    @property
    def strain(self) -> Array:
        return self.numbers[len(VALUES) :]

    def status(self, call: Call) -> HostArray:
        status = call.fetch(self.marks[0])
        return status.copy() if isinstance(self.marks, np.ndarray) else status

    def matches(self, call: Call) -> Matches:
        """Not to be written."""
        return Matches(call.fetch(self.values), call.fetch(self.marks[: len(CODES)]))

    def fill(self, call: Call, matches: Matches) -> None:
        def compute(box: Box, state: None) -> pieces.Piece:
            parts = (self.values, matches.values), (self.marks[: len(CODES)], matches.codes)
            return pieces.Piece([(target[:, *box], source[:, *box]) for target, source in parts])

        shape = matches.status.shape
        pieces.run(call, pieces.Pass("loading", shape, lambda box: boxes.volume(box) * STATE_BYTES, compute))


class Lead(NamedTuple):
    """What starts are guessed from: ``state + pace * (state - trail)``, at the point or else at a neighbour."""

    state: State
    trail: State
    donors: HostArray  # (rows, columns) bool: the points that have a say
    pace: float = 0.0
    round: int = 0  # of retries: from 1 on, the donors are the points that the round before matched


class States:
    """A fixed stock, all on the GPU or all on the host. There they are results, which no budget counts."""

    def __init__(self, call: Call, shape: tuple[int, int], count: int) -> None:
        call.trim()  # Carved from a cached block, they would hold on to all of it for the whole run.
        allocate = call.host_result if call.device.gpu is None else call.between_passes
        numbers = allocate((count, len(VALUES) + len(COMPONENTS), *shape), np.float32)
        marks = allocate((count, MARKS, *shape), np.uint8)
        self._all = [State(numbers[slot], marks[slot]) for slot in range(count)]
        self._spare = self._all[::-1]

    def take(self) -> State:
        return self._spare.pop()

    def give_back(self, state: State) -> None:
        self._spare.append(state)

    def keep_only(self, states: Collection[State]) -> None:
        self._spare = [state for state in reversed(self._all) if state not in states]
