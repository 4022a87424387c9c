"""The GPU builds the same optimal tables as the host, for counts that small pictures never reach."""

import numpy as np
import pytest

from surefoot.jpeg import tables
from surefoot.jpeg._gpu import launches
from surefoot.runtime.entry import open_call
from surefoot.runtime.kernels import structure

VALID = [symbol for symbol in range(256) if symbol % 16 <= 10]


def fibonacci(count):
    """Each is a level deeper than the next, so the longest codes must be shortened."""
    return np.rint(1.6181 ** np.arange(1, count + 1))


@pytest.mark.parametrize(
    "amounts",
    [[1], [5, 5], np.ones(len(VALID)), fibonacci(17), fibonacci(46), np.arange(100) % 3 + 1, np.arange(1, 160) ** 4],
    ids=lambda amounts: f"{len(amounts)} symbols",
)
def test_optimal_tables(gpu, amounts):
    random, counts = np.random.default_rng(0), np.zeros((2, launches.SYMBOLS), np.uint64)
    for row in counts:
        row[random.choice(VALID, len(amounts), replace=False)] = amounts
        row[launches.DC_SYMBOLS :][:12] = random.integers(1, 4, 12)
    expected = launches.optimal_tables(counts)
    with open_call() as call:
        codes, built = call.read(np.zeros(launches.CODES, np.uint8)), call.read(np.zeros(4 * launches.TABLE, np.uint8))
        places = [structure("Qq", array.data.ptr, 0) for array in (call.read(counts), codes, built)]
        call.launch(launches.BUILD_TABLES, 4 * 32, np.int32(4), *places, block=32)
        assert launches.built_tables(call.fetch(built).tobytes()) == expected
        assert call.fetch(codes).tobytes() == launches.code_table(expected).tobytes()
    for table in expected[1]:
        assert len(table.symbols) == len(amounts)
        assert all(code + 1 < 1 << length <= 1 << 16 for _, code, length in tables.codes(table))
