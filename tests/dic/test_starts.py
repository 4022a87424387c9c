"""Finding each point's match from far away."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

import surefoot as sf
from surefoot.dic import Status
from surefoot.dic.synthetic import speckle_pair
from tests.dic.scenes import GENTLE, STILL, affine, assert_measures, errors, gentle_pair, in_view, rotation
from tests.promises.nested import assert_same_bits

SHAPE, CENTRE = (201, 243), (121, 100)
MOTIONS = {
    "a third of the image": affine(np.eye(2), (81, -67)),
    "a third, strained": affine(np.diag([1.06, 0.98]), (-81, 67), CENTRE),
    "45 degrees": affine(rotation(45), centre=CENTRE),
    "-100 degrees": affine(rotation(-100), centre=CENTRE),
    "180 degrees": affine(rotation(180), centre=CENTRE),
    "stretch along x": affine(np.diag([1.5, 0.85]), centre=CENTRE),
    "stretch both ways": affine(np.diag([1.5, 1.5])),
    "all at once": affine(rotation(115) @ np.diag([1.5, 0.9]), (20, -15), CENTRE),
}


def stages_of(*pair, **options):
    seen = set()
    with sf.using(progress=lambda stage, done, total: seen.add(stage)):
        return sf.dic.correlate(*pair, **options), seen


@pytest.mark.parametrize("name", MOTIONS)
def test_auto_needs_no_hint(device, name):
    field = sf.dic.correlate(*speckle_pair(SHAPE, MOTIONS[name], noise=2), step=12)
    assert_measures(field, MOTIONS[name], 0.05)
    assert set(np.unique(field.status)) <= {Status.OK, Status.OUT_OF_IMAGE}


def test_a_large_shift_needs_no_features(device):
    _, stages = stages_of(*speckle_pair(SHAPE, MOTIONS["a third of the image"], noise=2), step=12)
    assert "shrinking" in stages
    assert "matching features" not in stages


def test_features_alone(device):
    motion = MOTIONS["-100 degrees"]
    assert_measures(sf.dic.correlate(*speckle_pair(SHAPE, motion, noise=2), step=12, start="features"), motion, 0.05)


@pytest.mark.parametrize("name", ["a third of the image", "45 degrees"])
def test_searches_give_the_same_bits_in_a_small_budget(device, name):
    pair = speckle_pair(SHAPE, MOTIONS[name], noise=2)
    budget = 17 * 2**20 if device == "cpu" else 3 * 2**20
    with sf.using(memory=budget) as run:
        cut = sf.dic.correlate(*pair, step=20)
    assert_same_bits(cut, sf.dic.correlate(*pair, step=20))
    assert run.peak_bytes <= budget


@pytest.mark.parametrize(("radius", "shift"), [(15, (7.4, -6.2)), (40, (-19.6, 22.3))])
def test_fft_searches_half_a_radius(device, radius, shift):
    motion = affine(np.eye(2), shift)
    field = sf.dic.correlate(*speckle_pair(SHAPE, motion, noise=2), radius=radius, step=17, start="fft")
    assert_measures(field, motion, 0.03)


def test_two_halves_that_part(device):
    left, right = affine(np.eye(2), (-4, 3)), affine(rotation(60), (5, 0), (190, 100))
    reference, one = speckle_pair(SHAPE, left, noise=1, specimen=lambda x, y: x < 95)
    other_reference, other = speckle_pair(SHAPE, right, specimen=lambda x, y: np.hypot(x - 190, y - 100) < 48)
    field = sf.dic.correlate(reference + other_reference, one + other, step=10)
    on_left, on_right = (field.x < 75) & in_view(field, left), np.hypot(field.x - 190, field.y - 100) < 25
    assert (errors(field, left)[on_left] < 0.03).all()
    assert (errors(field, right)[on_right] < 0.03).all()


def test_a_masked_island_too_small_for_a_node(device):
    reference, deformed = speckle_pair(SHAPE, STILL, noise=1)
    deformed[79:130, 100:150] = np.roll(deformed, 6, axis=1)[79:130, 100:150]
    mask = np.zeros(SHAPE, bool)
    mask[:, :60] = mask[92:116, 110:131] = True
    field = sf.dic.correlate(reference, deformed, mask=mask, step=9)
    island = (field.x > 100) & (field.status != Status.MASKED)
    assert island.any()
    np.testing.assert_allclose(field.u[island], 6, atol=0.05)


@pytest.mark.parametrize("start", ["auto", "fft", "features"])
@pytest.mark.parametrize(("size", "order"), [(3, 1), (5, 2), (12, 1), (12, 2)])
def test_unrelated_images(device, size, order, start):
    one, other = (speckle_pair((131, 151), STILL, size=size, noise=2, seed=seed)[0] for seed in (1, 2))
    assert not sf.dic.correlate(one, other, step=9, order=order, start=start).valid.any()


@pytest.mark.parametrize("radius", [4, 15])
def test_unrelated_images_at_many_points(radius):
    one, other = gaussian_filter(np.random.default_rng(0).random((2, 400, 400)), (0, 2, 2))
    assert sf.dic.correlate(one, other, radius=radius, step=4).valid.mean() < 0.001


@pytest.mark.parametrize("where", [{"step": 12}, {"step": 17}, {"points": [[100.3, 90.8], [140, 120]]}])
def test_an_earlier_field_on_any_points(device, where):
    before, after = (affine(rotation(angle), centre=CENTRE) for angle in (40, 40.4))
    earlier = sf.dic.correlate(*speckle_pair(SHAPE, before, noise=2), step=12)
    field, stages = stages_of(*speckle_pair(SHAPE, after, noise=2), start=earlier, **where)
    assert_measures(field, after, 0.05)
    assert "finding starts" not in stages


@pytest.mark.parametrize("memory", ["auto", "700KiB"])
@pytest.mark.parametrize("name", ["u", "v", "ux", "vx"])
def test_wild_guesses_spoil_no_other_point(device, name, memory):
    earlier = sf.dic.correlate(*gentle_pair(), step=12)
    guess = getattr(earlier, name).copy()
    guess[2, 1:8] = np.nan, np.inf, -np.inf, 3e38, -1e9, 40, -1
    with sf.using(memory=memory):
        field = sf.dic.correlate(*gentle_pair(), step=12, start=replace(earlier, **{name: guess}))
    assert_measures(field, GENTLE, 0.03)


def printed_dots(motion, jitter):
    """Equal dots 9 pixels apart, each moved by up to `jitter`: as printed patterns are."""
    random = np.random.default_rng(0)
    dots = np.mgrid[-60:300:9, -60:300:9].reshape(2, -1).T + random.uniform(-jitter, jitter, (1600, 2))
    pixels = np.indices(SHAPE)[::-1].reshape(2, -1).T
    distances = [KDTree(at).query(pixels)[0] for at in (dots, dots + np.stack(motion(*dots.T), axis=1))]
    return (
        220 - 190 / (1 + np.exp((np.reshape(distances, (2, *SHAPE)) - 2.7) / 0.6)) + random.normal(0, 1.5, (2, *SHAPE))
    )


@pytest.mark.parametrize("jitter", [0.9, 1.35])
@pytest.mark.parametrize(
    "motion",
    [GENTLE, affine(np.eye(2), (40.4, 26.2)), affine(rotation(5), centre=CENTRE), affine(np.diag([1.1, 0.96]))],
)
def test_a_nearly_regular_pattern(device, motion, jitter):
    assert_measures(sf.dic.correlate(*printed_dots(motion, jitter), step=10), motion, 0.05)


def test_a_thin_masked_strip_far_away(device):
    motion, (y, x) = affine(np.eye(2), (40.3, 20)), np.indices(SHAPE)
    pair = speckle_pair(SHAPE, motion, noise=1, specimen=lambda x, y: (abs(y - 105) < 6) & (abs(x - 100) < 80))
    field = sf.dic.correlate(*pair, mask=(abs(y - 105) < 4) & (abs(x - 100) < 78), step=10)
    assert (errors(field, motion)[(field.y == 105) & (abs(field.x - 100) < 70)] < 0.1).all()


def test_a_blemish_or_a_backdrop_of_noise_starts_no_wide_search(device):
    reference, deformed = speckle_pair((401, 443), GENTLE, noise=1)
    deformed[190:230, 190:230] = 255
    small = speckle_pair((401, 443), GENTLE, noise=1, specimen=lambda x, y: np.hypot(x - 200, y - 200) < 45)
    for pair in ((reference, deformed), small):
        field, stages = stages_of(*pair, step=20)
        assert field.valid.any()
        assert not stages & {"shrinking", "matching features"}


def test_a_few_gauges_from_a_large_field_in_a_small_budget():
    y, x = np.indices((1100, 1100), float) / 10
    u, v = (part.astype(np.float32) for part in GENTLE(x, y))
    earlier = sf.dic.Field(x, y, u, v, *[np.zeros_like(u)] * 8, settings={})
    with sf.using(device="cpu", memory="16MiB"):
        assert_measures(sf.dic.correlate(*gentle_pair(), points=[[40, 40], [90, 70]], start=earlier), GENTLE, 0.03)


def test_a_field_that_cannot_be_a_start():
    earlier = sf.dic.correlate(*gentle_pair(), step=20)
    for bad, message in [
        (replace(earlier, x=earlier.x * np.nan), "no pixel coordinates"),
        (replace(earlier, u=earlier.u * np.nan), "no valid point"),
        (replace(earlier, settings={"image_shape": [480, 640]}), "480, 640"),
    ]:
        with pytest.raises(sf.InputError, match=message):
            sf.dic.correlate(*gentle_pair(), start=bad)
