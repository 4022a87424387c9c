"""A point that cannot be measured says why, and spoils no other."""

import numpy as np
import pytest

import surefoot as sf
from surefoot.dic import Status
from surefoot.dic.synthetic import speckle_pair
from tests.dic.scenes import GENTLE, SHAPE, STILL, affine, assert_measures, errors, gentle_pair, in_view
from tests.promises.nested import assert_same_bits


def from_hole(x, y):
    return np.hypot(x - 70, y - 55)


def holed_pair():
    return speckle_pair(SHAPE, GENTLE, noise=1, specimen=lambda x, y: (from_hole(x, y) - 29.5).clip(0, 1))


def test_only_valid_points_have_numbers(device):
    field = sf.dic.correlate(*holed_pair(), radius=10, step=6, region=(0, 0, 142, 110))
    assert {Status.OK, Status.OUT_OF_IMAGE, Status.NO_TEXTURE} <= set(np.unique(field.status))
    for values in (field.u, field.v, field.ux, field.uy, field.vx, field.vy, field.uncertainty):
        np.testing.assert_array_equal(np.isfinite(values), field.valid)


def test_a_hole_has_no_texture(device):
    field = sf.dic.correlate(*holed_pair(), radius=10, step=3, region=(35, 20, 105, 90))
    distance = from_hole(field.x, field.y)
    assert (field.status[distance < 20] == Status.NO_TEXTURE).all()
    assert (errors(field, GENTLE)[distance > 30] < 0.1).all()


@pytest.mark.parametrize("order", [1, 2])
def test_a_mask_lets_results_reach_the_hole(device, order):
    mask = from_hole(*np.indices(SHAPE)[::-1]) > 31
    reference, deformed = holed_pair()
    options = {"mask": mask, "radius": 10, "step": 4, "order": order, "region": (30, 15, 110, 95)}
    field = sf.dic.correlate(reference, deformed, **options)
    outside = from_hole(field.x, field.y) > 31
    np.testing.assert_array_equal(field.status, np.where(outside, Status.OK, Status.MASKED))
    assert np.nanmax(errors(field, GENTLE)) < 0.08
    assert_same_bits(sf.dic.correlate(np.where(mask, reference, 1e30), deformed, **options), field)


def test_a_sliver_of_mask_is_too_little(device):
    mask = np.zeros(SHAPE, np.uint16)
    mask[54:57] = 256
    assert (sf.dic.correlate(*gentle_pair(), mask=mask, step=10).status == Status.MASKED).all()


def test_a_masked_subset_may_pass_the_edge_with_its_masked_part(device):
    motion = affine(np.eye(2), (-6, 0))
    mask = np.indices(SHAPE)[1] >= 8
    field = sf.dic.correlate(*speckle_pair(SHAPE, motion, noise=1), mask=mask, step=16)
    assert field.valid[1:-1, 0].all()
    assert np.nanmax(errors(field, motion)) < 0.02


def test_identical_images_are_valid_to_the_edge(device):
    image = gentle_pair()[0]
    field = sf.dic.correlate(image, image, step=16)
    assert field.settings["region"] == [15, 15, 127, 95]
    assert field.valid.all()
    assert errors(field, STILL).max() < 1e-4


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1e30])
@pytest.mark.parametrize("start", ["auto", "fft"])
def test_pixels_that_are_no_numbers(device, bad, start):
    reference, deformed = (image.astype(np.float32) for image in gentle_pair())
    reference[40, 40] = reference[70:74, 30:34] = deformed[58:61, 108:111] = bad
    field = sf.dic.correlate(reference, deformed, radius=10, step=6, start=start)
    assert field.status[(field.x == 40) & (field.y == 40)] == Status.MASKED
    touching = (np.abs(field.x + 2.6 - 109) < 15) & (np.abs(field.y - 1.5 - 59) < 15)
    spared = in_view(field, GENTLE) & ~touching & (field.status != Status.MASKED)
    assert field.valid[spared].all()
    assert field.status[(field.x == 106) & (field.y == 58)] == Status.OUT_OF_IMAGE
    assert np.nanmax(errors(field, GENTLE)) < 0.04


def test_clipped_blacks(device):
    pair = speckle_pair(SHAPE, GENTLE, noise=1, specimen=lambda x, y: ((x - 40) / 30).clip(0, 1))
    field = sf.dic.correlate(*(np.maximum(image - 40, 0).round() for image in pair), radius=10, step=2)
    assert (field.status[field.x < 30] == Status.NO_TEXTURE).all()
    assert field.valid[(field.x > 60) & in_view(field, GENTLE)].all()
    assert np.nanmax(errors(field, GENTLE) / field.uncertainty) < 4


@pytest.mark.parametrize("fill", [0.0, 7.0, np.nan])
def test_blank_images(device, fill):
    blank = np.full(SHAPE, fill)
    unseen = Status.MASKED if np.isnan(fill) else Status.NO_TEXTURE
    assert (sf.dic.correlate(blank, blank, step=20).status == unseen).all()
    unmatched = Status.OUT_OF_IMAGE if np.isnan(fill) else Status.POOR_MATCH
    assert (sf.dic.correlate(gentle_pair()[0], blank, step=20).status == unmatched).all()


@pytest.mark.parametrize("noise", [0, 2])
@pytest.mark.parametrize("slope", [0, 0.6])
def test_stripes_cannot_tell_motion_along_them(device, noise, slope):
    y, x = np.indices(SHAPE)
    stripes = 50 * np.sin((x + slope * y) / 2) + 40 * np.sin((x + slope * y) / 3.3)
    pair = stripes + np.random.default_rng(0).normal(0, noise, (2, *SHAPE))
    assert not sf.dic.correlate(*pair, step=12).valid.any()


def test_faint_but_clean_texture_counts(device):
    pair = speckle_pair(SHAPE, GENTLE, size=6, specimen=lambda x, y: np.exp(-x / 20))
    assert_measures(sf.dic.correlate(*pair, radius=8, step=9), GENTLE, 0.02)


def test_too_few_iterations(device):
    field = sf.dic.correlate(*gentle_pair(), step=12, start="fft", max_iterations=1)
    assert (field.status[in_view(field, GENTLE, 1)] == Status.NOT_CONVERGED).all()
    assert field.iterations.max() == 1


def test_min_zncc(device):
    field = sf.dic.correlate(*gentle_pair(), step=12, start="fft", min_zncc=0.9999)
    inside = in_view(field, GENTLE, 1)
    assert (field.status[inside] == Status.POOR_MATCH).all()
    assert (field.zncc[inside] > 0.99).all()


def test_max_uncertainty(device):
    free = sf.dic.correlate(*gentle_pair(), radius=6, step=12)
    limit = float(np.nanmedian(free.uncertainty)) * 1.001
    field = sf.dic.correlate(*gentle_pair(), radius=6, step=12, max_uncertainty=limit)
    assert (field.status[free.uncertainty > 1.01 * limit] == Status.NO_TEXTURE).all()
    assert field.valid[free.uncertainty < 0.99 * limit].all()


def test_a_hot_pixel_does_not_pin_its_subsets(device):
    pair = np.array(gentle_pair(), np.uint16) * 4
    pair[:, [40, 70], [50, 100]] = 65535
    field = sf.dic.correlate(*pair, radius=10, step=6)
    assert np.nanmax(errors(field, GENTLE)) < 0.05
    assert field.valid[in_view(field, GENTLE)].mean() > 0.8


@pytest.mark.parametrize("dimmed", [0, 1])
def test_contrast_far_from_that_of_the_rest_of_the_image(device, dimmed):
    pair = np.array(speckle_pair(SHAPE, GENTLE, size=6))
    pair[dimmed, :, 90:] *= 3000
    field = sf.dic.correlate(*pair, step=10, region=(20, 20, 50, 90))
    assert_measures(field, GENTLE, 0.005)
