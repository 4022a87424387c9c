"""From points to leaves."""

from typing import NamedTuple

import numpy as np

from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.cuda import WARP, CudaCall, CudaDevice
from surefoot.runtime.kernels import structure
from surefoot.voxels._gpu import arguments
from surefoot.voxels._gpu.arguments import POINTS_PER_THREAD, ROWS, address, field, kernel, zeros
from surefoot.voxels.channels import Channel
from surefoot.voxels.tasks import Field, Footprint, Points, Tally

INDEX_LEAVES = kernel("scatter.cu", "index_leaves")
COUNT_POINTS = kernel("scatter.cu", "count_points")
FINISH_COUNTS = kernel("scatter.cu", "finish_counts")
TALLY_POINTS = kernel("scatter.cu", "tally_points", "false", "true")
FINISH_MEANS = kernel("scatter.cu", "finish_means")


class Index(NamedTuple):
    entries: Array
    bits: np.int32


def index_bytes(leaves: int) -> int:
    return 16 << _index_bits(leaves)


def index(call: CudaCall, keys: Array) -> Index:
    """What finds a key among these."""
    entries = zeros(call, (index_bytes(len(keys)),), np.uint8)
    made = Index(entries, np.int32(_index_bits(len(keys))))
    call.launch(INDEX_LEAVES, len(keys), keys, np.int32(len(keys)), *made)
    return made


def count_points(call: CudaCall, points: Points, leaves: Index, counts: Array) -> None:
    """Add 1 to the int32 count of each point's nearest voxel, if that is in one of the leaves. It allocates nothing."""
    call.launch(COUNT_POINTS, -(-points.total // POINTS_PER_THREAD), arguments.points(points), *leaves, counts)


def finish_counts(call: CudaCall | CudaDevice, old: Field, keys: Array, counts: Array, masks: Array) -> None:
    call.launch(FINISH_COUNTS, ROWS * len(keys), *field(old), keys, np.int32(len(keys)), counts, masks)


def tally_points(
    call: CudaCall, points: Points, footprint: Footprint, leaves: Index, attribute: Array, tally: Tally, sums_up: bool
) -> None:
    """Raise the peaks, or add to the sums, of weight × attribute. None stands for ones. It allocates nothing."""
    given = arguments.points(points), arguments.footprint(footprint), *leaves
    terms = structure("Qqii", *arguments.numbers(attribute)), _tally(tally), np.int32(sums_up)
    call.launch(TALLY_POINTS, points.total * footprint.sides[0], *given, *terms, variant=_variant(footprint))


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
    call.launch(FINISH_MEANS, WARP * len(keys), *given, arguments.target(out, out.shape[4:]), masks)


def _tally(tally: Tally | None) -> HostArray:
    members = (0, 0, 0) if tally is None else (*map(address, tally), tally.sums.shape[2])
    return structure("QQq", *members)


def _index_bits(leaves: int) -> int:
    """A table that is at most a third full: a warp waits for its longest probe."""
    return (3 * leaves).bit_length()


def _variant(footprint: Footprint) -> str:
    return "true" if footprint.reach.any() else "false"
