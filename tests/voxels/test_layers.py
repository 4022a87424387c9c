"""Layers for printing, against shapes whose cuts are known."""

from dataclasses import replace

import numpy as np
import pytest

import surefoot as sf
from surefoot import voxels
from tests.voxels.scenes import on
from tests.voxels.test_solids import SIDE, ball, box, level_set

# Three arms of unlike lengths, so that no mirror image of it is also a turned one.
TRIPOD = np.zeros((4, 3, 2), np.float32)
TRIPOD[:, 0, 0] = TRIPOD[0, :, 0] = TRIPOD[0, 0, :] = 1


def stacked(grid, **options):
    return np.array(list(voxels.layers(grid, **options)))


def test_a_box_has_its_true_size_with_its_faces_on_voxel_centres(xp):
    found = voxels.layers(on(xp, level_set(box((4, 5, 6), (24, 15, 11)))))
    assert (len(found), found.shape, found.pixel_size, found.height) == (5, (10, 20), SIDE, SIDE)
    assert found[2].dtype == np.uint8
    assert (found[2][1:-1] == 255).all()
    assert found[0].mean() > 0.7 * 255
    np.testing.assert_allclose(found.matrix @ (0, 0, 0, 1), (0.45, 1.45, 0.65, 1), atol=1e-3)


def test_layers_are_seen_from_above(device):
    expected = 255 * TRIPOD[:, ::-1]
    assert np.array_equal(stacked(voxels.from_dense(TRIPOD, threshold=0.5)), expected)
    mirrored = voxels.from_dense(TRIPOD[::-1, :, ::-1], threshold=0.5, transform=np.diag([-1, 1, -1, 1]))
    assert np.array_equal(stacked(mirrored), expected)
    turned = voxels.from_dense(TRIPOD.transpose(1, 0, 2), threshold=0.5, transform=np.eye(4)[[0, 2, 1, 3]])
    assert np.array_equal(stacked(turned), expected)


@pytest.mark.parametrize("axis", ["x", "y", "z", "-x", "-y", "-z"])
def test_no_axis_mirrors(axis):
    found = voxels.layers(voxels.from_dense(TRIPOD, threshold=0.5, origin=(512_000, 5_412_000, 0)), axis=axis)
    right, down, up = found.matrix[:3, :3].T
    assert np.array_equal(up, np.eye(3)["xyz".index(axis[-1])] * (-1 if "-" in axis else 1))
    assert np.array_equal(np.cross(right, -down), up)
    white = np.argwhere(np.array(list(found)))[:, ::-1] @ found.matrix[:3, :3].T + found.matrix[:3, 3]
    assert sorted((white - (512_000, 5_412_000, 0)).tolist()) == sorted(np.argwhere(TRIPOD)[:, ::-1].tolist())


def test_each_layer_is_the_cut_through_its_middle(device):
    grid = level_set(ball((20.3, 19.6, 19.9), 12))
    sharp, soft = (voxels.layers(grid, height=0.4, pixel_size=0.05, antialias=each) for each in (False, True))
    middles = sharp.matrix[2, 3] - 1.99 + 0.4 * np.arange(6)
    np.testing.assert_allclose(middles, np.linspace(-1, 1, 6), atol=SIDE / 20)
    circles = np.pi * (1.2**2 - middles**2)
    np.testing.assert_allclose([layer.sum() / 255 * 0.05**2 for layer in soft], circles, rtol=0.01)
    np.testing.assert_allclose([layer.sum() / 255 * 0.05**2 for layer in sharp], circles, rtol=0.02)
    assert np.unique(sharp[2]).tolist() == [0, 255]
    assert len(np.unique(soft[2])) > 20


def test_a_grid_at_an_angle(device):
    turn = np.array([[0.6, -0.8, 0, 0], [0.48, 0.36, -0.8, 0], [0.64, 0.48, 0.6, 0], [0, 0, 0, 1]])
    found = stacked(replace(level_set(box((4, 4, 4), (24, 20, 16))), transform=turn))
    assert found.any(axis=(1, 2)).all()
    assert (found == 255).sum() == pytest.approx(20 * 16 * 12, rel=0.02)


@pytest.mark.parametrize("axis", ["z", "-x", "y"])
def test_a_pixel_shows_what_sampling_gives_at_its_middle(axis):
    noise = np.random.default_rng(0).random((9, 10, 11))
    grid = voxels.from_dense(noise, threshold=0.6, transform=np.diag([0.7, -1, 1.3, 1])[[1, 2, 0, 3]])
    grid = replace(grid, extent=None)
    found = voxels.layers(grid, axis=axis, height=0.9, pixel_size=0.55)
    pixels = np.indices((len(found), *found.shape))[::-1].transpose(1, 2, 3, 0)
    values = grid.sample(pixels @ found.matrix[:3, :3].T + found.matrix[:3, 3])
    assert np.array_equal(np.array(list(found)) > 0, values >= 0.6)


@pytest.mark.parametrize("options", [{}, {"antialias": True}, {"pixel_size": 4}], ids=["slab", "grey", "sampled"])
@pytest.mark.parametrize(("inside", "outside"), [(310, -1000), (310, np.nan), (np.inf, -1000)])
def test_layers_reach_as_far_as_the_mesh(options, inside, outside):
    """A bar that runs through the whole scan has a cap half a voxel beyond each end."""
    scan = np.full((3, 12, 12), outside, np.float32)
    scan[:, 2:10, 2:10] = inside
    found = stacked(voxels.from_dense(scan, threshold=300, background=-1000), height=0.1, **options)
    assert len(found) == 30
    assert found[15].any()
    assert (found == found[15]).all()


def test_large_integers_keep_their_last_digit():
    assert stacked(voxels.from_dense(TRIPOD.astype(np.int32) + 2**24, threshold=2**24 + 1)).sum() == 255 * TRIPOD.sum()


def test_grey_is_the_share_of_a_pixel_that_is_inside():
    (layer,) = voxels.layers(level_set(box((4, 4, 4), (14.25, 24, 24))), height=2, antialias=True)
    assert layer[10].tolist() == [255] * 10 + [64]


def test_pixels_are_square_whatever_the_voxels():
    found = voxels.layers(voxels.from_dense(np.ones((3, 4, 5)), spacing=(2, 1, 0.5), threshold=0.5, background=0))
    assert (len(found), found.shape, found.pixel_size, found.height) == (3, (8, 5), 0.5, 2)


def test_it_is_a_sequence():
    found = voxels.layers(voxels.from_dense(2 * TRIPOD).with_channel("paint", (1, 0, 0)), iso=1)
    assert np.array_equal(found[::-2], [found[-1], found[1]])
    with pytest.raises(IndexError):
        found[4]
    assert not list(voxels.layers(replace(voxels.empty(voxel_size=1), threshold=1.0)))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"axis": "up"}, "axis is 'up'"),
        ({"height": 0}, "height is 0"),
        ({"height": 1e-9}, "larger height"),
        ({"pixel_size": 1e-5}, "larger pixel_size"),
        ({"iso": None}, "iso="),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(sf.InputError, match=cause):
        voxels.layers(voxels.from_dense(TRIPOD), **{"iso": 0.5} | options)
