"""The passes that cut a dense array into leaves, block by block: of a Dask array, or of a volume on workers."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from surefoot.io import graphs
from surefoot.runtime import blocks, boxes, progress, tasks
from surefoot.runtime.arrays import Array, HostArray, to_numpy
from surefoot.runtime.blocks import Block, Blocks
from surefoot.runtime.call import Call
from surefoot.voxels import cells, passes, placement
from surefoot.voxels.cells import EDGE
from surefoot.voxels.channels import DType
from surefoot.voxels.cutting import Cutter, Survey
from surefoot.voxels.tasks import Criterion
from surefoot.voxels.tiles import NO_TILES, Tiles
from surefoot.voxels.topology import Topology


class BlockCutter:
    """As `Cutter`. A block is whole cells, and is cut with a cell of halo, as an array of its own."""

    def __init__(self, call: Call, source: Any, stored: DType) -> None:
        self.call, self.source, self.stored = call, source, stored
        shape, halos = source.shape, (EDGE, EDGE, EDGE, 3)[: source.ndim]
        grain = source.chunksize if blocks.is_dask(source) else source.grain
        grain = [EDGE * math.ceil(side / EDGE) for side in grain]
        self.blocks = Blocks.of_grains(shape, source.dtype.itemsize, grain, halos)

    def survey(self, criterion: Criterion) -> Survey:
        found = self._each("surveying", partial(_survey, self.stored, criterion), enumerate([None] * len(self.blocks)))
        leaves, flat, values, lowest = zip(*found, strict=True)
        self._leaves = leaves  # by block
        return np.sort(np.concatenate(leaves)), np.concatenate(flat), np.concatenate(values), min(lowest)

    def cut(self, criterion: Criterion, keys: HostArray, solid: Tiles, background: Any) -> tuple[Topology, Array]:
        leaves = passes.new_leaves(self.call, len(keys), background)
        topology = placement.new_topology(self.call, keys, solid)
        wanted = {number: some for number, some in enumerate(self._leaves) if len(some)}
        made = self._each("making leaves", partial(_cut, self.stored, criterion, background), wanted.items())
        for some, (masks, values) in zip(wanted.values(), made, strict=True):
            places = np.searchsorted(keys, some)
            topology.masks[places], leaves[places] = masks, values
        return topology, leaves

    def _each(self, stage: str, work: Callable[..., Any], given: Iterable[tuple[int, Any]]) -> Iterator[Any]:
        """``work(block, extra, window)`` for each block's number and its extra."""
        every, given = list(self.blocks), list(given)
        if blocks.is_dask(self.source):
            import dask

            windows = self.blocks.windows_of(self.source).to_delayed().ravel()
            task = tasks.Task(partial(_with_chunk, work, graphs.folders_of(self.source), self.source.dtype.name))
            results = dask.compute(*(dask.delayed(partial(task, every[at], extra))(windows[at]) for at, extra in given))
        else:
            items = ((every[at], extra) for at, extra in given)
            results = tasks.spread(partial(_with_window, work, self.source), items, large=True)
        return progress.counted(self.call.progress, stage, results, len(given))


def _with_window(work: Callable[..., Any], source: Any, item: tuple[Block, Any]) -> Any:
    return work(*item, source[item[0].window])


def _with_chunk(
    work: Callable[..., Any], folders: list[graphs.Folder], dtype: str, block: Block, extra: Any, window: Array
) -> Any:
    graphs.check_chunk(folders, block, dtype, window)
    return work(block, extra, window)


def _survey(stored: DType, criterion: Criterion, block: Block, extra: None, window: Array) -> Survey:
    with placement.working_on(others=(window,), voxels=math.prod(window.shape)) as call:
        leaves, flat, values, lowest = Cutter(call, call.accept("array", window), stored).survey(criterion)
    inner = boxes.within(block.box, block.window)[2::-1]
    low, high = [side.start for side in inner], [side.stop for side in inner]
    own_leaves, own_flat = (((at >= low) & (at < high)).all(axis=1) for at in map(cells.origins_of, (leaves, flat)))
    return _moved(leaves[own_leaves], block, 1), _moved(flat[own_flat], block, 1), values[own_flat], lowest


def _cut(
    stored: DType, criterion: Criterion, background: Any, block: Block, keys: HostArray, window: Array
) -> tuple[HostArray, HostArray]:
    """The masks and the values of some leaves."""
    local, places = np.unique(_moved(keys, block, -1), return_inverse=True)
    with placement.working_on(others=(window,), voxels=math.prod(window.shape)) as call:
        cutter = Cutter(call, call.accept("array", window), stored)
        topology, values = cutter.cut(criterion, local, NO_TILES, background)
    return to_numpy(topology.masks)[places], to_numpy(values)[places]


def _moved(keys: HostArray, block: Block, sign: int) -> HostArray:
    """From the block's window to the array, or back."""
    return cells.keys_of(cells.origins_of(keys) + [sign * side.start for side in block.window[2::-1]])
