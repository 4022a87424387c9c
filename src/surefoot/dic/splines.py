"""The prefilter that turns an image into B-spline coefficients."""

from functools import cache

import numpy as np

from surefoot.runtime.arrays import HostArray

DEGREES = {"cubic": 3, "quintic": 5}
SAMPLE_REACH = 3  # pixels from a sample to the furthest coefficient that it reads, at either degree

# The exact prefilter is recursive, which would make a pixel depend on where its piece begins. Its response decays
# by 0.27 (cubic) or 0.43 (quintic) a pixel, so it is cut where it falls to a millionth.
HALF_LENGTH = {3: 10, 5: 16}

# The basis at whole pixels, times the factorial that the kernels leave out of their weights.
_SAMPLES = {3: (1, 4, 1), 5: (1, 26, 66, 26, 1)}


@cache
def prefilter(degree: int) -> HostArray:
    """The taps from the centre outward."""
    samples = _SAMPLES[degree]
    taps = np.fft.irfft(1 / np.abs(np.fft.rfft(samples, 256)))[: HALF_LENGTH[degree] + 1]
    return (taps / ((2 * taps.sum() - taps[0]) * sum(samples))).astype(np.float32)
