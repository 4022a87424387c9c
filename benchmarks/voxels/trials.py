"""What the parts share: checks, and timing that waits for the GPU."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from types import ModuleType

import numpy as np

from benchmarks import measure
from benchmarks.table import Row

Trials = Iterator[tuple[str, Callable[[str], Row]]]

MOST_SECONDS = 0.15  # on one row, once it has its fewest repeats


class WrongResultError(Exception):
    pass


def require(holds: object, what: str) -> None:
    if not holds:
        raise WrongResultError(what)


def library(device: str) -> ModuleType:
    return np if device == "cpu" else import_module("cupy")


def medians(device: str, *works: Callable[[], object]) -> list[float]:
    """Of calls that are warm already, each until the device is idle again."""
    if device != "cpu":
        wait = library(device).cuda.Device().synchronize
        wait()
        works = [partial(_finished, work, wait) for work in works]
    return measure.interleaved(works, seconds=MOST_SECONDS)


def _finished(work: Callable[[], object], wait: Callable[[], None]) -> object:
    result = work()
    wait()
    return result


def described(grid) -> str:
    return f"{grid.active_count / 1e6:.1f} M voxels in {grid.leaf_count:,} leaves"
