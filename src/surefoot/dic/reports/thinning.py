"""The frames of a report: as many points and frames as there is room for."""

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from surefoot.dic.reports import packing
from surefoot.dic.reports.counting import counted
from surefoot.dic.reports.maps import MAPS, Survey, arrays_of
from surefoot.dic.sequences.series import Series
from surefoot.dic.status import Status
from surefoot.runtime.arrays import HostArray

# What is stored, and the step that it is rounded to: well below the noise of a good test. The page derives the rest.
RESOLUTIONS = {
    **dict.fromkeys(("u", "v", "u_relative", "v_relative"), 2e-3),
    **dict.fromkeys(("exx", "eyy", "exy"), 1e-5),
    "zncc": 2e-4,
    "uncertainty": 2e-4,
}
_MAX_FRAMES = 1000  # about as many as a slider has pixels
_MAX_POINTS = 250_000  # that a browser draws without delay; two frames of pure noise still fit
_WANTED_FRAMES = 80  # Points are thinned until about this many frames fit.
_USUAL_POINT_BYTES = 11  # packed, as text
_SAMPLE = 8  # frames from which the size of all is judged
_GOLDEN = (math.sqrt(5) - 1) / 2


class Thinned(NamedTuple):
    stride: int  # between the grid's points that are kept, in both directions
    frames: dict[int, dict[str, Any]]  # in order
    survey: Survey


def thinned(series: Series, room: int, profiles: Callable[[int], Any]) -> Thinned:
    """Frames that take up to `room` bytes, evenly spaced from the first to the last. `profiles` go with each."""
    stride = _stride(series, room)
    count = min(len(series), _MAX_FRAMES)
    while True:
        chosen = np.linspace(0, len(series) - 1, count).round().astype(int).tolist()
        frames, survey, used = {}, Survey(series), 0
        # In an order that covers the whole test from the start, since late frames are larger than early ones.
        order = np.argsort(np.arange(count) * _GOLDEN % 1).tolist()
        for done, place in enumerate(counted("packing the maps", order), 1):
            index = chosen[place]
            arrays = arrays_of(series[index], relative=True)
            arrays = {name: array[::stride, ::stride] for name, array in arrays.items()}
            survey.add(arrays, list(MAPS))
            frames[index] = _packed(arrays, profiles(index))
            used += sum(map(len, frames[index].values()))
            expected = used / done * count
            if count > 2 and (used > room or (done == _SAMPLE and expected > room)):
                count = max(int(0.92 * count * room / expected), 2)
                break
        else:
            return Thinned(stride, dict(sorted(frames.items())), survey)


def _stride(series: Series, room: int) -> int:
    unmasked = series.read("status", [0])[0] != Status.MASKED  # Masked points take next to no room.
    most = room // (min(len(series), _WANTED_FRAMES) * _USUAL_POINT_BYTES)
    kept = ((stride, unmasked[::stride, ::stride]) for stride in itertools.count(1))
    return next(stride for stride, points in kept if points.size <= _MAX_POINTS and points.sum() <= most)


def _packed(arrays: dict[str, HostArray], profiles: Any) -> dict[str, str]:
    planes, scales = [arrays["status"].astype(np.uint16)], {}
    for name, resolution in RESOLUTIONS.items():
        codes, low, step = packing.quantised(arrays[name], resolution)
        planes.append(codes)
        scales[name] = low, step
    return {"codes": packing.packed_codes(planes), "about": packing.packed_json({"scales": scales, "lines": profiles})}
