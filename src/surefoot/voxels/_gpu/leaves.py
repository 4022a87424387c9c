"""Kernels that make leaves from fields, or say what leaves hold."""

import math
from typing import Any

import numpy as np

from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.cuda import WARP, CudaCall, CudaDevice
from surefoot.runtime.kernels import packed, structure
from surefoot.voxels import tasks
from surefoot.voxels._gpu import arguments
from surefoot.voxels._gpu.arguments import ROWS, field, kernel, target
from surefoot.voxels.channels import Channel
from surefoot.voxels.tasks import Field, Rule
from surefoot.voxels.topology import Topology

BLEND = kernel("blend.cu", "blend", **{op.name: op for op in tasks.Op})
REACH = kernel("morphology.cu", "reach")
GROW = kernel("morphology.cu", "grow")
_SHARES = {"WARPS": 4, "LEAVES_PER_WARP": 4}  # of a block that smooths
_WIDTHS = [f"{radius + 1}, {plain}" for radius in range(tasks.FUSED_RADIUS) for plain in ("true", "false")]
SMOOTH = kernel("smooth.cu", "smooth", *_WIDTHS, **_SHARES)
SMOOTH_ALONG = kernel("smooth.cu", "smooth_along", **_SHARES)
SUMMARISE = kernel("summaries.cu", "summarise")
FLATNESS = kernel("summaries.cu", "flatness")


def blend(
    call: CudaCall, rule: Rule, first: Field, second: Field, background: Any, keys: Array, out: Array, masks: Array
) -> None:
    """Fill `out`, and `masks` unless they are None, with the leaves at `keys`. `background` is the result's."""
    ops = sum(op << 4 * case for case, op in enumerate(rule.ops))
    activity = rule.active_cases, rule.follows, bool(rule.limits)
    how = structure("dddddiiii", *arguments.three(background), *(rule.limits or (0, 0)), ops, *activity)
    where = keys, np.int32(len(keys)), target(out, out.shape[4:]), masks
    call.launch(BLEND, WARP * len(keys), *field(first), *field(second), how, *where)


def reach(call: CudaCall, topology: Topology, keys: Array, steps: int, directions: Array) -> None:
    """uint32 for each leaf: where its active voxels come within `steps` of a cell that is no leaf or active tile."""
    call.launch(REACH, WARP * len(keys), arguments.tree(topology), keys, *map(np.int32, (len(keys), steps)), directions)


def grow(
    call: CudaCall, topology: Topology, keys: Array, steps: int, connectivity: int, masks: Array, flags: Array
) -> None:
    """The masks at `keys` after dilation, or erosion if `steps` is negative; and the bits of Flatness about them."""
    numbers = map(np.int32, (len(keys), abs(steps), connectivity, steps < 0))
    call.launch(GROW, WARP * len(keys), arguments.tree(topology), keys, *numbers, masks, flags)


def smooth(call: CudaCall | CudaDevice, source: Field, keys: Array, taps: HostArray, out: Array) -> None:
    """Leaves of the source. `taps` are float32 for x, y and z, of one radius up to FUSED_RADIUS, but not 0."""
    padded = np.zeros((3, 2 * tasks.FUSED_RADIUS + 1), np.float32)
    padded[:, : taps.shape[1]] = taps
    given = *field(source), keys, np.int32(len(keys)), packed(padded), target(out, out.shape[4:])
    radius, plain = taps.shape[1] // 2, "true" if out.ndim == 4 and out.dtype == np.float32 else "false"
    block, blocks = WARP * _SHARES["WARPS"], math.ceil(len(keys) / math.prod(_SHARES.values()))
    call.launch(SMOOTH, block * blocks, *given, variant=f"{radius}, {plain}", block=block)


def smooth_along(
    call: CudaCall, source: Field, keys: Array, axis: int, taps: Array, kept: Field | None, out: Array
) -> None:
    """Along x, y or z, with float32 `taps` on the device. Voxels that are inactive in `kept` take its values."""
    how = np.int32(len(keys)), np.int32(axis), taps, np.int32(len(taps) // 2), np.int32(kept is not None)
    given = *field(source), keys, *how, *field(kept or source), target(out, out.shape[4:])
    call.launch(SMOOTH_ALONG, ROWS * len(keys), *given)


def summarise(call: CudaCall, channel: Channel, masks: Array, summaries: Array) -> None:
    """float64 (5, components, leaves): count, least, greatest, sum and squared deviation of the active voxels."""
    call.launch(SUMMARISE, WARP * len(masks), arguments.values(channel), masks, np.int32(len(masks)), summaries)


def flatness(call: CudaCall, channel: Channel, masks: Array, tolerance: float, flags: Array, firsts: Array) -> None:
    """Each leaf's uint8 Flatness, and the value of its first voxel."""
    given = arguments.values(channel), masks, np.int32(len(masks)), np.float64(tolerance)
    call.launch(FLATNESS, WARP * len(masks), *given, flags, target(firsts, channel.item))
