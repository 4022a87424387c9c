"""Which pixels are in a region."""

import cv2
import numpy as np
import pytest

import surefoot as sf
from surefoot.dic.settings.model import Region

Y, X = np.mgrid[:40, :60]


def test_edges_belong_to_their_shapes():
    region = Region([(30.5, -9, 99, 20)], [[(0, 0), (21, 0), (0, 21)]], [[(2, 2), (5, 2), (5, 5), (2, 5)]])
    hole = (abs(X - 3.5) < 2) & (abs(Y - 3.5) < 2)
    np.testing.assert_array_equal(region.to_mask(X.shape), ((X + Y <= 21) | ((X > 30) & (Y <= 20))) & ~hole)


def test_holes_alone_are_cut_from_the_whole_image():
    np.testing.assert_array_equal(Region(holes=[[(0, 0), (9, 0), (0, 9)]]).to_mask(X.shape), X + Y > 9)


@pytest.mark.parametrize("seed", range(5))
def test_polygons_against_opencv(seed):
    corners = np.random.default_rng(seed).integers(-5, 60, (9, 2)).astype(np.int32)
    expected = [[cv2.pointPolygonTest(corners, (x, y), False) >= 0 for x in range(60)] for y in range(40)]
    region = Region(polygons=[corners])
    np.testing.assert_array_equal(region.to_mask(X.shape), expected)
    np.testing.assert_array_equal(region.contains(X.T, Y.T), np.transpose(expected))


def test_a_mask_narrows_the_shapes(tmp_path):
    sf.io.write_image(tmp_path / "masqué.png", X < 10)
    region = Region([(5, 0, 99, 99)], mask=tmp_path / "masqué.png")
    np.testing.assert_array_equal(region.to_mask(X.shape), (X >= 5) & (X < 10))
    assert region.contains([4.9, 5, 9.4, 9.6, 80, np.nan], 3).tolist() == [False, True, True, False, False, False]
    assert region.contains(6, 6)
    with pytest.raises(sf.InputError, match="60 × 40 pixels, but the frames are 40 × 60"):
        region.to_mask((60, 40))
