"""The kernels for separable windows whose size is known only at run time."""

import math
from pathlib import Path

import numpy as np

from surefoot.filters import kinds
from surefoot.filters._gpu import tiles
from surefoot.filters._gpu.planes import C_TYPES, LINEARS, linear
from surefoot.filters._gpu.tiles import Job, variants
from surefoot.filters.steps import LONGEST_FIXED_POINT, ByteMean, Place, Sum
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.cuda import WARP, WORDS
from surefoot.runtime.kernels import Kernel, Launch, packed, structure

ROWS, SPAN = 32, 256  # that a block filters downward
RUN = 8  # results in a row or a column that a thread owns
MOST_TAPS = 193  # which leave a quarter of the span to the results
DOWN_WORDS, ACROSS_WORDS = (LONGEST_FIXED_POINT + 6) // 4, (LONGEST_FIXED_POINT + 2) // 2
BOX_SPAN = 512
BOX_WARPS = 8192  # that keep the largest cards busy

_HERE = Path(__file__).parent
_CONSTANTS = tiles.CONSTANTS | {"THREADS": 256, "SEPARABLE_ROWS": ROWS, "SEPARABLE_SPAN": SPAN, "SEPARABLE_RUN": RUN}
_CONSTANTS |= {"MOST_TAPS": MOST_TAPS, "DOWN_WORDS": DOWN_WORDS, "ACROSS_WORDS": ACROSS_WORDS}
_INTEGERS = kinds.NATIVE[:3]
_ARITHMETICS = [*LINEARS, "Fixed16", *(f"Greatest<{WORDS[size]}>" for size in (1, 2, 4))]
_ARITHMETICS += [linear(kinds.FLOAT32, result) for result in _INTEGERS]  # for a volume's last pass
_BOXES = [
    f"{C_TYPES[source.name]}, {C_TYPES[result.name]}" for source in _INTEGERS for result in (source, kinds.FLOAT32)
]

SEPARABLE = Kernel(_HERE / "separable.cu", "separable", _ARITHMETICS, _CONSTANTS)
BYTE_MEANS = Kernel(_HERE / "wide_bytes.cu", "wide_bytes", constants=_CONSTANTS)
BOX = Kernel(
    _HERE / "box.cu",
    "box_sums",
    variants(_BOXES, range(1, 5)),
    tiles.CONSTANTS | {"THREADS": WARP, "BOX_SPAN": BOX_SPAN},
)


def separable(job: Job, arithmetic: str, down: HostArray, across: HostArray, scale: float = 1) -> Launch | None:
    if len(down) > MOST_TAPS or _halo(job) >= MOST_TAPS:
        return None
    weights = np.concatenate([np.pad(across, (0, MOST_TAPS - len(across))), down])
    taps = tiles.taps(weights, 2 * MOST_TAPS, scale=scale, flip=job.flip)
    return job.launch(SEPARABLE, arithmetic, _tile(job), np.int32(len(across)), np.int32(len(down)), taps)


def byte_mean(job: Job, down: HostArray, across: HostArray) -> Launch | None:
    """Weights are bytes, whose sums are powers of two."""
    downward = _shifted(down, 4, DOWN_WORDS)
    sideways = _shifted(across, 2, ACROSS_WORDS)
    counts = (len(down) + 6) // 4, (len(across) + 2) // 2, len(down), _halo(job), math.log2(down.sum() * across.sum())
    return job.launch(BYTE_MEANS, "", _tile(job), packed(downward, sideways, np.array(counts, np.int32)))


def box(job: Job, step: Sum | ByteMean) -> Launch | None:
    _, down, across = step.size
    width = (BOX_SPAN - across * job.channels) // WARP * WARP  # Whole sectors of memory.
    if width < BOX_SPAN // 4 or step.area * 2 ** (8 * step.source.itemsize) > 2**31:
        return None
    batch, depth, rows, columns, channels = job.target.shape
    # A strip first sums a window's height of rows, so it should not be much shorter than that.
    strip = max(batch * depth * rows * math.ceil(columns * channels / width) // BOX_WARPS, down // 4, 4)
    variant = f"{C_TYPES[step.source.name]}, {C_TYPES[step.result.name]}, {channels}"
    arguments = np.int32(across), np.int32(down), mean(step, job.place, channels)
    return job.launch(BOX, variant, (min(strip, rows), width), *arguments)


def mean(step: Sum | ByteMean, place: Place, channels: int) -> HostArray:
    """A kernel's ``Mean``."""
    if isinstance(step, Sum):
        return structure("dIIi", step.scale, 0, 0, 2**31 - 1)
    vector_elements = min(step.vector_elements - place.origin[2] * channels, 2**31 - 1)
    return structure("dIIi", step.scale, step.offset, step.multiplier, vector_elements)


def _halo(job: Job) -> int:
    return (job.step.size[2] - 1) * job.channels


def _tile(job: Job) -> tuple[int, int]:
    """As wide as whole runs allow; and, where that costs little, a width whose stores are aligned."""
    room, group = SPAN - _halo(job), RUN * job.channels
    aligned = room - room % math.lcm(group, 16)
    return ROWS, aligned if aligned >= 0.8 * room else room - room % group


def _shifted(weights: HostArray, group: int, count: int) -> HostArray:
    """[count, group, group]: the weights of each group of pixels, for a result at each place in the first group."""
    rows = [np.pad(weights, (first, count * group - len(weights) - first)) for first in range(group)]
    return np.stack(rows).reshape(group, count, group).swapaxes(0, 1).astype(np.uint8)
