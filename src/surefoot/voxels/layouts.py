"""What kernels take for granted about a grid's arrays, checked and brought about once, when it is made."""

import numpy as np

from surefoot.runtime import arrays
from surefoot.runtime.arrays import Array
from surefoot.runtime.entry import open_call
from surefoot.runtime.errors import InputError
from surefoot.voxels import channels as values
from surefoot.voxels.channels import LEAF, Channel
from surefoot.voxels.topology import Topology

ALIGNMENT = 16  # bytes, of a leaf on a GPU


def checked_topology(topology: Topology) -> Topology:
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


def checked_channel(name: str, channel: Channel, topology: Topology) -> Channel:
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
    with open_call(array, to="cupy") as call:
        copy = call.new_result(array.shape, array.dtype)
        call.commit([(copy, array)])()
        return copy
