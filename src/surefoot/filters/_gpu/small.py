"""The kernels for small square windows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from surefoot.filters._gpu import tiles
from surefoot.filters._gpu.planes import LINEARS
from surefoot.filters._gpu.tiles import Job, variants
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.cuda import WORDS
from surefoot.runtime.kernels import Kernel, Launch, packed

ROWS, BYTES = 16, 512  # of a tile: small enough to spread one video frame over a large card
SIZES, MEDIAN_SIZES, CHANNELS = (3, 5), (3, 5, 7), (1, 3, 4)
TAPS = max(SIZES) ** 2

_CONSTANTS = tiles.CONSTANTS | {"THREADS": 128, "STENCIL_ROWS": ROWS, "STENCIL_BYTES": BYTES, "SMALL_TAPS": TAPS}
_HERE, _KEYS, _FLAGS = Path(__file__).parent, [WORDS[size] for size in (1, 2, 4)], ("true", "false")
_SUMS = (*variants(LINEARS, _FLAGS), "Fixed16, true")

WEIGHTED = Kernel(_HERE / "small.cu", "small_window", variants(_SUMS, SIZES, CHANNELS), _CONSTANTS)
BYTE_MEANS = Kernel(_HERE / "small_bytes.cu", "small_bytes", variants(SIZES, CHANNELS), _CONSTANTS)
EXTREMES = Kernel(_HERE / "extremes.cu", "small_extreme", variants(_KEYS, _FLAGS, SIZES, CHANNELS), _CONSTANTS)
MEDIANS = Kernel(_HERE / "networks.cu", "small_median", variants(_KEYS, MEDIAN_SIZES, CHANNELS), _CONSTANTS)


def takes(job: Job, sizes: Sequence[int] = SIZES) -> bool:
    return job.step.size[1] == job.step.size[2] in sizes and job.channels in CHANNELS


def separable(job: Job, arithmetic: str, down: HostArray, across: HostArray, scale: float = 1) -> Launch | None:
    return _launch(job, WEIGHTED, [arithmetic, "true"], tiles.taps(np.concatenate([across, down]), TAPS, scale=scale))


def dense(job: Job, arithmetic: str, kernel: HostArray, scale: float) -> Launch | None:
    return _launch(job, WEIGHTED, [arithmetic, "false"], tiles.taps(kernel.ravel(), TAPS, scale=scale))


def byte_mean(job: Job, down: HostArray, across: HostArray) -> Launch | None:
    """Weights are integers, and `across` fits bytes."""
    placed = np.zeros((4, 4 * max(SIZES)), np.uint8)
    for first, row in enumerate(placed):
        row[first :: job.channels][: len(across)] = across
    scaled = np.rint(np.pad(down, (0, max(SIZES) - len(down))) * 2**24 / (down.sum() * across.sum()))
    return _launch(job, BYTE_MEANS, [], packed(placed, scaled.astype(np.uint32)))


def extreme(job: Job, footprint: HostArray | None) -> Launch | None:
    chosen = 0 if footprint is None else sum(2**at for at in np.flatnonzero(footprint).tolist())
    leading = [WORDS[job.step.source.itemsize], "true" if footprint is None else "false"]
    return _launch(job, EXTREMES, leading, np.uint32(job.flip), np.uint32(chosen))


def median(job: Job) -> Launch | None:
    return _launch(job, MEDIANS, [WORDS[job.step.source.itemsize]], np.uint32(job.flip))


def _launch(job: Job, kernel: Kernel, leading: list[str], *arguments: Any) -> Launch | None:
    width = BYTES // max(job.step.source.itemsize, job.step.result.itemsize)
    return job.launch(
        kernel, ", ".join([*leading, str(job.step.size[1]), str(job.channels)]), (ROWS, width), *arguments
    )
