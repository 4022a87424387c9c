"""The kernels for any window and any type. Each works on a copy of the source that has its border added."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from surefoot.filters import kinds, steps
from surefoot.filters._gpu import tiles, wide
from surefoot.filters._gpu.planes import C_TYPES, Planes, bits, key_flip
from surefoot.filters.layouts import Layout
from surefoot.filters.steps import (
    OPERATIONS_PER_STEP,
    Bilateral,
    ByteMean,
    Dense,
    Extreme,
    Median,
    Place,
    Separable,
    Step,
    Sum,
    Type,
)
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.cuda import GRAIN, WORDS, CudaCall
from surefoot.runtime.kernels import Kernel, structure

LINES = 4  # rows that a thread owns
HISTOGRAM_THREADS = 64  # whose histograms take 32 KiB
HISTOGRAM_AREAS = range(64, 2**16)  # below, selecting is less work; above, 16-bit counts would overflow
SHORTEST_MARCH = 32  # rows, to repay clearing and filling a histogram

_KINDS = list(kinds.HOLDERS)
_CONSTANTS = tiles.CONSTANTS | {f"KIND_{kind.upper()}": at for at, kind in enumerate(_KINDS)}
_CONSTANTS |= {"LINES": LINES, "HISTOGRAM_THREADS": HISTOGRAM_THREADS}
_HERE, _WORKS, _KEYS = Path(__file__).parent, ("float", "double"), tuple(WORDS.values())

CONVERT = Kernel(_HERE / "elements.cu", "convert", _WORKS, _CONSTANTS)
MAKE_KEYS = Kernel(_HERE / "elements.cu", "make_keys", _KEYS, _CONSTANTS)
SCALE_SUMS = Kernel(_HERE / "elements.cu", "scale_sums", _WORKS, _CONSTANTS)
WEIGH = Kernel(_HERE / "weighted.cu", "weigh", _WORKS, _CONSTANTS)
BILATERAL = Kernel(_HERE / "weighted.cu", "bilateral", [f"{w}, {c}" for w in _WORKS for c in range(1, 5)], _CONSTANTS)
SLIDE = Kernel(_HERE / "sliding.cu", "slide", ("double, true", *(f"{key}, false" for key in _KEYS)), _CONSTANTS)
GREATEST_UNDER = Kernel(_HERE / "ranks.cu", "greatest_under", _KEYS, _CONSTANTS)
SELECT_MEDIAN = Kernel(_HERE / "ranks.cu", "select_median", _KEYS, _CONSTANTS)
HISTOGRAM_MEDIAN = Kernel(_HERE / "ranks.cu", "histogram_median", constants=_CONSTANTS)

Launcher = Callable[[Planes, Planes], None]  # from some rows of the padded source to some of the target

_NO_STACK = structure("Qqqqiiii", *[0] * 8)


def convert(
    call: CudaCall, source: Planes, kind: str, target: Planes, target_kind: str, minus: Planes | None = None
) -> None:
    _convert(call, source, kind, target, target_kind, minus, structure("iiiii", 0, 0, 0, 1, 0), 0)


def needs(step: Step, target: tuple[int, ...]) -> int:
    """Of a step that `run` takes."""
    table = 0 if isinstance(step, Sum | ByteMean | Median) else step.area  # weights and offsets
    total = math.prod(_padded_shape(step, target)) * _held_as(step).itemsize + 2 * GRAIN + 16 * table
    return total + (8 * math.prod(target) if isinstance(step, Sum | ByteMean) and step.result != kinds.FLOAT64 else 0)


def run(call: CudaCall, step: Step, source: Planes, target: Planes, place: Place) -> None:
    """A separable step has a window along one axis only."""
    padded = _pad(call, step, source, target, place)
    if isinstance(step, Sum | ByteMean):
        sums = target if step.result == kinds.FLOAT64 else Planes.empty(call, target.shape, kinds.FLOAT64)
        _slide(call, step, padded, sums, place, "double, true", 0)
        _scale_sums(call, step, sums, target, place)
    elif isinstance(step, Extreme) and step.footprint is None:
        _slide(call, step, padded, target, place, f"{WORDS[step.source.itemsize]}, false", key_flip(step))
    else:
        launch = _LAUNCHERS[type(step)](call, step, padded)
        rows = target.shape[2]
        row_steps = target.size / rows * step.operations / OPERATIONS_PER_STEP
        band = max(int(call.device.steps_per_piece(1) / row_steps), LINES)  # that a display's watchdog allows
        for top in range(0, rows, band):
            launch(padded[:, :, top:, :], target[:, :, top : top + band, :])


def _threads(target: Planes, lines: int = LINES) -> int:
    return target.size // target.shape[2] * math.ceil(target.shape[2] / lines)


def _held_as(step: Step) -> Type:
    return kinds.FLOAT64 if isinstance(step, Sum | ByteMean) else getattr(step, "work", step.source)


def _padded_shape(step: Step, target: tuple[int, ...]) -> tuple[int, ...]:
    return target[0], *(length + size - 1 for length, size in zip(target[1:4], step.size, strict=True)), target[4]


def _pad(call: CudaCall, step: Step, source: Planes, target: Planes, place: Place) -> Planes:
    padded = Planes.empty(call, _padded_shape(step, target.shape), _held_as(step))
    z, y, x = (corner - anchor for corner, anchor in zip(place.corner, step.anchor, strict=True))
    shift = structure("iiiii", z, y, x * source.shape[4], source.shape[4], steps.BORDERS.index(step.border))
    if isinstance(step, Extreme | Median):
        flip = key_flip(step)
        arguments = source.stack(), padded.stack(), shift, np.uint64(bits(step.value, step.source)), np.uint64(flip)
        call.launch(MAKE_KEYS, _threads(padded), *arguments, variant=WORDS[step.source.itemsize])
    else:
        _convert(call, source, source.dtype.name, padded, padded.dtype.name, None, shift, step.value)
    return padded


def _convert(
    call: CudaCall,
    source: Planes,
    kind: str,
    target: Planes,
    target_kind: str,
    minus: Planes | None,
    shift: HostArray,
    fill: float,
) -> None:
    work = "double" if kinds.FLOAT64 in (kinds.HOLDERS[kind], kinds.HOLDERS[target_kind]) else "float"
    arguments = (
        source.stack(),
        minus.stack() if minus else _NO_STACK,
        _number(kind),
        target.stack(),
        _number(target_kind),
    )
    call.launch(CONVERT, _threads(target), *arguments, shift, np.float64(fill), variant=work)


def _number(kind: str) -> Any:
    return np.int32(_KINDS.index(kind))


def _long_axis(step: Step) -> int:
    return step.size.index(max(step.size))


def _slide(call: CudaCall, step: Step, padded: Planes, target: Planes, place: Place, variant: str, flip: int) -> None:
    axis = _long_axis(step)
    size, length = step.size[axis], target.shape[axis + 1]
    phase = place.origin[axis] % size
    shape: Any = (*target.shape[: axis + 1], math.ceil((phase + length) / size), *target.shape[axis + 2 :])
    blocks = Planes(0, target.dtype, Layout(shape, (0, 0, 0)))
    along = structure("qqiiiii", padded.steps[axis], target.steps[axis], axis, size, length, phase, target.shape[4])
    call.launch(
        SLIDE, blocks.size, padded.stack(), target.stack(), blocks.stack(), along, np.uint64(flip), variant=variant
    )


def _scale_sums(call: CudaCall, step: Sum | ByteMean, sums: Planes, target: Planes, place: Place) -> None:
    work = step.work if isinstance(step, Sum) else kinds.FLOAT32
    if sums is not target or step.scale != 1:
        arguments = sums.stack(), target.stack(), _number(target.dtype.name), wide.mean(step, place, target.shape[4])
        call.launch(SCALE_SUMS, _threads(target), *arguments, variant=C_TYPES[work.name])


def _weigh(call: CudaCall, step: Separable | Dense, padded: Planes) -> Launcher:
    strides = [np.int64(stride // padded.dtype.itemsize) for stride in padded.steps]
    if isinstance(step, Dense):
        weights, outer, inner = step.kernel, strides[1], strides[2]
    else:
        weights, outer, inner = step.taps[_long_axis(step)][None], np.int64(0), strides[_long_axis(step)]
    runs = np.int32(weights.shape[0]), outer, np.int32(weights.shape[1]), inner
    arguments = _number(step.result.name), call.read(weights.astype(step.work)), *runs, np.float64(step.scale)
    return lambda source, target: call.launch(
        WEIGH, _threads(target), source.stack(), target.stack(), *arguments, variant=C_TYPES[step.work.name]
    )


def _offsets(mask: Any, padded: Planes) -> HostArray:
    return np.argwhere(mask) @ np.array(padded.steps, np.int64) // padded.dtype.itemsize


def _bilateral(call: CudaCall, step: Bilateral, padded: Planes) -> Launcher:
    inside, channels = step.weights > 0, padded.shape[4]
    centre = sum(at * stride for at, stride in zip(step.anchor, padded.steps, strict=True)) // padded.dtype.itemsize
    arguments = (
        _number(step.result.name),
        *(call.read(_offsets(inside[None], padded)), call.read(step.weights[inside].astype(step.work))),
        *(np.int32(inside.sum()), np.int64(centre), np.float64(math.sqrt(0.5) / step.sigma_color)),
    )
    variant = f"{C_TYPES[step.work.name]}, {channels}"
    return lambda source, target: call.launch(
        BILATERAL, target.size // channels, source.stack(), target.stack(target.shape[3]), *arguments, variant=variant
    )


def _greatest_under(call: CudaCall, step: Extreme, padded: Planes) -> Launcher:
    offsets, key = _offsets(step.footprint, padded), WORDS[step.source.itemsize]
    arguments = call.read(offsets), np.int32(len(offsets)), np.uint64(key_flip(step))
    return lambda source, target: call.launch(
        GREATEST_UNDER, _threads(target), source.stack(), target.stack(), *arguments, variant=key
    )


def _median(call: CudaCall, step: Median, padded: Planes) -> Launcher:
    window = structure("iiii", *step.size, padded.shape[4])

    def launch(source: Planes, target: Planes) -> None:
        arguments = source.stack(), target.stack(), window
        if step.source == kinds.UINT8 and step.area in HISTOGRAM_AREAS:
            lines = max(step.size[1], SHORTEST_MARCH)
            call.launch(HISTOGRAM_MEDIAN, _threads(target, lines), *arguments, np.int32(lines), block=HISTOGRAM_THREADS)
        else:
            key = WORDS[step.source.itemsize]
            call.launch(SELECT_MEDIAN, target.size, *arguments, np.uint64(key_flip(step)), variant=key)

    return launch


_LAUNCHERS: dict[type, Callable[[CudaCall, Any, Planes], Launcher]] = {
    Separable: _weigh,
    Dense: _weigh,
    Bilateral: _bilateral,
    Extreme: _greatest_under,
    Median: _median,
}
