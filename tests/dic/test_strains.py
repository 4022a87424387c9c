from dataclasses import fields, replace

import numpy as np
import pytest
from scipy.linalg import logm, sqrtm

import surefoot as sf
from surefoot.dic import Status
from surefoot.dic.synthetic import speckle_pair
from tests.dic.scenes import SHAPE, affine, rotation

DEFORMATION = rotation(70) @ np.array([[1.3, 0.1], [0.05, 0.9]])
DEFINITIONS = {
    "green": lambda c: (c - np.eye(2)) / 2,
    "engineering": lambda c: sqrtm(c) - np.eye(2),
    "hencky": lambda c: logm(c) / 2,
}


def field_of(displacement, valid=None, *, listed=False):
    y, x = 4.0 * np.indices((17, 23)) + 15
    valid = np.ones(x.shape, bool) if valid is None else valid
    u, v = (np.where(valid, part, np.nan).astype(np.float32) for part in displacement(x, y))
    status = np.where(valid, Status.OK, Status.POOR_MATCH).astype(np.uint8)
    arrays = (x, y, u, v, *[u] * 6, status, status)
    return sf.dic.Field(*(array.ravel() if listed else array for array in arrays), settings={})


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize("measure", DEFINITIONS)
def test_measures_follow_their_definitions(device, measure, listed):
    valid = np.random.default_rng(0).random((17, 23)) > 0.2
    field = field_of(affine(DEFORMATION), valid, listed=listed)
    strain = sf.dic.strain(field, measure=measure)
    tensor = DEFINITIONS[measure](DEFORMATION.T @ DEFORMATION)
    (e2, e1), directions = np.linalg.eigh(tensor)
    expected = tensor[0, 0], tensor[1, 1], tensor[0, 1], e1, e2, np.arctan(directions[1, 1] / directions[0, 1])
    np.testing.assert_array_equal(strain.valid, field.valid)
    for found, value in zip(
        (strain.exx, strain.eyy, strain.exy, strain.e1, strain.e2, strain.angle), expected, strict=True
    ):
        np.testing.assert_allclose(found[field.valid], value, atol=2e-5)
    assert (strain.measure, strain.window) == (measure, 5)


def test_exy_is_half_the_shear_angle(device):
    np.testing.assert_allclose(sf.dic.strain(field_of(affine([[1, 0.002], [0, 1]]))).exy, 0.001, rtol=1e-4)


@pytest.mark.parametrize("measure", DEFINITIONS)
def test_no_motion_is_no_strain(device, measure):
    strain = sf.dic.strain(field_of(affine(np.eye(2), (300, -2))), measure=measure)
    assert np.abs([strain.exx, strain.exy, strain.e2]).max() < 1e-12


@pytest.mark.parametrize("window", [3, 7, 41])
def test_the_fit_is_least_squares_over_the_window(device, window):
    random = np.random.default_rng(1)
    field = field_of(lambda x, y: (random.normal(0, 0.01, x.shape), 0 * x), random.random((17, 23)) > 0.1)
    strain = sf.dic.strain(field, window=window)
    for row, column in np.argwhere(strain.valid)[::37]:
        near = field.valid & (window // 2 >= np.abs(np.indices(field.u.shape).T - (row, column)).max(axis=2).T)
        design = np.column_stack([np.ones(near.sum()), field.x[near], field.y[near]])
        slope = np.linalg.lstsq(design, field.u[near])[0][1]
        assert strain.exx[row, column] == pytest.approx(slope + slope**2 / 2, abs=1e-9)


@pytest.mark.parametrize("kept", [np.s_[5, :], np.s_[[3, 3, 4], [3, 4, 3]], np.s_[:0]])
def test_too_few_points_or_a_line_give_nan(device, kept):
    valid = np.zeros((17, 23), bool)
    valid[kept] = True
    assert not sf.dic.strain(field_of(affine(DEFORMATION), valid)).valid.any()


@pytest.mark.parametrize("count", [1, 6])
def test_scattered_gauges_each_have_their_own_strain(device, count):
    pair = speckle_pair((151, 243), lambda x, y: (1e-4 * x * x, 0 * y), size=6)
    points = np.array([[30, 30], [120, 35], [210, 30], [35, 120], [125, 115], [205, 120]])[:count]
    strain = sf.dic.strain(sf.dic.correlate(*pair, points=points, order=2), measure="engineering")
    np.testing.assert_allclose(strain.exx, 2e-4 * points[:, 0], atol=1e-4)


def test_from_images(device):
    pair = speckle_pair(SHAPE, affine(rotation(3) @ np.diag([1.02, 0.99]), centre=(70, 55)), size=6)
    strain = sf.dic.strain(sf.dic.correlate(*pair, step=8), measure="engineering")
    for found, value in ((strain.exx, 0.02), (strain.eyy, -0.01), (strain.exy, 0)):
        np.testing.assert_allclose(found[strain.valid], value, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"window": 4}, "must be odd"), ({"window": 1}, "window is 1"), ({"measure": "true"}, "'hencky'")],
)
def test_bad_options(options, message):
    with pytest.raises(sf.InputError, match=message):
        sf.dic.strain(field_of(affine(DEFORMATION)), **options)


def test_bad_fields():
    field = field_of(affine(DEFORMATION))
    row = replace(field, **{each.name: getattr(field, each.name)[:1] for each in fields(field)[:12]})
    for bad, message in ((row, "one line"), (replace(field, x=field.x**2), "evenly"), (field.u, "give the Field")):
        with pytest.raises(sf.InputError, match=message):
            sf.dic.strain(bad)
