"""A step's source or target on a GPU."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from surefoot.filters import kinds, layouts
from surefoot.filters.layouts import Layout
from surefoot.filters.steps import Extreme, Step, Type
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.cuda import CudaCall
from surefoot.runtime.kernels import structure

C_TYPES = {
    "uint8": "unsigned char",
    "uint16": "unsigned short",
    "int16": "short",
    "float32": "float",
    "float64": "double",
}


def linear(source: Type, result: Type) -> str:
    return f"Linear<{C_TYPES[source.name]}, {C_TYPES[result.name]}>"


# The types that weighted sums have fast kernels for. Any other pair takes the general ones.
_PAIRS = [(source, result) for source in kinds.NATIVE[:4] for result in (source, kinds.FLOAT32)]
LINEARS = tuple(dict.fromkeys(linear(*pair) for pair in [*_PAIRS, (kinds.UINT8, kinds.INT16)]))


@dataclass(frozen=True)
class Planes:
    """[batch, z, y, x, channel] at an address. The memory is the user's, or the piece's."""

    address: int
    dtype: Type
    layout: Layout

    @classmethod
    def empty(cls, call: CudaCall, shape: Any, dtype: Type) -> "Planes":
        return cls(call.empty(shape, dtype).data.ptr, dtype, layouts.contiguous(shape, dtype.itemsize))

    @property
    def shape(self) -> tuple[int, int, int, int, int]:
        return self.layout.shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def steps(self) -> tuple[int, int, int]:
        """In bytes, from a pixel to the next along z, y and x."""
        return *self.layout.strides[1:], self.shape[4] * self.dtype.itemsize

    def __getitem__(self, key: tuple[slice, ...]) -> "Planes":
        """The whole batch, and a box of z, y and x."""
        z, y, x = (range(size)[side] for side, size in zip(key[1:], self.shape[1:4], strict=True))
        offset = sum(side.start * step for side, step in zip((z, y, x), self.steps, strict=True))
        shape = self.shape[0], len(z), len(y), len(x), self.shape[4]
        return Planes(self.address + offset, self.dtype, Layout(shape, self.layout.strides))

    def stack(self, width: int | None = None) -> HostArray:
        """As a kernel's ``Stack``."""
        width = width or self.shape[3] * self.shape[4]
        return structure("Qqqqiiii", self.address, *self.layout.strides, *self.shape[:3], width)


def bits(value: float, dtype: Type) -> int:
    return int(np.array(value, dtype).view(f"u{dtype.itemsize}"))


def key_flip(step: Step) -> int:
    """What keys.cuh is to XOR into a key."""
    everything = 2 ** (8 * step.source.itemsize) - 1
    seeks_least = isinstance(step, Extreme) and not step.greatest
    return (everything // 2 + 1 if step.source.kind == "i" else 0) ^ (everything if seeks_least else 0)
