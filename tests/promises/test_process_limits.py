"""Real limits on the process's memory, as `ulimit` sets them. Calls keep clear of them, since libraries crash there."""

from contextlib import contextmanager, suppress
from unittest import mock

import numpy as np
import psutil
import pytest

import surefoot as sf
from surefoot.runtime import host
from surefoot.runtime.sizes import MiB
from tests.promises.nested import assert_same_bits

pytestmark = [
    pytest.mark.skipif(not hasattr(psutil, "RLIMIT_AS"), reason="this system has no such limits"),
    pytest.mark.parametrize("device", ["cpu"], indirect=True),
    pytest.mark.parametrize("option", ["-v", "-d"]),
]
ROOMS = [8 * MiB, *(host.RESERVE + MiB * 4**power // 16 for power in range(5))]


@contextmanager
def limit(option, room):
    kind, taken = {"-v": (psutil.RLIMIT_AS, "vms"), "-d": (psutil.RLIMIT_DATA, "data")}[option]
    process = psutil.Process()
    before = process.rlimit(kind)
    with mock.patch.object(host, "moment", object):  # No reading is reused.
        process.rlimit(kind, (getattr(process.memory_info(), taken) + room, before[1]))
        try:
            yield
        finally:
            process.rlimit(kind, before)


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
    with limit(option, host.RESERVE + 4 * MiB), sf.using(threads=1) as limited:
        sf.filters.gaussian(image, 3, out=out)
    assert_same_bits(out, expected)
    assert limited.peak_bytes < free.peak_bytes / 2
