"""Time and memory. surefoot's calls return only when the device is done, so a host clock is enough."""

import multiprocessing
import statistics
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import psutil

MOST_SECONDS = 3.0  # on one figure, once it has its fewest repeats
FEWEST, MOST = 3, 31


def median_seconds(work: Callable[[], object]) -> float:
    """The median of warm calls."""
    work()
    times: list[float] = []
    while len(times) < FEWEST or (len(times) < MOST and sum(times) < MOST_SECONDS):
        begin = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - begin)
        del result
    return statistics.median(times)


def copy_seconds(count: int, *, on_gpu: bool) -> float:
    """The floor: one copy of `count` bytes to fresh memory, on the host or within the GPU."""
    if not on_gpu:
        return median_seconds(np.ones(count, np.uint8).copy)
    import cupy

    source = cupy.ones(count, np.uint8)
    return median_seconds(lambda: (source.copy(), cupy.cuda.Device().synchronize()))


def real_peak(setup: Callable[[], Callable[[], int]], device: str) -> int:
    """How far a call raises the memory in use on its device, in a fresh process, where nothing is cached yet.

    `setup` warms up on a small input and returns the call, which returns how many bytes its result takes there.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_watch, setup, device).result()


def _watch(setup: Callable[[], Callable[[], int]], device: str) -> int:
    work, process = setup(), psutil.Process()

    def used() -> int:
        if device == "cpu":
            return process.memory_info().rss
        import cupy

        return -cupy.cuda.runtime.memGetInfo()[0]

    readings, done = [used()], threading.Event()

    def poll() -> None:
        while not done.wait(0.0005):
            readings.append(used())

    watcher = threading.Thread(target=poll)
    watcher.start()
    try:
        result_bytes = work()
    finally:
        done.set()
        watcher.join()
    return max(max(readings) - readings[0] - result_bytes, 0)
