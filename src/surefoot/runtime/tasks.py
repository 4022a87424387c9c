"""Work for other processes. Jobs hand it to `spread`, which does it here unless `sf.cluster` has connected workers."""

import math
import os
import socket
import sys
import threading
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from surefoot.runtime import discovery, host, settings
from surefoot.runtime.errors import InputError, warn
from surefoot.runtime.settings import Run

Item = TypeVar("Item")
Value = TypeVar("Value")

TASKS_PER_WORKER = 4  # evens out tasks of unequal cost
LARGEST_BATCH = 16  # files, which repay the milliseconds that a task costs
SHARE_OF_LIMIT = 0.25  # of a worker's memory, as the CPU's default budget: the rest is for inputs, results and Dask


class Workers(Protocol):
    def count(self) -> int:
        """How many tasks they take at once: at least 1."""

    def room(self) -> float:
        """The bytes that a task may take beside the libraries, on the worker that has least. Infinite if unlimited."""

    def map(self, task: Callable[[Item], Value], items: Iterable[Item], ahead: int) -> Generator[Value, None, None]:
        """In order, with up to `ahead` tasks handed out. Closing it cancels those."""


connected: ContextVar[Workers | None] = ContextVar("surefoot_workers", default=None)


class Report(NamedTuple):
    value: Any
    run: Run
    warned: list[Warning]


class Task(Generic[Value]):
    """A function that runs under the settings of its maker. Those left at "auto" are the worker's own."""

    def __init__(self, function: Callable[..., Value]) -> None:
        chosen = settings.current()
        self._function, self._memory, self._threads = function, chosen.memory, chosen.threads
        self._device = None if chosen.device == "auto" else chosen.device

    def __call__(self, *given: Any, **named: Any) -> Value:
        with self._settings():
            return self._function(*given, **named)

    def reported(self, item: Any) -> Report:
        # Catching warnings is not safe among threads. A worker that has several leaves them in its log.
        alone = (worker := _worker()) and worker.state.nthreads == 1
        with warnings.catch_warnings(record=True) if alone else nullcontext([]) as caught, self._settings() as run:
            value = self._function(item)
        return Report(value, run, [each.message for each in caught if isinstance(each.message, Warning)])

    @contextmanager
    def _settings(self) -> Iterator[Run]:
        _retire_if_lost()
        outer = connected.get()
        try:
            connected.set(None)  # Dask hands its threads their caller's context, and a task must not wait for others.
            makers = settings.using(device=self._device, memory=self._memory, threads=self._threads, progress=False)
            with makers, settings.using(**_shares()) as run:
                yield run
        except Exception as error:
            _retire_if_lost()
            if _worker() and isinstance(error, InputError) and isinstance(error.__cause__, FileNotFoundError):
                cure = "Workers must see the same files at the same paths, those in TMPDIR too"
                raise InputError(f"on {socket.gethostname()}, {error}. {cure}") from error
            raise
        finally:
            connected.set(outer)


def spread(
    function: Callable[[Item], Value], items: Iterable[Item], *, large: bool, here: bool = False
) -> Generator[Value, None, None]:
    """As `map`. A task may be repeated. Only a few `large` results wait at a time, so a slow task holds up the rest."""
    if here or (workers := connected.get()) is None:
        for item in items:
            with settings.using(progress=False):
                value = function(item)
            yield value
        return
    ahead = workers.count() * (2 if large else 64)
    with closing(workers.map(Task(function).reported, items, ahead)) as reports:
        for value, run, warned in reports:
            for warning in warned:
                warn(warning)
            for ours in settings.current().runs if run.device else ():
                ours.add(str(run.device), run.peak_bytes, run.pieces)
            yield value


def by_batch(
    function: Callable[[Sequence[Item]], Iterable[Value]], items: Sequence[Item], *, here: bool = False
) -> Iterator[Value]:
    """The values that `function` gives for all the items, which workers get a few at a time."""
    if here or connected.get() is None:
        yield from function(items)
        return
    size = min(math.ceil(len(items) / wanted()), LARGEST_BATCH) or 1
    batches = (items[first : first + size] for first in range(0, len(items), size))
    for values in spread(partial(_listed, function), batches, large=False):
        yield from values


def path(named: Path) -> Path:
    """As a task must be given it: a worker has another working folder."""
    return named.absolute() if connected.get() else named


def wanted() -> int:
    """How many tasks keep the workers busy."""
    return TASKS_PER_WORKER * workers.count() if (workers := connected.get()) else 1


def room() -> float:
    return workers.room() if (workers := connected.get()) else math.inf


def _listed(function: Callable[[Sequence[Item]], Iterable[Value]], batch: Sequence[Item]) -> list[Value]:
    return list(function(batch))


def _worker() -> Any:
    """The Dask worker whose task this is, if any."""
    try:
        return sys.modules["distributed"].get_worker()
    except (KeyError, AttributeError, ValueError):
        return None


def _shares() -> dict[str, Any]:
    """The task's part of the cores and of the memory, where the settings name none."""
    chosen = settings.current()
    if not (worker := _worker()):  # Dask's own threads already take every core.
        return {"threads": chosen.threads or (None if threading.current_thread() is threading.main_thread() else 1)}
    limit, slots = worker.memory_manager.memory_limit, worker.state.nthreads
    shares = {"threads": chosen.threads or max(host.cores() // slots, 1)}
    if limit and not chosen.memory and discovery.choose(chosen.device, set()).gpu is None:
        shares["memory"] = int(SHARE_OF_LIMIT * limit / slots)
    return shares


def _retire_if_lost() -> None:
    """Only a new process cures a poisoned CUDA context. Dask's nanny starts one, and the scheduler repeats the task."""
    if (worker := _worker()) and worker.nanny and (lost := discovery.lost()):
        print(f"surefoot is replacing this worker: {lost}", file=sys.stderr, flush=True)
        os._exit(1)
