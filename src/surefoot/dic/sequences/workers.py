"""Threads that work through frames in order, and never far ahead."""

import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from surefoot.runtime import threads
from surefoot.runtime.sizes import MiB

Item = TypeVar("Item")
Value = TypeVar("Value")

MOST_THREADS = 8  # for files, in each direction; more only compete for the GIL
QUEUED_BYTES = 256 * MiB  # of images that are read ahead, and again of frames that wait to be kept


def thread_count(allowed: int, frame_bytes: int) -> int:
    return max(min(allowed, MOST_THREADS, QUEUED_BYTES // frame_bytes), 1)


def in_order(work: Callable[[Item], Value], items: Iterable[Item], count: int) -> Generator[Value, None, None]:
    """As `map`, on `count` threads with an item ahead for each. Closing it finishes what was begun, and ends them."""
    with ThreadPoolExecutor(count, "surefoot-frames") as pool:
        _start_all(pool, count)
        yield from threads.in_order(lambda item: pool.submit(work, item), items, count + 1)


def _start_all(pool: ThreadPoolExecutor, count: int) -> None:
    """Before there is work: a pool never waits for a thread that it was starting when Ctrl-C came."""
    started = threading.Event()
    try:
        for _ in range(count):
            pool.submit(started.wait)
    finally:
        started.set()
