"""What the host has to give, within the limits of a container and of the process."""

import math
import os
import platform
import re
import time
from functools import cache, lru_cache
from pathlib import Path

import psutil

from surefoot.runtime.errors import OutOfMemoryError
from surefoot.runtime.sizes import MiB, format_bytes

CGROUP = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")
READINGS_PER_SECOND = 10  # of free memory: one takes as long as filtering a video frame
RESERVE = 64 * MiB  # below a limit of the process. NumPy, OpenCV and Python can crash where a small allocation fails.


def free_bytes() -> int:
    return _free_bytes(moment())


def check_reserve() -> None:
    """Refuse to begin work in a process that has nearly reached a limit of its own."""
    for option, room in _rooms(moment()).items():
        if room < RESERVE:
            raise OutOfMemoryError(
                f"this process is within {format_bytes(room)} of its memory limit (ulimit {option}), and a call needs "
                f"{format_bytes(RESERVE)} to spare: raise the limit, or free some arrays"
            )


def moment() -> int:
    """Changes when a reading of free memory is out of date."""
    return int(time.monotonic() * READINGS_PER_SECOND)


@lru_cache(maxsize=1)
def _free_bytes(moment: int) -> int:
    free = psutil.virtual_memory().available
    for folder in _control_groups("memory"):
        limit = _words(folder / "memory.max") or _words(folder / "memory.limit_in_bytes")
        if limit and limit[0].isdecimal():
            # Cached files count as used, but are given up on demand: only anonymous and shared memory is spoken for.
            words = _words(folder / "memory.stat")
            stat = dict(zip(words[::2], words[1::2], strict=False))
            used = sum(int(stat.get(key, 0)) for key in ("anon", "total_rss", "shmem"))
            free = min(free, int(limit[0]) - used)
    return max(min([free, *(room - RESERVE for room in _rooms(moment).values())]), 0)


@lru_cache(maxsize=1)
def _rooms(moment: int) -> dict[str, int]:
    """What is left below each limit that the process has, as batch systems set them, by the option of `ulimit`."""
    if not hasattr(psutil, "RLIMIT_AS"):
        return {}
    process = psutil.Process()
    kinds = {"-v": (psutil.RLIMIT_AS, "vms"), "-d": (psutil.RLIMIT_DATA, "data")}
    return {
        option: max(limit - getattr(process.memory_info(), taken), 0)
        for option, (kind, taken) in kinds.items()
        if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY
    }


def total_bytes() -> int:
    return psutil.virtual_memory().total


def model() -> str:
    named = re.search(r"^model name\s*: (.+)$", _text(Path("/proc/cpuinfo")), re.MULTILINE)
    return named[1] if named else platform.processor() or platform.machine()


def cores() -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([count, *_core_quotas()])


@cache
def _core_quotas() -> list[int]:
    quotas = [
        _words(folder / "cpu.max") or _words(folder / "cpu.cfs_quota_us") + _words(folder / "cpu.cfs_period_us")
        for folder in _control_groups("cpu")
    ]
    return [math.ceil(int(quota[0]) / int(quota[1])) for quota in quotas if quota and quota[0].isdecimal()]


@cache
def _control_groups(controller: str) -> list[Path]:
    """This process's control groups and their parents: Docker limits the root that we see, Slurm an inner one."""
    folders = []
    for line in _words(MEMBERSHIP):
        controllers, _, path = line.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            inner = Path(path.lstrip("/"))
            folders += [CGROUP / controllers / part for part in (inner, *inner.parents)]
    return [folder for folder in folders if folder.is_dir()]


def _words(path: Path) -> list[str]:
    return _text(path).split()


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
