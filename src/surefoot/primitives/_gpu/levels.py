"""Pixels of any type as bytes."""

from pathlib import Path

import numpy as np

from surefoot.primitives._gpu.numbers import numbers
from surefoot.primitives.levels import Levels
from surefoot.runtime.arrays import Array
from surefoot.runtime.cuda import CudaCall
from surefoot.runtime.kernels import Kernel, view

TO_BYTES = Kernel(Path(__file__).with_suffix(".cu"), "to_bytes")


def to_bytes(
    call: CudaCall, values: Array, levels: Levels | None, target: Array, repeats: tuple[int, int] = (1, 1)
) -> None:
    """`target` has two axes. Each of the contiguous `values` fills `repeats` of its bytes, across and down."""
    mapping = map(np.float64, levels or (0, 1))
    call.launch(TO_BYTES, target.size, numbers(values), *map(np.int32, repeats), *mapping, view(target))
