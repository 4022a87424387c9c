"""From a series and a log to a stress-strain curve."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import surefoot as sf
from surefoot.dic.gauges.stresses import stress_strain
from surefoot.dic.sequences.series import Series
from surefoot.dic.settings.model import Load, Segment
from surefoot.dic.status import Status
from surefoot.dic.tensors import strain_of
from tests.dic.series import exact_series

STRAIN = np.r_[np.linspace(0, 0.04, 21), np.linspace(0.04, 0.6, 10)[1:]]
STRESS = 2000 * np.minimum(STRAIN, 0.04) + 50 * np.maximum(STRAIN - 0.04, 0)
ALONG, ACROSS = Segment("long", (32, 60), (168, 60)), Segment("wide", (100, 22), (100, 98))


def pulled(strain=STRAIN, shear=0, **settings):
    def motion(x, y, frame):
        return strain[frame] * (x - 100 + shear * y), -0.3 * strain[frame] * (y - 60)

    return exact_series(motion, len(strain), **settings)


@pytest.fixture
def logged(tmp_path):
    def write(stress=STRESS, **options):
        rows = "".join(f"{frame},{7000 + 500 * frame},{value / 80}\n" for frame, value in enumerate(stress))
        (tmp_path / "log.csv").write_text("Count,Time (ms),Load (kN)\n" + rows)
        return Load(tmp_path / "log.csv", "Load", "kN", 12.5, **{"axis": "x", "number_column": "Count"} | options)

    return write


@pytest.mark.parametrize(
    ("extensometers", "sources"),
    [
        ([], ("mean of the whole field",) * 2),
        ([ALONG], ("extensometer 'long'", "mean of the field between the ends of 'long'")),
        ([ACROSS, ALONG], ("extensometer 'long'", "extensometer 'wide'")),
        ([ACROSS], ("mean of the whole field", "extensometer 'wide'")),
    ],
)
def test_where_strain_comes_from(logged, extensometers, sources):
    found = stress_strain(pulled(extensometers=extensometers, load=logged()))
    assert (found.source, found.transverse_source) == sources
    assert_allclose([found.stress, found.strain, found.transverse], [STRESS, STRAIN, -0.3 * STRAIN], atol=1e-6)
    assert (found.modulus, found.poisson) == pytest.approx((2000, 0.3), rel=1e-5)
    assert len(found.notes) == (extensometers == [ACROSS])


@pytest.mark.parametrize("measure", ["green", "engineering", "hencky"])
def test_strain_is_engineering_whatever_is_stored(logged, measure):
    series = pulled(shear=0.5)
    for frame in series.storage._frames:
        frame.strain[...] = strain_of(frame.values[[1, 2, 4, 5]].astype(float), measure)
    series = Series(replace(series.header, settings=replace(series.settings, measure=measure)), series.storage)
    found = stress_strain(series, logged())
    assert_allclose([found.strain, found.transverse], [STRAIN, np.hypot(STRAIN / 2, 1 - 0.3 * STRAIN) - 1], atol=1e-6)


def test_a_vertical_test_joined_by_time(logged):
    series = exact_series(
        lambda x, y, frame: (-0.3 * STRAIN[frame] * x, STRAIN[frame] * y),
        30,
        times=np.arange(30) / 2,
        extensometers=[ALONG, ACROSS],
    )
    load = logged(STRESS[:-2], axis="y", number_column=None, time_column="Time", clock_offset=7)
    found = stress_strain(series, load)
    assert (found.modulus, found.poisson) == pytest.approx((2000, 0.3), rel=1e-5)
    assert found.notes == ("the log has no load for 2 frames, of which the first is 28",)
    with pytest.raises(sf.InputError, match="frame_rate or times"):
        stress_strain(pulled(), load)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("fit_stress", [None, (10, 60)])
def test_compression_with_either_sign_of_load(logged, sign, fit_stress):
    found = stress_strain(pulled(-STRAIN), logged(sign * STRESS), fit_stress=fit_stress)
    assert_allclose([found.stress, found.load], [-STRESS, sign * STRESS / 80])
    assert (found.modulus, found.poisson) == pytest.approx((2000, 0.3), rel=1e-5)
    assert len(found.notes) == (sign == 1)


def test_the_wrong_axis_gives_no_modulus(logged):
    assert "check the axis" in stress_strain(pulled(), logged(axis="y")).fit.reason


def test_choosing_the_gauge(logged):
    series = pulled(extensometers=[ALONG, ACROSS, Segment("leaning", (30, 50), (170, 62))])
    assert "5° off" in stress_strain(series, logged(extensometer="leaning")).notes[0]
    assert stress_strain(series, logged(), extensometer=replace(ALONG, name="new")).source == "extensometer 'new'"
    assert stress_strain(series, logged(), region=(50, 50, 90, 90)).source == "mean of the region"
    for name, message in ("wide", "90° off the load's axis"), ("lang", "'long', 'wide'"):
        with pytest.raises(sf.InputError, match=message):
            stress_strain(series, logged(), extensometer=name)
    with pytest.raises(sf.InputError, match=r"add \[load\]"):
        stress_strain(series)


def test_doubts_are_noted(logged):
    series = pulled(status=lambda x, y, frame: Status.POOR_MATCH * (abs(x - 100) < 20) * (frame >= 25))
    changing, bent = stress_strain(series, logged(), fit_stress=(0, 200)).notes
    assert "changing set of points" in changing and "first is 25" in changing
    assert "slope changes" in bent


def test_two_hundred_noisy_frames_to_twice_the_length(logged):
    strain = np.r_[np.linspace(0, 0.04, 21), np.linspace(0.04, 1, 180)[1:]]
    series, random = pulled(strain, step=10, extensometers=[ALONG]), np.random.default_rng(0)
    for frame in series.storage._frames[1:]:
        frame.values[[0, 3]] += random.normal(0, 0.01, (2, 1, series.x.shape[1]))
    found = stress_strain(
        series, logged(2000 * np.minimum(strain, 0.04) + 40 * np.sin(3 * np.maximum(strain - 0.04, 0)))
    )
    assert found.modulus == pytest.approx(2000, rel=0.01)
    assert found.strain[-1] == pytest.approx(1, rel=0.002)


def test_a_hole_in_the_log_is_named(tmp_path):
    (tmp_path / "log.csv").write_text("Time,Load\n" + "".join(f"{t},{t}\n" for t in np.r_[0:20:0.5, 27:30:0.5]))
    load = Load(tmp_path / "log.csv", "Load", "N", 1, "x", time_column="Time", clock_offset=0)
    found = stress_strain(pulled(times=np.arange(30)), load)
    assert np.flatnonzero(np.isnan(found.stress)).tolist() == list(range(20, 27))
    assert found.notes[1] == "the log has no rows between 19.5 and 27 s on its clock"


def test_compression_starts_at_a_zero_without_a_sign(logged):
    assert ": 0 to -" in str(stress_strain(pulled(-STRAIN), logged(-STRESS), fit_stress=(0, 60)).fit)


@pytest.mark.parametrize("rows", [200, 130])
def test_the_edges_of_a_specimen_with_no_region_do_not_spoil_poissons_ratio(logged, rows):
    def pull(x, y, frame):
        return 0.001 * frame * (x - 130), -0.0003 * frame * (y - rows / 2)

    frames = sf.dic.synthesize((rows, 260), pull, frames=8, noise=1, specimen=lambda x, y: abs(y - rows / 2) < 45)
    gauge = Segment("long", (40, rows / 2), (220, rows / 2))
    found = stress_strain(sf.dic.track(frames), logged(2.0 * np.arange(8)), extensometer=gauge)
    assert found.poisson == pytest.approx(0.3, abs=0.015)
