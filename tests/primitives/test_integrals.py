import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import surefoot as sf
from surefoot.primitives import integral_image
from tests.primitives.samples import TYPES, any_bits, quick, seeds, summable, wide
from tests.promises.nested import assert_same_bits
from tests.promises.primitive_operations import spread_floats


def by_numpy(image, axes="yx"):
    table = np.pad(image.astype(wide(image.dtype)), [(int(axis in "zyx"), 0) for axis in axes])
    for axis in "xyz":
        table = table.cumsum(axes.index(axis)) if axis in axes else table
    return table


@pytest.mark.parametrize("shape", [(21, 67), (9, 35, 3)])
def test_equals_opencv(device, shape):
    image = any_bits(shape, np.uint8)
    sums, squares = cv2.integral2(image)
    assert_same_bits(integral_image(image, dtype=np.int32), sums)
    assert_same_bits(integral_image(image, squared=True), squares.astype(np.int64))


def test_every_type(device):
    for dtype in TYPES:
        image = summable((5, 37), dtype)
        assert_same_bits(integral_image(image), by_numpy(image))


@quick
@given(
    axes=st.sampled_from(["yx", "xy", "nyx", "cyx", "yxc", "ycx", "yxn", "zyx", "yxz", "ncyx", "nzyxc"]),
    sizes=st.lists(st.sampled_from([0, 1, 2, 2, 3, 3, 5]), min_size=5, max_size=5),
    seed=seeds,
)
def test_axes(device, axes, sizes, seed):
    image = any_bits(sizes[: len(axes)], np.int16, seed)
    assert_same_bits(integral_image(image, axes=axes), by_numpy(image, axes))


@pytest.mark.parametrize(("shape", "axes"), [((29, 37), "yx"), ((2, 700, 2), "yxc"), ((5, 9, 23), "zyx")])
def test_floats_are_added_in_order_even_within_a_row(device, shape, axes):
    image = spread_floats(shape, np.float64)
    with sf.using(memory="8KiB" if device == "cpu" else "24KiB") as run:
        assert_same_bits(integral_image(image, axes=axes, squared=True), by_numpy(image * image, axes))
    assert run.pieces > 2


def test_resident_volume_in_pieces(gpu):
    volume = any_bits((5, 9, 23), np.uint8)
    with sf.using(memory="24KiB"):
        assert_same_bits(integral_image(gpu.asarray(volume), axes="zyx"), by_numpy(volume, "zyx"))


def test_one_nan_and_one_zero(device):
    table = integral_image(np.array([[-0.0, np.inf], [-np.inf, 1]]))
    assert_same_bits(table, np.array([[0, 0, 0], [0, 0, np.inf], [0, -np.inf, np.nan]]))


@pytest.mark.parametrize("shape", [(1, 500, 1100), (1000, 24, 24), (2, 3, 70_000)])
def test_threads_share_large_images(shape):
    images = any_bits(shape, np.uint8)
    with sf.using(device="cpu", threads=3):
        assert_same_bits(integral_image(images, axes="nyx"), by_numpy(images, "nyx"))
