"""What is refused, and what the message says; and the taps."""

import doctest

import cv2
import numpy as np
import pytest

import surefoot as sf
from surefoot.filters import taps

f = sf.filters
IMAGE = np.zeros((8, 9), np.uint8)
VOLUME = np.zeros((7, 8, 9), np.uint8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: f.box(VOLUME, 3), r'\(7, 8, 9\).*axes="zyx"'),
        (lambda: f.box(VOLUME[None], 3), 'axes="ncyx"'),
        (lambda: f.box(IMAGE[0], 3), "from 2 to 5 axes"),
        (lambda: f.box(IMAGE, 3, axes="zyx"), "one letter for each axis"),
        (lambda: f.box(VOLUME, 3, axes="chw"), "y for rows"),
        (lambda: f.box("scan.tif", 3), "read_image or open_volume"),
        (lambda: f.box(None, 3), "shape"),
        (lambda: f.box(IMAGE.astype(np.int64), 3), "image is int64.*int32 or float64"),
        (lambda: f.box(IMAGE.astype(complex), 3), "image is complex128"),
        (lambda: f.box(IMAGE, 3, dtype="bytes"), "dtype is"),
        (lambda: f.box(IMAGE, 3, dtype="bfloat16", out=IMAGE), "out must be"),
        (lambda: f.gaussian(VOLUME, (0, 2, 2), size=5, axes="zyx"), "a size for each axis"),
        (lambda: f.box(IMAGE, 0), "size is 0"),
        (lambda: f.box(IMAGE, 2.5), "size is 2.5"),
        (lambda: f.box(IMAGE, 10**9), "to 65535"),
        (lambda: f.box(IMAGE, (3, 3, 3)), r"one for each of \(y, x\)"),
        (lambda: f.box(IMAGE, (3, 5), anchor=(4, 2)), r"outside the window of \(3, 5\)"),
        (lambda: f.box(IMAGE, 3, border="mirror"), "choose from 'reflect101'"),
        (lambda: f.box(IMAGE, 3, value=9), "pass border='constant'"),
        (lambda: f.box(IMAGE, 3, border="constant", value=256), "from 0 to 255"),
        (lambda: f.box(IMAGE, 3, out=IMAGE[1:]), r"must be uint8 \(8, 9\)"),
        (lambda: f.sobel(IMAGE, dx=1, out=IMAGE), "must be float32"),
        (lambda: f.gaussian(IMAGE, -1), "sigma is -1"),
        (lambda: f.gaussian(IMAGE, np.nan), "sigma is nan"),
        (lambda: f.gaussian(IMAGE, 1, size=4), "half a pixel"),
        (lambda: f.correlate(IMAGE, [1, 2, 1]), r"kernel has shape \(3,\)"),
        (lambda: f.correlate(IMAGE, [[1, np.nan]]), "NaN or infinity"),
        (lambda: f.correlate(IMAGE, [[1, 2], [3]]), "cannot be read as an array"),
        (lambda: f.correlate(IMAGE, np.ones((2000, 2000))), "1,048,576 real numbers"),
        (lambda: f.correlate(VOLUME, [[1]], axes="zyx"), 'name its axis "n"'),
        (lambda: f.separable(IMAGE, [1, 2, 1]), "a 1D kernel for each"),
        (lambda: f.separable(IMAGE, (np.ones((3, 3)), [1])), "use correlate"),
        (lambda: f.sobel(IMAGE), "pass dx=1"),
        (lambda: f.sobel(IMAGE, dx=3), "dx is 3"),
        (lambda: f.sobel(IMAGE, dx=1, size=4), "odd"),
        (lambda: f.scharr(IMAGE, dx=1, dy=1), "set one of them"),
        (lambda: f.median(IMAGE, 2001), "median takes at most 1,048,576"),
        (lambda: f.erode(IMAGE, np.zeros((3, 3))), "zero everywhere"),
        (lambda: f.erode(VOLUME, f.disk(1), axes="zyx"), r"an axis for each of \(z, y, x\)"),
        (lambda: f.erode(IMAGE, 3, iterations=0), "iterations is 0"),
        (lambda: f.bilateral(IMAGE, 0, 2), "sigma_color is 0"),
        (lambda: f.bilateral(IMAGE, 9, 1e9), "bilateral takes at most"),
        (lambda: f.bilateral(VOLUME, 9, 2, axes="cyx"), "up to 4 channels"),
        (lambda: f.disk(500, ndim=3), "at most"),
    ],
)
def test_refusal(call, message):
    with sf.using(device="cpu"), pytest.raises(sf.InputError, match=message):
        call()


def test_a_wrong_out_is_refused_on_a_gpu_too(gpu):
    image = gpu.asarray(IMAGE)
    for out in (gpu.empty((8, 8), np.uint8), gpu.empty(8, np.uint8), gpu.empty((8, 9), np.int8)):
        with pytest.raises(sf.InputError, match=r"must be uint8 \(8, 9\)"):
            f.box(image, 3, out=out)


@pytest.mark.parametrize("sigma", [0, 0.3, 1, 2.7, 40])
def test_gaussian_taps_are_opencvs(sigma):
    for size in range(1, 40, 2):
        np.testing.assert_allclose(taps.gaussian(size, sigma), cv2.getGaussianKernel(size, sigma).ravel(), atol=1e-15)


@pytest.mark.parametrize("name", f.__all__)
def test_docstring_example(name):
    (example,) = doctest.DocTestFinder().find(getattr(f, name), globs={"np": np, **vars(f)})
    outcome = doctest.DocTestRunner().run(example)
    assert outcome.attempted
    assert not outcome.failed
