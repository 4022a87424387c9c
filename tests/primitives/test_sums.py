"""reduce, scan and segmented_scan."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import surefoot as sf
from surefoot.primitives import reduce, scan, segmented_scan
from surefoot.primitives.rules import RUN, TILE
from tests.primitives.samples import FLOATS, TYPES, any_bits, quick, seeds, summable, wide
from tests.promises.nested import assert_same_bits
from tests.promises.primitive_operations import spread_floats


def test_every_type(device):
    for dtype in TYPES:
        values = summable((3, TILE // 2 + 5), dtype)
        sums = np.cumsum(values, dtype=wide(dtype)).reshape(values.shape)
        assert_same_bits(scan(values), sums)
        assert_same_bits(scan(values, exclusive=True), sums - values.astype(sums.dtype))
        found = [reduce(values, op=op) for op in ("sum", "min", "max")]
        assert_same_bits(found, [sums[-1, -1], values.min(), values.max()])
        assert all(isinstance(value, np.generic) for value in found)


@quick
@given(
    count=st.sampled_from([0, 1, RUN, RUN + 1, TILE - 1, TILE, 5 * TILE + 3]),
    share=st.sampled_from([0, 1e-4, 1e-2, 0.5, 1]),
    dtype=st.sampled_from([np.int16, np.float32]),
    exclusive=st.booleans(),
    memory=st.sampled_from(["auto", "128KiB"]),
    seed=seeds,
)
def test_segments(device, count, share, dtype, exclusive, memory, seed):
    values, heads = summable(count, dtype, seed), np.random.default_rng(seed).random(count) < share
    parts = np.split(values, np.flatnonzero(heads))
    expected = np.concatenate([np.cumsum(part, dtype=wide(dtype)) for part in parts])
    with sf.using(memory=memory):
        assert_same_bits(segmented_scan(values, heads, exclusive=exclusive), expected - values * exclusive)


def test_floats_have_the_bits_of_the_cpu(gpu):
    values = spread_floats(5 * TILE + 77, np.float64)
    heads = np.isin(np.arange(len(values)), [5, TILE, 2 * TILE - 1, 4 * TILE + RUN])

    def sums():
        return reduce(values), scan(values), segmented_scan(values, heads, exclusive=True)

    with sf.using(device="cpu"):
        expected = sums()
    assert_same_bits(sums(), expected)


def test_float_sums_agree_with_one_another(device):
    values = np.abs(spread_floats(3 * TILE + 5, np.float64))
    sums = scan(values)
    assert sums[-1] == reduce(values) == pytest.approx(math.fsum(values), rel=1e-14)
    assert_same_bits(scan(values, exclusive=True)[1:], sums[:-1])
    assert (np.diff(sums) >= 0).all()


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_every_float_is_read_exactly(device, dtype):
    values = any_bits(TILE, dtype)
    with np.errstate(invalid="ignore"):
        expected = np.where(np.isnan(values), np.nan, values.astype(float) + 0)
    assert_same_bits(segmented_scan(values, np.ones(TILE, bool)), expected)
    finite = values[np.isfinite(values)]
    for some in (finite, finite[finite > 0], finite[finite < 0]):
        assert (reduce(some, op="min"), reduce(some, op="max")) == (some.min(), some.max())


@pytest.mark.parametrize("op", ["sum", "min", "max"])
def test_one_nan_and_one_zero(device, op):
    assert_same_bits(reduce([1, -np.nan, -np.inf], op=op), np.float64(np.nan))
    assert_same_bits(reduce([-0.0, -0.0], op=op), np.float64(0))


def test_infinities_cancel_to_nan_without_a_warning(device):
    values = np.repeat([np.inf, -np.inf], TILE)
    assert_same_bits(scan(values), np.repeat([np.inf, np.nan], TILE))


def test_no_elements_and_no_axes(device):
    assert_same_bits(reduce(np.empty((3, 0), np.uint8)), np.int64(0))
    assert_same_bits(scan(np.uint8(7)), np.array(7))


def test_threads_share_a_long_array():
    values = summable(600_001, np.float32)
    with sf.using(device="cpu", threads=3):
        assert_same_bits(scan(values), np.cumsum(values, dtype=float))
        assert reduce(values > 0) == np.count_nonzero(values > 0)
        assert reduce(np.arange(len(values)), op="max") == len(values) - 1
