"""Generated images, against the pattern at origins that are known in closed form."""

import tracemalloc

import numpy as np
import pytest

import surefoot as sf
from surefoot.dic.synthetic import pattern_at, speckle_pair, synthesize, to_bytes
from tests.dic.scenes import GENTLE, STILL, affine, assert_measures, rotation

SHAPE = (150, 300)
Y, X = np.indices(SHAPE, float)


def assert_shows(image, x, y, where=...):
    assert np.abs(image - pattern_at(x, y, 4, 0))[where].max() < 0.501


def test_a_pair_is_the_rounded_pattern_and_gives_its_motion_back():
    pair = synthesize(SHAPE, GENTLE)
    np.testing.assert_array_equal(list(pair), [to_bytes(image) for image in speckle_pair(SHAPE, GENTLE)])
    assert_measures(sf.dic.correlate(*pair), GENTLE, 0.01)


@pytest.mark.parametrize("degrees", [45, 90, 180, 271])
def test_any_rotation_of_a_bent_specimen(degrees):
    turn, back = (affine(rotation(angle), centre=(150, 75)) for angle in (degrees, -degrees))

    def displacement(x, y):
        sag = 30 * np.sin(x / 25)
        u, v = turn(x, y + sag)
        return u, v + sag

    x, y = np.add((X, Y), back(X, Y))
    assert_shows(synthesize(SHAPE, displacement)[1], x, y - 30 * np.sin(x / 25))


def test_double_length_with_a_sharp_neck():
    def stretch(x):
        return 2 + 6 / np.cosh((x - 60) / 5) ** 2

    def displacement(x, y):
        return x + 30 * np.tanh((x - 60) / 5), (y - 75) * (stretch(x) ** -0.5 - 1)

    along = np.linspace(-50, 300, 1_000_001)
    x = np.interp(X, along + displacement(along, 0)[0], along)
    y = 75 + (Y - 75) * np.sqrt(stretch(x))
    image = synthesize(SHAPE, displacement, specimen=lambda x, y: np.abs(y - 75) < 50)[1]
    assert_shows(image, x, y, np.abs(y - 75) < 49.5)
    assert (image[np.abs(y - 75) > 50.5] == 12).all()


@pytest.mark.parametrize("outlines", [[X < 100, X >= 100], [lambda x, y: x < 99.5, lambda x, y: x >= 99.5]])
def test_a_crack_opens_onto_the_backdrop(outlines):
    closed, opened = synthesize(SHAPE, [lambda x, y: (-3, 0), lambda x, y: (7.5, 2)], specimen=outlines)
    assert_shows(closed, X, Y)
    assert_shows(opened, X + 3, Y, X <= 96)
    assert_shows(opened, X - 7.5, Y - 2, X >= 108)
    assert (opened[:, 97:107] == 12).all()
    np.testing.assert_allclose(opened[:, 107], (12 + pattern_at(X - 7.5, Y - 2, 4, 0)[:, 107]) / 2, atol=0.501)


def test_what_the_displacement_does_off_the_specimen_does_not_matter():
    def displacement(x, y):  # Beyond 50 pixels from the middle it folds back, and nothing gets past 25.
        return 0, -np.sign(y - 75) * (y - 75) ** 2 / 100

    image = synthesize(SHAPE, displacement, specimen=np.abs(Y - 75) <= 30)[1]
    y = 75 + np.sign(Y - 75) * (50 - np.sqrt((2500 - 100 * np.abs(Y - 75)).clip(0)))
    assert_shows(image, X, y, np.abs(Y - 75) <= 20)
    assert (image[np.abs(Y - 75) > 22] == 12).all()


@pytest.mark.parametrize(
    ("displacement", "message"),
    [
        (lambda x, y: (5.0 * (x > 100.5), 0), r"in frame 1, no point .* x = 101, y = 0.*for a crack"),
        (lambda x, y: (-30 * np.tanh((x - 100) / 10), 0), r"in frame 1, .* folds .* x = 90, y = 0"),
        (lambda x, y: (np.where(y > 99, np.nan, 0), 0), r"no number at x = 0, y = 100"),
        (lambda x, y: x, "must return u and v"),
    ],
)
def test_an_impossible_displacement_is_refused_with_its_place(displacement, message):
    with pytest.raises(sf.InputError, match=message):
        list(synthesize(SHAPE, displacement))


def test_each_frame_has_its_own_noise_whenever_and_however_it_is_made():
    test = synthesize(SHAPE, lambda x, y, frame: (frame, 0), frames=1_000_000, noise=30, bits=12, seed=3)
    noises = [test[frame] - pattern_at(X - frame, Y, 4, 3) * 4095 / 255 for frame in (0, 7)]
    assert (len(test), test[0].dtype) == (1_000_000, np.uint16)
    assert np.std(noises, axis=(1, 2)) == pytest.approx(30, rel=0.02)
    assert abs(np.corrcoef(noises[0].ravel(), noises[1].ravel())[0, 1]) < 0.02
    assert abs(np.corrcoef(noises[0][:128, :128].ravel(), noises[0][:128, 128:256].ravel())[0, 1]) < 0.03
    with sf.using(threads=1):
        alone = test[5:9][2]
    with sf.using(threads=3):
        np.testing.assert_array_equal(test[7], alone)


def test_memory_is_little_more_than_the_image():
    synthesize((8, 8), STILL)[1]
    tracemalloc.start()
    with sf.using(threads=1):
        image = synthesize((1000, 1500), GENTLE, noise=1)[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < image.nbytes + 10e6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": 100}, r"\(rows, columns\)"),
        ({"bits": 32}, "bits is 32"),
        ({"noise": -1}, "noise is -1"),
        ({"frames": 5}, "x, y and frame"),
        ({"displacement": lambda x, y, frame: (0, 0)}, "give frames"),
        ({"displacement": X}, "give a function"),
        ({"displacement": [STILL, STILL]}, "each part's outline"),
        ({"specimen": np.ones((3, 3), bool)}, r"booleans of shape \(150, 300\)"),
        ({"specimen": "mask.png"}, "read_mask"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(sf.InputError, match=message):
        synthesize(**{"shape": SHAPE, "displacement": STILL, **options})
