"""The steps that every filter is made of: what each computes, for `_cpu` and `_gpu` alike.

A step reads and writes arrays of the shape [batch, z, y, x, channel], in one of the `kinds.NATIVE` types. The window of
the pixel at `p` covers `p - anchor` to `p - anchor + size - 1`, and is never mirrored. Beyond the source's edge the
border rule holds, however far the window reaches. A window that holds a NaN gives NaN. Unless a step says otherwise,
an integer result is rounded to nearest, ties to even, and saturates; a NaN becomes 0.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from surefoot.runtime.arrays import HostArray

Triple: TypeAlias = tuple[int, int, int]  # z, y, x
Type: TypeAlias = np.dtype[Any]
Named: TypeAlias = tuple[str, dict[str, int]]  # OpenCV's own, quicker function for some taps, and its options

BORDERS = ("reflect101", "reflect", "replicate", "constant", "wrap")
LONGEST_FIXED_POINT = 31  # taps of a FixedGaussian; the rounding of more shows as ripples
OPERATIONS_PER_STEP = 50  # as the runtime counts steps
EXACT_FLOAT32 = 2**24  # every integer up to here is a float32


class Place(NamedTuple):
    """Where a step's target begins."""

    corner: Triple  # in its source, which is a whole image as far as the border goes
    origin: Triple  # in the user's array: for arithmetic that must not depend on the piece


@dataclass(frozen=True, eq=False, kw_only=True)
class Step:
    size: Triple
    anchor: Triple
    border: str  # one of BORDERS
    value: float  # of a constant border; the source's type holds it exactly
    source: Type
    result: Type

    @cached_property
    def reach(self) -> Triple:
        """On both sides alike, so that a piece also holds what a mirrored border reflects."""
        z, y, x = (max(before, size - 1 - before) for size, before in zip(self.size, self.anchor, strict=True))
        return z, y, x

    @property
    def area(self) -> int:
        return self.size[0] * self.size[1] * self.size[2]

    @property
    def is_separable(self) -> bool:
        """Whether it can be done along one axis after another."""
        return isinstance(self, Sum | ByteMean | Separable | FixedGaussian) or (
            isinstance(self, Extreme) and self.footprint is None
        )

    @property
    def operations(self) -> float:
        """For each element, roughly, on either device."""
        return 30


@dataclass(frozen=True, eq=False, kw_only=True)
class Sum(Step):
    """The window's sum times `scale`. Integers are summed exactly, and scaled in `work`."""

    scale: float
    work: Type  # float32 or float64
    weights: tuple[float, float, float] = (1, 1, 1)  # of a pixel, along each axis: powers of two, lest a sum overflow


@dataclass(frozen=True, eq=False, kw_only=True)
class ByteMean(Step):
    """OpenCV's mean of uint8 in the plane, from the exact sum `s`.

    With a `multiplier`, it is ``min((s + offset) * multiplier >> MEAN_SHIFT, 255)``. Without, it is ``s * scale``
    rounded to even: in float32 for the first `vector_elements` (columns times channels) of the user's rows,
    and in float64 for the few that OpenCV's vectors leave over.
    """

    scale: float
    offset: int
    multiplier: int
    vector_elements: int


MEAN_SHIFT = 23


@dataclass(frozen=True, eq=False, kw_only=True)
class Separable(Step):
    """The sum of pixel × taps[0][z] × taps[1][y] × taps[2][x], times `scale`, all in `work`."""

    taps: tuple[HostArray, HostArray, HostArray]  # float64; an axis of size 1 has the tap 1
    scale: float
    work: Type  # float32 or float64
    exact: bool  # pixels and taps are integers whose every partial sum `work` holds, so their order does not matter
    named: Named | None = None

    @property
    def operations(self) -> float:
        return 10 + sum(self.size) * self.work.itemsize / 4


@dataclass(frozen=True, eq=False, kw_only=True)
class FixedGaussian(Step):
    """OpenCV's Gaussian of uint8 or uint16 in the plane: the exact sum over 4 ** `bits`, half rounding up."""

    taps: tuple[HostArray, HostArray]  # int64, along y and x; each set sums to 2 ** bits
    bits: int
    sigmas: tuple[float, float]  # along y and x; 0 stands for OpenCV's choice for the size


@dataclass(frozen=True, eq=False, kw_only=True)
class Dense(Step):
    """The sum of pixel × kernel[y, x] in the plane, times `scale`, all in `work`. A wide one sums each row first."""

    kernel: HostArray  # float64
    scale: float
    work: Type
    exact: bool  # as in Separable
    named: Named | None = None

    @property
    def operations(self) -> float:
        return 10 + self.area * self.work.itemsize / 2


@dataclass(frozen=True, eq=False, kw_only=True)
class Extreme(Step):
    """The least or the greatest pixel under a footprint. -0.0 is less than 0.0."""

    footprint: HostArray | None  # bool [z, y, x]; None for the whole window
    greatest: bool

    @cached_property
    def operations(self) -> float:
        return 30 if self.footprint is None else 10 + int(np.count_nonzero(self.footprint))


@dataclass(frozen=True, eq=False, kw_only=True)
class Median(Step):
    """The pixel of rank ``area // 2``, counted from 0. -0.0 is less than 0.0."""

    @property
    def operations(self) -> float:
        by_histogram = self.source.itemsize == 1 and self.area < 2**16
        return 20 * self.size[0] * self.size[2] if by_histogram else 24 * self.source.itemsize * self.area


@dataclass(frozen=True, eq=False, kw_only=True)
class Bilateral(Step):
    """A mean in the plane, weighted by ``weights[y, x] * exp(-(d / sigma_color) ** 2 / 2)``.

    `d` is the sum over channels of the absolute difference from the pixel at the anchor. Where `weights` is 0, a pixel
    is no part of the window.
    """

    weights: HostArray  # float64
    sigma_color: float
    work: Type

    @property
    def operations(self) -> float:
        return 4 * self.work.itemsize * self.area
