"""Computes one piece on the CPU. `_gpu` offers the same names.

OpenCV takes a step where its bits are the step's own however the image is cut. Our kernels take the rest.
"""

from surefoot.filters._cpu import methods, opencv, strips
from surefoot.filters._cpu.conversion import convert, convert_needs
from surefoot.filters._cpu.opencv import at_once
from surefoot.filters.steps import Place, Step
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call

__all__ = ["at_once", "convert", "convert_needs", "needs", "run"]


def run(call: Call, step: Step, source: HostArray, target: HostArray, place: Place) -> None:
    """Compute the box of the output that starts at `place.corner`. The arrays are [batch, z, y, x, channel]."""
    routine = opencv.routine(step, source.shape[4])
    if not (routine and strips.run(call, step, routine, source, target, place)):
        from surefoot.filters._cpu import launches  # Importing Numba takes half a second.

        launches.run(call, step, source, target, place)


def needs(step: Step, source_shape: tuple[int, ...], target_shape: tuple[int, ...], threads: int) -> int:
    """The most scratch bytes that `run` takes."""
    routine = opencv.routine(step, source_shape[4])
    theirs = strips.needs(step, routine, target_shape, threads) if routine else 0
    if routine and step.source.kind != "f":  # Whether OpenCV can take floats depends on their values.
        return theirs
    return max(theirs, methods.needs(step, source_shape, target_shape, threads))
