"""Worker threads, shared by all calls and made afresh after a fork."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

from surefoot.runtime.settings import MAX_THREADS

Task = TypeVar("Task")


def each(work: Callable[[Task], object], tasks: Iterable[Task], threads: int) -> None:
    """Do all tasks on up to `threads` threads, this one included. No worker is still running when this ends."""
    queue = deque(tasks)

    def drain() -> None:
        try:
            for task in taken(queue):
                work(task)
        finally:
            queue.clear()  # After an error or Ctrl-C, the others stop at their next task.

    helpers = [_workers(os.getpid()).submit(drain) for _ in range(min(threads, len(queue)) - 1)]
    try:
        drain()
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()


def taken(queue: deque[Task]) -> Iterator[Task]:
    """Take tasks until none is left, while other threads do the same."""
    while True:
        try:
            task = queue.popleft()
        except IndexError:
            return
        yield task


@cache
def _workers(process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="surefoot")  # Threads start on demand.
