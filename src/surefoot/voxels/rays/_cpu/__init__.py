"""Traces and paints one piece on the CPU. `_gpu` offers the same names, and its kernels describe the steps.

Here rays are followed in float64, a row's lanes are the 8 corners of a cell, and every grid is whole.
"""

from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.voxels._cpu.arguments import address
from surefoot.voxels.rays._cpu import marking, painting, tracing
from surefoot.voxels.rays.jobs import Record, Seek

LEAST_RAYS = 2**10  # for one task

_KERNELS = {
    Seek.SURFACE: tracing.surfaces,
    Seek.BLOCKS: tracing.blocks,
    Seek.FOG: tracing.fog,
    Seek.SECTION: tracing.sections,
}


def mark(call: Call, job: Record, signs: HostArray, marks: HostArray, marked: HostArray) -> None:
    given = job, address(signs), address(marks), address(marked)
    call.spread(lambda start, stop: marking.sign_leaves(start, stop, *given[:2]), signs.nbytes, least=64 * LEAST_RAYS)
    call.spread(lambda start, stop: marking.mark_bricks(start, stop, *given), len(marks), least=LEAST_RAYS)


def trace(call: Call, seek: Seek, job: Record, rays: int) -> None:
    call.spread(lambda start, stop: _KERNELS[seek](start, stop, job), rays, least=LEAST_RAYS)


def paint(call: Call, job: Record, canvas: Record, pixels: int) -> None:
    call.spread(lambda start, stop: painting.paint(start, stop, job, canvas), pixels, least=16 * LEAST_RAYS)
