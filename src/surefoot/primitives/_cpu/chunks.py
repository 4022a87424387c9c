"""Sharing flat arrays among threads, in chunks that stay in a core's cache.

NumPy widens each chunk to 64 bits, so that Numba compiles a kernel for two types and not for twelve.
"""

from collections.abc import Callable

import numpy as np

from surefoot.primitives import rules
from surefoot.runtime.call import Call

CHUNK = 16 * rules.TILE
LEAST_CHUNKS = 4  # for one thread


def each(call: Call, count: int, work: Callable[[slice], object]) -> None:
    def some(first: int, stop: int) -> None:
        with np.errstate(invalid="ignore"):  # Widening a signalling NaN is no mistake.
            for start in range(first * CHUNK, stop * CHUNK, CHUNK):
                work(slice(start, min(start + CHUNK, count)))

    call.spread(some, -(-count // CHUNK), least=LEAST_CHUNKS)


def shares(call: Call, count: int, least: int = LEAST_CHUNKS * CHUNK) -> list[slice]:
    """At most one for each thread, for work in which each needs a table of its own."""
    parts = max(min(call.threads, count // least), 1)
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]
