"""Inverse-compositional Gauss-Newton, a point to a warp."""

from pathlib import Path

import numpy as np

from surefoot.dic import rules, splines
from surefoot.dic._gpu.planes import Planes
from surefoot.dic.matches import CODES, VALUES
from surefoot.dic.rules import Method
from surefoot.runtime.arrays import Array
from surefoot.runtime.cuda import WARP, CudaCall
from surefoot.runtime.kernels import Kernel, structure, view

BLOCK = 128

REFINE = Kernel(
    Path(__file__).with_name("refine.cu"),
    "refine",
    [f"{order}, {degree}" for order in (1, 2) for degree in splines.DEGREES.values()],
    rules.FOR_CUDA | {"BLOCK": BLOCK, "RESIDENT_BLOCKS": 3, "UNROLL": 4},
)


def scratch_bytes(call: CudaCall, method: Method, count: int) -> int:
    return 0  # All is in registers.


def refine(call: CudaCall, planes: Planes, starts: Array, method: Method) -> tuple[Array, Array]:
    count = len(starts)
    values, codes = call.empty((len(VALUES), count), np.float32), call.empty((len(CODES), count), np.uint8)
    images = view(planes.texels), view(planes.quads), planes.origins
    points = starts, np.int32(count), structure("iiiffffi", *method.limits())
    variant = f"{method.order}, {planes.degree}"
    call.launch(REFINE, WARP * count, *images, *points, values, codes, variant=variant, block=BLOCK)
    return values, codes
