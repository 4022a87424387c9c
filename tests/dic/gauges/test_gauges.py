"""Gauges on series that are formulas."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import surefoot as sf
from surefoot.dic.gauges import passes
from surefoot.dic.gauges.areas import area_average
from surefoot.dic.gauges.extensometers import extensometer
from surefoot.dic.gauges.probes import line_probe, probe
from surefoot.dic.gauges.readings import readings
from surefoot.dic.gauges.rigid import remove_rigid_motion
from surefoot.dic.sequences.series import Series
from surefoot.dic.settings.model import Area, Load, Probe, Region, Segment
from surefoot.dic.status import Status
from tests.dic.series import exact_series

FRAMES = np.arange(5)


def stretch(x, y, frame):
    return 0.1 * frame * (x - 100), -0.03 * frame * (y - 60)


def tumbling(x, y, frame):
    u, v = stretch(x, y, frame)
    moved = (x + u + 1j * (y + v)) * np.exp(1j * frame * np.pi / 3) + frame * (7 - 3j)
    return moved.real - x, moved.imag - y


def lost(where, status=Status.POOR_MATCH):
    return lambda x, y, frame: status * (where(x, y) & (frame == 2))


@pytest.mark.parametrize("motion", [stretch, tumbling])
@pytest.mark.parametrize(("scale", "unit"), [(None, "px"), (0.02, "mm")])
def test_extensometer(motion, scale, unit):
    found = extensometer(exact_series(motion, 5, scale=scale), (31.3, 42.7), (180, 100))
    length = np.hypot(148.7 * (1 + 0.1 * FRAMES), 57.3 * (1 - 0.03 * FRAMES)) * (scale or 1)
    assert found.unit == unit
    assert_allclose([found.length, found.elongation], [length, length - length[0]], atol=1e-6 * length[0])
    assert_allclose(found.strain, length / length[0] - 1, atol=1e-6)


def test_a_curved_field_is_exact_between_points():
    series = exact_series(lambda x, y, frame: (frame * 1e-3 * x * x, frame * 1e-3 * x * y), 2, step=20)
    found = probe(series, (43.3, 61.1))
    assert_allclose([found.u[1], found.v[1]], [1e-3 * 43.3**2, 1e-3 * 43.3 * 61.1], atol=1e-6)


def test_an_end_outlasts_a_far_corner_but_not_its_near_one():
    series = exact_series(tumbling, 5, status=lost(lambda x, y: (x == 50) & (y == 50)), unreadable=[4])
    assert_allclose(extensometer(series, (53, 53), (150, 53)).strain, [0, 0.1, 0.2, 0.3, np.nan], atol=1e-6)
    assert_allclose(extensometer(series, (51, 51), (150, 51)).strain, [0, 0.1, np.nan, 0.3, np.nan], atol=1e-6)


def test_a_corner_does_not_speak_beyond_its_subset():
    series = exact_series(stretch, 3, step=40, status=lost(lambda x, y: x == 95))
    assert_allclose([probe(series, (x, 55)).u[2] for x in (65, 73)], [-7, np.nan], atol=1e-5)


def test_nothing_is_interpolated_across_a_crack():
    series = exact_series(lambda x, y, frame: (frame * (x > 102.0), 0 * y), 3)
    assert_array_equal(probe(series, (101, 50)).u, [0, np.nan, np.nan])
    assert_array_equal(extensometer(series, (100, 52), (105, 52)).elongation, [0, 1, 2])
    marked = exact_series(stretch, 3, status=lost(lambda x, y: x == 105, Status.CRACK))
    assert np.isnan(probe(marked, (101, 50)).u).tolist() == [False, False, True]


def test_places_off_the_measured_region():
    series = exact_series(stretch, 2, status=lambda x, y, frame: Status.MASKED * (x > 150))
    with pytest.raises(sf.InputError, match=r"end of 'extensometer', at \(160, 50\), is off the measured .* masked"):
        extensometer(series, (50, 50), (160, 50))
    with pytest.raises(sf.InputError, match=r"from \(15, 15\) to \(180, 100\)"):
        probe(series, (50, 110))
    with pytest.raises(sf.InputError, match="off the measured region"):
        line_probe(series, (160, 20), (170, 90))
    with pytest.raises(sf.InputError, match="holds no point"):
        area_average(series, (51, 51, 54, 54))
    with pytest.raises(sf.InputError, match="is a Field"):
        probe(series[1], (50, 50))
    with pytest.raises(sf.InputError, match="off the measured region"):
        probe(
            Series(replace(series.header, mask=Region([(0, 0, 51, 99)]).to_mask((120, 200))), series.storage), (53, 50)
        )


def test_probe():
    found = probe(exact_series(stretch, 5, scale=0.5), (120.5, 33.3))
    green = ((1 + 0.1 * FRAMES) ** 2 - 1) / 2
    assert (found.unit, found.measure) == ("mm", "green")
    assert_allclose([found.u, found.ux, found.exx, found.e1], [1.025 * FRAMES, 0.1 * FRAMES, green, green], atol=1e-6)
    assert_allclose([found.uncertainty, found.zncc], [[0.005] * 5, [0.99] * 5], atol=1e-6)


def test_angles_do_not_cancel_where_they_wrap():
    series = exact_series(lambda x, y, frame: (1e-6 * frame * (x - 102.5) * y, 0.1 * frame * y), 2)
    for found in probe(series, (102.5, 50)), area_average(series, (100, 20, 105, 90)):
        assert abs(found.angle[1]) == pytest.approx(np.pi / 2, abs=1e-4)


def test_a_line_over_a_hole():
    series = exact_series(stretch, 5, scale=2, status=lambda x, y, frame: Status.MASKED * (abs(x - 100) < 12))
    found = line_probe(series, (21, 52), (171, 52))
    assert_allclose(found.distance, np.arange(31) * 10)
    expected = 2 * stretch(found.x, 52, FRAMES[:, None])[0]
    assert_allclose(found.u, np.where(abs(found.x - 100) < 12, np.nan, expected), atol=1e-5)


def test_an_average_says_what_share_it_is_of(monkeypatch):
    monkeypatch.setattr(passes, "BLOCK_POINTS", 50)
    series = exact_series(stretch, 5, status=lost(lambda x, y: x > 110), unreadable=[3])
    found = area_average(series, (105, 50, 120, 70))
    assert found.count == 20
    assert_array_equal(found.share, [1, 1, 0.5, 0, 1])
    assert_allclose(found.u, [0, 1.25, 1.5, np.nan, 5], atol=1e-6)
    assert area_average(series).count == series.x.size


def test_rigid_motion_is_removed_at_any_angle():
    series = exact_series(tumbling, 5, status=lost(lambda x, y: abs(x - 97.5) > 50), unreadable=[1])
    steady = remove_rigid_motion(series)
    for frame in FRAMES:
        field, alone = steady[frame], remove_rigid_motion(series[frame])
        expected = {
            "u": 0.1 * (series.x - 97.5),
            "v": -0.03 * (series.y - 57.5),
            "ux": 0.1,
            "vy": -0.03,
            "uy": 0,
            "vx": 0,
        }
        for name, values in expected.items():
            assert_allclose(getattr(field, name), np.where(field.valid, frame * values, np.nan), atol=1e-4)
            assert_array_equal(getattr(alone, name), getattr(field, name))
        assert_array_equal(field.saved_strain.exx, series[frame].saved_strain.exx)
    assert_array_equal(steady.read("v", [4], np.s_[2:9:3, 5:7])[0], steady[4].v[2:9:3, 5:7])


def test_rigid_motion_of_a_field_on_any_device(device):
    image = exact_series(stretch, 1).image
    field = remove_rigid_motion(sf.dic.correlate(image, np.roll(image, 2, axis=1), points=[(50, 50), (90, 70)]))
    assert_allclose([field.u, field.v], 0, atol=1e-3)


def test_readings_take_one_pass(tmp_path, monkeypatch):
    (tmp_path / "log.csv").write_text("n,F\n" + "".join(f"{frame},{frame}\n" for frame in FRAMES))
    series = exact_series(
        stretch,
        5,
        times=FRAMES / 2,
        scale=0.1,
        extensometers=[Segment("=long", (50, 60), (150, 60))],
        probes=[Probe("p", (110, 50))],
        lines=[Segment("l", (20, 20), (90, 90))],
        load=Load(tmp_path / "log.csv", "F", "kN", 10, "x", "n"),
    )
    asked, read = [], series.read
    monkeypatch.setattr(
        series, "read", lambda name, frames, box=None: asked.append((name, frames)) or read(name, frames, box)
    )
    found = readings(series)
    assert sum(name == "u" and frames.stop > 1 for name, frames in asked) == 1
    assert found.stress_strain.modulus == pytest.approx(1000)
    assert_array_equal(found.lines["l"].v, line_probe(series, (20, 20), (90, 90)).v)
    table = found.table()
    assert all(heading[0].isalpha() and len(column) == 5 for heading, column in table.items())
    for heading, slope in {
        "time [s]": 0.5,
        "load [kN]": 1,
        "stress [MPa]": 100,
        "transverse strain [engineering]": -0.03,
        "extensometer =long: elongation [mm]": 1,
        "probe p: u [mm]": 0.1,
        "area whole field: u [mm]": -0.025,
    }.items():
        assert_allclose(table[heading], slope * FRAMES, atol=1e-6)


def test_a_small_gauge_reads_small_boxes(monkeypatch):
    series = exact_series(
        stretch, 3, areas=[Area("a", (50, 50, 55, 55))], extensometers=[Segment("e", (21, 21), (171, 91))]
    )
    sizes, read = [], series.read

    def counted(name, frames, box=None):
        values = read(name, frames, box)
        sizes.append(values[0].size if len(values) > 1 else 0)
        return values

    monkeypatch.setattr(series, "read", counted)
    assert list(readings(series).areas) == ["a"]
    assert max(sizes) == 4
