"""Types, axes and the arrays of other libraries."""

import cv2
import numpy as np
import pytest
from scipy import ndimage

import surefoot as sf
from surefoot.filters import kinds
from surefoot.runtime.arrays import on_host, to_numpy
from tests.filters import oracles
from tests.filters.oracles import assert_near, noise
from tests.promises.nested import assert_same_bits

filters = sf.filters
BATCH = noise((2, 21, 34, 3), np.uint8)
VOLUME = noise((13, 20, 27), np.uint8)


@pytest.mark.parametrize("axes", ["nyxc", "ncyx", "cnyx", "ycxn", "nxyc"])
@pytest.mark.parametrize("copied", [False, True])
def test_any_order_of_axes(xp, axes, copied):
    order = ["nyxc".index(axis) for axis in axes]
    given = xp.asarray(BATCH.transpose(order).copy()) if copied else xp.asarray(BATCH).transpose(order)
    size = [{"y": 3, "x": 7}[axis] for axis in axes if axis in "yx"]
    for result, theirs in [
        (filters.gaussian(given, 0, size=size, axes=axes), lambda image: cv2.GaussianBlur(image, (7, 3), 0)),
        (filters.sobel(given, dx=1, axes=axes), lambda image: cv2.Sobel(image, cv2.CV_32F, 1, 0)),
        (filters.bilateral(given, 90, 2, axes=axes), lambda image: filters.bilateral(image, 90, 2)),
    ]:
        assert_same_bits(result, np.stack([theirs(image) for image in BATCH]).transpose(order))


@pytest.mark.parametrize("channels", [1, 2, 4, 6])
def test_channels(xp, channels):
    image = noise((21, 34, channels), np.uint8)
    expected = np.dstack([cv2.medianBlur(image[..., channel].copy(), 3) for channel in range(channels)])
    assert_same_bits(filters.median(xp.asarray(image), 3, axes="yxc"), expected)


def test_volumes_against_scipy(device):
    exact = VOLUME.astype(float)
    smooth = ndimage.gaussian_filter(exact, (1, 2, 3), mode="mirror", truncate=3)
    assert_near(filters.gaussian(VOLUME, (1, 2, 3), axes="zyx"), smooth, 0.501)
    assert_near(filters.box(VOLUME, 5, axes="zyx"), ndimage.uniform_filter(exact, 5, mode="mirror"), 0.5)
    assert_same_bits(filters.median(VOLUME, 3, axes="zyx"), ndimage.median_filter(VOLUME, 3, mode="nearest"))
    ball = filters.disk(2, ndim=3)
    eroded = ndimage.minimum_filter(VOLUME, footprint=ball, mode="constant", cval=255)
    assert_same_bits(filters.erode(VOLUME, ball, axes="zyx"), eroded)
    assert_same_bits(filters.dilate(VOLUME, 3, axes="zyx"), ndimage.maximum_filter(VOLUME, 3, mode="nearest"))


@pytest.mark.parametrize("dtype", ["int8", "int32", "uint32", "float16", "float64"])
def test_other_types_come_back_as_they_went_in(xp, dtype):
    image = noise((12, 15), dtype)
    around = oracles.windows(image, (3, 3), border="replicate")
    assert_same_bits(filters.median(xp.asarray(image), 3), np.sort(around)[..., 4])
    assert_same_bits(filters.erode(xp.asarray(image), 3), around.min(axis=-1))
    mean = around.astype(float).mean(axis=-1)
    blurred = to_numpy(filters.box(xp.asarray(image), 3, border="replicate"))
    assert blurred.dtype == dtype
    if dtype.startswith("float"):
        np.testing.assert_allclose(blurred, mean, rtol=np.finfo(dtype).eps, atol=1e-4 if dtype == "float16" else 1e-13)
    else:
        assert_same_bits(blurred, np.rint(mean).astype(dtype))


def test_every_float16_and_every_rounding_to_it(device):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves)].reshape(-1, 256)
    np.testing.assert_array_equal(filters.box(halves, 1, dtype=np.float32), halves)
    between = (halves[:, 1:].astype(np.float32) + halves[:, :-1]) / 2
    between[0, :3] = 65519, 65520, -1e30
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(filters.box(between, 1, dtype=np.float16), between.astype(np.float16))


def test_masks(device):
    mask = noise((20, 30), np.uint8) > 170
    assert_same_bits(filters.close(mask, 3), cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, None) > 0)
    assert_same_bits(filters.gradient(mask, 3), cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_GRADIENT, None) > 0)
    assert_near(filters.box(mask, 3), cv2.blur(mask.astype(float), (3, 3)), 1)
    assert filters.box(mask, 3).dtype == np.float32


def test_falling_edges_survive(device):
    step = np.array([[200, 200, 10, 10]], np.uint8)
    assert_same_bits(filters.correlate(step, [[-1, 1]]), np.float32([[0, 0, -190, 0]]))
    assert_same_bits(filters.separable(step, ([1], [-1, 1])), np.float32([[0, 0, -190, 0]]))
    assert_same_bits(filters.correlate(step, [[-1, 1]], dtype=np.int8), np.int8([[0, 0, -128, 0]]))
    assert_same_bits(filters.correlate(step, [[1, 1]]), np.uint8([[255, 255, 210, 20]]))


def test_floats_into_integers_round_and_saturate(device):
    image = np.float32([[np.nan, -np.inf, -0.6, 0.5, 1.5, 254.6, 1e30]])
    assert_same_bits(filters.box(image, 1, dtype=np.uint8), np.uint8([[0, 0, 0, 0, 2, 255, 255]]))
    assert_same_bits(filters.box(image, 1, dtype=np.int16), np.int16([[0, -32768, -1, 0, 2, 255, 32767]]))


def test_a_call_on_resident_arrays_takes_no_memory(gpu):
    image = gpu.asarray(BATCH)
    with sf.using(memory=1) as run:
        result = filters.gaussian(image[:, ::-1, 1:], 2, axes="nyxc")
    assert (run.device, run.peak_bytes, run.pieces, on_host(result)) == ("cuda:0", 0, 1, False)
    assert_same_bits(result[1], cv2.GaussianBlur(BATCH[1, ::-1, 1:].copy(), (0, 0), 2))


def test_between_host_and_gpu(gpu):
    expected = cv2.blur(BATCH[0], (3, 3))
    assert_same_bits(filters.box(BATCH[0], 3, out=gpu.empty(expected.shape, np.uint8)), expected)
    assert_same_bits(filters.box(gpu.asarray(BATCH[0]), 3, out=np.empty_like(expected)), expected)


def test_a_kernel_that_changes_is_not_taken_for_the_last(device):
    kernel = np.ones((1, 3))
    filters.correlate(VOLUME[0], kernel)
    kernel[0] = 0, 1, 0
    assert_same_bits(filters.correlate(VOLUME[0], kernel), VOLUME[0])


@pytest.mark.parametrize("place", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
@pytest.mark.parametrize("dtype", ["uint8", "float16", "bfloat16", "float32"])
def test_pytorch_batches(place, dtype):
    torch = pytest.importorskip("torch")
    batch = torch.from_numpy(BATCH).permute(0, 3, 1, 2).to(place, getattr(torch, dtype))
    expected = np.stack([cv2.blur(image.astype(np.float32), (3, 3)) for image in BATCH]).transpose(0, 3, 1, 2)
    expected = torch.from_numpy(np.rint(expected) if dtype == "uint8" else expected).to(place, batch.dtype)
    for given in (batch, batch.contiguous()):
        torch.testing.assert_close(filters.box(given, 3, axes="ncyx"), expected)
        out = torch.empty_like(given)
        assert filters.box(given, 3, axes="ncyx", out=out) is out
        torch.testing.assert_close(out, expected)
    same = filters.correlate(batch.float(), torch.ones(1, 1, dtype=batch.dtype), dtype=batch.dtype, axes="ncyx")
    torch.testing.assert_close(same, batch, rtol=0, atol=0)
    with pytest.raises(sf.InputError, match="requires gradients"):
        filters.box(batch.float().requires_grad_(), 3, axes="ncyx")


@pytest.mark.cuda
@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_jax(dtype):
    jax = pytest.importorskip("jax")
    result = filters.dilate(jax.numpy.asarray(VOLUME[0], dtype), 3)
    assert isinstance(result, jax.Array)
    assert (result.dtype.name, result.device.platform) == (dtype, "gpu")
    np.testing.assert_array_equal(np.asarray(result, np.uint8), cv2.dilate(VOLUME[0], None))


def test_bfloat16_rounds_to_even(device):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    image = noise((9, 11), np.float32).astype(bfloat16)
    result = filters.row_sum(image, 2)
    assert kinds.name_of(result.dtype) == "bfloat16"
    assert_same_bits(result.view(np.uint16), filters.row_sum(image.astype("f4"), 2).astype(bfloat16).view(np.uint16))
