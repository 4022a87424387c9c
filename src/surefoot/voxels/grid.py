"""The sparse grid."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any

from surefoot.runtime import arrays, checks
from surefoot.runtime.arrays import Array
from surefoot.runtime.errors import InputError
from surefoot.voxels import layouts
from surefoot.voxels.channels import Channel
from surefoot.voxels.topology import Bounds, Topology, hull
from surefoot.voxels.transforms import Transform

KINDS = ("unknown", "level_set", "fog", "staggered")  # in the order of OpenVDB's classes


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
        object.__setattr__(self, "topology", layouts.checked_topology(self.topology))
        checked = {
            name: layouts.checked_channel(name, channel, self.topology) for name, channel in self.channels.items()
        }
        object.__setattr__(self, "channels", checked)

    # What it holds.

    @property
    def active_count(self) -> int:
        """The number of active voxels, those in tiles included."""
        return self.topology.active_count

    @property
    def leaf_count(self) -> int:
        """How many blocks of 8 × 8 × 8 voxels have a value for each voxel."""
        return len(self.topology.keys)

    @property
    def tile_count(self) -> int:
        """How many cubes have one value for all their voxels."""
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
        """The memory that its topology and its channels take."""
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

    def _repr_png_(self) -> bytes | None:
        """What a notebook shows."""
        return _module("rays.rendering").preview(self)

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
        if isinstance(names, slice | int) or (isinstance(names, tuple) and not all(type(one) is str for one in names)):
            raise InputError(
                f"a grid is indexed by its channels' names, not {names!r}: read a box by to_dense(bounds=)"
            )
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
