"""The fast kernels: each does a whole step in the plane, in one launch and with no scratch."""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from surefoot.filters import kinds, steps
from surefoot.filters._gpu.planes import C_TYPES, KEY_TYPES, bits, key_flip
from surefoot.filters.layouts import Layout
from surefoot.filters.steps import ByteMean, Dense, Extreme, FixedGaussian, Median, Place, Separable, Step, Sum, Type
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.cuda import WARP
from surefoot.runtime.kernels import Kernel, Launch, structure

THREADS = 256
STENCIL_ROWS = 32
STENCIL_BYTES = 512  # in a row of a small window's tile
SMALL_SIZES, NETWORK_SIZES, SMALL_CHANNELS = (3, 5), (3, 5, 7), (1, 3, 4)
SMALL_TAPS = max(SMALL_SIZES) ** 2
SEPARABLE_ROWS = 32
SEPARABLE_SPAN = 256  # columns that a block filters downward
SEPARABLE_RUN = 8
MOST_TAPS = 193  # which leave a quarter of the span to the results
LONGEST_RECTANGLE = 63  # for sums and extremes, beyond which sliding along each axis is less work
BOX_SPAN = 512
BOX_WARPS = 8192  # that keep the largest cards busy

# Source and result types of weighted sums. Any other pair goes through the general kernels.
_PAIRS = [(source, result) for source in kinds.NATIVE[:3] for result in (source, kinds.FLOAT32)]
_BOX_PAIRS = tuple(_PAIRS)
_PAIRS += [(kinds.UINT8, kinds.INT16), (kinds.FLOAT32, kinds.FLOAT32)]
_FROM_FLOAT = [(kinds.FLOAT32, result) for result in kinds.NATIVE[:2]]  # ends a volume's pass along z


def _linear(source: Type, result: Type) -> str:
    return f"Linear<{C_TYPES[source.name]}, {C_TYPES[result.name]}>"


def _listed(*choices: Sequence[Any]) -> tuple[str, ...]:
    return tuple(", ".join(map(str, variant)) for variant in itertools.product(*choices))


_KEYS = [KEY_TYPES[size] for size in (1, 2, 4)]
_LINEARS = list(itertools.starmap(_linear, _PAIRS))
_SEPARABLES = [*_LINEARS, "ByteAverage", "Fixed16", *(f"Greatest<{key}>" for key in _KEYS)]
_DENSES = [*_LINEARS, *(f"GreatestUnder<{key}>" for key in _KEYS)]

CONSTANTS = {border.upper(): at for at, border in enumerate(steps.BORDERS)} | {"MEAN_SHIFT": steps.MEAN_SHIFT}
_SIZES = "THREADS STENCIL_ROWS SEPARABLE_ROWS STENCIL_BYTES SMALL_TAPS SEPARABLE_SPAN SEPARABLE_RUN MOST_TAPS BOX_SPAN"
_CONSTANTS = CONSTANTS | {name: globals()[name] for name in _SIZES.split()}
_HERE = Path(__file__).parent

SMALL = Kernel(
    _HERE / "small.cu",
    "small_window",
    _listed(
        [f"{name}, true" for name in _SEPARABLES] + [f"{name}, false" for name in _DENSES], SMALL_SIZES, SMALL_CHANNELS
    ),
    _CONSTANTS,
)
NETWORK = Kernel(_HERE / "networks.cu", "small_median", _listed(_KEYS, NETWORK_SIZES, SMALL_CHANNELS), _CONSTANTS)
SEPARABLE = Kernel(
    _HERE / "separable.cu", "separable", (*_SEPARABLES, *itertools.starmap(_linear, _FROM_FLOAT)), _CONSTANTS
)
BOX = Kernel(
    _HERE / "box.cu",
    "box_sums",
    _listed([f"{C_TYPES[source.name]}, {C_TYPES[result.name]}" for source, result in _BOX_PAIRS], range(1, 5)),
    _CONSTANTS,
)


class Job(NamedTuple):
    """A step in the plane, between a source and a target of the same depth."""

    step: Step
    source: Layout
    target: Layout
    place: Place

    @property
    def channels(self) -> int:
        return self.source.shape[4]

    def is_square(self, sizes: Sequence[int]) -> bool:
        return self.step.size[1] == self.step.size[2] in sizes and self.channels in SMALL_CHANNELS

    def launch(
        self, kernel: Kernel, variant: str, tile: tuple[int, int], *arguments: Any, block: int = THREADS
    ) -> Launch | None:
        if variant not in kernel.variants:
            return None
        step, (batch, depth, rows, columns, channels) = self.step, self.target.shape
        across = math.ceil(columns * channels / tile[1])
        in_plane = across * math.ceil(rows / tile[0])
        top, left = (self.place.corner[axis] - step.anchor[axis] for axis in (1, 2))
        frame = structure(
            "q" * 6 + "I" + "i" * 13 + "I",
            *self.source.strides,
            *self.target.strides,
            _repeated(bits(step.value, step.source), step.source),
            *(steps.BORDERS.index(step.border), channels, depth),
            *self.source.shape[2:4],
            *(rows, columns * channels, top, left * channels),
            *(*tile, across, in_plane, (2**32 - 1) // across),
        )
        return Launch(kernel, variant, batch * depth * in_plane, block, (frame, *arguments))


def launch_for(job: Job) -> Launch | None:
    """The choice depends on the step and the channels alone, never on the piece, whose bits it would change."""
    step = job.step
    if step.size[0] > 1 or kinds.FLOAT64 in (step.source, getattr(step, "work", step.source)):
        return None
    down, across = np.ones(step.size[1]), np.ones(step.size[2])
    match step:
        case FixedGaussian(bits=8):
            return _separable(job, "ByteAverage", step.taps[0] / 256, step.taps[1] / 256)
        case FixedGaussian():
            return _separable(job, "Fixed16", *step.taps)
        case ByteMean() if job.is_square(SMALL_SIZES):
            return _separable(job, "ByteAverage", down, across, scale=step.scale)
        case ByteMean() | Sum() if step.source.kind != "f" and not job.is_square(SMALL_SIZES):
            return _box(job, step)
        case Sum() if max(step.size) <= LONGEST_RECTANGLE:
            return _separable(job, _linear(step.source, step.result), down, across, scale=step.scale)
        case Separable():
            scale = step.scale * float(step.taps[0][0])
            return _separable(job, _linear(step.source, step.result), *step.taps[1:], scale=scale)
        case Dense() if job.is_square(SMALL_SIZES):
            taps = _taps(step.kernel.ravel(), SMALL_TAPS, scale=step.scale)
            return _small(job, SMALL, f"{_linear(step.source, step.result)}, false", taps)
        case Extreme():
            return _extreme(job, step)
        case Median() if job.is_square(NETWORK_SIZES):
            flip = _repeated(key_flip(step.source), step.source)
            return _small(job, NETWORK, KEY_TYPES[step.source.itemsize], np.uint32(flip))
    return None


def mean(step: Sum | ByteMean, place: Place, channels: int) -> HostArray:
    """A kernel's ``Mean``."""
    if isinstance(step, Sum):
        return structure("dIIi", step.scale, 0, 0, 2**31 - 1)
    vector_elements = min(step.vector_elements - place.origin[2] * channels, 2**31 - 1)
    return structure("dIIi", step.scale, step.offset, step.multiplier, vector_elements)


def _extreme(job: Job, step: Extreme) -> Launch | None:
    key, flip = KEY_TYPES[step.source.itemsize], _repeated(key_flip(step.source, greatest=step.greatest), step.source)
    if step.footprint is None and max(step.size) <= LONGEST_RECTANGLE:
        return _separable(job, f"Greatest<{key}>", *(np.ones(size, int) for size in step.size[1:]), flip=flip)
    if step.footprint is not None and job.is_square(SMALL_SIZES):
        taps = _taps(step.footprint.ravel() * np.uint32(2**32 - 1), SMALL_TAPS, flip=flip)
        return _small(job, SMALL, f"GreatestUnder<{key}>, false", taps)
    return None


def _small(job: Job, kernel: Kernel, leading: str, argument: Any) -> Launch | None:
    width = STENCIL_BYTES // max(job.step.source.itemsize, job.step.result.itemsize)
    return job.launch(kernel, f"{leading}, {job.step.size[1]}, {job.channels}", (STENCIL_ROWS, width), argument)


def _separable(job: Job, arithmetic: str, down: HostArray, across: HostArray, **finish: Any) -> Launch | None:
    if job.is_square(SMALL_SIZES):
        taps = _taps(np.concatenate([across, down]), SMALL_TAPS, **finish)
        return _small(job, SMALL, f"{arithmetic}, true", taps)
    group, halo = SEPARABLE_RUN * job.channels, (len(across) - 1) * job.channels
    if len(down) > MOST_TAPS or halo >= MOST_TAPS:
        return None
    width = (SEPARABLE_SPAN - halo) // group * group
    taps = _taps(np.concatenate([np.pad(across, (0, MOST_TAPS - len(across))), down]), 2 * MOST_TAPS, **finish)
    return job.launch(SEPARABLE, arithmetic, (SEPARABLE_ROWS, width), np.int32(len(across)), np.int32(len(down)), taps)


def _box(job: Job, step: Sum | ByteMean) -> Launch | None:
    _, down, across = step.size
    width = (BOX_SPAN - across * job.channels) // WARP * WARP  # Whole sectors of memory.
    if width < BOX_SPAN // 4 or step.area * 2 ** (8 * step.source.itemsize) > 2**31:
        return None
    batch, depth, rows, columns, channels = job.target.shape
    # A strip first sums a window's height of rows, so it should not be much shorter than that.
    strip = max(batch * depth * rows * math.ceil(columns * channels / width) // BOX_WARPS, down // 4, 4)
    variant = f"{C_TYPES[step.source.name]}, {C_TYPES[step.result.name]}, {channels}"
    arguments = np.int32(across), np.int32(down), mean(step, job.place, channels)
    return job.launch(BOX, variant, (min(strip, rows), width), *arguments, block=WARP)


def _taps(weights: HostArray, count: int, *, scale: float = 1, flip: int = 0) -> HostArray:
    """A kernel's ``Taps``."""
    taps = np.zeros(1, [("scale", "f4"), ("flip", "u4"), ("at", "f4" if weights.dtype.kind == "f" else "u4", count)])
    taps["scale"], taps["flip"], taps["at"][0, : len(weights)] = scale, flip, weights
    return taps


def _repeated(pattern: int, dtype: Type) -> int:
    return pattern * ((2**32 - 1) // (2 ** (8 * dtype.itemsize) - 1))
