"""NumPy over long lists of vertices and faces: in blocks that stay in the cache, on all cores."""

from collections.abc import Callable
from typing import TypeVar

from surefoot.runtime import threads
from surefoot.runtime.call import Call

Result = TypeVar("Result")

BLOCK = 2**16
MOST_THREADS = 8  # More only wait for the GIL.


def in_blocks(call: Call, count: int, work: Callable[[slice], Result]) -> list[Result]:
    """What `work` gives for each, in any order."""
    results: list[Result] = []
    starts = range(0, count, BLOCK)
    threads.each(
        lambda start: results.append(work(slice(start, start + BLOCK))), starts, min(call.threads, MOST_THREADS)
    )
    return results
