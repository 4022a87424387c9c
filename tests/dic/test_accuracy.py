"""Against motions that are known exactly."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import surefoot as sf
from surefoot.dic.synthetic import speckle_pair
from tests.dic.scenes import GENTLE, SHAPE, affine, assert_measures, errors, gentle_pair, in_view, rms


def curved(x, y):
    return 2 + 2e-4 * (x - 70) ** 2 - 1e-4 * (x - 70) * (y - 50), -1 + 3e-4 * (y - 50) ** 2 + 0.01 * x


@pytest.mark.parametrize("interpolation", ["cubic", "quintic"])
@pytest.mark.parametrize(("order", "motion"), [(1, GENTLE), (2, GENTLE), (2, curved)])
def test_smooth_speckle_without_noise(device, order, motion, interpolation):
    field = sf.dic.correlate(*speckle_pair(SHAPE, motion, size=6), step=8, order=order, interpolation=interpolation)
    assert field.valid[in_view(field, motion)].all()
    assert rms(errors(field, motion)) <= 0.001


def test_quintic_has_less_bias_on_fine_speckle(device):
    pair = speckle_pair(SHAPE, GENTLE, size=3)
    cubic, quintic = (sf.dic.correlate(*pair, step=12, interpolation=name) for name in ("cubic", "quintic"))
    assert rms(errors(quintic, GENTLE)) < rms(errors(cubic, GENTLE)) / 2


def test_gradients(device):
    field = sf.dic.correlate(*speckle_pair(SHAPE, GENTLE, size=6), step=12)
    found = [np.nanmean(gradient) for gradient in (field.ux, field.uy, field.vx, field.vy)]
    np.testing.assert_allclose(found, [0.01, 0.004, -0.003, -0.008], atol=2e-5)


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("radius", [3, 4, 7, 8, 16, 20, 24, 31, 32, 47, 100])
def test_any_radius(device, radius, order):
    side = 2 * max(radius, 15) + 41
    pair = speckle_pair((side, side + 6), GENTLE, size=4)
    margin = max(radius, 15) + 6
    region = margin, margin, side - margin, side - margin
    field = sf.dic.correlate(*pair, radius=radius, order=order, step=13, region=region)
    assert_measures(field, GENTLE, 0.06 if radius < 7 else 0.01)


@pytest.mark.parametrize("order", [1, 2])
def test_uncertainty_is_the_scatter(device, order):
    pair = speckle_pair((200, 240), GENTLE, noise=4)
    field = sf.dic.correlate(*pair, radius=8, step=8, order=order)
    assert rms(errors(field, GENTLE)) / np.sqrt(2) / rms(field.uncertainty) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize(
    "options",
    [{}, {"order": 2, "start": "fft"}, {"radius": 6, "interpolation": "quintic"}, {"radius": 33, "start": "fft"}],
)
def test_devices_agree(gpu, options):
    mask = np.hypot(*(np.indices(SHAPE) - 50)) > 12
    on_gpu = sf.dic.correlate(*gentle_pair(), step=7, mask=mask, **options)
    with sf.using(device="cpu"):
        on_cpu = sf.dic.correlate(*gentle_pair(), step=7, mask=mask, **options)
    np.testing.assert_array_equal(on_gpu.status, on_cpu.status)
    for name in ("u", "v", "zncc", "uncertainty"):
        np.testing.assert_allclose(getattr(on_gpu, name), getattr(on_cpu, name), rtol=0, atol=0.001)


small = st.floats(-0.03, 0.03)
shifts = st.floats(-8, 8)


@settings(max_examples=8, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.tuples(small, small, small, small), st.tuples(shifts, shifts), st.integers(7, 21), st.integers(1, 2))
def test_any_small_affine_motion(device, gradient, shift, radius, order):
    motion = affine(np.eye(2) + np.reshape(gradient, (2, 2)), shift, (45, 40))
    field = sf.dic.correlate(*speckle_pair((83, 91), motion, size=6), radius=radius, order=order, step=9)
    assert_measures(field, motion, 0.02)
