"""Steps for weighted sums, in the cheapest arithmetic that is exact or close enough."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from surefoot.filters import kinds
from surefoot.filters.options import Subject
from surefoot.filters.steps import EXACT_FLOAT32, Dense, Separable, Type
from surefoot.runtime.arrays import HostArray

LONGEST_FLOAT32_SUM = 1024  # terms; the rounding of more could pass 1e-5 of the range
FLOAT32_SPAN = 2.0**60  # weights, and their inverses, beyond which products would leave float32's range


def separable(
    subject: Subject, taps: Sequence[HostArray], scale: float, kind: str, window: dict[str, Any]
) -> Separable:
    scale *= math.prod(float(line[0]) for line in taps if len(line) == 1)
    z, y, x = taps = [line if len(line) > 1 else np.ones(1) for line in taps]
    return Separable(taps=(z, y, x), scale=scale, **_arithmetic(subject, taps, scale, kind), **window)


def dense(subject: Subject, kernel: HostArray, scale: float, kind: str, window: dict[str, Any]) -> Dense:
    return Dense(kernel=kernel, scale=scale, **_arithmetic(subject, [kernel], scale, kind), **window)


def work_type(subject: Subject, kind: str) -> Type:
    return kinds.FLOAT64 if kinds.FLOAT64 in (subject.native, kinds.HOLDERS[kind]) else kinds.FLOAT32


def result_type(kind: str, work: Type) -> Type:
    """What a step writes, for a result of `kind`. Only the last conversion rounds."""
    return np.dtype(kind) if kinds.HOLDERS[kind].name == kind else work


def _arithmetic(subject: Subject, factors: Sequence[HostArray], scale: float, kind: str) -> dict[str, Any]:
    gains = [float(np.abs(factor).sum()) for factor in factors]
    whole = subject.native.kind != "f" and not any((factor % 1).any() for factor in factors)
    largest = max(map(abs, kinds.limits(subject.native))) * math.prod(max(gain, 1) for gain in gains)
    too_long = any(max(factor.shape) > LONGEST_FLOAT32_SUM for factor in factors)
    spread = math.prod(max(gain, 1 / gain) for gain in (*gains, abs(scale)) if gain)
    # An integer result is to be right within 1, even where large terms cancel.
    coarse = subject.native.kind != "f" and largest * max(abs(scale), 1) > EXACT_FLOAT32 / 16
    work = work_type(subject, kind)
    if too_long or spread > FLOAT32_SPAN or (largest > EXACT_FLOAT32 if whole else coarse and not kinds.is_float(kind)):
        work = kinds.FLOAT64
    exact = whole and largest <= 2 ** (np.finfo(work).nmant + 1)
    return {"work": work, "exact": exact, "result": result_type(kind, work)}
