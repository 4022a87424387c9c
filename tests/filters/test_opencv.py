"""The matrix on which OpenCV tests its own GPU filters, against its CPU results.

The emulator takes an even sample of it, and the other devices a denser one, unless ``--exhaustive`` is given.
"""

import itertools
from functools import partial

import cv2
import numpy as np
import pytest

import surefoot as sf
from surefoot.runtime.arrays import to_numpy
from tests.filters.oracles import BORDERS, assert_near, noise, opencv
from tests.promises import layouts

SIZES = range(3, 32, 2)
ANCHORS = (None, (0, 0), (2, 2))
PIXELS = [("uint8", 1), ("uint8", 3), ("uint8", 4), ("uint16", 1), ("int16", 1), ("float32", 1), ("float32", 3)]


@pytest.fixture(params=PIXELS, ids=lambda pixel: f"{pixel[0]}x{pixel[1]}")
def pixel(request):
    return request.param


@pytest.fixture
def matrix(device, xp, pixel, request):
    """Yields an image, its twin for surefoot (on the device; perhaps a sub-matrix), and one of each choice."""
    images = [noise((side, side, pixel[1]), pixel[0]).squeeze() for side in (128, 113)]
    pairs = [(image, layout(image, xp)) for image in images for layout in (layouts.contiguous, layouts.sub_matrix)]

    def cases(sizes, *choices):
        others = list(itertools.product(pairs, *choices))
        share = {"emulator": 1, "cpu": 4, "cuda": len(others)}[device]
        share = len(others) if request.config.getoption("--exhaustive") else min(share, len(others))
        order = itertools.cycle(np.random.default_rng(PIXELS.index(pixel)).permutation(len(others)))
        for size in sizes:
            for at in itertools.islice(order, share):
                yield *others[at][0], size, *others[at][1:]

    return cases


def point(anchor):
    return (-1, -1) if anchor is None else anchor[::-1]


def test_box(matrix, pixel):
    for image, given, size, anchor, border in matrix(SIZES, ANCHORS, BORDERS):
        blur = partial(cv2.blur, ksize=(size, size), anchor=point(anchor))
        result = sf.filters.box(given, size, anchor=anchor, border=border)
        assert result.dtype == image.dtype
        assert_near(
            result, opencv(blur, image, (size, size), anchor, border), pixel[0] != "uint8", (size, anchor, border)
        )


def test_gaussian(matrix, pixel):
    for image, given, size, sigma, border in matrix(SIZES, (0, 0.37, 1.9), BORDERS):
        blur = partial(cv2.GaussianBlur, ksize=(size, size), sigmaX=sigma, sigmaY=1.5 * sigma)
        result = sf.filters.gaussian(given, (1.5 * sigma, sigma), size=size, border=border)
        assert result.dtype == image.dtype
        expected = opencv(blur, image, (size, size), None, border)
        assert_near(result, expected, pixel[0] not in ("uint8", "uint16"), (size, sigma, border))


def test_general_kernel(matrix):
    for image, given, size, anchor, border in matrix((3, 5, 7, 13, 31), ANCHORS, BORDERS):
        kernel = np.random.default_rng(size).random((size, size)) * 2 / size**2
        weigh = partial(cv2.filter2D, ddepth=-1, kernel=kernel, anchor=point(anchor))
        result = sf.filters.correlate(given, kernel, anchor=anchor, border=border)
        assert_near(result, opencv(weigh, image, kernel.shape, anchor, border), 1, (size, anchor, border))


def test_separable_kernel(matrix):
    for image, given, size, anchor, border in matrix(SIZES, ANCHORS, BORDERS):
        y, x = np.random.default_rng(size).random((2, size)) * 2 / size
        weigh = partial(cv2.sepFilter2D, ddepth=-1, kernelX=x, kernelY=y, anchor=point(anchor))
        result = sf.filters.separable(given, (y, x), anchor=anchor, border=border)
        assert_near(result, opencv(weigh, image, (size, size), anchor, border), 1, (size, anchor, border))


def test_sobel(matrix, pixel):
    for image, given, size, (dx, dy), border in matrix((1, 3, 5, 7, 31), ((1, 0), (0, 1), (1, 1), (2, 1)), BORDERS):
        # In float64, OpenCV's integers stay exact where its float32 would round each partial sum.
        derive = partial(cv2.Sobel, ddepth=cv2.CV_64F, dx=dx, dy=dy, ksize=size)
        result = sf.filters.sobel(given, dx=dx, dy=dy, size=size, border=border)
        assert result.dtype == np.float32
        expected = opencv(derive, image.astype(float), (max(size, 3),) * 2, None, border).astype(np.float32)
        assert_near(result, expected, pixel[0] == "float32" or size > 7, (size, dx, dy, border))


def test_scharr(matrix, pixel):
    for image, given, _, dx, border in matrix((3, 3), (0, 1), BORDERS):
        expected = opencv(partial(cv2.Scharr, ddepth=cv2.CV_32F, dx=dx, dy=1 - dx), image, (3, 3), None, border)
        assert_near(sf.filters.scharr(given, dx=dx, dy=1 - dx, border=border), expected, pixel[0] == "float32")


def test_laplacian(matrix, pixel):
    for image, given, size, border in matrix((1, 3, 5, 7), BORDERS):
        derive = partial(cv2.Laplacian, ddepth=cv2.CV_64F, ksize=size)
        expected = opencv(derive, image.astype(float), (max(size, 3),) * 2, None, border).astype(np.float32)
        result = sf.filters.laplacian(given, size=size, border=border)
        assert_near(result, expected, pixel[0] == "float32", (size, border))


@pytest.mark.parametrize("pixel", PIXELS[:2], indirect=True)
def test_derivatives_in_int16_equal_those_in_float32(matrix):
    for _, given, size, border in matrix((1, 3, 5), BORDERS):
        sobel, laplacian = partial(sf.filters.sobel, dx=1, dy=2, size=size), partial(sf.filters.laplacian, size=size)
        for function in (sobel, laplacian, partial(sf.filters.scharr, dy=1)):
            assert_near(function(given, border=border, dtype=np.int16), to_numpy(function(given, border=border)), 0)


@pytest.mark.parametrize("pixel", PIXELS[:1], indirect=True)
def test_derivatives_saturate_as_opencvs(matrix):
    for image, given, size in matrix((3, 5, 7)):
        result = sf.filters.sobel(given, dx=1, size=size, dtype=np.int16)
        assert_near(result, cv2.Sobel(image, cv2.CV_16S, 1, 0, ksize=size), 0)
        assert_near(sf.filters.laplacian(given, size=size, dtype=np.uint8), cv2.Laplacian(image, -1, ksize=size), 0)


def test_median(matrix, pixel):
    for image, given, size in matrix(SIZES if pixel == ("uint8", 1) else (3, 5, 9) if pixel[0] == "uint8" else (3, 5)):
        assert_near(sf.filters.median(given, size), cv2.medianBlur(image, size), 0, size)


def test_erode_and_dilate(matrix):
    shapes = cv2.MORPH_RECT, cv2.MORPH_ELLIPSE
    for image, given, size, shape, anchor, border in matrix(SIZES, shapes, ANCHORS, ["ignore", *BORDERS]):
        footprint = cv2.getStructuringElement(shape, (size, size))
        name = "erode" if size % 4 == 1 else "dilate"
        theirs = partial(getattr(cv2, name), kernel=footprint, anchor=point(anchor))
        if border != "ignore":
            theirs = partial(
                opencv, partial(theirs, borderValue=(0,) * 4), size=(size, size), anchor=anchor, border=border
            )
        expected = theirs(image)
        if image.dtype.kind == "f":  # Where a footprint covers no pixel, OpenCV has the largest float for infinity.
            expected = np.where(np.abs(expected) > 1e38, np.copysign(np.inf, expected), expected)
        result = getattr(sf.filters, name)(given, footprint, anchor=anchor, border=border)
        np.testing.assert_array_equal(to_numpy(result), expected, str((size, shape, anchor, border)))


@pytest.mark.parametrize("name", ["open", "close", "gradient", "top_hat", "black_hat"])
@pytest.mark.parametrize("pixel", [("uint8", 1), ("int16", 1), ("float32", 1)], indirect=True)
def test_compound_morphology(matrix, name):
    code = getattr(cv2, f"MORPH_{name.upper().replace('_', '')}")
    for image, given, iterations, shape, anchor in matrix((1, 2, 3), (cv2.MORPH_RECT, cv2.MORPH_CROSS), ANCHORS):
        footprint = cv2.getStructuringElement(shape, (3, 3), anchor=point(anchor))
        expected = cv2.morphologyEx(image, code, footprint, anchor=point(anchor), iterations=iterations)
        assert_near(getattr(sf.filters, name)(given, footprint, anchor=anchor, iterations=iterations), expected, 0)


def test_row_and_column_sums(matrix, pixel):
    for image, given, size, anchor, border in matrix((3, 4, 15, 31), (None, 0, 2), BORDERS):
        for function, axis in ((sf.filters.column_sum, 0), (sf.filters.row_sum, 1)):
            sides, at = [1, 1], [0, 0]
            sides[axis], at[axis] = size, size // 2 if anchor is None else anchor
            add = partial(cv2.boxFilter, ddepth=-1, ksize=sides[::-1], anchor=at[::-1], normalize=False)
            result = function(given, size, anchor=anchor, border=border)
            assert result.dtype == np.float32
            assert_near(result, opencv(add, image.astype(float), sides, at, border), pixel[0] == "float32")


@pytest.mark.parametrize("pixel", [("uint8", 1), ("uint8", 3), ("float32", 1), ("float32", 3)], indirect=True)
def test_bilateral(matrix):
    for image, given, size, border in matrix((3, 6, 9, 0), BORDERS):
        expected = cv2.bilateralFilter(image, size, 60, 2.5, borderType=BORDERS[border])
        assert_near(sf.filters.bilateral(given, 60, 2.5, size=size or None, border=border), expected, 1, (size, border))
