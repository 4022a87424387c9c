"""What the host has to give, within the limits of a container and of the process."""

import math
import os
import platform
import re
import time
from functools import cache, lru_cache
from pathlib import Path

import psutil

from surefoot.runtime import limits

CGROUP = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")
READINGS_PER_SECOND = 10  # of free memory: one takes as long as filtering a video frame


def free_bytes(enough: float = 0) -> int:
    """A reading that is a moment old will do, if it was `enough`."""
    if (free := _free_bytes(moment())) < enough:
        _free_bytes.cache_clear()
        free = _free_bytes(moment())
    for limit in limits.in_force():
        free = min(free, max(limit.room() - limits.RESERVE, 0))
    return free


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
            free = min(free, max(int(limit[0]) - used, 0))
    return free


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
