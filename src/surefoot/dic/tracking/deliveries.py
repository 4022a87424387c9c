"""Finished frames on their way to the host."""

import threading
from collections import deque

import numpy as np

from surefoot.dic.matches import CODES, VALUES
from surefoot.dic.sequences.frames import Frame, Note
from surefoot.dic.tracking.states import State
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call

UNDER_WAY = 2  # frames whose states may still be read


class Delivery:
    """Calling it, on any thread, gives the frame. After the first call the state may be written again."""

    def __init__(self, call: Call, state: State, note: Note, targets: list[HostArray]) -> None:
        numbers, codes = targets
        self.state, self._frame = state, Frame(numbers[: len(VALUES)], codes, numbers[len(VALUES) :], note)
        self._steps = [call.hand_over([(numbers, state.numbers), (codes, state.marks[: len(CODES)])])]
        self._lock = threading.Lock()

    def __call__(self) -> Frame:
        with self._lock:
            if self._steps:
                self._steps[0]()
                self._steps.clear()
        return self._frame


class Deliveries:
    """With `reuse`, so many frames are written over in turn, so that memory is the same on a slow disk."""

    def __init__(self, call: Call, reuse: int) -> None:
        self._call, self._reuse = call, reuse
        self._under_way, self._arrays = deque[Delivery](), deque[list[HostArray]](maxlen=reuse)

    def busy_states(self) -> list[State]:
        """Waits until there is room for one more."""
        if len(self._under_way) == UNDER_WAY:
            self._under_way.popleft()()
        return [delivery.state for delivery in self._under_way]

    def send(self, state: State, note: Note) -> Delivery:
        if self._reuse and len(self._arrays) == self._reuse:
            targets = self._arrays[0]
        else:
            targets = [np.empty(state.numbers.shape, np.float32), np.empty((len(CODES), *state.marks.shape[1:]), "u1")]
        self._arrays.append(targets)
        self._under_way.append(Delivery(self._call, state, note, targets))
        return self._under_way[-1]
