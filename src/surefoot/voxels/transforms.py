"""Where a grid's voxels are in the world."""

import math
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError
from surefoot.voxels.cells import LIMIT, host_values

WORST_CONDITION = 1e9  # The longest side of a voxel, over its shortest.
_ROUNDINGS = 16  # of float64, between an index and the same index back from the world
_MOST_SNAP = 1e-3  # voxels


class Mapping(NamedTuple):
    """From points to indices: ``matrix @ (point - origin) / divisors``, summed in order and never fused.

    Upright voxels have the identity as their matrix, so their index is the plain quotient that users would compute.
    A result within `snap` of a whole number is that number.
    """

    matrix: HostArray
    origin: HostArray
    divisors: HostArray
    snap: float

    def apply(self, points: HostArray) -> HostArray:
        with np.errstate(invalid="ignore", over="ignore"):
            x, y, z = (points[..., axis, None] - self.origin[axis] for axis in range(3))
            indices = (x * self.matrix[:, 0] + y * self.matrix[:, 1] + z * self.matrix[:, 2]) / self.divisors
            nearest = np.floor(indices + 0.5)
            return np.where(np.abs(indices - nearest) <= self.snap, nearest, indices)


class Transform:
    """An affine map from a voxel's index (x, y, z) to its centre in the world.

    Parameters
    ----------
    matrix : array, shape (4, 4) or (3, 4)
        ``world = matrix[:3, :3] @ index + matrix[:3, 3]``.

    Attributes
    ----------
    matrix : float64 array, shape (4, 4)
    origin : float64 array, shape (3,)
        The centre of voxel (0, 0, 0).
    voxel_size : float64 array, shape (3,)
        A voxel's sides along the grid's x, y and z.

    Examples
    --------
    >>> import surefoot as sf
    >>> sf.voxels.Transform.scaling(0.5, origin=(10, 0, 0)).to_world([2, 4, 6]).tolist()
    [11.0, 2.0, 3.0]
    """

    def __init__(self, matrix: Any) -> None:
        given = _floats("matrix", matrix)
        if given.shape not in ((3, 4), (4, 4)) or not np.isfinite(given).all():
            raise InputError(f"matrix is {given.tolist()}: give 4 x 4 finite numbers")
        if len(given) == 4 and given[3].tolist() != [0, 0, 0, 1]:
            raise InputError(f"matrix ends in the row {given[3].tolist()}, not [0, 0, 0, 1]: transpose it, if affine")
        self.matrix: HostArray = np.eye(4)
        self.matrix[:3] = given[:3]
        self.matrix.flags.writeable = False
        self.linear, self.origin = self.matrix[:3, :3], self.matrix[:3, 3]
        self.upright = np.count_nonzero(self.linear) == np.count_nonzero(self.linear.diagonal())
        sides = np.abs(self.linear.diagonal()) if self.upright else np.linalg.svd(self.linear, compute_uv=False)
        self._shortest, longest = min(sides.tolist()), max(sides.tolist())
        if not 1e-30 <= self._shortest <= longest <= min(WORST_CONDITION * self._shortest, 1e30):
            raise InputError(f"the transform gives a voxel the sides {sides.tolist()}: give voxels a usable size")
        self._condition = 1 if self.upright else longest / self._shortest

    @classmethod
    def scaling(cls, voxel_size: Any, *, origin: Any = (0, 0, 0)) -> Self:
        """Upright voxels. `voxel_size` is one number, or one each for x, y and z."""
        sizes = triple("voxel_size", voxel_size)
        if sizes.min() <= 0:
            raise InputError(f"voxel_size is {voxel_size!r}: give sizes above 0")
        matrix = np.zeros((3, 4))
        matrix[[0, 1, 2], [0, 1, 2]], matrix[:, 3] = sizes, triple("origin", origin)
        return cls(matrix)

    @property
    def voxel_size(self) -> HostArray:
        """The lengths of a voxel's edges along its x, y and z, in world units."""
        return np.linalg.norm(self.linear, axis=0)

    @cached_property
    def mirrored(self) -> bool:
        return bool(np.linalg.det(self.linear) < 0)

    def to_world(self, indices: Any) -> HostArray:
        """The float64 world points of (..., 3) indices, which need not be whole."""
        return _points("indices", indices) @ self.linear.T + self.origin

    def to_index(self, points: Any) -> HostArray:
        """The float64 indices of (..., 3) world points. A voxel's centre gives whole numbers, exactly."""
        return self.mapping.apply(_points("points", points))

    @cached_property
    def mapping(self) -> Mapping:
        farthest = LIMIT * self._condition + max(map(abs, self.origin.tolist())) / self._shortest
        snap = min(_ROUNDINGS * 2.0**-52 * farthest, _MOST_SNAP)
        if self.upright:
            return Mapping(np.eye(3), self.origin, self.linear.diagonal(), snap)
        return Mapping(np.linalg.inv(self.linear), self.origin, np.ones(3), snap)

    def mapping_from(self, other: "Transform") -> Mapping:
        """From the indices of another transform to ours."""
        matrix = np.linalg.solve(self.linear, other.linear)
        snap = min(self.mapping.snap + other.mapping.snap * np.abs(matrix).sum(1).max(), _MOST_SNAP)
        return Mapping(matrix, np.linalg.solve(other.linear, self.origin - other.origin), np.ones(3), snap)

    def agrees_with(self, other: "Transform") -> bool:
        """Whether only rounding in float64 tells them apart, as after a file."""
        if self is other:
            return True
        matrix, origin, _, snap = self.mapping_from(other)
        return bool(LIMIT * np.abs(matrix - np.eye(3)).max() + np.abs(origin).max() <= snap)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Transform) and np.array_equal(self.matrix, other.matrix)

    def __hash__(self) -> int:
        return hash(tuple(self.matrix.flat))

    def __repr__(self) -> str:
        if self.upright and self.linear.diagonal().min() > 0:
            size, origin = tuple(self.linear.diagonal().tolist()), tuple(self.origin.tolist())
            return f"Transform.scaling({size[0] if len(set(size)) == 1 else size}, origin={origin})"
        return f"Transform({self.matrix.tolist()})"


def chosen(transform: Any, size_name: str, size: Any, origin: Any, *, reverse: bool = False) -> Transform:
    """The transform that a function's options describe. With `reverse`, sizes are in an array's order."""
    if transform is not None:
        if size is not None or origin is not None:
            raise InputError(f"transform already says where voxels are: leave out {size_name} and origin")
        return transform if isinstance(transform, Transform) else Transform(transform)
    if size is None:
        raise InputError(f"neither {size_name} nor transform is given: give the side of a voxel as {size_name}=")
    if type(size) in (int, float) and 0 < size < math.inf and origin is None:
        return _cubic(size)
    sizes = triple(size_name, size)
    if sizes.min() <= 0:
        raise InputError(f"{size_name} is {size!r}: give sizes above 0")
    return Transform.scaling(sizes[::-1] if reverse else sizes, origin=(0, 0, 0) if origin is None else origin)


@lru_cache(maxsize=64)
def _cubic(size: float) -> Transform:
    return Transform.scaling(size)


def triple(name: str, value: Any) -> HostArray:
    values = _floats(name, value)
    if values.shape not in ((), (3,)) or not np.isfinite(values).all():
        raise InputError(f"{name} is {value!r}: give one finite number, or three")
    return np.full(3, values)


def _points(name: str, given: Any) -> HostArray:
    points = _floats(name, given)
    if points.shape[-1:] != (3,):
        raise InputError(f"{name} has shape {points.shape}: give x, y and z along the last axis")
    return points


def _floats(name: str, value: Any) -> HostArray:
    values = host_values(name, value)
    if values.dtype.kind not in "iuf":
        raise InputError(f"{name} is {value!r}: give numbers")
    return values.astype(np.float64, copy=False)
