"""What training tells of itself."""

from typing import NamedTuple


class StageReport(NamedTuple):
    number: int  # from 1
    stumps: int
    positives: int  # that it was trained on
    negatives: int
    hit_rate: float  # the share of those positives that pass it
    false_alarm_rate: float  # and of those negatives
    seconds: float
    resumed: bool = False  # read from the checkpoint, and not trained again


class Training(NamedTuple):
    stages: tuple[StageReport, ...]
    reason: str  # why it ended
