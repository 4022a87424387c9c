"""Values and gradients at points."""

import numpy as np

from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.cuda import CudaCall
from surefoot.runtime.kernels import packed
from surefoot.voxels._gpu import arguments
from surefoot.voxels.tasks import Field, Method, Points

VARIANTS = {Method.NEAREST: "1, false", Method.TRILINEAR: "2, false", Method.TRICUBIC: "4, false"}
GRADIENT = "4, true"
SAMPLE = arguments.kernel("sample.cu", "sample", *VARIANTS.values(), GRADIENT)


def sample(
    call: CudaCall, source: Field, points: Points, method: Method, to_world: HostArray | None, out: Array, masks: Array
) -> None:
    """Values of any type; or float32 gradients, which `to_world` turns. `masks` are for points from keys."""
    turn = packed(np.zeros(9, np.float32) if to_world is None else to_world.astype(np.float32))
    given = *arguments.field(source), arguments.points(points), np.int32(method), turn
    variant = VARIANTS[method] if to_world is None else GRADIENT
    call.launch(SAMPLE, points.total, *given, arguments.target(out, source.channel.item), masks, variant=variant)
