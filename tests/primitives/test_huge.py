"""Counts and offsets beyond 32 bits, on a real GPU."""

import numpy as np
import pytest

import surefoot as sf
from surefoot.runtime.sizes import GiB

SIDE = 46_400
COUNT = SIDE**2


@pytest.mark.cuda
def test_past_two_to_the_31():
    import cupy

    assert COUNT > 2**31
    if cupy.cuda.runtime.memGetInfo()[0] < 10 * COUNT + 2 * GiB:
        pytest.skip("the card has less than 22 GiB free")
    with sf.using(device="cuda"), cupy.cuda.using_allocator(None):  # Unpooled, each result goes back to the card.
        ones = cupy.ones(COUNT, np.uint8)
        assert int(sf.primitives.reduce(ones)) == COUNT
        assert sf.primitives.histogram(ones, bins=2, range=(0, 2))[0].tolist() == [0, COUNT]
        assert sf.primitives.scan(ones)[2**31 - 1 :: 2**18][:3].tolist() == [2**31, 2**31 + 2**18, 2**31 + 2**19]
        assert sf.primitives.integral_image(ones.reshape(SIDE, SIDE))[-1, -2:].tolist() == [COUNT - SIDE, COUNT]
        ones[-1] = 7
        kept = sf.primitives.compact(ones, ones.view(bool))
        assert (len(kept), kept[-2:].tolist()) == (COUNT, [1, 7])
