import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import surefoot as sf
from surefoot.primitives import histogram
from tests.primitives.samples import FLOATS, INTEGERS, any_bits, quick, seeds, summable
from tests.promises.nested import assert_same_bits


def check(values, **options):
    with np.errstate(invalid="ignore"):
        expected = np.histogram(values, **options)
    assert_same_bits(histogram(values, **options), expected)


def test_every_type(device):
    for dtype in INTEGERS + FLOATS:
        check(summable((50, 41), dtype), bins=19)
        check(any_bits(2000, dtype), bins=7, range=(-0.1, 100.7))
        check(any_bits(2000, dtype), bins=[-np.inf, -3, 0, 0, 1e-45, 99, np.inf])


@quick
@given(
    dtype=st.sampled_from([np.float32, np.float64]),
    bins=st.integers(1, 300),
    low=st.floats(-10, 10),
    width=st.floats(0.1, 100),
    seed=seeds,
)
def test_values_on_and_beside_the_edges(device, dtype, bins, low, width, seed):
    edges = np.histogram_bin_edges(np.empty(0, dtype), bins, (low, low + width))
    values = np.concatenate([edges, np.nextafter(edges, dtype(np.inf)), np.nextafter(edges, dtype(-np.inf))])
    check(np.random.default_rng(seed).permutation(values), bins=bins, range=(low, low + width))


@pytest.mark.parametrize(("dtype", "bins"), [(np.uint8, 256), (np.uint16, 2**16), (np.uint16, 100)])
def test_images(device, dtype, bins):
    image = any_bits((260, 257), dtype)
    image[:50] = 200
    check(image, bins=bins, range=(0, np.iinfo(dtype).max + 1))


@pytest.mark.parametrize(("dtype", "base"), [(np.int64, -(2**62)), (np.uint64, 2**63)])
def test_integers_beyond_the_precision_of_floats(device, dtype, base):
    check(np.arange(base, base + 20, dtype=dtype), bins=np.array([base + 1, base + 2, base + 9], dtype))


def test_flat_empty_and_bool(device):
    check(np.full(99, 3.0))
    check(np.empty(0, np.float32), bins=3)
    assert_same_bits(histogram([True, False, True], bins=2), np.histogram([1, 0, 1], 2))


def test_resident_edges(gpu):
    counts, edges = histogram(gpu.asarray([1, 2, 5]), bins=gpu.asarray([0, 2, 5]))
    assert (counts.tolist(), edges.tolist()) == ([1, 2], [0, 2, 5])


@pytest.mark.parametrize("dtype", [np.int16, np.float16, np.int32])
def test_threads_share_a_long_array(dtype):
    with sf.using(device="cpu", threads=3):
        check(any_bits(600_001, dtype), bins=[-1e9, -100, 0.5, 7, 1e9])
