import base64
import zlib

import numpy as np
import pytest

import surefoot as sf
from surefoot.dic.reports import packing, thinning
from surefoot.dic.reports.charts import Charts
from surefoot.dic.reports.pictures import Pictures, as_jpeg
from surefoot.dic.reports.reporting import report
from surefoot.dic.settings.model import Load, Probe
from surefoot.dic.status import Status
from tests.dic.long_series import long_series
from tests.dic.series import exact_series


def shift(x, y, frame):
    return 0.1 * frame, 0


def test_small_strains_survive_beside_a_large_one():
    values = np.array([1e-3, 1.1e-3, np.nan, 1.5, -np.inf], np.float32)
    codes, low, step = packing.quantised(values, 1e-5)
    assert (codes == 0).tolist() == [False, False, True, False, True]
    assert (low + (codes[[0, 1, 3]] - 1) * step) == pytest.approx(values[[0, 1, 3]], abs=1.2e-5)


def test_codes_are_packed_without_loss():
    codes = np.random.default_rng(0).choice(np.array([0, 1, 2, 32767, 32768, 65535], np.uint16), (2, 9, 7))
    low, high = np.frombuffer(zlib.decompress(base64.b64decode(packing.packed_codes(codes))), "u1").reshape(2, -1)
    folded = low + 256 * high.astype(int)
    assert np.array_equal(np.cumsum((folded >> 1) ^ -(folded & 1)) % 65536, codes.ravel())


@pytest.mark.parametrize("shape", [(40, 50), (1, 2000)])
@pytest.mark.parametrize("count", [2, 3, 90, 3000])
def test_frames_fit_their_room(shape, count):
    kept = thinning.thinned(long_series(count, shape, noise=100), 100_000, lambda index: None)
    assert 30_000 < sum(len(text) for frame in kept.frames.values() for text in frame.values()) <= 100_000
    shown = list(kept.frames)
    assert (shown[0], shown[-1]) == (0, count - 1)
    assert np.ptp(np.diff(shown)) <= 1


def test_what_fits_is_not_thinned():
    kept = thinning.thinned(long_series(120, (20, 30)), 10**7, lambda index: None)
    assert (kept.stride, list(kept.frames)) == (1, list(range(120)))


def test_too_many_gauges_are_left_out_with_a_note():
    probes = [Probe(f"p{index}", (20 + index, 50)) for index in range(20)]
    chart = next(
        card["u"] for card in Charts(sf.dic.readings(exact_series(shift, 3, probes=probes))).cards if "u" in card
    )
    assert (len(chart["curves"]), chart["notes"]) == (16, ["These are the first 16 of 20 probes."])


def test_pictures_of_any_type_look_alike_and_fit():
    series = exact_series(shift, 1)
    grey, shades = series.image, Pictures(series).shades(0)
    for image in grey.astype(np.uint16) * 16, grey / 255, np.dstack([grey] * 3), np.dstack([grey, 0 * grey]):
        series.image = image
        assert np.abs(Pictures(series).shades(0) - shades.astype(int)).max() <= 1
    assert 1000 < len(as_jpeg(shades, 1000, 2000)) <= 2000


def test_a_test_that_loses_every_point(tmp_path):
    report(exact_series(shift, 3, status=lambda x, y, frame: Status.POOR_MATCH * (frame > 0)), tmp_path / "a.html")
    assert (tmp_path / "a.html").stat().st_size < 6e6


def test_refusals(tmp_path):
    series = exact_series(shift, 2)
    with pytest.raises(sf.InputError, match=r"end it in one of \.html"):
        report(series, tmp_path / "test.h5")
    with pytest.raises(sf.InputError, match="series is a Field"):
        report(series[1], tmp_path / "test.html")
    assert not list(tmp_path.iterdir())


def test_a_log_that_cannot_be_read_gives_a_notice_in_place_of_its_curve(tmp_path, monkeypatch):
    series = exact_series(shift, 3, load=Load(tmp_path / "log.csv", 2, "N", 1, "x", 1), probes=[Probe("p", (50, 50))])
    packed, pack = [], packing.packed_json
    monkeypatch.setattr(packing, "packed_json", lambda content: packed.append(content) or pack(content))
    with pytest.warns(UserWarning, match="has no stress-strain curve.*no such file"):
        report(series, tmp_path / "a.html")
    notice, _, probes, _ = packed[0]["charts"]
    assert "log.csv: there is no such file" in notice[""]["notes"][0] and not notice[""]["curves"]
    assert probes["u"]["curves"][0]["y"] == pytest.approx([0, 0.1, 0.2])
    assert (tmp_path / "a.html").exists()
