"""Real limits on the process's memory, as `ulimit` sets them. Calls keep clear of them, since libraries crash there."""

import threading
import time
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import pytest

import surefoot as sf
from surefoot.runtime import limits, threads
from surefoot.runtime.sizes import MiB
from tests.promises.nested import assert_same_bits

pytestmark = [
    pytest.mark.skipif(not hasattr(psutil, "RLIMIT_AS"), reason="this system has no such limits"),
    pytest.mark.parametrize("device", ["cpu"], indirect=True),
    pytest.mark.parametrize("option", ["-v", "-d"]),
]
ROOMS = [8 * MiB, *(limits.RESERVE + MiB * 4**power // 16 for power in range(5))]


@contextmanager
def limit(option, room):
    kind, taken = {"-v": (psutil.RLIMIT_AS, "vms"), "-d": (psutil.RLIMIT_DATA, "data")}[option]
    process = psutil.Process()
    before = process.rlimit(kind)
    process.rlimit(kind, (count := getattr(process.memory_info(), taken) + room, before[1]))
    try:
        limits._read.cache_clear()
        yield count
    finally:
        process.rlimit(kind, before)
        limits._read.cache_clear()


def test_a_call_is_refused_at_the_limit(device, option, operation, arguments, expected, record_property):
    refusal = pytest.raises(sf.OutOfMemoryError, match=f"ulimit {option}.*raise the limit")
    with sf.using(memory=operation.budget), limit(option, 8 * MiB), refusal:
        operation.run(*arguments)
    assert_same_bits(operation.run(*arguments), expected)
    record_property("cases of a limit of the process", 1)


def test_near_the_limit_a_result_is_right_or_refused(device, option, operation, arguments, expected, record_property):
    for room in ROOMS:
        with suppress(sf.OutOfMemoryError):
            with limit(option, room):
                result = operation.run(*arguments)
            assert_same_bits(result, expected)
    record_property("cases of a limit of the process", len(ROOMS))


def test_the_default_budget_keeps_below_the_limit(device, option):
    image = np.random.default_rng(0).random((3000, 3000), np.float32).T  # Its pieces must be copied.
    out = np.empty(image.shape, image.dtype)
    with sf.using(threads=1) as free:
        expected = sf.filters.gaussian(image, 3)
    with limit(option, limits.RESERVE + 4 * MiB), sf.using(threads=1) as limited:
        sf.filters.gaussian(image, 3, out=out)
    assert_same_bits(out, expected)
    assert limited.peak_bytes < free.peak_bytes / 2


def test_a_refusal_names_the_limit_and_ends_once_an_array_is_freed(device, option):
    image = np.zeros((8192, 8192), np.uint8)
    with sf.using(memory="1MiB", threads=1):
        sf.filters.box(image[:99], 3)
        with limit(option, limits.RESERVE + 100 * MiB):
            first = sf.filters.box(image, 3)
            with pytest.raises(sf.OutOfMemoryError, match=f"the result takes 64.0 MiB.*ulimit {option} limits"):
                sf.filters.box(image, 3)
            del first
            assert sf.filters.box(image, 3).shape == image.shape


def test_workers_take_at_most_an_eighth_of_the_limit(device, option):
    workers = set()
    with limit(option, 1024 * MiB) as count:
        threads.each(lambda task: (workers.add(threading.get_ident()), time.sleep(0.01)), range(512), 512)
    assert 0 < (len(workers) - 1) * {"-v": 72, "-d": 8}[option] * MiB <= count / 8
