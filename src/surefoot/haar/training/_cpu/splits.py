"""A window's bins of eight features are one word, so eight histograms grow side by side. `rules` has the method."""

from typing import NamedTuple

import numpy as np

from surefoot.haar.features._cpu.kernels import Feature, Tables, feature_of, values_of
from surefoot.haar.training import rules
from surefoot.runtime import jit
from surefoot.runtime.simd.memory import Pointer, load, store, typed
from surefoot.runtime.simd.rows import EDGE, Row, absolute, cast, lane, select, view

HISTOGRAM_BYTES = 2 * 4 * rules.BINS * EDGE  # int32 [classes, bins, features]
WINDOWS_AT_ONCE = 512  # whose corners stay in the first cache from feature to feature


class Samples(NamedTuple):
    tables: Tables
    grids: int  # addresses
    scales: int
    features: int
    positives: int
    windows: int


@jit.kernel
def fill_bins(samples: Samples, first_group: int, bins: int, start: int, stop: int) -> None:
    for group in range(first_group + start, first_group + stop):
        _bin_group(samples, group, bins + group * EDGE * samples.windows)


@jit.kernel
def search(samples: Samples, first_group: int, bins: int, weights: int, scratch: int, start: int, stop: int) -> int:
    best, histograms = 0, typed(scratch, np.int32)
    for group in range(first_group + start, first_group + stop):
        own = bins + group * EDGE * samples.windows if bins else scratch + HISTOGRAM_BYTES
        if not bins:
            _bin_group(samples, group, own)
        for at in range(2 * rules.BINS * EDGE):
            histograms[at] = 0
        _add_windows(own, weights, 0, samples.positives, scratch)
        _add_windows(own, weights, samples.positives, samples.windows, scratch + HISTOGRAM_BYTES // 2)
        gains = view(_best_gains(histograms), np.int32)
        for at in range(min(EDGE, samples.features - group * EDGE)):
            best = max(best, lane(gains, at) << 32 | rules.LAST_NUMBER - (group * EDGE + at))
    return best


@jit.helper
def _feature(samples: Samples, group: int, at: int) -> Feature:
    return feature_of(samples.tables, samples.grids, min(group * EDGE + at, samples.features - 1), True)


@jit.helper
def _scaled(samples: Samples, feature: Feature, first: int) -> Row:
    return cast(values_of(samples.tables, feature, first), np.float32) * load(typed(samples.scales, np.float32), first)


@jit.helper
def _bin_group(samples: Samples, group: int, address: int) -> None:
    # Each feature's sample waits where the bins will be.
    sample, words = typed(address, np.float32), typed(address, np.int64)
    centres = spreads = cast(0, np.float32)
    for at in range(EDGE):
        feature, centre, spread = _feature(samples, group, at), np.float32(0), np.float32(0)
        for first in range(0, rules.SAMPLE, EDGE):
            store(sample, first, _scaled(samples, feature, first))
            store(sample, rules.SAMPLE + first, _scaled(samples, feature, samples.positives + first))
        for one in range(2 * rules.SAMPLE):
            centre += sample[one]
        centre *= np.float32(0.5 / rules.SAMPLE)
        for one in range(2 * rules.SAMPLE):
            spread += abs(sample[one] - centre)
        centres = select(1 << at, centre, centres)
        spreads = select(1 << at, spread * np.float32(0.5 / rules.SAMPLE) + np.float32(rules.LEAST_SPREAD), spreads)
    for some in range(0, samples.windows, WINDOWS_AT_ONCE):
        for at in range(EDGE):
            feature, centre, spread = _feature(samples, group, at), lane(centres, at), lane(spreads, at)
            for first in range(some, min(some + WINDOWS_AT_ONCE, samples.windows), EDGE):
                away = _scaled(samples, feature, first) - centre
                bins = cast(away / (absolute(away) + spread) * ((rules.BINS - 1) / 2) + rules.BINS // 2, np.int32)
                word = cast(bins, np.int64) << 8 * at
                store(words, first, load(words, first) | word if at else word)


@jit.helper
def _add_windows(bins: int, weights: int, first: int, stop: int, histogram: int) -> None:
    for window in range(first, stop):
        word, weight = typed(bins, np.int64)[window], typed(weights, np.int32)[window]
        for at in range(EDGE):
            typed(histogram, np.int32)[(word >> 8 * at & rules.BINS - 1) * EDGE + at] += weight


@jit.helper
def _best_gains(histograms: Pointer) -> Row:
    positives = negatives = left_positives = left_negatives = cast(0, np.int32)
    for at in range(0, rules.BINS * EDGE, EDGE):
        positives += load(histograms, at)
        negatives += load(histograms, rules.BINS * EDGE + at)
    best = cast(0, np.float32)
    for at in range(0, rules.BINS * EDGE, EDGE):
        left_positives += load(histograms, at)
        left_negatives += load(histograms, rules.BINS * EDGE + at)
        right = _side_gain(positives - left_positives, negatives - left_negatives)
        gains = _side_gain(left_positives, left_negatives) + right
        best = select(gains > best, gains, best)
    return best


@jit.helper
def _side_gain(positives: Row, negatives: Row) -> Row:
    lead, weight = cast(positives - negatives, np.float32), positives + negatives
    return lead * lead / cast(select(weight > 0, weight, 1), np.float32)
