"""A GPU for tests on machines that have none: NumPy in CuPy's place, and the real .cu files built by g++.

The runtime's own `CudaDevice` drives it, so everything but CuPy and the card is the code that users run. It poses as
an old card. Fresh memory is poisoned, and kernels run only once something waits for them, so a missing wait shows.

SUREFOOT_EMULATOR_ORDER
    The order in which threads run: "forward" (the default), "reverse" or "shuffled".
SUREFOOT_EMULATOR_SANITIZE
    "1" builds kernels with ASan and UBSan. ``python -m tests.emulator.sanitized`` sets it, with the preloads it needs.
SUREFOOT_EMULATOR_CACHE
    The folder for built kernels, in place of build/emulator.

It has no dynamic shared memory, textures, float atomics or inline PTX, and a spin-wait hangs.
"""

import shutil
import sys
from functools import cache

from surefoot.runtime.cuda import CudaDevice

AVAILABLE = sys.platform == "linux" and shutil.which("g++") is not None


@cache
def device():
    """What to pass as ``sf.using(device=...)``. Its `cupy` is the array module."""
    from tests.emulator import cupy

    return CudaDevice(cupy, 0)
