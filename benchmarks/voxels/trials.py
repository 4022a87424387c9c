"""What the parts share: checks, and timing that waits for the GPU."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

import surefoot as sf
from benchmarks import measure
from benchmarks.table import Row

Trials = Iterator[tuple[str, Callable[[str], Row]]]

MOST_SECONDS = 0.15  # on one row, once it has its fewest repeats


class WrongResultError(Exception):
    pass


def require(holds: object, what: str) -> None:
    if not holds:
        raise WrongResultError(what)


def data_folder() -> Path:
    folder = Path(os.environ.get("SUREFOOT_DATA", "."), "voxels")
    require(folder.is_dir(), "set SUREFOOT_DATA to the folder that holds voxels/featuretype.stl")
    return folder


def library(device: str) -> ModuleType:
    return np if device == "cpu" else import_module("cupy")


def medians(device: str, *works: Callable[[], object]) -> list[float]:
    """Of calls that are warm already, each until the device is idle again."""
    if device != "cpu":
        wait = library(device).cuda.Device().synchronize
        wait()
        works = [partial(_finished, work, wait) for work in works]
    return measure.interleaved(works, seconds=MOST_SECONDS)


def timed(device: str, work: Callable, name: str, check: str, *, memory: str | None = None, warm: bool = True) -> Row:
    """On the GPU, or on one core. Work that is not `warm` yet runs once before."""
    with sf.using(device=device, memory=memory, threads=1 if device == "cpu" else None) as run:
        if not warm:
            work()
        return Row(name, *medians(device, work), check, peak_bytes=run.peak_bytes)


def _finished(work: Callable[[], object], wait: Callable[[], None]) -> object:
    result = work()
    wait()
    return result


def described(grid) -> str:
    return f"{grid.active_count / 1e6:.1f} M voxels in {grid.leaf_count:,} leaves"
