"""What `correlate` takes, and what it refuses."""

import numpy as np
import pytest

import surefoot as sf
from surefoot.dic import Status
from surefoot.dic.synthetic import speckle_pair
from tests.dic.scenes import GENTLE, SHAPE, affine, assert_measures, errors, gentle_pair
from tests.promises.nested import assert_same_bits

STORED = {
    "uint16": lambda image: image.astype(np.uint16) * 257,
    "12 bits": lambda image: image.astype(np.uint16) * 16,
    "int8": lambda image: (image.astype(int) - 128).astype(np.int8),
    "int16": lambda image: image.astype(np.int16) - 3000,
    "int64 on a pedestal": lambda image: image.astype(np.int64) + 10**12,
    "uint32": lambda image: image.astype(np.uint32) << 24,
    "float16": lambda image: (image / 64 - 2).astype(np.float16),
    "subnormal float16": lambda image: (image * 2.0**-24).astype(np.float16),
    "tiny float32": lambda image: image * np.float32(1e-25),
    "huge float64": lambda image: image * 1e200,
    "one channel": lambda image: image[..., None],
    "grey and alpha": lambda image: np.dstack([image, image[::-1]]),
    "RGB": lambda image: np.dstack([image] * 3),
    "RGBA": lambda image: np.dstack([image] * 3 + [image[::-1]]),
}


@pytest.mark.parametrize("kind", STORED)
def test_any_type_gives_the_same_motion(device, kind):
    reference, deformed = gentle_pair()
    plain = sf.dic.correlate(reference, deformed, step=20)
    field = sf.dic.correlate(reference, STORED[kind](deformed), step=20)
    np.testing.assert_array_equal(field.status, plain.status)
    np.testing.assert_allclose([field.u, field.v], [plain.u, plain.v], atol=1e-5)


def test_the_low_bits_of_16_count(device):
    pair = [image + np.uint16(51200) for image in gentle_pair()]
    assert_measures(sf.dic.correlate(*pair, step=20), GENTLE, 0.03)


def test_colour_becomes_luma_with_channels_last_or_first(device):
    layers = [speckle_pair(SHAPE, GENTLE, noise=3, seed=seed) for seed in range(3)]
    planar = np.array(layers).swapaxes(0, 1)
    grey = sf.dic.correlate(*np.einsum("c,ncyx->nyx", [0.299, 0.587, 0.114], planar), step=20)
    first = sf.dic.correlate(*planar, axes="cyx", step=20)
    np.testing.assert_allclose(first.u, grey.u, atol=1e-5)
    assert_same_bits(sf.dic.correlate(*planar.transpose(0, 2, 3, 1), step=20), first)


def test_a_region_includes_its_last_point(device):
    field = sf.dic.correlate(*gentle_pair(), region=(20, 30, 50, 44), step=10)
    assert field.x.tolist() == [[20, 30, 40, 50]] * 2
    assert field.y.tolist() == [[30] * 4, [40] * 4]
    assert_measures(field, GENTLE, 0.03)


@pytest.mark.parametrize("start", ["auto", "fft"])
def test_listed_points_between_pixels_and_outside(device, start):
    motion = affine([[1.05, 0.03], [0.02, 0.96]], (1, 1), (70, 55))
    points = [[60.45, 50.4], [-20, 50], [90, 40], [30.5, 70.5], [60.45, 50.4], [5, 5], [9000, 9000]]
    field = sf.dic.correlate(*speckle_pair(SHAPE, motion, size=6), points=points, start=start)
    assert np.stack([field.x, field.y], axis=1).tolist() == points
    assert field.status.tolist() == [Status.OUT_OF_IMAGE * outside for outside in (0, 1, 0, 0, 0, 1, 1)]
    assert np.nanmax(errors(field, motion)) < 0.002


@pytest.mark.parametrize("points", [[], np.empty((0, 2))])
def test_no_points(device, points):
    assert sf.dic.correlate(*gentle_pair(), points=points).u.shape == (0,)


def test_a_data_frame_of_points_goes_by_its_names():
    import pandas as pd  # comes with xarray

    field = sf.dic.correlate(*gentle_pair(), points=pd.DataFrame({"Y": [40], "gauge": ["a"], "x": [90]}), radius=15.0)
    assert (field.x[0], field.y[0], field.valid[0]) == (90, 40, True)


def test_an_image_of_one_subset(device):
    image = gentle_pair()[0][:31, :31]
    assert sf.dic.correlate(image, image).valid.tolist() == [[True]]


def test_a_few_points_read_little_of_a_huge_image(device):
    reference, deformed = np.zeros((2, 9000, 9000), np.uint8)
    for corner in (0, 8800):
        window = np.s_[corner : corner + SHAPE[0], corner : corner + SHAPE[1]]
        reference[window], deformed[window] = gentle_pair()
    with sf.using() as run:
        field = sf.dic.correlate(reference, deformed, points=[[70, 55], [8870, 8855]], start="fft")
    np.testing.assert_allclose(field.u, GENTLE(70, 55)[0], atol=0.03)
    assert run.peak_bytes < 2**23


def test_a_result_too_large_is_refused_beforehand():
    image = np.broadcast_to(np.uint8(0), (900_000, 900_000))
    with pytest.raises(sf.OutOfMemoryError, match="larger step"):
        sf.dic.correlate(image, image, step=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"radius": 2}, "radius is 2: give a whole number from 3 to 100"),
        ({"radius": 101}, "radius is 101"),
        ({"radius": 15.5}, "radius is 15.5"),
        ({"radius": 60}, "too few for a subset of radius 60"),
        ({"step": 0}, "step is 0"),
        ({"order": 3}, "order is 3"),
        ({"tolerance": float("nan")}, "tolerance is nan"),
        ({"min_zncc": 80}, "min_zncc is 80"),
        ({"interpolation": "linear"}, "choose from 'cubic', 'quintic'"),
        ({"start": "sift"}, "choose from 'auto', 'fft', 'features'"),
        ({"start": np.zeros(2)}, "earlier Field"),
        ({"region": (1, 2, 3)}, r"give \(x0, y0, x1, y1\)"),
        ({"region": (50, 20, 40, 60)}, "x1, a column, is 40"),
        ({"region": (20, 20, 100, 140)}, "y1, a row, is 140"),
        ({"region": (20, 20, 40, 40), "points": [[1, 2]]}, "one or the other"),
        ({"points": [1, 2, 3]}, r"shape \(count, 2\)"),
        ({"points": [[40, 40], [np.nan, 3]]}, r"points\[1\]"),
        ({"mask": np.ones(SHAPE[::-1], bool)}, "mask has shape"),
        ({"mask": np.ones(SHAPE)}, "mask > 0"),
        ({"mask": "mask.png"}, "read_mask"),
        ({"points": "points.csv"}, "read_points"),
        ({"region": np.array(3)}, "the first and the last"),
        ({"axes": "cyx"}, "does not go with"),
        ({"deformed": np.zeros((5, 5))}, "must be the same"),
        ({"deformed": np.zeros((3, *SHAPE))}, "axes='cyx'"),
        ({"deformed": np.zeros(SHAPE, complex)}, "complex128"),
        ({"deformed": "frame.tif"}, "read_image"),
        ({"deformed": np.broadcast_to(0, (2, 2_000_000))}, "the limit is 1,000,000"),
    ],
)
def test_bad_input(options, message):
    reference, deformed = gentle_pair()
    with pytest.raises(sf.InputError, match=message):
        sf.dic.correlate(**{"reference": reference, "deformed": deformed, **options})
