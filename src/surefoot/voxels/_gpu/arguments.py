"""What kernels are given: constants, structures, and memory that is clear."""

from pathlib import Path
from typing import Any

import numpy as np

from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.cuda import BLOCK, CudaCall
from surefoot.runtime.kernels import Kernel, structure
from surefoot.voxels import cells, channels, tasks
from surefoot.voxels.channels import Channel
from surefoot.voxels.tasks import Field, Footprint, Points
from surefoot.voxels.topology import Topology

ROWS = cells.EDGE**2
POINTS_PER_THREAD = 4

_CONSTANTS = {
    "LIMIT": cells.LIMIT,
    "BLOCK": BLOCK,
    "POINTS_PER_THREAD": POINTS_PER_THREAD,
    "LEAVES_PER_BLOCK": BLOCK // ROWS,
    **{name: getattr(tasks, name) for name in ("MARGIN", "FUSED_RADIUS", "SUM_BITS", "LEAST_WEIGHT")},
    **{str(dtype).upper(): kind for kind, dtype in enumerate(channels.TYPES)},
    **tasks.Method.__members__,
    **tasks.Flatness.__members__,
}


def kernel(file: str | Path, name: str, *variants: str, **constants: float) -> Kernel:
    """A `file` in another folder needs its whole path."""
    return Kernel(Path(__file__).parent / file, name, variants or ("",), _CONSTANTS | constants)


def tree(topology: Topology) -> HostArray:
    return structure("QQQQQii", *map(address, topology.arrays), len(topology.keys), len(topology.tile_keys))


def values(channel: Channel) -> HostArray:
    kind, background = channels.TYPES.index(channel.dtype), channel.background
    return structure(
        "QQdddii", address(channel.leaves), address(channel.tiles), *three(background), kind, background.size
    )


def field(source: Field) -> tuple[HostArray, HostArray]:
    return tree(source.topology), values(source.channel)


def target(array: Array, item: tuple[int, ...]) -> HostArray:
    return structure("Qii", array.data.ptr, channels.TYPES.index(array.dtype), 3 if item else 1)


def numbers(array: Array) -> tuple[int, ...]:
    """The members of a ``Numbers``: "Qqii"."""
    return (array.data.ptr, array.size, ord(array.dtype.kind), array.itemsize) if array is not None else (0, 0, 0, 0)


def points(given: Points) -> HostArray:
    array, (matrix, origin, divisors, snap) = given
    keys, rows = (array, None) if array.ndim == 1 else (None, array)
    entries, sizes = matrix.ravel().tolist(), divisors.tolist()
    mapping = (
        *entries,
        *origin.tolist(),
        *sizes,
        *[1 / size for size in sizes],
        snap,
        entries == [1, 0, 0, 0, 1, 0, 0, 0, 1],
    )
    return structure("QqiiQq" + 19 * "d" + "q", *numbers(rows), address(keys), given.total, *mapping)


def footprint(given: Footprint) -> HostArray:
    sizes = *given.spans, given.sides[0]
    return structure(13 * "d" + "iiii", *given.reach.tolist(), *given.metric.ravel().tolist(), tasks.RIM, *sizes)


def three(value: Any) -> list[float]:
    return value.tolist() if np.ndim(value) and len(value) == 3 else 3 * [value.item()]


def address(array: Array) -> int:
    return 0 if array is None or not array.size else array.data.ptr


def clear(call: CudaCall, array: Array) -> None:
    call.xp.cuda.runtime.memsetAsync(array.data.ptr, 0, array.nbytes, call.stream.ptr)


def zeros(call: CudaCall, shape: tuple[int, ...], dtype: type) -> Array:
    array = call.empty(shape, dtype)
    clear(call, array)
    return array
