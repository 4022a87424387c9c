"""Time by the host's clock, for calls that return only when the device is done, and memory."""

import multiprocessing
import statistics
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
import psutil

MOST_SECONDS = 3.0  # on one figure, once it has its fewest repeats
FEWEST, MOST = 3, 31


class Watched(NamedTuple):
    result: int
    seconds: float
    growth: dict[str, int]  # the most bytes by which the memory in use rose, on the device and on "cpu"


def median_seconds(work: Callable[[], object]) -> float:
    """The median of warm calls."""
    work()
    return interleaved([work])[0]


def interleaved(
    works: Sequence[Callable[[], object]], *, seconds: float = MOST_SECONDS, fewest: int = FEWEST, most: int = MOST
) -> list[float]:
    """The medians of calls that are warm already. They take turns, so that drift hits all alike."""
    times: list[list[float]] = [[] for _ in works]
    while len(times[0]) < fewest or (len(times[0]) < most and sum(map(sum, times)) < seconds):
        for work, taken in zip(works, times, strict=True):
            begin = time.perf_counter()
            result = work()
            taken.append(time.perf_counter() - begin)
            del result
    return list(map(statistics.median, times))


def failure(peer: Callable[[], object]) -> str | None:
    """Warm a peer up. Should that fail, say how, so that the run can go on without it."""
    try:
        peer()
    except Exception as error:
        return type(error).__name__
    return None


def copy_seconds(count: int, *, on_gpu: bool) -> float:
    """The floor: one copy of `count` bytes, to fresh memory on the host, or within the GPU."""
    if not on_gpu:
        return median_seconds(np.ones(count, np.uint8).copy)
    import cupy

    copy = gpu_copy(cupy.ones(count, np.uint8))
    return median_seconds(lambda: (copy(), cupy.cuda.Device().synchronize()))


def gpu_copy(array) -> Callable[[], None]:
    """Queues the driver's copy of a contiguous array. CuPy's own `copy` takes several times as long."""
    target = type(array)(array.shape, array.dtype)
    return lambda: target.data.copy_from_device_async(array.data, array.nbytes)


def real_peak(setup: Callable[[], Callable[[], int]], device: str) -> int:
    """How far a call raises the memory in use on its device, in a fresh process, where nothing is cached yet.

    `setup` warms up on a small input and returns the call, which returns how many bytes its result takes there.
    """
    watched = watch(setup, device)
    return max(watched.growth[device] - watched.result, 0)


def watch(setup: Callable[[], Callable[[], int]], device: str) -> Watched:
    """Run the call that `setup` returns once, in a fresh process, while a thread reads the memory in use."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_watch, setup, device).result()


def _watch(setup: Callable[[], Callable[[], int]], device: str) -> Watched:
    work, process = setup(), psutil.Process()

    def used() -> dict[str, int]:
        host = {"cpu": process.memory_info().rss}
        if device == "cpu":
            return host
        import cupy

        return host | {device: -cupy.cuda.runtime.memGetInfo()[0]}

    before, done = used(), threading.Event()
    growth = dict.fromkeys(before, 0)

    def poll() -> None:
        ended = False
        while not ended:  # The last reading follows the call, however short that was.
            ended = done.wait(0.0005)
            for name, count in used().items():
                growth[name] = max(growth[name], count - before[name])

    watcher = threading.Thread(target=poll)
    watcher.start()
    try:
        begin = time.perf_counter()
        result = work()
        seconds = time.perf_counter() - begin
    finally:
        done.set()
        watcher.join()
    return Watched(result, seconds, growth)
