"""The frames that points are matched against."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from surefoot.dic.images import Image
from surefoot.dic.tracking.states import State
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Kept

MOST_KEYFRAMES = 4  # frame 0, the newest two, and one for the points that were hidden when the reference moved on


@dataclass(eq=False)
class Solved:
    """A frame that later ones may build on."""

    index: int
    image: Image  # with a mask, once it serves as a reference
    state: State
    matched: HostArray  # (rows, columns) bool
    planes: Kept[Any] = field(default_factory=Kept)  # its image, prepared as a reference


def moved_on(keyframes: Sequence[Solved], newest: Solved) -> list[Solved]:
    """Oldest first. Where there are too many, that one goes which is the last resort of the fewest points."""
    kept = [*keyframes, newest]
    if len(kept) > MOST_KEYFRAMES:
        lost = ~(kept[-1].matched | kept[-2].matched)
        kept.remove(min(kept[1:-2], key=lambda keyframe: np.count_nonzero(keyframe.matched & lost)))
    return kept
