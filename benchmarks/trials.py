"""For benchmarks in parts: running them, checks, and timing that waits for the GPU."""

import os
import traceback
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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


def data_folder(job: str) -> Path:
    folder = Path(os.environ.get("SUREFOOT_DATA", "."), job)
    require(folder.is_dir(), f"set SUREFOOT_DATA to the folder that holds {job}/")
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


def rows(package: str, parts: dict[str, tuple[str, ...]], options: Namespace) -> Iterator[Row]:
    """`parts` names modules and their devices. Each one's `trials(device)` yields names, with what makes their rows.

    A row that fails is reported, and the others still run.
    """
    failed: list[str] = []
    for device in sorted(options.devices, reverse=True):
        for part in options.part or parts:
            if device not in parts[part]:
                continue
            with _reported(f"{part}, {device}", failed):
                for name, trial in import_module(f"{package}.{part}").trials(device):
                    if options.match.search(name):
                        with _reported(name, failed):
                            yield trial(name)
    if failed:
        raise SystemExit("these failed: " + "; ".join(failed))


@contextmanager
def _reported(name: str, failed: list[str]) -> Iterator[None]:
    try:
        yield
    except Exception:
        failed.append(name)
        print(f"FAILED: {name}\n{traceback.format_exc(limit=-6)}", flush=True)
