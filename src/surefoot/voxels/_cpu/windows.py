"""A window of a dense array, and which of its voxels are active."""

from typing import NamedTuple

from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.simd.rows import ALL, Row
from surefoot.voxels._cpu import arguments
from surefoot.voxels._cpu.arguments import Numbers, Three
from surefoot.voxels._cpu.values import (
    alike,
    pick,
)
from surefoot.voxels.tasks import Criterion


class Window(NamedTuple):
    numbers: Numbers
    width: int
    height: int
    depth: int
    background: Three
    tolerance: float
    threshold: float
    thresholds: bool


def window_of(window: HostArray, criterion: Criterion) -> Window:
    (depth, height, width), (background, tolerance, threshold) = window.shape[:3], criterion
    how = arguments.three(background), float(tolerance), float(threshold or 0), threshold is not None
    return Window(arguments.numbers(window, window.shape[3:]), width, height, depth, *how)


@jit.helper
def active(window: Window, row: Row, component: int) -> int:
    if window.thresholds:
        return row >= window.threshold
    return ALL ^ alike(row, pick(window.background, component), window.tolerance)


@jit.helper
def holds(window: Window, y: int, z: int) -> bool:
    return 0 <= y < window.height and 0 <= z < window.depth
