"""Traces and paints one piece on a GPU. `_cpu` offers the same names. None allocates."""

from pathlib import Path

import numpy as np

from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.cuda import WARP, CudaCall
from surefoot.runtime.kernels import packed
from surefoot.voxels._gpu import arguments
from surefoot.voxels.rays import bricks, jobs
from surefoot.voxels.rays.jobs import Aim, Record, Seek

BLOCK = 2 * WARP  # A block lasts as long as its slowest ray.
STRIP = 4  # rows, down which threads take pixels first: a warp's rays then stay together

_CONSTANTS = {name: value for name, value in vars(jobs).items() if name.isupper() and type(value) in (int, float)}
_CONSTANTS |= {"BLOCK": BLOCK, "STRIP": STRIP, "MARGIN": bricks.MARGIN, **Aim.__members__, **Seek.__members__}

TRACE = arguments.kernel(Path(__file__).with_name("trace.cu"), "trace", *Seek.__members__, **_CONSTANTS)
SIGN, MARK = (
    arguments.kernel(Path(__file__).with_name("mark.cu"), name, **_CONSTANTS) for name in ("sign_leaves", "mark_bricks")
)
PAINT = arguments.kernel(Path(__file__).with_name("paint.cu"), "paint", **_CONSTANTS)


def upload(call: CudaCall, values: HostArray, target: Array) -> None:
    """Of a window, while the GPU is idle. The CPU has none."""
    call.device.transfers.upload(values, target)


def mark(call: CudaCall, job: Record, signs: Array, marks: Array, marked: Array) -> None:
    """Fills a scene's `marks` and `marked`. `signs` is scratch, like the masks of its leaves."""
    rows = arguments.ROWS * len(signs)
    call.launch(SIGN, rows, packed(job["scene"]["shape"]), packed(job["look"]), signs, np.int64(rows))
    call.launch(MARK, marks.size, packed(job), signs, marks, marked, np.int32(len(marks)))


def trace(call: CudaCall, seek: Seek, job: Record, rays: int) -> None:
    call.launch(TRACE, rays, packed(job), np.int32(rays), variant=seek.name, block=BLOCK)


def paint(call: CudaCall, job: Record, canvas: Record, pixels: int) -> None:
    """From what the job's rays found. Its flags say which are in shadow."""
    call.launch(PAINT, pixels, packed(job["source"]), packed(job["found"]), packed(canvas), np.int32(pixels))
