"""Computes one piece on a GPU. `_cpu` offers the same names. tasks.py describes the arguments."""

from pathlib import Path

import numpy as np

from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.cuda import WARP, CudaCall
from surefoot.runtime.kernels import Kernel, structure
from surefoot.runtime.pieces import LARGEST_PIECE
from surefoot.voxels._gpu import arguments
from surefoot.voxels.distances import tasks
from surefoot.voxels.distances.tasks import Lattices, Search, Tally, Triangles, Verdict

LARGEST = LARGEST_PIECE
WARPS = 4  # in a block
WARPS_PER_MULTIPROCESSOR = 64  # Fewer lattices than this each share their triangles among several warps.
LEAST_SHARE = 4  # groups

_NAMES = ["TURN_BITS", "PADDING", "LEAST_HEIGHT", "LEAST_DISTANCE", "CROSSING_BIAS"]
_NAMES += ["SIDE_BINS", "LEAST_SIDE", "SIDE_SLACK"]


def _kernel(file: str, name: str) -> Kernel:
    constants = {name: getattr(tasks, name) for name in _NAMES} | tasks.Found.__members__
    return arguments.kernel(Path(__file__).with_name(file), name, WARPS=WARPS, **constants)


TALLY_TRIANGLES = _kernel("triangles.cu", "tally_triangles")
TALLY_RIM = _kernel("rim.cu", "tally_rim")
JUDGE = _kernel("verdicts.cu", "judge")


def tally_triangles(call: CudaCall, triangles: Triangles, lattices: Lattices, search: Search, tally: Tally) -> None:
    """Add their distances and crossings."""
    groups, count = len(triangles.corners), len(lattices.firsts)
    wanted = WARPS_PER_MULTIPROCESSOR * call.device.properties["multiProcessorCount"]
    shares = max(min(wanted // count, groups // LEAST_SHARE), 1)
    mesh = structure("QQii", *map(arguments.address, triangles), groups, shares)
    how = structure(9 * "d" + 6 * "f" + "i", *search.linear.flat, *search.scales, *search[2:])
    call.launch(TALLY_TRIANGLES, WARP * count * shares, mesh, _lattices(lattices), how, *tally, block=WARP * WARPS)


def tally_rim(call: CudaCall, nodes: Array, frame: HostArray, lattices: Lattices, tally: Tally) -> None:
    """Add what an open mesh's winding number differs from its crossings by."""
    given = nodes, np.int32(len(nodes)), structure(6 * "f", *frame[np.tril_indices(3)]), _lattices(lattices)
    call.launch(TALLY_RIM, arguments.ROWS * len(lattices.firsts), *given, tally.turns)


def survey(call: CudaCall, lattices: Lattices, tally: Tally, verdict: Verdict, flags: Array) -> None:
    """The uint8 bits of Found for each lattice."""
    _judge(call, lattices, tally, verdict, len(flags), None, flags, None, None)


def finish(
    call: CudaCall, lattices: Lattices, tally: Tally, verdict: Verdict, picked: Array, values: Array, masks: Array
) -> None:
    """The float32 values and the masks of the lattices with these int32 numbers."""
    _judge(call, lattices, tally._replace(sides=None), verdict, len(picked), picked, None, values, masks)


def _judge(call: CudaCall, lattices: Lattices, tally: Tally, verdict: Verdict, count: int, *given: Array) -> None:
    floats = *verdict[:5], *verdict.slopes, *verdict.pitches
    how = structure(11 * "f" + 7 * "i", *floats, *verdict.box.flat, verdict.mirrored)
    call.launch(JUDGE, WARP * count, _lattices(lattices), *tally, how, np.int32(count), *given)


def _lattices(lattices: Lattices) -> HostArray:
    return structure("Qii", lattices.firsts.data.ptr, len(lattices.firsts), lattices.bits)
