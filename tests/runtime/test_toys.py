"""The toy jobs against outside answers, so that the promises they keep are about right results."""

import numpy as np
from scipy import ndimage

from tests.promises.operations import noise
from tests.runtime import toys


def test_window_sum(device):
    image = noise((45, 71), np.float32)
    expected = ndimage.correlate(image, np.ones((5, 5)), mode="nearest")
    np.testing.assert_allclose(toys.window_sum(image), expected, rtol=1e-6)


def test_running_sum(device):
    image = noise((45, 71), np.uint16)
    np.testing.assert_array_equal(toys.running_sum(image).ravel(), image.cumsum())


def test_find_bright(device):
    image = noise((45, 71), np.uint8)
    np.testing.assert_array_equal(toys.find_bright(image), np.argwhere(image > 200)[:, ::-1])
    assert toys.find_bright(image, threshold=255).shape == (0, 2)
    assert len(toys.find_bright(image | 1, threshold=0)) == image.size
