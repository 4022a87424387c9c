"""A finished frame on its way to the host."""

import threading

import numpy as np

from surefoot.dic.matches import CODES, VALUES
from surefoot.dic.sequences.frames import Frame, Note
from surefoot.dic.tracking.states import State
from surefoot.runtime.call import Call


class Delivery:
    """Calling it, on any thread, gives the frame. After the first call the state may be written again."""

    def __init__(self, call: Call, state: State, note: Note) -> None:
        sources = state.numbers, state.marks[: len(CODES)]
        numbers, codes = targets = [np.empty(source.shape, source.dtype) for source in sources]
        self.state, self._frame = state, Frame(numbers[: len(VALUES)], codes, numbers[len(VALUES) :], note)
        self._steps, self._lock = [call.hand_over(list(zip(targets, sources, strict=True)))], threading.Lock()

    def __call__(self) -> Frame:
        with self._lock:
            if self._steps:
                self._steps[0]()
                self._steps.clear()
        return self._frame
