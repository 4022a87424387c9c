"""Ten thousand calls, of every operation in turn, and no more memory at the end than near the start."""

import gc
import itertools

import psutil
import pytest

from surefoot.runtime.sizes import MiB
from tests.promises import leaks
from tests.promises.injection import current_device
from tests.promises.nested import assert_same_bits
from tests.promises.operations import OPERATIONS

CALLS = 10_000
WARM_ROUNDS = 5  # in which caches and pools fill
SLACK = {"resident bytes": 8 * MiB, "objects": 1000, "bytes taken from the card": 0}


def gauges():
    gc.collect()
    amounts = {"resident bytes": psutil.Process().memory_info().rss, "objects": len(gc.get_objects())}
    if (device := current_device()).gpu is not None:
        amounts["bytes taken from the card"] = -device.cupy.cuda.runtime.memGetInfo()[0]
    return amounts


@pytest.mark.alone
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)], indirect=True)
def test_memory_stays_flat(device, record_property):
    rows = [(row.run, arguments, row.run(*arguments)) for row in OPERATIONS for arguments in [row.arguments()]]

    def call(count):
        for run, arguments, expected in itertools.islice(itertools.cycle(rows), count):
            assert_same_bits(run(*arguments), expected)

    call(WARM_ROUNDS * len(rows))
    before, held = gauges(), leaks.held()
    call(CALLS)
    grown = {name: now - before[name] for name, now in gauges().items()}
    print(f"{device}, growth over {CALLS:,} calls: {grown}")
    assert not leaks.growth(held)
    assert all(grown[name] <= SLACK[name] for name in grown), grown
    record_property(f"cases of calls in a row on {device}", CALLS)
