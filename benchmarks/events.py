"""The time that asynchronous calls take on the GPU, by CUDA events on the current stream."""

import statistics
from collections.abc import Callable
from functools import cache

import cupy
import numpy as np

MOST_SECONDS, MOST = 0.02, 11  # on one figure: events repeat so well that one timing of a slow call is enough
SPIN_CYCLES, SPIN_CYCLES_PER_CALL = 600_000, 400_000  # 300 and 200 µs at 2 GHz
SPIN = cupy.RawKernel(
    """extern "C" __global__ void spin(long long cycles) {
        const long long begin = clock64();
        while (clock64() - begin < cycles) {}
    }""",
    "spin",
)


def kernel_seconds(work: Callable[[], object], calls: int = 1) -> float:
    """The median for work that is warm already. It queues behind a spinning kernel, which hides the host's share.

    Several `calls` between the events dilute the events' own few microseconds.
    """
    begin, end = cupy.cuda.Event(), cupy.cuda.Event()
    times: list[float] = []
    while len(times) < MOST and sum(times) < MOST_SECONDS:
        SPIN((1,), (1,), (np.int64(SPIN_CYCLES + calls * SPIN_CYCLES_PER_CALL),))
        begin.record()
        for _ in range(calls):
            work()
        end.record()
        end.synchronize()
        times.append(cupy.cuda.get_elapsed_time(begin, end) / 1000)
    return statistics.median(times) / calls


@cache
def copy_seconds(count: int, calls: int = 1) -> float:
    """The floor: one copy of `count` bytes within the GPU."""
    source, target = cupy.zeros(count, np.uint8), cupy.zeros(count, np.uint8)

    def copy() -> None:
        target.data.copy_from_device_async(source.data, count)

    copy()
    return kernel_seconds(copy, calls)
