"""The search for the best feature, on a GPU. `_cpu` offers the same names."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from surefoot.haar.training import rules
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.cuda import WARP, CudaCall
from surefoot.runtime.kernels import Kernel, packed, structure

if TYPE_CHECKING:
    from surefoot.haar.training.samples import Samples

GROUP = WARP  # features whose bins are interleaved
THREADS = 512

_CONSTANTS = {"THREADS": THREADS, "BINS": rules.BINS, "SAMPLE": rules.SAMPLE, "LEAST_SPREAD": rules.LEAST_SPREAD}
_FILE = Path(__file__).with_name("splits.cu")
FILL_BINS = Kernel(_FILE, "fill_bins", constants=_CONSTANTS)
SEARCH = Kernel(_FILE, "search", ("true", "false"), _CONSTANTS)


def fill_bins(call: CudaCall, samples: "Samples", groups: slice, bins: Array) -> None:
    """`bins` is uint8 [groups, GROUP × windows], from group 0 on."""
    threads = (groups.stop - groups.start) * THREADS
    call.launch(FILL_BINS, threads, _described(samples), np.int32(groups.start), bins, block=THREADS)


def search_needs(call: CudaCall, samples: "Samples", groups: int, stored: bool) -> int:
    return 4 * samples.count + 8


def search(call: CudaCall, samples: "Samples", groups: slice, bins: Array, weights: HostArray) -> int:
    """The best key among the groups. Without `bins`, they are computed afresh."""
    words = call.read(np.append(weights, np.zeros(2, weights.dtype)))  # The key follows the weights.
    arguments = _described(samples), np.int32(groups.start), bins, words
    variant = str(bins is not None).lower()
    call.launch(SEARCH, (groups.stop - groups.start) * THREADS, *arguments, variant=variant, block=THREADS)
    return int(call.fetch(words[-2:]).view(np.uint64)[0])


def _described(samples: "Samples") -> HostArray:
    counts = len(samples.grids), samples.positives, samples.count
    return packed(samples.tables.argument, structure("QQiii", samples.grids.data.ptr, samples.scales.data.ptr, *counts))
