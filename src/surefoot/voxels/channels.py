"""One quantity's values on a topology."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.errors import InputError
from surefoot.voxels import cells

DType: TypeAlias = np.dtype[Any]

FLOAT32, FLOAT16, INT32 = TYPES = np.dtype(np.float32), np.dtype(np.float16), np.dtype(np.int32)
LEAF = (cells.EDGE,) * 3


@dataclass(frozen=True, eq=False, repr=False)
class Channel:
    """Values of float32, float16 or int32; or of three float32, on a last axis.

    Attributes
    ----------
    leaves : array, shape (leaves, 8, 8, 8) or (leaves, 8, 8, 8, 3)
        Indexed by leaf, x, y and z, as in VDB. Inactive voxels have values too.
    tiles : array, shape (tiles,) or (tiles, 3)
    background : NumPy scalar, or NumPy array of shape (3,)
        The value of all voxels outside leaves and tiles.
    """

    leaves: Array
    tiles: Array
    background: Any

    @property
    def dtype(self) -> DType:
        return self.background.dtype

    @property
    def item(self) -> tuple[int, ...]:
        """The shape of one voxel's value."""
        return self.background.shape

    @property
    def leaf_bytes(self) -> int:
        return cells.VOXELS * self.background.nbytes

    @property
    def type_name(self) -> str:
        return "3 floats" if self.item else self.dtype.name

    def __repr__(self) -> str:
        return f"<Channel of {self.type_name}, background {self.background}>"


def constant(background: Any) -> Channel:
    """For kernels alone: a channel that has this value everywhere, on any topology."""
    return Channel(None, None, background)


def chosen_type(name: str, dtype: Any, item: tuple[int, ...] = ()) -> DType:
    allowed = (FLOAT32,) if item else TYPES
    try:
        if np.dtype(dtype) in allowed:
            return np.dtype(dtype)
    except TypeError:
        pass
    raise InputError(f"{name} is {dtype!r}: choose {' or '.join(kind.name for kind in allowed)}")


def value_of(name: str, given: Any, dtype: DType, item: tuple[int, ...]) -> Any:
    """A user's number, or three, as one voxel's value."""
    number = cells.host_values(name, given)
    if number.dtype.kind not in "biuf" or number.shape not in ((), item):
        raise InputError(f"{name} is {given!r}: give one number{', or three' if item else ''}")
    value = converted(np.broadcast_to(number, item).astype(np.float64), dtype)
    if ((value != number) if dtype == INT32 else (np.isfinite(value) != np.isfinite(number))).any():
        raise InputError(f"{name} is {given!r}, which a channel of {dtype} cannot hold: change one of the two")
    return value[()]


def converted(values: HostArray, dtype: DType) -> HostArray:
    """float64 as kernels store it. int32 is rounded and clipped, with NaN as 0. float16 goes by way of float32."""
    with np.errstate(over="ignore", invalid="ignore"):
        if dtype == INT32:
            return np.asarray(np.clip(np.rint(np.nan_to_num(values)), -(2**31), 2**31 - 1)).astype(dtype)
        return np.asarray(values).astype(FLOAT32).astype(dtype)


def alike(first: HostArray, second: Any, tolerance: float = 0) -> HostArray:
    """For each row of `first`, whether it is within `tolerance` of `second`. NaN is like NaN."""
    with np.errstate(invalid="ignore"):
        near = (first == second) | (np.isnan(first) & np.isnan(second))
        if tolerance:
            near |= np.abs(first.astype(np.float64) - second) <= tolerance
    return near.all(axis=1) if near.ndim > 1 else near
