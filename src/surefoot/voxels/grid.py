"""The sparse grid."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any

import numpy as np

from surefoot.runtime import arrays, checks
from surefoot.runtime.arrays import Array
from surefoot.runtime.errors import InputError
from surefoot.voxels import channels as values
from surefoot.voxels.channels import LEAF, Channel
from surefoot.voxels.topology import Bounds, Topology, hull
from surefoot.voxels.transforms import Transform

KINDS = ("unknown", "level_set", "fog", "staggered")  # in the order of OpenVDB's classes
ALIGNMENT = 16  # bytes, of a leaf on a GPU


@dataclass(frozen=True, eq=False, repr=False)
class Grid:
    """A sparse volume. Operations return new grids, which share the arrays that they did not change.

    Attributes
    ----------
    topology : Topology
    channels : dict of Channel
        One or more, by name. Their arrays are where the topology's are: NumPy's on the host, or CuPy's on a GPU.
    transform : Transform
    name : str
    kind : "unknown", "level_set", "fog" or "staggered"
    threshold : float or None
        The value at which a scan's surface lies.
    extent : pair of (x, y, z), or None
        The first and last voxel of the dense array that the grid was made from.
    metadata : dict
        Text and numbers from a ``.vdb`` file, or for one.
    """

    topology: Topology
    channels: Mapping[str, Channel]
    transform: Transform
    name: str = ""
    kind: str = "unknown"
    threshold: float | None = None
    extent: Bounds | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)

    __array_ufunc__ = None  # NumPy's scalars then leave arithmetic to us.

    def __post_init__(self) -> None:
        checks.choice("kind", self.kind, KINDS)
        if not isinstance(self.transform, Transform):
            object.__setattr__(self, "transform", Transform(self.transform))
        if not hasattr(self.channels, "items") or not self.channels:
            raise InputError(f"channels is {self.channels!r}: give a dict of one Channel or more, by name")
        for name in (self.name, *self.channels):
            check_name(name)
        object.__setattr__(self, "metadata", dict(self.metadata))  # An edit is then to this grid's alone.
        object.__setattr__(self, "topology", _checked_topology(self.topology))
        checked = {name: _checked(name, channel, self.topology) for name, channel in self.channels.items()}
        object.__setattr__(self, "channels", checked)

    # What it holds.

    @property
    def active_count(self) -> int:
        """The number of active voxels, those in tiles included."""
        return self.topology.active_count

    @property
    def leaf_count(self) -> int:
        return len(self.topology.keys)

    @property
    def tile_count(self) -> int:
        return len(self.topology.tile_keys)

    @property
    def bounds(self) -> Bounds | None:
        """The least and the greatest index (x, y, z) of the active voxels, or None if there is none."""
        return self.topology.bounds

    @property
    def dense_bounds(self) -> Bounds | None:
        """What `to_dense` covers by default: `bounds` and `extent` together."""
        return hull(self.bounds, self.extent)

    @property
    def background(self) -> Any:
        """That of the only channel."""
        return self.channel().background

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays)

    @property
    def arrays(self) -> list[Array]:
        held = [array for channel in self.channels.values() for array in (channel.leaves, channel.tiles)]
        return [*self.topology.arrays, *held]

    @property
    def device(self) -> str:
        """Where its arrays are: "cpu", or "cuda:0" and the like."""
        gpu = arrays.gpu_index(self.topology.keys)
        return "cpu" if gpu is None else f"cuda:{gpu}"

    def __repr__(self) -> str:
        held = ", ".join(f"{name}: {channel.type_name}" for name, channel in self.channels.items())
        return f"<Grid {self.name!r} ({held}), {self.active_count} active voxels, on {self.device}>"

    # Channels.

    def channel(self, name: str | None = None) -> Channel:
        """The arrays of a channel. If there is only one, it needs no name."""
        return self.channels[self.channel_name(name)]

    def channel_name(self, name: str | None) -> str:
        if name is not None:
            return checks.choice("channel", name, self.channels)
        if len(self.channels) > 1:
            names = list(self.channels)
            raise InputError(f"the grid has the channels {names}: pick one, as grid[{names[-1]!r}] does")
        return next(iter(self.channels))

    def __getitem__(self, names: str | list[str]) -> "Grid":
        """A grid of only this channel, or of these, on the same arrays."""
        picked = {name: self.channel(name) for name in (names if isinstance(names, list | tuple) else [names])}
        if next(iter(self.channels)) in list(picked)[:1]:
            return replace(self, channels=picked)
        return replace(self, channels=picked, kind="unknown", threshold=None)  # These describe the first channel.

    __iter__ = None

    def with_channel(self, name: str, source: "Grid | Channel | float") -> "Grid":
        """This grid with a channel added or replaced: by another grid's only channel, by arrays, or by a constant."""
        return _module("arithmetic").with_channel(self, name, source)

    def astype(self, dtype: Any) -> "Grid":
        """With every channel as float32, float16 or int32. Integers are rounded to nearest, and clipped."""
        return _module("arithmetic").astype(self, dtype)

    def to(self, library: str) -> "Grid":
        """The same grid in "numpy" arrays on the host, or in "cupy" arrays on the GPU."""
        return _module("placement").moved(self, library)

    # Reading values.

    def sample(self, points: Array, *, method: str | None = None) -> Array:
        """The only channel's values at (..., 3) world points. See `surefoot.voxels.sample`."""
        return _module("sampling").sample(self, points, method=method)

    def gradient(self, points: Array, *, method: str = "trilinear") -> Array:
        """The only channel's gradient at (..., 3) world points. See `surefoot.voxels.gradient`."""
        return _module("sampling").gradient(self, points, method=method)

    def to_dense(self, *, bounds: Any = None, out: Any = None) -> Array:
        """The only channel as ``array[z, y, x]``. See `surefoot.voxels.to_dense`."""
        return _module("densifying").to_dense(self, bounds=bounds, out=out)

    # Arithmetic, with grids and numbers.

    def __add__(self, other: Any) -> "Grid":
        return _combine(self, other, "add")

    def __sub__(self, other: Any) -> "Grid":
        return _combine(self, other, "subtract")

    def __mul__(self, other: Any) -> "Grid":
        return _combine(self, other, "multiply")

    def __truediv__(self, other: Any) -> "Grid":
        return _combine(self, other, "divide")

    def __rsub__(self, other: Any) -> "Grid":
        return _combine(other, self, "subtract")

    def __rtruediv__(self, other: Any) -> "Grid":
        return _combine(other, self, "divide")

    def __neg__(self) -> "Grid":
        return self * -1

    def __abs__(self) -> "Grid":
        return _module("arithmetic").absolute(self)

    __radd__, __rmul__ = __add__, __mul__


def check_grid(name: str, grid: Any) -> Grid:
    if not isinstance(grid, Grid):
        cure = "pick one from it" if isinstance(grid, list) else "make one with read, from_dense or from_points"
        raise InputError(f"{name} is of type {type(grid).__name__}, not a Grid: {cure}")
    return grid


def check_name(name: Any) -> None:
    if not isinstance(name, str):
        raise InputError(f"a name is {name!r}: name grids and channels by text")


def _module(name: str) -> Any:
    """Operations make grids, so they import this module, and not the other way round."""
    return import_module(f"surefoot.voxels.{name}")


def _combine(first: Any, second: Any, op: str) -> Grid:
    return _module("arithmetic").combine(first, second, op)


def _checked_topology(topology: Topology) -> Topology:
    """With arrays that kernels can take as they are. It is the same object if they were."""
    if not isinstance(topology, Topology):
        raise InputError(f"topology is of type {type(topology).__name__}: give a grid's topology")
    given, leaves, tiles = topology.arrays, len(topology.keys), len(topology.tile_keys)
    found = [(array.dtype.str[1:], array.shape) for array in given]
    wanted = [("i8", (leaves,)), ("u8", (leaves, 8)), ("i8", (tiles,)), ("u1", (tiles,)), ("b1", (tiles,))]
    if found != wanted:
        raise InputError(f"the topology's arrays have the types and shapes {found}: give {wanted}")
    if len({isinstance(array, np.ndarray) for array in given}) > 1:
        raise InputError("only some of the topology's arrays are NumPy's: give all on the host, or all on the GPU")
    plain = [_plain(array, ALIGNMENT if array.ndim > 1 else array.itemsize) for array in given]
    return topology if all(new is old for new, old in zip(plain, given, strict=True)) else Topology(*plain)


def _checked(name: str, channel: Channel, topology: Topology) -> Channel:
    """With arrays that kernels can take as they are."""
    if not isinstance(channel, Channel):
        raise InputError(f"channel {name!r} is of type {type(channel).__name__}: give a surefoot.voxels.Channel")
    leaves, tiles, background = channel.leaves, channel.tiles, channel.background
    for array in (leaves, tiles):
        known = isinstance(array, np.ndarray) or type(array) is type(topology.keys)
        if not known or arrays.gpu_index(array) != arrays.gpu_index(topology.keys):
            wanted = "NumPy arrays" if arrays.on_host(topology.keys) else "CuPy arrays on the grid's GPU"
            raise InputError(f"channel {name!r} holds a {type(array).__module__} array: give {wanted}")
    dtype, item = leaves.dtype.newbyteorder("="), (3,) if leaves.ndim == 5 else ()
    shapes = (len(topology.keys), *LEAF, *item), (len(topology.tile_keys), *item)
    if (leaves.shape, tiles.shape) != shapes or tiles.dtype.newbyteorder("=") != dtype:
        raise InputError(
            f"channel {name!r} has leaves of {leaves.dtype} {leaves.shape} and tiles of {tiles.dtype} {tiles.shape}: "
            f"give one type, and the shapes {shapes[0]} and {shapes[1]}"
        )
    values.chosen_type(f"the type of channel {name!r}", dtype, item)
    if not isinstance(background, np.ndarray | np.generic) or (background.dtype, background.shape) != (dtype, item):
        background = values.value_of("background", background, dtype, item)
    return Channel(_plain(leaves, ALIGNMENT), _plain(tiles, tiles.itemsize), background)


def _plain(array: Array, alignment: int) -> Array:
    if isinstance(array, np.ndarray):
        if type(array) is np.ndarray and array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative:
            return array
        return np.require(array, array.dtype.newbyteorder("="), ["C", "A", "E"])
    if array.flags.c_contiguous and not array.data.ptr % alignment:
        return array
    return _module("placement").plain_copy(array)
