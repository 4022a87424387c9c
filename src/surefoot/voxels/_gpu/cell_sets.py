"""Sorted sets of cells."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.cuda import WARP, CudaCall, CudaDevice
from surefoot.runtime.kernels import structure
from surefoot.voxels._gpu import arguments
from surefoot.voxels._gpu.arguments import POINTS_PER_THREAD, kernel, zeros
from surefoot.voxels.tasks import Cells, Footprint, Points

MARK_POINTS = kernel("cell_sets.cu", "mark_points")
MARK_PATCHES = kernel("cell_sets.cu", "mark_patches")
MARK_CELLS = kernel("cell_sets.cu", "mark_cells")
COUNT_CELLS = kernel("cell_sets.cu", "count_cells")
LIST_CELLS = kernel("cell_sets.cu", "list_cells")

FIRST_BITS = 14  # Room for the blocks of a surface of some 2 million leaves. A table that is too small is replaced.
LEAST_BITS, MORE_BITS = 3, 2
MOST_RANKED = 2**14  # blocks that the kernel ranks, by comparing all pairs; more are sorted on the host
REPORT_BYTES, SLOT_BYTES = 32, 528
_NO_FALLS = structure("QQ", 0, 0)
_LISTED = np.dtype([("block", np.int64), ("slot", np.int32), ("cells", np.int32)])


class Report(NamedTuple):
    blocks: int
    cells: int
    outside: int


class CellSet:
    """At an address, where `bytes_for` zeros are."""

    def __init__(self, device: CudaDevice, address: int, bits: int) -> None:
        self.device, self.most_blocks, self.argument = device, 2**bits // 2, structure("Qq", address, bits)

    @staticmethod
    def bytes_for(bits: int) -> int:
        return REPORT_BYTES + (SLOT_BYTES << bits)

    def mark_points(self, points: Points, footprint: Footprint | None = None, falls: HostArray = _NO_FALLS) -> None:
        if footprint is None or not footprint.reach.any():
            threads = -(-points.total // POINTS_PER_THREAD)
            self.device.launch(MARK_POINTS, threads, arguments.points(points), self.argument, falls)
        else:
            given = arguments.points(points), arguments.footprint(footprint), self.argument
            self.device.launch(MARK_PATCHES, points.total * math.prod(footprint.spans), *given)

    def mark_cells(self, parts: Sequence[Cells]) -> None:
        for keys, directions, flatness, axis, reach in parts:
            given = keys, np.int32(len(keys)), directions, flatness, np.int32(axis), np.int32(reach)
            self.device.launch(MARK_CELLS, len(keys), *given, self.argument)

    def count(self) -> None:
        self.device.launch(COUNT_CELLS, WARP * self.most_blocks, self.argument)

    def list(self, blocks: int, keys: Array, *, starts: Array = None, ranks: np.uint64 | None = None) -> None:
        """Of a set that has no more `blocks` than these."""
        self.device.launch(LIST_CELLS, WARP * blocks, self.argument, starts, keys, ranks)


def cells_bytes(call: CudaCall, count: int, footprint: Footprint) -> int:
    """The least that `list_cells` takes. It takes more where there is room, or need."""
    return CellSet.bytes_for(LEAST_BITS) + 512


def list_cells(call: CudaCall, points: Points, footprint: Footprint) -> tuple[HostArray, int | None]:
    """The sorted keys of the cells that points hit, on the host; and the first point that hits past the limits."""
    with call.scratch():
        mark = partial(CellSet.mark_points, points=points, footprint=footprint)
        keys, from_end = _listed(call, points.total * math.prod(footprint.spans), mark, call.empty)
        return call.fetch(keys), points.total - from_end if from_end else None


def join_cells(call: CudaCall, parts: Sequence[Cells], make: Callable[..., Array]) -> tuple[Array, bool]:
    """The sorted keys of all these cells, in an array from `make`; and whether any was past the limits."""
    keys, outside = _listed(call, sum(len(part.keys) for part in parts), partial(CellSet.mark_cells, parts=parts), make)
    return keys, bool(outside)


def _listed(
    call: CudaCall, count: int, mark: Callable[[CellSet], None], make: Callable[..., Array]
) -> tuple[Array, int]:
    affordable = (call.ledger.room // (8 * SLOT_BYTES)).bit_length()
    bits = max(min((2 * count).bit_length(), affordable, FIRST_BITS), LEAST_BITS)
    while True:
        memory = zeros(call, (CellSet.bytes_for(bits) // 8,), np.int64)
        mark(cells := CellSet(call.device, memory.data.ptr, bits))
        cells.count()
        report = Report(*call.fetch(memory[:3]).tolist())
        if report.blocks <= cells.most_blocks:
            break
        bits += MORE_BITS
    starts = None
    if report.blocks > MOST_RANKED:
        listed = call.fetch(memory[REPORT_BYTES // 8 :][: 2 * report.blocks]).view(_LISTED)
        order, starts = np.argsort(listed["block"]), np.empty(report.blocks, np.int64)
        starts[order] = np.cumsum(listed["cells"][order]) - listed["cells"][order]
    keys = make((report.cells,), np.int64)
    cells.list(report.blocks, keys, starts=None if starts is None else call.read(starts))
    return keys, report.outside
