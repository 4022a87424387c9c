"""Gentle AdaBoost (Friedman, Hastie and Tibshirani, 2000) for one stage. It runs on the host, for both devices."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from surefoot.haar.models import SLACK
from surefoot.haar.training import rules
from surefoot.haar.training.samples import Samples
from surefoot.runtime.arrays import HostArray


class Goals(NamedTuple):
    hit_rate: float
    false_alarm_rate: float
    min_stumps: int
    max_stumps: int


class Stump(NamedTuple):
    feature: int
    threshold: float  # These three are float32.
    left: float
    right: float


class Booster:
    """The windows are the positives and then the negatives. Both classes begin with the same weight."""

    def __init__(self, samples: Samples, positives: int, negatives: int) -> None:
        self.samples, self.positives = samples, positives
        self.weights = np.repeat([0.5 / positives, 0.5 / negatives], [positives, negatives])
        self.sums = np.zeros(positives + negatives)
        self.stumps: list[Stump] = []

    def add_stump(self) -> bool:
        """One round. False if no feature tells any two windows apart."""
        fixed = (self.weights * rules.TOTAL_WEIGHT).astype(np.int32)
        feature = self.samples.best_feature(fixed)
        values = self.samples.values(feature)
        fixed[self.positives :] *= -1
        if not (split := best_split(values, fixed)):
            return False
        self.stumps.append(stump := Stump(feature, *split))
        sides = (values >= np.float32(stump.threshold)).view(np.uint8)
        self.sums += np.take([stump.left, stump.right], sides)
        for own, sign in ((slice(self.positives), -1), (slice(self.positives, None), 1)):
            self.weights[own] *= np.take([math.exp(sign * stump.left), math.exp(sign * stump.right)], sides[own])
        self.weights /= self.weights.sum()
        return True

    def verdict(self, hit_rate: float) -> tuple[float, float, float]:
        """The stage's threshold, and the shares of the positives and of the negatives that then pass.

        It lies halfway from the last positive that must pass down to the next negative, which costs no false alarm.
        """
        positives, negatives = self.sums[: self.positives], self.sums[self.positives :]
        spare = int((1 - hit_rate) * self.positives)
        last = np.partition(positives, spare)[spare]
        below = np.max(negatives, where=negatives < last, initial=-np.inf)
        threshold = np.float32((last + below) / 2 if below > -np.inf else last)
        while float(threshold - SLACK) > last:
            threshold = np.nextafter(threshold, np.float32(-np.inf))
        hits, alarms = (int(np.count_nonzero(sums >= float(threshold - SLACK))) for sums in (positives, negatives))
        return float(threshold), hits / len(positives), alarms / len(negatives)


def boost(booster: Booster, goals: Goals, report: Callable[[int], None]) -> tuple[float, float, float]:
    """Add stumps until the goals are met. Gives the verdict."""
    while len(booster.stumps) < goals.max_stumps and booster.add_stump():
        report(len(booster.stumps))
        if len(booster.stumps) >= goals.min_stumps and booster.verdict(goals.hit_rate)[2] <= goals.false_alarm_rate:
            break
    return booster.verdict(goals.hit_rate)


def best_split(values: HostArray, weights: HostArray) -> tuple[float, float, float] | None:
    """The threshold and the two leaves that fit best by least squares. Negatives have negative weights.

    Bins only choose the feature: its threshold is then the best of all.
    """
    order = np.argsort(values)
    values, weights = values[order], weights[order].astype(np.float64)
    leads, totals = np.cumsum(weights), np.cumsum(np.abs(weights))  # exact, so the order among equal values is moot
    rest_leads, rest = leads[-1] - leads[:-1], np.maximum(totals[-1] - totals[:-1], 1)
    leads, totals = leads[:-1], np.maximum(totals[:-1], 1)
    gains = (leads * leads / totals + rest_leads * rest_leads / rest + 1) * (values[:-1] < values[1:])
    if not gains[at := int(gains.argmax())]:
        return None
    middle = values[at] / 2 + values[at + 1] / 2
    threshold = middle if middle > values[at] else values[at + 1]
    return float(threshold), float(np.float32(leads[at] / totals[at])), float(np.float32(rest_leads[at] / rest[at]))
