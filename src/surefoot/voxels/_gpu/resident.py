"""The short ways for arrays that are on a GPU, with no pieces: from points to their counts, and smoothing.

Each gives None if the call must take the long way, which also names whatever is wrong with it. `finish` makes the grid,
while the GPU works.
"""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from surefoot.runtime import direct
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.cuda import BLOCK, CudaDevice
from surefoot.runtime.kernels import structure
from surefoot.voxels._gpu import arguments, leaves, scatter
from surefoot.voxels._gpu.cell_sets import CellSet, Report
from surefoot.voxels.channels import LEAF, Channel, constant
from surefoot.voxels.grid import Grid
from surefoot.voxels.tasks import Field, Points
from surefoot.voxels.topology import Topology
from surefoot.voxels.transforms import Mapping

COUNT_MARKED = arguments.kernel("cell_sets.cu", "count_marked")

SLOT_BITS = 14  # at most, in a point's fall
RANK_BYTES = 1024  # for each slot
CACHED_BYTES = 2560  # of the L2 cache, for the counts of a leaf that a surface passes through
MOST_SWEEPS = 6

_NO_COUNTS = Field(Topology.empty(), constant(np.int32(0)))


def counted(points: Array, mapping: Mapping, finish: Callable[[Topology, Channel], Grid]) -> Grid | None:
    return direct.with_scratch(_counting, None, "points", points, (mapping, finish))


def smoothed(field: Field, taps: HostArray, finish: Callable[[Channel], Grid]) -> Grid | None:
    return direct.with_scratch(_smoothing, None, "grid", field.channel.leaves, (field, taps, finish))


@lru_cache(maxsize=64)
def _smoothing(key: None, shape: tuple[int, ...], strides: tuple[int, ...], dtype: Any) -> direct.ScratchJob:
    return direct.ScratchJob(_smooth, 0, math.prod(shape))


def _smooth(device: CudaDevice, stream: Any, values: Array, scratch: Any, extra: Any) -> Grid:
    (field, taps, finish), out = extra, device.cupy.ndarray(values.shape, values.dtype)
    leaves.smooth(device, field, field.topology.keys, taps, out)
    grid = finish(Channel(out, field.channel.tiles, field.channel.background))
    stream.synchronize()
    return grid


@lru_cache(maxsize=64)
def _counting(key: None, shape: tuple[int, ...], strides: tuple[int, ...], dtype: Any) -> direct.ScratchJob | None:
    if len(shape) != 2 or shape[1] != 3 or not 0 < shape[0] < 2**31 or dtype.kind != "f":
        return None
    if strides != (3 * dtype.itemsize, dtype.itemsize):
        return None
    bits, padded = min((2 * shape[0]).bit_length(), SLOT_BITS), -(-shape[0] // 16) * 16
    sizes = CellSet.bytes_for(bits), padded, 4 * padded, RANK_BYTES << bits
    return direct.ScratchJob(partial(_count, bits, *np.cumsum(sizes[:-1]).tolist()), sum(sizes), math.prod(shape))


def _count(
    bits: int,
    depths: int,
    rows: int,
    ranks: int,
    device: CudaDevice,
    stream: Any,
    array: Array,
    scratch: Any,
    extra: Any,
) -> Grid | None:
    """The set comes first in the scratch, and then these. The GPU idles from the report until the counting starts."""
    (mapping, finish), cupy, start = extra, device.cupy, scratch.ptr
    if array.data.ptr % array.itemsize:
        return None
    clear, falls = cupy.cuda.runtime.memsetAsync, structure("QQ", start + rows, start + depths)
    clear(start, 0, rows, stream.ptr)
    cells = CellSet(device, start, bits)
    cells.mark_points(Points(array, mapping), falls=falls)
    cells.count()
    cells.list(cells.most_blocks, None, ranks=np.uint64(start + ranks))
    fours = -(-len(array) // 4)
    given, threads = (falls, np.int64(fours), np.uint64(start + ranks)), -(-fours // BLOCK) * BLOCK
    report = Report(*memoryview(device.download_bytes(start, 24, stream)).cast("q"))
    if report.blocks > cells.most_blocks or report.outside:
        return None
    counts = cupy.ndarray((report.cells, *LEAF), np.int32)
    clear(counts.data.ptr, 0, counts.nbytes, stream.ptr)
    sweeps = min(1 + report.cells * CACHED_BYTES // device.properties["l2CacheSize"], MOST_SWEEPS)
    device.launch(COUNT_MARKED, sweeps * threads, *given, np.int32(sweeps), counts)

    keys, masks = cupy.ndarray((report.cells,), np.int64), cupy.ndarray((report.cells, LEAF[0]), np.uint64)
    cells.list(report.blocks, keys)
    scatter.finish_counts(device, _NO_COUNTS, keys, counts, masks)
    no_tiles = partial(cupy.ndarray, (0,))
    topology = Topology(keys, masks, no_tiles(np.int64), no_tiles(np.uint8), no_tiles(bool))
    grid = finish(topology, Channel(counts, no_tiles(np.int32), _NO_COUNTS.channel.background))
    stream.synchronize()
    return grid
