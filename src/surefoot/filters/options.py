"""Checks of the options that filters share, against the array that they are for."""

import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from surefoot.filters import kinds
from surefoot.filters.steps import BORDERS, Triple, Type
from surefoot.runtime import arrays, checks
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.axes import MOST_CHANNELS
from surefoot.runtime.errors import InputError

Value = TypeVar("Value")

MAX_SIDE = 65_535  # of any window
MAX_AREA = 2**20  # of a window whose every pixel is visited for each result: 1023², or 101³
LARGEST_CACHED = 2**16  # bytes of a kernel or a footprint


class Table(NamedTuple):
    """A user's kernel or footprint, by value: a key under which a plan is cached, unless it is large."""

    shape: tuple[int, ...]
    data: bytes | bytearray

    @classmethod
    def of(cls, name: str, given: Any) -> "Table":
        arrays.check_usable(name, given)
        values = arrays.host_array(name, given) if isinstance(given, list | tuple) else arrays.to_numpy(given)
        if values.dtype.kind not in "buif" or not 0 < values.size <= MAX_AREA:
            raise InputError(f"{name} is {values.dtype} {values.shape}: give from 1 to {MAX_AREA:,} real numbers")
        data = values.astype(np.float64).tobytes()
        return cls(values.shape, data if len(data) <= LARGEST_CACHED else bytearray(data))

    def values(self, name: str) -> HostArray:
        values = np.frombuffer(self.data).reshape(self.shape)
        if not np.isfinite(values).all():
            raise InputError(f"{name} holds NaN or infinity: give finite numbers")
        return values


@dataclass(frozen=True)
class Subject:
    """The array to be filtered, as far as a plan depends on it."""

    shape: tuple[int, ...]
    axes: str
    kind: str

    @property
    def native(self) -> Type:
        return kinds.HOLDERS[self.kind]

    @property
    def spatial(self) -> str:
        """The axes that are filtered, in the array's order."""
        return "".join(axis for axis in self.axes if axis in "zyx")

    @property
    def interleaved(self) -> int:
        """How many channels lie together in a pixel. Any others are so many more images."""
        count = self.length("c")
        return count if self.axes.endswith("c") and 1 <= count <= MOST_CHANNELS else 1

    def length(self, axis: str) -> int:
        return self.shape[self.axes.index(axis)] if axis in self.axes else 1

    def require_planes(self, name: str) -> None:
        if "z" in self.axes:
            raise InputError(f'{name} works on images, not volumes: to filter each slice, name its axis "n", not "z"')

    def per_axis(
        self, name: str, given: Any, check: Callable[[str, Any], Value], absent: Value
    ) -> tuple[Value, Value, Value]:
        """One value, or one for each filtered axis in the array's order, as those of z, y and x."""
        given = given.tolist() if isinstance(given, np.ndarray) else given
        values = given if isinstance(given, tuple | list) else [given] * len(self.spatial)
        if len(values) != len(self.spatial):
            shown = reprlib.repr(given)
            raise InputError(f"{name} is {shown}: give one number, or one for each of ({', '.join(self.spatial)})")
        checked = {axis: check(name, value) for axis, value in zip(self.spatial, values, strict=True)}
        return checked.get("z", absent), checked["y"], checked["x"]

    def size(self, given: Any, name: str = "size") -> Triple:
        return self.per_axis(name, given, side, 1)

    def table(self, name: str, given: Table) -> HostArray:
        """A kernel or a footprint, as [z, y, x]."""
        if len(given.shape) != len(self.spatial):
            hint = ", as disk(radius, ndim=3) has" if "z" in self.axes else ""
            axes = ", ".join(self.spatial)
            raise InputError(f"{name} has shape {given.shape}: give it an axis for each of ({axes}){hint}")
        side(f"the longest side of {name}", max(given.shape))
        ordered = given.values(name).transpose([self.spatial.index(axis) for axis in "zyx" if axis in self.spatial])
        return np.ascontiguousarray(ordered if ordered.ndim == 3 else ordered[None])

    def window(self, size: Triple, anchor: Any, border: Any, value: Any) -> dict[str, Any]:
        """What every step is told about its window."""
        at = tuple(length // 2 for length in size)
        if anchor is not None:
            at = self.per_axis("anchor", anchor, lambda name, value: checks.integer(name, value, 0, MAX_SIDE), 0)
            if any(index >= length for index, length in zip(at, size, strict=True)):
                sides = tuple(size["zyx".index(axis)] for axis in self.spatial)
                raise InputError(f"anchor is {anchor!r}, outside the window of {sides}: count from 0, or leave it out")
        border, value = checks.choice("border", border, BORDERS), kinds.border_value(value, self.kind)
        if value and border != "constant":
            raise InputError(f"value is {value!r}, but border is {border!r}: pass border='constant' with it")
        return {"size": size, "anchor": at, "border": border, "value": value, "source": self.native}

    def result_kind(self, dtype: Any, *, stays_in_range: bool) -> str:
        """Floats keep their type. Integers keep theirs only where no result can fall outside it."""
        if dtype is not None:
            return kinds.check("dtype", dtype)
        if kinds.is_float(self.kind) or (stays_in_range and self.kind != "bool"):
            return self.kind
        return "float64" if self.native == kinds.FLOAT64 else "float32"


def side(name: str, value: Any) -> int:
    return checks.integer(name, value, 1, MAX_SIDE)


def check_area(size: Triple, name: str) -> None:
    if (area := size[0] * size[1] * size[2]) > MAX_AREA:
        raise InputError(f"the window holds {area:,} pixels, and {name} takes at most {MAX_AREA:,}: use a smaller one")
