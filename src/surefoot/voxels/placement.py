"""Where a grid's arrays are, and how they reach the device that computes."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from surefoot.primitives import spans
from surefoot.runtime import checks
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.entry import open_call
from surefoot.voxels import cells
from surefoot.voxels.channels import Channel
from surefoot.voxels.grid import Grid
from surefoot.voxels.tasks import Field
from surefoot.voxels.tiles import Tiles
from surefoot.voxels.topology import Topology

QUICK_VOXELS = 2**21  # A job on host arrays that is smaller is over before a GPU would have them.
TOPOLOGY_BYTES = 72  # for each leaf: its key and its mask
TILE_BYTES = 10  # a tile's key, level and activity


def backend(call: Call, package: str = "surefoot.voxels") -> Any:
    return call.backend(package)


@contextmanager
def working_on(*grids: Grid, others: tuple[Array, ...] = (), voxels: int | None = None) -> Iterator[Call]:
    """A call whose results are on a GPU if any of its inputs is. `voxels` is the job's size, if not the grids'."""
    held = [grid.topology.keys for grid in grids]
    size = cells.VOXELS * sum(map(len, held)) if voxels is None else voxels
    with open_call(*held, *others, quick=size < QUICK_VOXELS) as call:
        for keys in held:
            call.accept("grid", keys)
        yield call


def moved(grid: Grid, library: str) -> Grid:
    if (checks.choice("library", library, ("numpy", "cupy")) == "numpy") == (grid.device == "cpu"):
        return grid
    with open_call(grid.topology.keys, to=library) as call:
        move = call.fetch if library == "numpy" else call.place
        channels = {name: _mapped(move, channel) for name, channel in grid.channels.items()}
        return replace(grid, topology=Topology(*map(move, grid.topology.arrays)), channels=channels)


def placed(call: Call, array: Array) -> Array:
    return call.place(array) if array.size else call.new_result(array.shape, array.dtype)


def check_leaves(call: Call, channels: Mapping[str, Channel], count: int) -> None:
    """Refuse a result of so many leaves or more, before the time goes into listing them. All channels count at once."""
    leaf_bytes = TOPOLOGY_BYTES + sum(channel.leaf_bytes for channel in channels.values())
    cure = f"it has {count:,} leaves or more, so use larger voxels, or a smaller part"
    call.check_result(count * leaf_bytes, cure, on_gpu=call.results_on_gpu())


def new_topology(call: Call, keys: Array, tiles: Tiles) -> Topology:
    """Where the results are. Its masks are yet to be written."""
    masks = call.new_result((len(keys), cells.EDGE), np.uint64)
    return Topology(placed(call, keys), masks, *(placed(call, part) for part in tiles)).remembering(keys, tiles)


def held(call: Call, array: Array) -> Callable[[], Array]:
    """Gives a host array that several passes read; or its copy on the GPU, for as long as there is room for one."""
    if spans.is_local(call, array):
        return lambda: array
    kept = call.keep(call.footprint(array.nbytes), lambda: call.read(array))
    return lambda: array if kept.value is None else kept.value


class Supply:
    """Brings a field to the device.

    One that is there is read in place. Any other is uploaded whole, if that is worth it and there is room. Or else each
    piece gets a window: a field of just the leaves and tiles that it reads, so that no kernel knows of pieces.
    """

    def __init__(self, call: Call, field: Field, *, reads: int = 0) -> None:
        """`reads` is about how many leaves all pieces will read, if they read some more than once."""
        self._call, self._field, (topology, channel) = call, field, field
        self._leaf_bytes = TOPOLOGY_BYTES + (0 if channel.leaves is None else channel.leaf_bytes)
        self._tile_bytes = TILE_BYTES + channel.background.nbytes
        self._local = spans.is_local(call, topology.keys) or not (len(topology.keys) or len(topology.tile_keys))
        self._kept = None
        if not self._local and 2 * reads > len(topology.keys):
            count = call.footprint(self.needs(len(topology.keys) + len(topology.tile_keys)))
            self._kept = call.keep(count, lambda: self._read(slice(None), slice(None)))

    @property
    def whole(self) -> Field | None:
        return self._field if self._local else self._kept.value if self._kept else None

    def needs(self, count: int) -> int:
        """For a window of so many cells."""
        if self.whole:
            return 0
        leaves = min(count, len(self._field.topology.keys))
        return leaves * self._leaf_bytes + min(count - leaves, len(self._field.topology.tile_keys)) * self._tile_bytes

    def at(self, wanted: Callable[[], HostArray]) -> Field:
        """A field that answers for the cells with these sorted keys."""
        if whole := self.whole:
            return whole
        keys, topology = wanted(), self._field.topology
        leaves, tiles = cells.positions(topology.keys, keys), np.unique(topology.host_tiles.covering(keys))
        leaves = leaves[leaves >= 0]
        if self.needs(len(leaves)) > self._call.ledger.room:
            raise self._call.ledger.shortage("a window of leaves", self.needs(len(leaves)))  # before it is gathered
        in_a_run = len(leaves) and leaves[-1] - leaves[0] + 1 == len(leaves)
        return self._read(slice(leaves[0], leaves[-1] + 1) if in_a_run else leaves, tiles[tiles >= 0])

    def _read(self, leaves: Any, tiles: Any) -> Field:
        topology, channel = self._field
        given = zip(
            (*topology.arrays, channel.leaves, channel.tiles), 2 * [leaves] + 3 * [tiles] + [leaves, tiles], strict=True
        )
        *structure, values, tile_values = (None if array is None else self._call.read(array[at]) for array, at in given)
        return Field(Topology(*structure), Channel(values, tile_values, channel.background))


def _mapped(move: Callable[[Array], Array], channel: Channel) -> Channel:
    return Channel(move(channel.leaves), move(channel.tiles), channel.background)
