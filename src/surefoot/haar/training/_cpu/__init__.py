"""The search for the best feature, on the CPU. `_gpu` offers the same names."""

from functools import partial
from typing import TYPE_CHECKING

from surefoot.haar.training._cpu import splits
from surefoot.runtime.arrays import HostArray, address
from surefoot.runtime.call import Call
from surefoot.runtime.simd.rows import EDGE

if TYPE_CHECKING:
    from surefoot.haar.training.samples import Samples

GROUP = EDGE  # features whose bins are interleaved


def fill_bins(call: Call, samples: "Samples", groups: slice, bins: HostArray) -> None:
    """`bins` is uint8 [groups, GROUP × windows], from group 0 on."""
    call.spread(partial(splits.fill_bins, _described(samples), groups.start, address(bins)), groups.stop - groups.start)


def search_needs(call: Call, samples: "Samples", groups: int, stored: bool) -> int:
    return min(call.threads, groups) * _scratch_bytes(samples, stored)


def search(call: Call, samples: "Samples", groups: slice, bins: HostArray | None, weights: HostArray) -> int:
    """The best key among the groups. Without `bins`, they are computed afresh."""
    keys, words = [], _scratch_bytes(samples, bins is not None) // 8
    given = _described(samples), groups.start, 0 if bins is None else address(bins), address(weights)
    call.spread_with_scratch(lambda *task: keys.append(splits.search(*given, *task)), groups.stop - groups.start, words)
    return max(keys)


def _scratch_bytes(samples: "Samples", stored: bool) -> int:
    return splits.HISTOGRAM_BYTES + (0 if stored else GROUP * samples.count)


def _described(samples: "Samples") -> splits.Samples:
    counts = len(samples.grids), samples.positives, samples.count
    return splits.Samples(samples.tables.argument, address(samples.grids), address(samples.scales), *counts)
