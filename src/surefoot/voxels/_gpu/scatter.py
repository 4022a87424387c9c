"""From points to leaves."""

import math
from typing import NamedTuple

import numpy as np

from surefoot.primitives import piece
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.cuda import CudaCall
from surefoot.runtime.kernels import structure
from surefoot.voxels._gpu import arguments
from surefoot.voxels._gpu.arguments import ROWS, address, field, kernel
from surefoot.voxels.channels import Channel
from surefoot.voxels.tasks import Field, Footprint, Points, Tally

LIST_CELLS = kernel("scatter.cu", "list_cells", "false", "true")
INDEX_LEAVES = kernel("scatter.cu", "index_leaves")
COUNT_POINTS = kernel("scatter.cu", "count_points")
FINISH_COUNTS = kernel("scatter.cu", "finish_counts")
TALLY_POINTS = kernel("scatter.cu", "tally_points", "false", "true")
FINISH_MEANS = kernel("scatter.cu", "finish_means")

FIRST_BITS = 20  # The first table has room for a gigabyte of leaves. One that proves too small is replaced.
MORE_BITS = 2
HOST_SORT = 2**13  # Fewer keys are sorted sooner by NumPy.


class Index(NamedTuple):
    entries: Array
    bits: np.int32


def cells_bytes(call: CudaCall, count: int, footprint: Footprint) -> int:
    """What `list_cells` takes for `count` points, unless they hit very many cells."""
    size = 2 ** _first_bits(count, footprint)
    return 12 * size + (piece.order_bytes(call, size // 2, 8) + 4 * size if size > 2 * HOST_SORT else 0)


def list_cells(call: CudaCall, points: Points, footprint: Footprint) -> tuple[HostArray, int | None]:
    """The sorted keys of the cells that points hit, on the host; and the first point that hits past the limits."""
    given, bits = (arguments.points(points), arguments.footprint(footprint)), _first_bits(points.total, footprint)
    while True:
        with call.scratch():
            words = zeros(call, (2 + 3 * 2**bits // 2,), np.int64)
            threads = points.total * math.prod(footprint.spans)
            call.launch(LIST_CELLS, threads, *given, np.int32(bits), words, variant=_variant(footprint))
            found, from_end = call.fetch(words[:2]).tolist()
            if 2 * found <= 2**bits:
                keys = words[2 + 2**bits :][:found]
                if found > HOST_SORT:
                    listed = call.fetch(piece.gather(call, keys, piece.order(call, keys)))
                else:
                    listed = np.sort(call.fetch(keys))
                return listed, points.total - from_end if from_end else None
        bits += MORE_BITS


def index_bytes(leaves: int) -> int:
    return 16 << _index_bits(leaves)


def index(call: CudaCall, keys: Array) -> Index:
    """What finds a key among these."""
    bits = np.int32(_index_bits(len(keys)))
    entries = zeros(call, (2 << int(bits),), np.uint64)
    call.launch(INDEX_LEAVES, len(keys), keys, np.int32(len(keys)), bits, entries)
    return Index(entries, bits)


def count_points(call: CudaCall, points: Points, leaves: Index, counts: Array) -> None:
    """Add 1 to the int32 count of each point's nearest voxel, if that is in one of the leaves. It allocates nothing."""
    call.launch(COUNT_POINTS, points.total, arguments.points(points), *leaves, counts)


def finish_counts(call: CudaCall, old: Field, keys: Array, counts: Array, masks: Array) -> None:
    call.launch(FINISH_COUNTS, ROWS * len(keys), *field(old), keys, np.int32(len(keys)), counts, masks)


def tally_points(
    call: CudaCall, points: Points, footprint: Footprint, leaves: Index, attribute: Array, tally: Tally, sums_up: bool
) -> None:
    """Raise the peaks, or add to the sums, of weight × attribute. None stands for ones. It allocates nothing."""
    given = arguments.points(points), arguments.footprint(footprint), *leaves
    terms = structure("Qqii", *arguments.numbers(attribute)), _tally(tally), np.int32(sums_up)
    call.launch(TALLY_POINTS, points.total * math.prod(footprint.spans), *given, *terms, variant=_variant(footprint))


def finish_means(
    call: CudaCall,
    old: Field,
    old_weights: Channel,
    keys: Array,
    weights: Tally,
    terms: Tally | None,
    out: Array,
    masks: Array,
) -> None:
    given = *field(old), arguments.values(old_weights), keys, np.int32(len(keys)), _tally(weights), _tally(terms)
    call.launch(FINISH_MEANS, ROWS * len(keys), *given, arguments.target(out, out.shape[4:]), masks)


def clear(call: CudaCall, array: Array) -> None:
    call.xp.cuda.runtime.memsetAsync(array.data.ptr, 0, array.nbytes, call.stream.ptr)


def zeros(call: CudaCall, shape: tuple[int, ...], dtype: type) -> Array:
    array = call.empty(shape, dtype)
    clear(call, array)
    return array


def _tally(tally: Tally | None) -> HostArray:
    members = (0, 0, 0) if tally is None else (*map(address, tally), tally.sums.shape[2])
    return structure("QQq", *members)


def _first_bits(count: int, footprint: Footprint) -> int:
    return min((2 * count * math.prod(footprint.spans)).bit_length(), FIRST_BITS)


def _index_bits(leaves: int) -> int:
    """A table that is at most a third full: a warp waits for its longest probe."""
    return (3 * leaves).bit_length()


def _variant(footprint: Footprint) -> str:
    return "true" if footprint.reach.any() else "false"
