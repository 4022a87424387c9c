"""Limits on this process's own memory, as `ulimit` and some batch systems set them.

Calls keep clear of them, since NumPy, OpenCV and Python can crash where a small allocation fails.
"""

from functools import lru_cache
from time import monotonic
from typing import NamedTuple

import psutil

from surefoot.runtime.errors import OutOfMemoryError
from surefoot.runtime.settings import MAX_THREADS
from surefoot.runtime.sizes import MiB, format_bytes

RESERVE = 64 * MiB
WORKERS_SHARE = 8  # They may take an eighth of a limit.


class Limit(NamedTuple):
    option: str  # of ulimit
    gauge: str  # what it limits, as psutil names it
    thread_bytes: int  # that a thread keeps: its stack; and, of address space, the heap that glibc reserves for it
    bytes: int

    def __str__(self) -> str:
        return f"ulimit {self.option} limits this process to {format_bytes(self.bytes)}"

    def room(self) -> int:
        return max(self.bytes - getattr(psutil.Process().memory_info(), self.gauge), 0)


def in_force() -> list[Limit]:
    return _read(int(monotonic()))  # Asking takes as long as a small call, so it is done once a second.


def most_threads() -> int:
    return min([MAX_THREADS, *(1 + limit.bytes // (WORKERS_SHARE * limit.thread_bytes) for limit in in_force())])


def check_reserve() -> None:
    for limit in in_force():
        if (room := limit.room()) < RESERVE:
            left = f"{format_bytes(room)} is left, but a call needs {format_bytes(RESERVE)} to spare"
            raise OutOfMemoryError(f"{limit}, of which {left}: raise the limit, or free some arrays")


def named_in(message: str) -> str:
    """The message of a shortage, with any limit that leaves less than the system has."""
    free = psutil.virtual_memory().available
    binding = [str(limit) for limit in in_force() if limit.room() - RESERVE < free and str(limit) not in message]
    return f"{message}. Or raise the limit: {', and '.join(binding)}" if binding else message


@lru_cache(maxsize=1)
def _read(second: int) -> list[Limit]:
    if not hasattr(psutil, "RLIMIT_AS"):
        return []
    process = psutil.Process()
    limits = [
        Limit("-v", "vms", 72 * MiB, process.rlimit(psutil.RLIMIT_AS)[0]),
        Limit("-d", "data", 8 * MiB, process.rlimit(psutil.RLIMIT_DATA)[0]),
    ]
    return [limit for limit in limits if limit.bytes != psutil.RLIM_INFINITY]
