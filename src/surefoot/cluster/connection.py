"""A Dask client as the runtime's workers."""

import math
import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from surefoot.cluster import local
from surefoot.runtime import checks, extras, tasks, threads
from surefoot.runtime.errors import Error, InputError, warn
from surefoot.runtime.sizes import MiB, parse_bytes

Item = TypeVar("Item")
Value = TypeVar("Value")

_configuring = threading.Lock()
LIBRARY_BYTES = 256 * MiB  # A worker on the CPU holds 204 to 246 MiB after one small filter.


@contextmanager
def connect(
    scheduler: Any = None, *, workers: int | None = None, worker_memory: int | str | None = None
) -> Iterator[Any]:
    """Have workers do the large jobs that this thread starts inside the block.

    Parameters
    ----------
    scheduler : str, or a Dask client or cluster, optional
        An address, such as ``"tcp://node1:8786"``. Without one, workers are started here, and stopped afterwards.
    workers : int, optional
        Processes to start, which take the GPUs in turn, and share the cores. By default one for each GPU, or one.
    worker_memory : int or str, optional
        The host memory of each of those, near which Dask replaces it. At least 384 MiB.
        By default they share what is free.

    Yields
    ------
    distributed.Client

    Examples
    --------
    >>> with sf.cluster.connect(workers=2):  # doctest: +SKIP
    ...     sf.filters.gaussian(sf.io.open_volume("scan.zarr"), 2, axes="zyx", out="smooth.zarr")
    """
    if scheduler is not None and (workers, worker_memory) != (None, None):
        raise InputError("a scheduler has workers of its own: give its address, or a number of workers, not both")
    count = None if workers is None else checks.integer("workers", workers, 1, local.MOST_WORKERS)
    limit = None if worker_memory is None else parse_bytes(worker_memory)
    distributed, outer = extras.cluster("distributed"), tasks.connected.get()
    with ExitStack() as stack:
        if scheduler is None:
            scheduler = stack.enter_context(local.started(count, limit))
        client = scheduler if isinstance(scheduler, distributed.Client) else stack.enter_context(_client(scheduler))
        if not client.nthreads():
            warn("the scheduler has no workers yet: jobs wait for one")
        try:
            tasks.connected.set(_Workers(client))
            with _as_current(client), _explained():
                yield client
        finally:
            tasks.connected.set(outer)


@contextmanager
def _as_current(client: Any) -> Iterator[None]:
    """For this thread only. Dask's own also names the scheduler for all threads, which have no client."""
    import dask

    stack = ExitStack()
    try:
        with _configuring:
            named = dask.config.get("scheduler", None)
            stack.enter_context(client.as_current())
            stack.enter_context(dask.config.set(scheduler=named))
        yield
    finally:
        with _configuring:
            stack.close()


def _client(scheduler: Any) -> Any:
    from distributed import Client

    try:
        return Client(scheduler, set_as_default=False)  # A default one that fails breaks Dask for good.
    except OSError as error:
        raise Error(f"cannot reach the scheduler ({error}): check its address, and that it runs") from error
    except (ValueError, TypeError) as error:
        raise InputError(f"scheduler is {scheduler!r} ({error}): give an address such as tcp://node1:8786") from error


class _Workers:
    def __init__(self, client: Any) -> None:
        self._client = client

    def count(self) -> int:
        with _explained():
            return max(sum(self._client.nthreads().values()), 1)

    def room(self) -> float:
        with _explained():
            workers = self._client.scheduler_info(n_workers=-1).get("workers", {}).values()
        rooms = [((each["memory_limit"] or math.inf) - LIBRARY_BYTES) / each["nthreads"] for each in workers]
        return min(rooms, default=math.inf)

    def map(self, task: Callable[[Item], Value], items: Iterable[Item], ahead: int) -> Generator[Value, None, None]:
        def submit(item: Item) -> Any:
            # Dask would search a bare item for its keys, and rebuild its tuples and lists.
            return self._client.submit(_Bound(task, item), key=f"surefoot-{os.urandom(16).hex()}")

        with _explained():
            yield from threads.in_order(submit, items, ahead)


class _Bound:
    def __init__(self, task: Callable[[Any], Any], item: Any) -> None:
        self._task, self._item = task, item

    def __call__(self) -> Any:
        return self._task(self._item)


@contextmanager
def _explained() -> Iterator[None]:
    from distributed import KilledWorker
    from distributed.client import FutureCancelledError
    from distributed.comm import CommClosedError

    try:
        yield
    except KilledWorker as error:
        raise Error(
            f"{error.allowed_failures + 1} workers in a row died on one task, most likely for want of memory: "
            "give each more, start fewer, or lower memory= (--memory, SUREFOOT_MEMORY). Their logs tell the cause"
        ) from error
    except (CommClosedError, FutureCancelledError) as error:
        raise Error("the scheduler was lost, or has cancelled the job: check it, and run again") from error
