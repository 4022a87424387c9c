"""The short way from points that are on a GPU to their counts: one allocation, one wait, and no pieces."""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from surefoot.runtime import direct
from surefoot.runtime.arrays import Array
from surefoot.runtime.cuda import CudaDevice
from surefoot.voxels._gpu import arguments, cell_sets, scatter
from surefoot.voxels._gpu.cell_sets import CellSet, Report
from surefoot.voxels.channels import LEAF, Channel, constant
from surefoot.voxels.grid import Grid
from surefoot.voxels.tasks import Field, Points
from surefoot.voxels.topology import Topology
from surefoot.voxels.transforms import Mapping

Finish = Callable[[Topology, Channel], Grid]

_NO_COUNTS = Field(Topology.empty(), constant(np.int32(0)))


def counted(points: Array, mapping: Mapping, finish: Finish) -> Grid | None:
    """None if the call must take the long way, which also names whatever is wrong with it."""
    return direct.with_scratch(_prepare, None, "points", points, (mapping, finish))


@lru_cache(maxsize=64)
def _prepare(key: None, shape: tuple[int, ...], strides: tuple[int, ...], dtype: Any) -> direct.ScratchJob | None:
    if len(shape) != 2 or shape[1] != 3 or not 0 < shape[0] < 2**31 or dtype.kind != "f":
        return None
    if strides != (3 * dtype.itemsize, dtype.itemsize):
        return None
    bits = min((2 * shape[0]).bit_length(), cell_sets.FIRST_BITS)
    count = CellSet.bytes_for(bits) + (cell_sets.RANK_BYTES << bits)
    return direct.ScratchJob(partial(_run, bits), count, math.prod(shape))


def _run(bits: int, device: CudaDevice, stream: Any, rows: Array, scratch: Any, extra: Any) -> Grid | None:
    """The GPU idles from the report until the counting starts, so all else is done before or after."""
    (mapping, finish), cupy, set_bytes = extra, device.cupy, CellSet.bytes_for(bits)
    if rows.data.ptr % rows.itemsize:
        return None
    clear, points = cupy.cuda.runtime.memsetAsync, Points(rows, mapping)
    clear(scratch.ptr, 0, set_bytes, stream.ptr)
    cells = CellSet(device, scratch.ptr, bits)
    cells.mark_points(points)
    cells.count()
    cells.list(cells.most_blocks, None, ranks=(ranks := np.uint64(scratch.ptr + set_bytes)))
    given = arguments.points(points), cells.argument, ranks
    report = Report(*memoryview(device.download_bytes(scratch.ptr, 24, stream)).cast("q"))
    if report.blocks > cells.most_blocks or report.outside:
        return None
    counts = cupy.ndarray((report.cells, *LEAF), np.int32)
    clear(counts.data.ptr, 0, counts.nbytes, stream.ptr)
    scatter.launch_sweeps(device, cell_sets.COUNT_MARKED, len(rows), given, counts)
    cells.list(report.blocks, keys := cupy.empty((report.cells,), np.int64))
    masks, no_tiles = cupy.empty((report.cells, LEAF[0]), np.uint64), partial(cupy.empty, (0,))
    scatter.finish_counts(device, _NO_COUNTS, keys, counts, masks)
    topology = Topology(keys, masks, no_tiles(np.int64), no_tiles(np.uint8), no_tiles(bool))
    grid = finish(topology, Channel(counts, no_tiles(np.int32), _NO_COUNTS.channel.background))
    stream.synchronize()
    return grid
