"""Gentle AdaBoost (Friedman, Hastie and Tibshirani, 2000) for one stage. It runs on the host, for both devices."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from surefoot.haar.models import SLACK
from surefoot.haar.training import rules
from surefoot.haar.training.samples import Samples
from surefoot.runtime import jit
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
        _update(values, stump, self.positives, self.sums, self.weights)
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
    # Sorting one array of keys is several times quicker than sorting indices.
    keys = np.column_stack([weights.astype(np.int32, copy=False), _ranked(values.view(np.int32))]).view(np.int64)[:, 0]
    keys.sort()
    weights, ranks = keys.view(np.int32).reshape(-1, 2).T
    at, left, right = _best_place(ranks, weights)
    if not at:
        return None
    below, above = _ranked(ranks[at - 1 : at + 1]).view(np.float32)
    middle = below / 2 + above / 2
    return float(middle if middle > below else above), float(np.float32(left)), float(np.float32(right))


def _ranked(bits: HostArray) -> HostArray:
    """The bits of float32 as integers in the same order, or back."""
    return bits ^ (bits >> 31 & 0x7FFFFFFF)


@jit.kernel
def _best_place(ranks: HostArray, weights: HostArray) -> tuple[int, float, float]:
    """How many of the sorted windows go left, or 0 if all are alike; and the mean label on each side."""
    lead = total = left_lead = left_total = 0
    for weight in weights:
        lead, total = lead + weight, total + abs(weight)
    best, place = -1.0, (0, 0.0, 0.0)
    for at in range(1, len(ranks)):
        left_lead, left_total = left_lead + weights[at - 1], left_total + abs(weights[at - 1])
        left, right = left_lead / max(left_total, 1), (lead - left_lead) / max(total - left_total, 1)
        gain = left * left_lead + right * (lead - left_lead)
        if gain > best and ranks[at - 1] < ranks[at]:
            best, place = gain, (at, left, right)
    return place


@jit.kernel
def _update(values: HostArray, stump: Stump, positives: int, sums: HostArray, weights: HostArray) -> None:
    """Add the stump to each window's sum, and reweigh the windows to a total of 1."""
    leaves = stump.left, stump.right
    factors = (math.exp(-leaves[0]), math.exp(-leaves[1])), (math.exp(leaves[0]), math.exp(leaves[1]))
    total = 0.0
    for at in range(len(values)):
        side = int(values[at] >= stump.threshold)
        sums[at] += leaves[side]
        weights[at] *= factors[int(at >= positives)][side]
        total += weights[at]
    weights *= 1 / total
