"""How many of a test's points lasted, and what became of the others."""

from dataclasses import dataclass

import numpy as np

from surefoot.dic.sequences.series import Series
from surefoot.dic.status import Status

_CURES = {  # where they are not those of a pair
    Status.OUT_OF_IMAGE: "they moved out of the picture; leave room for the specimen's travel in the next test",
    Status.NO_TEXTURE: "if they lie on the backdrop, give a region; else check the focus, or raise the radius",
    Status.NOT_CONVERGED: "raise the radius or max_iterations; at steep gradients of strain, try order=2",
    Status.POOR_MATCH: "look in the report for flaked paint, glare or blur; for noisy images lower min_zncc, and at "
    "steep gradients of strain try order=2",
}


@dataclass(frozen=True)
class Outcome:
    points: int  # that are valid in frame 0
    frame: int  # the last in which any of them is valid
    kept: int  # how many are, there
    reason: Status | None  # the usual status of the others; or of all in the next frame, if there is one

    @property
    def cure(self) -> str:
        return "" if self.reason is None else _CURES.get(self.reason, self.reason.cure)


def of(series: Series) -> Outcome:
    followed = series.read("status", [0])[0] == Status.OK
    lost = np.zeros(len(Status), int)
    for frame in reversed([index for index in range(len(series)) if index not in series.problems]):
        counts = np.bincount(series.read("status", [frame])[0][followed], minlength=len(Status))
        if kept := int(counts[Status.OK]):
            break
        lost = counts
    counts[Status.OK] = 0
    usual = lost if lost.any() else counts
    return Outcome(int(followed.sum()), frame, kept, Status(int(usual.argmax())) if usual.any() else None)
