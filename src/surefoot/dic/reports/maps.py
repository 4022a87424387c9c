"""The quantities that the report and the movies show as maps, and their ranges over a test."""

import math
from typing import NamedTuple

import numpy as np

from surefoot.dic.field import Field
from surefoot.dic.gauges.rigid import remove_rigid_motion
from surefoot.dic.plots import colour_scale
from surefoot.dic.quantities import ALL, STRAIN, Quantity, host_arrays, measure_name
from surefoot.dic.sequences.series import Series
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.settings import using

RELATIVE = {"u_relative": "u", "v_relative": "v"}
MAPS = {
    **{name: ALL[name] for name in (*STRAIN, "u", "v")},
    **{name: Quantity(f"{ALL[of].description}, rigid motion removed", "pixel") for name, of in RELATIVE.items()},
    **{name: ALL[name] for name in ("zncc", "uncertainty")},
}
_PERCENTILES = (0.1, 99.9)  # A few wild points must not flatten the colours, but a neck is no wild point.
_MARGIN = 0.08  # of the points' extent, that is shown around them


class Display(NamedTuple):
    title: str
    unit: str
    factor: float  # from the field's value to the one shown


def display(series: Series, name: str) -> Display:
    description, units = MAPS[name]
    title = f"{RELATIVE.get(name, name)}: {description}"
    if units == "pixel":
        return Display(title, "mm" if series.scale else "px", series.scale or 1.0)
    if units == "radian":
        return Display(title, "°", math.degrees(1))
    if name in STRAIN:
        return Display(f"{title} ({measure_name(series.settings.measure)})", "%", 100.0)
    return Display(title, "", 1.0)


def main_strain(series: Series) -> str:
    load = series.settings.load
    return f"e{2 * load.axis}" if load else "e1"


def arrays_of(field: Field, *, relative: bool) -> dict[str, HostArray]:
    arrays = host_arrays(field, field.saved_strain)
    if relative:
        with using(device="cpu", progress=False):  # A report must not start a GPU.
            still = remove_rigid_motion(field)
        arrays |= {name: getattr(still, of) for name, of in RELATIVE.items()}
    return arrays


class Survey:
    """What the frames that were added span: in each quantity, and in the picture."""

    def __init__(self, series: Series) -> None:
        self._ends: dict[str, tuple[float, float]] = {}
        self._shape = series.image.shape[:2]
        self._step = series.header.grid.step

    def add(self, arrays: dict[str, HostArray], names: list[str]) -> None:
        valid = np.isfinite(arrays["u"])
        for name in names:
            values = arrays[name][valid]
            if (values := values[np.isfinite(values)]).size:
                self._widen(name, *np.percentile(values, _PERCENTILES, method="nearest"))
        if valid.any():
            for axis, motion in ("x", "u"), ("y", "v"):
                moved = arrays[axis][valid] + arrays[motion][valid]
                self._widen(axis, moved.min(), moved.max())

    def colours(self, name: str) -> tuple[str, float, float]:
        low, high = self._ends.get(name, (0.0, 0.0))
        margin = 0 if high - low > 1e-6 else 1e-3
        return colour_scale(name, low - margin, high + margin)

    def view(self) -> tuple[int, int, int, int]:
        """The pixels around all places where valid points have been: left, top, and one past right and bottom."""
        height, width = self._shape
        (left, right), (top, bottom) = self._ends.get("x", (0, width)), self._ends.get("y", (0, height))
        margin = _MARGIN * max(right - left, bottom - top) + 3 * self._step
        left, top = (max(int(edge - margin), 0) for edge in (left, top))
        return left, top, min(int(right + margin), width), min(int(bottom + margin), height)

    def _widen(self, name: str, low: float, high: float) -> None:
        lowest, highest = self._ends.get(name, (math.inf, -math.inf))
        self._ends[name] = min(lowest, float(low)), max(highest, float(high))
