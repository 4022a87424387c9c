"""What training tells of itself."""

from typing import NamedTuple


class StageReport(NamedTuple):
    """How one stage of a cascade was trained.

    Attributes
    ----------
    number : int
        From 1.
    stumps : int
    positives, negatives : int
        The windows that it was trained on.
    hit_rate, false_alarm_rate : float
        The shares of those positives, and of those negatives, that pass it.
    seconds : float
    resumed : bool
        Whether it was read from the checkpoint, and not trained again.
    """

    number: int
    stumps: int
    positives: int
    negatives: int
    hit_rate: float
    false_alarm_rate: float
    seconds: float
    resumed: bool = False


class Training(NamedTuple):
    """A `StageReport` for each of a cascade's `stages`, and the `reason` why its training ended."""

    stages: tuple[StageReport, ...]
    reason: str
