"""The features of a window and their values, against scikit-image."""

import numpy as np
import pytest
from skimage.feature import haar_like_feature, haar_like_feature_coord
from skimage.transform import integral_image

import surefoot as sf
from surefoot.haar.features import listing


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def theirs(windows):
    return np.array([haar_like_feature(integral_image(each), 0, 0, *each.shape[::-1]) for each in windows])


def test_the_count_of_viola_and_jones():
    assert len(sf.haar.window_features(24, 24)) == listing.count(24, 24) == 162_336


@pytest.mark.parametrize(("width", "height"), [(3, 3), (7, 4), (5, 9)])
def test_features_are_scikit_images_in_its_order(width, height):
    cells, kinds = haar_like_feature_coord(width, height)
    corners = [np.reshape(own, (-1, 2)) for own in cells]
    expected = [(*own.min(axis=0)[::-1], *np.ptp(own, axis=0)[::-1] + 1) for own in corners]
    features = sf.haar.window_features(width, height)
    assert features[["x", "y", "width", "height"]].tolist() == expected
    assert [sf.haar.KINDS[kind] for kind in features["kind"]] == list(kinds)


@pytest.mark.parametrize("shape", [(1, 24, 24), (37, 6, 11), (4, 13, 3)])
def test_values(device, shape):
    windows = noise(*shape)
    values = sf.haar.feature_values(windows)
    assert values.dtype == np.int32
    np.testing.assert_array_equal(values, theirs(windows))


def test_some_features_in_any_order(device):
    windows, order = noise(5, 7, 8), np.random.default_rng(0).permutation(listing.count(8, 7))[:300]
    values = sf.haar.feature_values(windows, sf.haar.window_features(8, 7)[order])
    np.testing.assert_array_equal(values, theirs(windows)[:, order])


def test_features_that_are_too_many_to_remember(device, monkeypatch):
    monkeypatch.setattr(listing, "MOST_REMEMBERED", 100)
    monkeypatch.setattr(listing, "AT_ONCE", 300)
    with sf.using() as run:
        np.testing.assert_array_equal(sf.haar.feature_values(noise(9, 7, 8)), theirs(noise(9, 7, 8)))
    assert run.pieces > 1


def test_one_colour_image_is_no_stack():
    with pytest.raises(sf.InputError, match="looks like one image with channels"):
        sf.haar.feature_values(noise(24, 24, 3))


def test_the_largest_window(device):
    window = np.zeros((1, 256, 256), np.uint8)
    window[:, :, 128:] = 255
    features = np.array([(0, 0, 0, 256, 256), (3, 128, 0, 128, 255)], listing.FEATURE)
    assert sf.haar.feature_values(window, features).tolist() == [[255 * 128 * 256, -255 * 128 * 85]]


def test_a_window_of_one_pixel_has_none(device):
    assert sf.haar.feature_values(noise(3, 1, 1)).shape == (3, 0)


def test_other_types_need_a_range(device):
    windows = noise(3, 5, 6)
    with pytest.raises(sf.InputError, match=r"uint16.*value_range=\(0, 65535\)"):
        sf.haar.feature_values(windows.astype(np.uint16))
    for wide, ends in ((windows.astype(">u2") * 257, (0, 65535)), (windows / 255 - 3, (-3, -2))):
        np.testing.assert_array_equal(sf.haar.feature_values(wide, value_range=ends), theirs(windows))


@pytest.mark.parametrize(
    ("feature", "message"),
    [
        ((5, 0, 0, 2, 2), "kind"),
        ((-1, 0, 0, 2, 2), "kind"),
        ((0, 0, 0, 3, 2), "divide"),
        ((1, 0, 0, 0, 2), "divide"),
        ((0, 5, 0, 2, 2), "inside 6 × 5"),
        ((0, 0, -1, 2, 2), "inside"),
        ((0, 2**63 - 2, 0, 2, 2), "inside"),
    ],
)
def test_bad_features(feature, message):
    features = np.array([(0, 0, 0, 2, 1), feature], [(name, np.int64) for name in listing.FEATURE.names])
    with pytest.raises(sf.InputError, match=f"feature 1 .*{message}"):
        sf.haar.feature_values(noise(1, 5, 6), features)


def test_what_is_too_large_is_refused():
    with pytest.raises(sf.InputError, match="most that are listed"):
        sf.haar.window_features(200, 200)
    with pytest.raises(sf.OutOfMemoryError, match=r"the result takes .*GiB.*fewer windows"):
        sf.haar.feature_values(np.broadcast_to(np.uint8(0), (10**8, 24, 24)))
    with pytest.raises(sf.InputError, match=r"one image is windows\[None\]"):
        sf.haar.feature_values(noise(24, 24))
