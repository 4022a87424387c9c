"""The inputs on which other GPU filters fail."""

from unittest import mock

import cv2
import numpy as np
import pytest

import surefoot as sf
from surefoot.runtime import cuda, discovery
from surefoot.runtime.arrays import to_numpy
from surefoot.runtime.sizes import GiB
from tests.filters import oracles
from tests.filters.oracles import assert_near, noise
from tests.promises.nested import assert_same_bits

filters = sf.filters
LAUNCH = cuda.CudaCall.launch
IMAGE = noise((61, 83), np.uint8)


@pytest.mark.parametrize("size", [3, 7, 31])
def test_a_view_never_sees_its_parent(xp, size):
    parent = np.full((32, 32), 255, np.uint8)
    parent[3:11, 5:21] = 0
    view = xp.asarray(parent)[3:11, 5:21]
    for result in (filters.box(view, size), filters.gaussian(view, 0, size=size), filters.dilate(view, size)):
        assert_same_bits(result, np.zeros((8, 16), np.uint8))


@pytest.mark.parametrize("view", [lambda a: a[::-1], lambda a: a[:, ::-1], lambda a: a.T, lambda a: a[::-2, 1::3].T])
def test_flipped_and_transposed(xp, view):
    expected = cv2.blur(np.ascontiguousarray(view(IMAGE)), (7, 3), anchor=(1, 2))
    assert_same_bits(filters.box(view(xp.asarray(IMAGE)), (3, 7), anchor=(2, 1)), expected)


@pytest.mark.parametrize("shift", [0, 1, -9])
def test_out_is_the_input_or_overlaps_it(xp, shift):
    parent = xp.asarray(np.pad(IMAGE, 9))
    out = parent[9 + shift : 70 + shift, 9:-9]
    assert filters.gaussian(parent[9:-9, 9:-9], 2, out=out) is out
    assert_same_bits(out, cv2.GaussianBlur(IMAGE, (0, 0), 2))


@pytest.mark.parametrize("shape", [(3, 524_288), (524_288, 3)])
def test_long_and_thin(device, xp, shape):
    if device == "emulator" and shape[1] == 3:
        shape = 65_600, 3  # Past a grid's limit of 65,535, without emulating millions of idle threads.
    image = noise(shape, np.uint8)
    given = xp.asarray(image)
    assert_same_bits(filters.gaussian(given, 0, size=5), cv2.GaussianBlur(image, (5, 5), 0))
    assert_same_bits(filters.box(given, 7), cv2.blur(image, (7, 7)))
    if device != "emulator":
        assert_same_bits(filters.gaussian(given, 2), cv2.GaussianBlur(image, (0, 0), 2))
        assert_same_bits(filters.median(given, 9), cv2.medianBlur(image, 9))


@pytest.mark.cuda
@pytest.mark.parametrize("shape", [(47_000, 47_001), (1, 2**31 + 2**20)])
def test_more_than_2_to_the_31_pixels(shape):
    gpu = discovery.open_gpu(0)
    if gpu.free_bytes() < 8 * GiB:
        pytest.skip("the card has less than 8 GiB free")
    image, end = gpu.cupy.full(shape, 9, np.uint8), noise((min(shape[0], 200), 300), np.uint8)
    image[-200:, -300:] = gpu.cupy.asarray(end)
    crop = image[-240:, -340:].get()
    for ours, theirs in [
        (lambda: filters.gaussian(image, 0, size=3), cv2.GaussianBlur(crop, (3, 3), 0)),
        (lambda: filters.gaussian(image, 2), cv2.GaussianBlur(crop, (0, 0), 2)),
        (lambda: filters.box(image, 15), cv2.blur(crop, (15, 15))),
        (lambda: filters.median(image, 3), cv2.medianBlur(crop, 3)),
        (lambda: filters.dilate(image, filters.disk(3)), cv2.dilate(crop, filters.disk(3).view(np.uint8))),
    ]:
        result = ours()
        assert_same_bits(result[-240:, -340:], theirs)
        result[-240:, -340:] = 9
        assert [int(sf.primitives.reduce(result, op=op)) for op in ("min", "max")] == [9, 9]
        del result


def test_a_cross_dilated_five_times(device):
    dot = np.zeros((21, 21), np.uint8)
    dot[10, 10] = 1
    grown = filters.dilate(dot, filters.cross(1), iterations=5)
    assert grown.sum() == 61
    assert_same_bits(grown == 1, np.abs(np.indices(dot.shape) - 10).sum(axis=0) <= 5)


@pytest.mark.parametrize(("dtype", "level"), [("uint8", 255), ("uint16", 65535), ("int16", -32768), ("float32", 0.7)])
@pytest.mark.parametrize("sigma", [0, 1e-300, 0.1])
def test_a_tiny_sigma_leaves_a_constant(device, dtype, level, sigma):
    image = np.full((9, 11), level, dtype)
    assert_same_bits(filters.gaussian(image, sigma), image)


@pytest.mark.parametrize("sigma", [6, 11, 30, 90, 250])
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_wide_gaussians_leave_no_ripples(device, dtype, sigma):
    periods = np.arange(2, 17)[:, None, None]
    stripes = ((np.arange(160) % periods < periods / 2) * np.iinfo(dtype).max).astype(dtype).repeat(2, axis=1)
    taps = oracles.gaussian_taps(sigma, round(sigma * (6 if dtype == "uint8" else 8) + 1) | 1)
    truth = oracles.weighted(stripes, [[1], [1], taps])
    assert_near(filters.gaussian(stripes, sigma, axes="nyx"), truth, 1)
    assert_near(filters.gaussian(stripes.swapaxes(1, 2), sigma, axes="nyx"), truth.swapaxes(1, 2), 1)


def test_a_wide_median(device):
    assert_same_bits(filters.median(IMAGE, 51), cv2.medianBlur(IMAGE, 51))


@pytest.mark.parametrize("size", [(1, 2), (2, 2), (2, 3), (4, 4), (16, 16), (14, 28), (22, 30), (32, 32), (2, 392)])
def test_even_boxes_round_as_opencvs(device, size):
    """Ties are common here, and OpenCV's last columns round them in float64."""
    image = np.random.default_rng(0).integers(0, 3, (300, 47), np.uint8) + np.arange(300).astype(np.uint8)[:, None] // 2
    expected = cv2.blur(image, size[::-1])
    assert_same_bits(filters.box(image, size), expected)
    assert_same_bits(filters.box(image.T, size, axes="xy").T, cv2.blur(image, size))


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 3)])
@pytest.mark.parametrize("border", ["reflect101", "reflect", "replicate", "constant"])
def test_a_window_larger_than_the_image(device, shape, border):
    image, code = noise(shape, np.uint8), oracles.BORDERS[border]
    assert_same_bits(filters.box(image, 21, border=border), cv2.blur(image, (21, 21), borderType=code))
    assert_same_bits(filters.gaussian(image, 3, border=border), cv2.GaussianBlur(image, (0, 0), 3, borderType=code))


def test_the_widest_box(device):
    image = noise((3, 4), np.uint8)
    assert_near(filters.box(image, 65_535, border="wrap"), np.full(image.shape, image.mean()), 0.51)


@pytest.mark.parametrize("size", [3, 5, 9, 71])
@pytest.mark.parametrize("name", ["box", "gaussian", "correlate", "median", "erode", "dilate"])
def test_a_nan_spoils_just_its_own_windows(device, name, size):
    size = (size, size) if size < 20 else (3, size)
    clean = noise((30, 100), np.float32)
    image = clean.copy()
    image[12, 40], image[29, 3] = np.nan, -np.nan
    options = {"gaussian": {"sigma": 20, "size": size}, "correlate": {"kernel": np.ones(size)}}
    options = options.get(name, {"size" if name in ("box", "median") else "footprint": size})
    result, expected = (getattr(filters, name)(given, border="reflect", **options) for given in (image, clean))
    spoilt = oracles.windows(np.isnan(image), size, border="reflect").any(axis=-1)
    np.testing.assert_array_equal(result, np.where(spoilt, np.nan, expected))


def test_a_nan_spoils_just_a_bilateral_disk(device):
    image = noise((20, 20), np.float32)
    image[9, 9] = np.nan
    assert_same_bits(np.isnan(filters.bilateral(image, 50, 2, size=7)), np.pad(filters.disk(3), (6, 7)))


@pytest.mark.parametrize("size", [3, 9])
def test_ranks_keep_infinities_zeros_and_denormals(device, size):
    levels = np.array([-np.inf, -1e-42, -0.0, 0.0, 1e-42, np.inf], np.float32)
    picks = np.random.default_rng(0).integers(0, 6, (20, 20)) * (noise((20, 20), np.uint8) > 60)
    ranked = np.sort(oracles.windows(picks, (size, size), border="replicate"))
    for function, rank in ((filters.erode, 0), (filters.median, size**2 // 2), (filters.dilate, -1)):
        assert_same_bits(function(levels[picks], size), levels[ranked[..., rank]])


def test_ripples_on_a_high_level_survive(xp):
    """Sums of 16-bit pixels pass 2**24, and must not be rounded on the way."""
    image = 65_000 + noise((40, 40), np.uint8).astype(np.uint16)
    truth = oracles.weighted(image, [np.ones(1), np.ones(700)])
    assert_same_bits(to_numpy(filters.row_sum(xp.asarray(image), 700, dtype=np.int32)), truth.astype(np.int32))
    exact = cv2.Sobel(image.astype(float), -1, 1, 0, ksize=9)
    assert_same_bits(filters.sobel(xp.asarray(image), dx=1, size=9), exact.astype(np.float32))


def test_a_one_tap_axis_scales_a_constant_border_once(device):
    result = filters.separable(
        np.ones((3, 1, 1), np.float32), ([1, 1, 1], [2], [1]), axes="zyx", border="constant", value=1
    )
    assert result.ravel().tolist() == [6, 6, 6]


@pytest.mark.parametrize("name", ["top_hat", "black_hat", "gradient"])
def test_a_negative_difference_of_masks_is_false(device, name):
    mask, footprint = IMAGE > 99, [[1, 1, 0, 0]]
    assert_same_bits(
        getattr(filters, name)(mask, footprint), getattr(filters, name)(mask * np.uint8(255), footprint) > 0
    )


def test_planar_channels_round_as_images_do(device):
    planes = noise((3, 1500, 23), np.uint8)
    assert_same_bits(
        filters.box(planes, (16, 26), axes="cyx"), np.stack([cv2.blur(plane, (26, 16)) for plane in planes])
    )


@pytest.mark.parametrize("size", [(1, 3, 3), (1, 9, 1), (1, 5, 20), (1, 2, 65), (3, 3, 3), (70, 1, 1)])
def test_the_mean_of_huge_floats_is_finite(device, size):
    np.testing.assert_allclose(filters.box(np.full((2, 4, 4), -3e38, np.float32), size, axes="zyx"), -3e38, rtol=1e-6)


@pytest.mark.parametrize("border", ["ignore", "wrap"])
def test_long_work_is_cut_into_launches_and_not_into_tiny_pieces(gpu, monkeypatch, border):
    expected = filters.open(IMAGE, filters.disk(9), border=border)
    monkeypatch.setattr(cuda.CudaDevice, "steps_per_piece", lambda device, threads: 2000)
    monkeypatch.setattr(cuda.CudaCall, "launch", launch := mock.create_autospec(LAUNCH, side_effect=LAUNCH))
    with sf.using() as run:
        assert_same_bits(filters.open(IMAGE, filters.disk(9), border=border), expected)
    assert run.pieces <= 2
    threads = [call.args[2] for call in launch.call_args_list if call.args[1].name == "greatest_under"]
    assert max(threads) <= 2 * IMAGE.shape[1]
