"""From a grid to its buffer, breadth-first and a piece at a time."""

import itertools
from collections.abc import Iterator

import numpy as np

from surefoot.runtime.arrays import HostArray
from surefoot.runtime.sizes import MiB
from surefoot.voxels import cells, trees
from surefoot.voxels.channels import INT32, DType
from surefoot.voxels.grid import KINDS, Grid
from surefoot.voxels.nvdb import blind, checksums, layout, summaries
from surefoot.voxels.nvdb.layout import HEADER
from surefoot.voxels.nvdb.summaries import Summaries

# Every release reads this version, and agrees on the checksum of its head. On that of the rest they differ.
VERSION = layout.version(4, 2)

_PIECE = MiB  # It stays in the cache.
_SKIP, _HAS_BOX, _HAS_STATISTICS = 1, 2, 16  # a node's flags
_KINDS = {layout.FLOAT: ("level_set", "fog"), layout.INT32: (), layout.VEC3F: ("staggered",)}  # that NanoVDB allows


class Encoder:
    """For a grid of one channel, on the host."""

    def __init__(self, grid: Grid) -> None:
        self.grid, self.topology, self.channel = grid, grid.topology, grid.channel()
        self.type = layout.VEC3F if self.channel.item else layout.INT32 if self.channel.dtype == INT32 else layout.FLOAT
        self.layout, self.blind = layout.layout_of(layout.TYPES[self.type]), blind.encode(grid)
        self.tree = trees.grouped(self.topology)
        self.nodes = self.tree.lower, self.tree.upper
        self.counts = [len(self.topology.keys), *(len(nodes.keys) for nodes in self.nodes)]
        self.dtypes = self.layout.leaf, *self.layout.nodes
        table_bytes = (self.counts[-1] + len(self.tree.root_tiles)) * self.layout.root_tile.itemsize
        sizes = [count * dtype.itemsize for count, dtype in zip(self.counts, self.dtypes, strict=True)]
        *starts, self.blind_start = itertools.accumulate(
            [HEADER.itemsize, self.layout.root.itemsize + table_bytes, *reversed(sizes)]
        )
        self.starts = starts[::-1]  # As for counts, types and summaries, leaves come first.
        with np.errstate(invalid="ignore"):  # of casting a signalling NaN
            self.summaries = self._summaries()
        self.root = self._root()
        self.header = self._header()

    def pieces(self) -> Iterator[HostArray]:
        head = np.concatenate([_bytes(part) for part in (self.header, self.root, self._root_table())])
        head[: HEADER.itemsize].view(HEADER)["checksums"] = checksums.of_head(head), checksums.ABSENT
        yield head
        for depth in (2, 1, 0):
            for batch, records in _batches(self.counts[depth], self.dtypes[depth]):
                found = self.summaries[depth].pick(batch)
                self._set_extremes(records, found)
                if depth:
                    self._fill_nodes(records, depth - 1, batch, found)
                else:
                    self._fill_leaves(records, batch, found)
                yield _bytes(records)
        yield np.frombuffer(self.blind.data, np.uint8)

    def _summaries(self) -> list[Summaries]:
        tiles = summaries.of_tiles(self.topology, self.channel)
        found = [summaries.of_leaves(self.topology, self.channel)]
        for nodes in self.nodes:
            members = (found[-1], nodes.children.nodes), (tiles.pick(nodes.tiles.numbers), nodes.tiles.nodes)
            found.append(summaries.merged(len(nodes.keys), *members))
        in_root = (found[-1], tiles.pick(self.tree.root_tiles))
        return [*found, summaries.merged(1, *((part, np.zeros(len(part.boxes), int)) for part in in_root))]

    def _set_extremes(self, records: HostArray, found: Summaries) -> None:
        records["least"], records["greatest"] = np.where(
            np.isnan(found.extremes), self.channel.background, found.extremes
        )

    def _header(self) -> HostArray:
        grid, header = self.grid, np.zeros((), HEADER)
        header["magic"], header["version"] = layout.EITHER_MAGIC, VERSION
        header["count"] = 1  # NanoVDB 32.4 reads past the buffer of a grid that has any number but 0.
        header["size"] = self.blind_start + len(self.blind.data)
        header["name"] = grid.name.encode()[: layout.NAME_BYTES - 1].decode(errors="ignore").encode()
        header["type"], header["class"] = self.type, KINDS.index(grid.kind) if grid.kind in _KINDS[self.type] else 0
        header["blind_offset"], header["blind_count"] = self.blind_start, self.blind.arrays
        header["node_offsets"], header["node_counts"] = np.array(self.starts) - layout.TREE_START, self.counts
        header["tile_counts"] = np.bincount(self.topology.tile_levels[self.topology.tile_active], minlength=3)
        header["voxel_count"], header["voxel_size"] = grid.active_count, grid.transform.voxel_size
        linear = grid.transform.linear
        with np.errstate(over="ignore"):
            header["map"] = header["float_map"] = linear, np.linalg.inv(linear), grid.transform.origin, 1
        flags = layout.BREADTH_FIRST | layout.HAS_EXTREMES | layout.LONG_NAME * self.blind.long_name
        if grid.active_count:
            low, high = self.root["box"]
            corners = grid.transform.to_world(list(itertools.product(*zip(low, high + 1, strict=True))))
            header["flags"], header["world_box"] = flags | layout.HAS_BOXES, (corners.min(axis=0), corners.max(axis=0))
        else:
            header["flags"], header["world_box"] = flags, np.finfo(float).max * np.array([[1], [-1]])
        return header

    def _root(self) -> HostArray:
        root, found = np.zeros(1, self.layout.root), self.summaries[-1]
        root["box"], root["background"] = found.boxes, self.channel.background
        root["tile_count"] = self.counts[-1] + len(self.tree.root_tiles)
        self._set_extremes(root, found)
        return root.reshape(())

    def _root_table(self) -> HostArray:
        tiles = self.tree.root_tiles
        keys = np.concatenate([self.tree.upper.keys, self.topology.tile_keys[tiles]])
        table, places = np.zeros(len(keys), self.layout.root_tile), np.searchsorted(np.sort(keys), keys)
        children, constants = np.split(places, [self.counts[-1]])
        table["key"][places] = layout.root_keys(cells.origins_of(keys))
        table["child"][children] = self._offsets(2, np.arange(len(children))) - self.starts[-1]
        table["active"][constants] = self.topology.tile_active[tiles]
        table["value"][constants] = self.channel.tiles[tiles]
        return table

    def _offsets(self, depth: int, numbers: HostArray) -> HostArray:
        return self.starts[depth] + numbers * self.dtypes[depth].itemsize

    def _fill_nodes(self, records: HostArray, level: int, batch: slice, found: Summaries) -> None:
        keys, children, tiles = self.nodes[level]
        # Readers take a node's origin from its box, so an empty box must start there.
        empty = cells.origins_of(keys[batch])[:, None] - [[0], [1]]
        records["box"] = np.where(found.active[:, None, None], found.boxes, empty)
        records["flags"] = np.where(found.active, _HAS_BOX, _SKIP)
        table = records["table"]
        table["value"] = self.channel.background
        marks = np.zeros((2, *table.shape), bool)
        numbers, place = _members(tiles, batch)
        table["value"][place], marks[0][place] = self.channel.tiles[numbers], self.topology.tile_active[numbers]
        numbers, place = _members(children, batch)
        table["child"][place] = self._offsets(level, numbers) - self._offsets(level + 1, batch.start + place[0])
        marks[1][place] = True
        records["active"], records["children"] = np.packbits(marks, axis=2, bitorder="little")

    def _fill_leaves(self, records: HostArray, batch: slice, found: Summaries) -> None:
        active, lows = found.active[:, None], found.boxes[:, 0]
        records["low"] = np.where(active, lows, cells.origins_of(self.topology.keys[batch]))
        records["span"] = (found.boxes[:, 1] - lows) * active
        records["flags"] = found.active * (_HAS_BOX | _HAS_STATISTICS)
        records["mask"], records["values"] = self.topology.masks[batch], self.channel.leaves[batch]


def _members(members: trees.Members, batch: slice) -> tuple[HostArray, tuple[HostArray, HostArray]]:
    """Those of a batch of nodes, and their places in its tables."""
    run = slice(members.starts[batch.start], members.starts[batch.stop])
    return members.numbers[run], (members.nodes[run] - batch.start, members.slots[run])


def _batches(count: int, dtype: DType) -> Iterator[tuple[slice, HostArray]]:
    step = max(_PIECE // dtype.itemsize, 1)
    for at in range(0, count, step):
        stop = min(at + step, count)
        yield slice(at, stop), np.zeros(stop - at, dtype)


def _bytes(records: HostArray) -> HostArray:
    return records.reshape(-1).view(np.uint8)
