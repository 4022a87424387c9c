"""Suggestions, against what `correlate` and `strain` then give."""

import math
from dataclasses import astuple

import numpy as np
import pytest

import surefoot as sf
from surefoot.dic.settings.model import Region
from surefoot.dic.suggestions import suggest
from surefoot.dic.synthetic import synthesize
from tests.dic.scenes import STILL, affine, rms, rotation

SHAPE = (300, 340)


def speckled(shape=SHAPE, motion=STILL, **options):
    return list(synthesize(shape, motion, **{"noise": 2, **options}))


def choices(advice):
    return advice.radius, advice.step, advice.window


def truth_over_floors(advice, image, still, shift=0, order=1):
    field = sf.dic.correlate(image, still, radius=advice.radius, step=advice.step, order=order)
    strain = sf.dic.strain(field, window=advice.window)
    assert field.valid.mean() > 0.85
    found = rms([field.u - shift, field.v - shift]), rms([strain.exx, strain.eyy])
    return np.divide(found, (advice.displacement_floor, advice.strain_floor))


def assert_within(ratios, factor):
    assert np.abs(np.log(ratios)).max() < math.log(factor), ratios


@pytest.mark.parametrize("noise", [0.5, 2, 6])
@pytest.mark.parametrize("size", [2, 3, 4, 8, 20])
def test_floors_hold(size, noise):
    pair = speckled((max(300, 40 * size),) * 2, speckle_size=size, noise=noise)
    estimate, measured = suggest(pair[0]), suggest(*pair)
    assert (estimate.measured, measured.measured) == (False, True)
    assert estimate.speckle_size == pytest.approx(size, rel=0.07)
    assert 2 * measured.radius + 1 >= 5 * measured.speckle_size
    assert_within(truth_over_floors(measured, *pair), 1.5)
    if size >= 4:
        assert_within(truth_over_floors(estimate, *pair), 1.5)
    else:  # Fine detail passes for noise.
        assert truth_over_floors(estimate, *pair).max() < 1.1


@pytest.mark.parametrize(
    "fixed",
    [{"radius": 25}, {"step": 2}, {"window": 15}, {"order": 2}, {"radius": 8, "step": 20, "window": 3}],
    ids=str,
)
def test_what_is_given_is_kept_and_the_floors_follow(fixed):
    pair = speckled()
    for advice in suggest(pair[0], **fixed), suggest(*pair, **fixed):
        assert all(getattr(advice, name, value) == value for name, value in fixed.items())
        assert_within(truth_over_floors(advice, *pair, order=fixed.get("order", 1)), 1.5)


def test_more_noise_asks_for_larger_subsets():
    radii = [suggest(speckled(noise=noise)[0]).radius for noise in (1, 4.5, 8)]
    assert radii[0] == 10 < radii[1] < radii[2] == 20


def test_a_rigid_motion_is_no_noise_but_strain_is_remarked_on():
    at_rest = suggest(*speckled())
    moved = suggest(*speckled(motion=affine(rotation(1), (6.4, -3.2), (150, 150))))
    strained = suggest(*speckled(motion=affine(np.diag([1.002, 1]))))
    assert moved.displacement_floor == pytest.approx(at_rest.displacement_floor, rel=0.15)
    assert not moved.remarks
    assert strained.radius == at_rest.radius
    assert "strained" in strained.remarks[0]


def test_a_useless_still_frame():
    image = speckled()[0]
    assert "a copy" in suggest(image, image).remarks[0]
    with pytest.raises(sf.InputError, match="still frame matches the image at only"):
        suggest(image, speckled(seed=1)[0])


@pytest.mark.parametrize(
    "save",
    [
        lambda image: image.astype(np.uint16) * 16,
        lambda image: np.dstack([image] * 3),
        lambda image: image / np.float32(255),
        lambda image: image * np.linspace(0.3, 1, SHAPE[1]) + np.linspace(0, 100, SHAPE[0])[:, None],
        lambda image: np.pad(image, 700, constant_values=255),
        lambda image: np.pad(image * 1.0, 700) + np.pad(np.zeros(SHAPE), 700, constant_values=1) * noise((1700, 1740)),
        lambda image: np.where(np.indices(SHAPE)[1] < 30, np.nan, image),
    ],
    ids=["12 bits", "colour", "float", "uneven light", "white backdrop", "noisy backdrop", "NaN"],
)
def test_the_same_speckle_gets_the_same_advice(save):
    image = speckled(speckle_size=5.9)[0]
    plain, advice = suggest(image), suggest(save(image))
    assert advice.radius == pytest.approx(plain.radius, abs=1)
    assert advice.speckle_size == pytest.approx(plain.speckle_size, rel=0.05)
    assert advice.displacement_floor == pytest.approx(plain.displacement_floor, rel=0.1)
    assert not advice.remarks


@pytest.mark.parametrize("margin", [2, 5, 9, 15, 25, 40, 70])
@pytest.mark.parametrize("width", [40, 120])
def test_no_margin_of_backdrop_passes_for_speckle(width, margin):
    image = speckled((width + 2 * margin, 500), specimen=lambda x, y: (y > margin) & (y < margin + width))[0]
    advice = suggest(image)
    assert advice.speckle_size == pytest.approx(4.1, rel=0.05)
    assert not advice.remarks


def noise(shape):
    return np.random.default_rng(0).normal(20, 3, shape)


def test_only_the_region_counts():
    image = np.hstack([speckled(speckle_size=size)[0] for size in (4, 9)])
    right = np.indices(image.shape)[1] >= SHAPE[1]
    assert suggest(image, region=(0, 0, 339, 299)).speckle_size == pytest.approx(4, rel=0.07)
    assert suggest(image, mask=right).speckle_size == pytest.approx(9, rel=0.07)
    both = suggest(image, mask=~right, region=Region(polygons=[[(0, 0), (679, 0), (0, 299)]]))
    assert both.speckle_size == pytest.approx(4, rel=0.07)


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("slope", [0, 0.7])
def test_a_narrow_specimen_gets_what_fits(slope, masked):
    y, x = np.indices((500, 600))
    strip = np.abs(y - 250 - slope * (x - 300)) < 16 * math.hypot(1, slope)
    pair = speckled(strip.shape, noise=5, specimen=strip)
    for advice in (suggest(*images, mask=strip if masked else None) for images in (pair[:1], pair)):
        assert 6 <= advice.radius <= 8
        assert (advice.window - 1) * advice.step <= 16


@pytest.mark.parametrize(
    ("image", "remark"),
    [
        (lambda: speckled(speckle_size=2)[0], "too fine"),
        (lambda: speckled(speckle_size=16)[0], "too coarse"),
        (lambda: (speckled()[0] * 28.0).clip(0, 4095).astype(np.uint16), "saturated"),
        (lambda: speckled()[0] // 10, "contrast is low"),
        (lambda: speckled(speckle_size=10)[0] / 10 + noise(SHAPE), "lower min_zncc"),
    ],
)
def test_a_poor_pattern_is_remarked_on(image, remark):
    (only,) = suggest(image()).remarks
    assert remark in only


@pytest.mark.parametrize(
    "image",
    [
        np.zeros(SHAPE, np.uint8),
        np.full(SHAPE, np.nan),
        noise(SHAPE),
        noise(SHAPE) / 10 + np.indices(SHAPE).sum(axis=0),
        noise((600, 600)) + 150 * (np.hypot(*np.indices((600, 600)) - 300) < 200),
        noise(SHAPE) + 50 * np.sin(np.arange(SHAPE[1])),
    ],
    ids=["black", "NaN", "noise", "ramp", "plain disc", "stripes"],
)
def test_no_speckle_gives_the_defaults_and_says_so(image):
    advice = suggest(image, step=7)
    assert choices(advice) == (15, 7, 5)
    assert math.isnan(advice.displacement_floor)
    assert "no speckle" in advice.remarks[0]


@pytest.mark.parametrize("shape", [(7, 7), (16, 400), (40, 33)])
def test_a_small_image_gets_a_subset_that_fits(shape):
    pair = speckled(shape)
    assert 2 * suggest(pair[0]).radius < min(shape)
    assert 2 * suggest(pair[0], region=(2, 2, 2, 5)).radius < min(shape)


def test_no_device_or_thread_count_changes_a_bit(xp):
    pair = speckled((120, 150), noise=4)
    with sf.using(device="cpu", threads=1):
        expected = suggest(*pair)
    assert astuple(suggest(*map(xp.asarray, pair), mask=xp.asarray(np.ones((120, 150), bool)))) == astuple(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"still": np.zeros((5, 5))}, "must be the same"),
        ({"region": (400, 0, 500, 10)}, "leaves none"),
        ({"window": 4}, "must be odd"),
        ({"radius": 101}, "radius is 101"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(sf.InputError, match=message):
        suggest(np.zeros(SHAPE), **options)


def read(data, case):
    return [sf.io.read_image(data / "dic" / case.format(name)) for name in ("ref", "def")]


def test_the_challenges_shifted_pair(data):
    pair = read(data, "shift_contrast/{}.png")
    assert_within(truth_over_floors(suggest(*pair), *pair, shift=0.1), 1.5)
    assert_within(truth_over_floors(suggest(pair[0]), *pair, shift=0.1), 2.5)


def test_the_challenges_star_which_has_no_u(data):
    image, deformed = (image[:, 3000:] for image in read(data, "star5/{}.png"))
    advice = suggest(image)
    field = sf.dic.correlate(image, deformed, radius=advice.radius, step=advice.step)
    strain = sf.dic.strain(field, window=advice.window)
    assert_within([rms(field.u) / advice.displacement_floor, rms(strain.exx) / advice.strain_floor], 1.5)


@pytest.mark.parametrize(
    ("case", "region"),
    [("open_hole/{}.png", (30, 30, 250, 380)), ("stereo_d_specimen/{}_cam0.png", (500, 500, 1400, 750))],
)
def test_photographs_are_as_uncertain_as_foretold(data, case, region):
    image, deformed = read(data, case)
    advice = suggest(image)
    field = sf.dic.correlate(image, deformed, radius=advice.radius, step=12, region=region)
    assert not advice.remarks
    assert field.valid.mean() > 0.99
    assert_within(np.nanmedian(field.uncertainty) / advice.displacement_floor, 1.5)
