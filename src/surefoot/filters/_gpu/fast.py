"""The choice of a fast kernel: one that does a whole step in the plane, in one launch and with no scratch."""

import numpy as np

from surefoot.filters import kinds
from surefoot.filters._gpu import small, wide
from surefoot.filters._gpu.planes import linear
from surefoot.filters._gpu.tiles import Job
from surefoot.filters.steps import ByteMean, Dense, Extreme, FixedGaussian, Median, Separable, Sum
from surefoot.runtime.cuda import WORDS
from surefoot.runtime.kernels import Launch

LONGEST_RECTANGLE = 63  # for float sums and extremes, beyond which sliding along each axis is less work


def launch_for(job: Job) -> Launch | None:
    """The choice depends on the step and the channels alone, never on the piece, whose bits it would change."""
    step = job.step
    if step.size[0] > 1 or kinds.FLOAT64 in (step.source, getattr(step, "work", step.source)):
        return None
    is_small, arithmetic = small.takes(job), linear(step.source, step.result)
    family = small if is_small else wide
    down, across = (np.ones(size, int) for size in step.size[1:])
    match step:
        case FixedGaussian(bits=8):
            return family.byte_mean(job, *(taps // 2 if taps.max() == 256 else taps for taps in step.taps))
        case FixedGaussian():
            return family.separable(job, "Fixed16", *step.taps)
        case ByteMean() if is_small:
            return small.byte_mean(job, down, across)
        case ByteMean() | Sum() if step.source.kind != "f" and not is_small:
            return wide.box(job, step)
        case Sum() if max(step.size) <= LONGEST_RECTANGLE:
            return family.separable(
                job, arithmetic, down * float(step.weights[1]), across * float(step.weights[2]), step.scale
            )
        case Separable():
            return family.separable(job, arithmetic, *step.taps[1:], step.scale)
        case Dense() if is_small:
            return small.dense(job, arithmetic, step.kernel, step.scale)
        case Extreme() if is_small:
            return small.extreme(job, step.footprint)
        case Extreme(footprint=None) if max(step.size) <= LONGEST_RECTANGLE:
            return wide.separable(job, f"Greatest<{WORDS[step.source.itemsize]}>", down, across)
        case Median() if small.takes(job, small.MEDIAN_SIZES):
            return small.median(job)
    return None
