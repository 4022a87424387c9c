"""Writes a grid's tree, in the order that `tree_reader` describes."""

import struct
from typing import BinaryIO

import numpy as np

from surefoot.voxels import cells, trees
from surefoot.voxels.channels import Channel
from surefoot.voxels.topology import Topology
from surefoot.voxels.vdb import buffers
from surefoot.voxels.vdb.tree_reader import BATCH


def write_nodes(file: BinaryIO, topology: Topology, channel: Channel, storage: buffers.Storage) -> None:
    lower, upper, root_tiles = trees.grouped(topology)

    def write_node(level: int, nodes: trees.Nodes, number: int) -> range:
        """Returns the numbers of its children."""
        children, tiles = nodes.children.of(number), nodes.tiles.of(number)
        slots, held = nodes.tiles.slots[tiles], nodes.tiles.numbers[tiles]
        taken = np.zeros((2, trees.SLOTS[level]), bool)
        taken[0, nodes.children.slots[children]], taken[1, slots] = True, topology.tile_active[held]
        masks = np.packbits(taken, axis=1, bitorder="little")
        file.write(masks.tobytes())
        if len(slots):
            values = np.full((1, trees.SLOTS[level], *channel.item), channel.background)
            values[0, slots] = channel.tiles[held]
            file.write(buffers.encoded(storage, masks[1:], values, leaves=False))
        else:
            file.write(storage.blank)
        return range(children.start, children.stop)

    file.write(struct.pack("<I", 1) + storage.background.tobytes())  # one buffer in each leaf
    file.write(struct.pack("<II", len(root_tiles), len(upper.keys)))
    tiles = np.empty(
        len(root_tiles), [("at", "<i4", 3), ("value", storage.background.dtype, channel.item), ("on", "?")]
    )
    tiles["at"], tiles["value"] = cells.origins_of(topology.tile_keys[root_tiles]), channel.tiles[root_tiles]
    tiles["on"] = topology.tile_active[root_tiles]
    file.write(tiles.tobytes())
    for number, origin in enumerate(cells.origins_of(upper.keys)):
        file.write(origin.tobytes())
        for child in write_node(trees.UPPER, upper, number):
            leaves = write_node(trees.LOWER, lower, child)
            file.write(topology.masks[leaves.start : leaves.stop].tobytes())


def write_leaves(file: BinaryIO, topology: Topology, channel: Channel, storage: buffers.Storage) -> None:
    leaves = channel.leaves.reshape(-1, cells.VOXELS, *channel.item)
    for start in range(0, len(leaves), BATCH):
        masks = np.ascontiguousarray(topology.masks[start : start + BATCH])
        file.write(buffers.encoded(storage, masks, leaves[start : start + BATCH], leaves=True))
