"""Finding the initial linear part of curves whose modulus is known."""

import numpy as np
import pytest

from surefoot.dic.gauges import moduli

E, YIELD = 2000, 0.02
NOISE = 0.01 * 2**0.5 / 500  # 0.01 pixels at both ends of an extensometer


def ramp(elastic=30):
    return np.r_[np.linspace(0, YIELD, elastic + 1), np.linspace(YIELD, 1, 200 - elastic)[1:]]


def stress_at(strain, hardening=0.02):
    return E * (np.minimum(strain, YIELD) + hardening * np.maximum(strain - YIELD, 0))


def fit(stress, strain, limits=None, seed=0, noise=NOISE):
    scatter = np.random.default_rng(seed).normal(0, noise, (2, len(strain)))
    return moduli.fit(stress, strain + scatter[0], -0.3 * strain + scatter[1], limits)


STRAIN, STRESS = ramp(), stress_at(ramp())
BACK = np.linspace(0, 0.015, 40)
CURVES = {
    "20 elastic frames": (stress_at(ramp(20)), ramp(20)),
    "40 elastic frames": (stress_at(ramp(40)), ramp(40)),
    "5 elastic frames": (stress_at(ramp(5)), ramp(5)),
    "plateau": (stress_at(STRAIN, 0), STRAIN),
    "slight knee": (stress_at(STRAIN, 0.9), STRAIN),
    "necking": (STRESS - 90 * np.maximum(STRAIN - 0.4, 0), STRAIN),
    "densification": (STRESS + 5 * E * np.maximum(STRAIN - 0.5, 0) ** 2, STRAIN),
    "gradual yield": (STRESS, STRESS / E + 0.002 * (STRESS / 50) ** 13),
    "toe": (STRESS, STRAIN + 0.005 * (1 - np.clip(1 - STRESS / 10, 0, 1) ** 2)),
    "slack": (np.r_[np.zeros(20), STRESS], np.r_[np.linspace(0, 0.01, 20), STRAIN + 0.01]),
    "preload": (STRESS[8:], STRAIN[8:] - STRAIN[8]),
    "rest": (np.r_[np.random.default_rng(0).normal(0, 0.02, 80), STRESS], np.r_[np.zeros(80), STRAIN]),
    "unloading": (np.r_[STRESS, STRESS[-1] - 2 * E * BACK], np.r_[STRAIN, 1 - BACK]),
    "compression": (-STRESS, -STRAIN),
    "brittle": (np.r_[E * np.linspace(0, 0.01, 2000), 0, 0], np.r_[np.linspace(0, 0.01, 2000), 0.1, np.nan]),
    "late log": (np.where(np.arange(200) < 9, np.nan, STRESS), STRAIN),
}


def test_the_ripple_of_interpolation_is_no_bend():
    """A short gauge whose end moves through 1.5 pixels, with a bias that repeats each pixel."""
    strain = np.r_[np.linspace(0, 0.005, 31), np.linspace(0.005, 1, 170)[1:]]
    stress, measured = (
        70_000 * np.minimum(strain, 0.005) + 100 * strain,
        strain + 0.005 / 300 * np.sin(600 * np.pi * strain),
    )
    assert moduli.fit(stress, measured, -0.3 * strain, None, 300).modulus == pytest.approx(70_100, rel=0.005)


@pytest.mark.parametrize("name", CURVES)
def test_the_modulus_is_within_one_percent(name):
    for seed in range(5):
        found = fit(*CURVES[name], seed=seed)
        assert found.modulus == pytest.approx(E, rel=0.01), found
        assert found.poisson == pytest.approx(0.3, abs=0.01)


def test_the_range_is_reported():
    found = fit(STRESS + 5, STRAIN, (34, 10), noise=0)
    assert found.frames.tolist() == list(range(4, 22))
    assert found.stress_range == pytest.approx(STRESS[[4, 21]] + 5)
    assert found.strain_range == pytest.approx(STRAIN[[4, 21]])
    assert found.intercept == pytest.approx(5)
    assert "2000 ±" in str(found) and "18 frames from 4 to 21" in str(found)


@pytest.mark.parametrize("limits", [(5, 30), (-30, -5)])
def test_a_given_range_takes_the_first_loading_with_either_sign(limits):
    stress, strain = CURVES["unloading"]
    assert fit(-stress, -strain, limits, noise=0).modulus == pytest.approx(E)


@pytest.mark.parametrize(
    ("stress", "strain", "limits", "reason"),
    [
        (stress_at(ramp(2)), ramp(2), None, "too few frames"),
        (stress_at(np.linspace(0, 9, 200)), np.linspace(0, 9, 200), None, "too few frames"),
        (np.where(np.arange(200) < 35, np.nan, STRESS), STRAIN, None, "starts only at frame 35"),
        (0 * STRESS, STRAIN, None, "rising load"),
        (np.nan * STRESS, STRAIN, None, "only 0 frames"),
        (STRESS, 0 * STRAIN, None, "above its noise"),
        (STRESS, STRAIN, (1, 2), "widen fit_stress"),
    ],
)
def test_too_little_to_fit(stress, strain, limits, reason):
    found = fit(stress, strain, limits)
    assert reason in found.reason
    assert np.isnan([found.modulus, found.poisson, *found.stress_range]).all() and not found.frames.size
