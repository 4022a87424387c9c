"""Worker threads, shared by all calls and made afresh after a fork."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from surefoot.runtime import limits

Task = TypeVar("Task")


def each(work: Callable[[Task], object], tasks: Iterable[Task], threads: int) -> None:
    """Do all tasks on up to `threads` threads, this one included. No worker is still running when this ends."""
    queue = deque(tasks)
    errors: list[BaseException] = []
    # One for each worker. Ctrl-C cannot leave a plain lock half taken, as it can a future's.
    busy = [threading.Lock() for _ in range(min(threads, len(queue), limits.most_threads()) - 1)]
    hired: list[ThreadPoolExecutor] = []

    def drain() -> None:
        try:
            for task in taken(queue):
                work(task)
        finally:
            queue.clear()  # After an error or Ctrl-C, the others stop at their next task.

    def assist(lock: threading.Lock) -> None:
        with lock:
            try:
                drain()
            except BaseException as error:
                errors.append(error)

    def wait() -> None:
        for lock in busy:  # A worker that has not started by now will find nothing to do.
            with lock:
                pass

    try:
        with suppress(RuntimeError):  # No thread can be had, as after the main one has ended.
            for lock in busy:
                hired.append(_hire(assist, lock)[0])
        drain()
        wait()
        if errors:
            raise errors[0]
    except BaseException:
        queue.clear()
        wait()
        errors.clear()  # Their tracebacks lead back here, and would keep the work's arrays until a collection.
        raise
    finally:
        _idle(os.getpid()).extend(reversed(hired))


def aside(work: Callable[[], object]) -> None:
    """Have a worker make a long call of a library. Ctrl-C ends the wait at once, and leaves the call to finish."""
    try:
        worker, outcome = _hire(work)
    except RuntimeError:
        work()
        return
    try:
        outcome.result()
    finally:
        if outcome.done():
            _idle(os.getpid()).append(worker)
        else:
            worker.shutdown(wait=False)
        del outcome  # It holds the error, whose traceback would lead back here and keep the work's arrays.


def in_order(submit: Callable[[Task], Any], tasks: Iterable[Task], ahead: int) -> Generator[Any, None, None]:
    """The results of the futures that `submit` gives, of which up to `ahead` are under way. Closing it drops those."""
    pending: deque[Any] = deque()
    try:
        for task in tasks:
            pending.append(submit(task))
            while len(pending) >= ahead or (pending and pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pending.clear()  # Dask cancels a future that nobody holds, but an error's traceback would hold these.


def taken(queue: deque[Task]) -> Iterator[Task]:
    """Take tasks until none is left, while other threads do the same."""
    while True:
        try:
            task = queue.popleft()
        except IndexError:
            return
        yield task


def _hire(work: Callable[..., object], *given: Any) -> tuple[ThreadPoolExecutor, Future[object]]:
    """Start work on a worker that is nobody else's until it is put among the idle. If it never is, it ends later.

    One executor for all would start a thread whenever another is slow to report itself idle, and so grow for ever.
    """
    try:
        worker = _idle(os.getpid()).pop()
    except IndexError:
        worker = ThreadPoolExecutor(1, "surefoot")
    try:
        return worker, worker.submit(work, *given)
    except BaseException:
        worker.shutdown(wait=False)  # After Ctrl-C it may not know of its new thread, for which Python waits at exit.
        raise


@cache
def _idle(process: int) -> list[ThreadPoolExecutor]:
    return []
