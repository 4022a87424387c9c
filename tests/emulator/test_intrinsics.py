"""The emulator's intrinsics. These tests run on a real GPU too, which checks their expectations."""

import sys

import numpy as np
import pytest

if sys.platform != "linux":
    pytest.skip("the emulator needs Linux", allow_module_level=True)

from tests.emulator.samples import kernel


def test_collectives(gpu):
    results = gpu.zeros((8, 64), np.int32)
    kernel("collectives", gpu)((1,), (64,), (results,))
    thread = np.arange(64)
    lane, first = thread % 32, thread // 32 * 32
    expected = [
        thread // 8 * 8 + 3,
        thread ^ 5,
        np.where(lane >= 2, thread - 2, thread),
        np.where(lane % 16 < 14, thread + 2, thread),
        np.packbits(thread % 5 == 0, bitorder="little").view(np.int32).repeat(32),
        np.where(thread < 32, 2, 1),
        first + np.where(lane < 4, 1, 9),
        thread < 32,
    ]
    np.testing.assert_array_equal(results.get(), expected)


def test_adding_with_rounding_down(gpu):
    a, b = (np.random.default_rng(0).normal(size=(2, 256)) * [[1], [300]]).astype(np.float32)
    b[:8] = 2**23
    sums = gpu.empty(256, np.float32)
    kernel("add_down", gpu)((1,), (256,), (gpu.asarray(a), gpu.asarray(b), sums))
    exact = a.astype(np.float64) + b
    assert (sums.get() <= exact).all()
    assert (np.nextafter(sums.get(), np.float32(np.inf)) > exact).all()
