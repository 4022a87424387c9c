"""Settings are checked and normalised when they are made."""

from pathlib import Path

import numpy as np
import pytest

import surefoot as sf
from surefoot.dic.settings.model import Area, Load, Probe, Region, Segment, Settings

LOAD = {"file": "log.csv", "column": "Load", "unit": "kN", "cross_section": 10, "axis": "x"}


def test_values_take_one_form():
    loose = Settings(
        radius=np.int64(9), window=7.0, region=[1, 2, 30, 40], times=np.arange(3), probes=[Probe("a", [1, 2])]
    )
    strict = Settings(
        radius=9,
        window=7,
        region=Region(((1.0, 2.0, 30.0, 40.0),)),
        times=(0.0, 1.0, 2.0),
        probes=(Probe("a", (1, 2)),),
    )
    assert repr(loose) == repr(strict)
    assert hash(loose) == hash(strict)


def test_paths_keep_their_meaning_in_another_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Region(mask="mask.png").mask == Path.cwd() / "mask.png"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"radius": 2}, "radius is 2: .* 3 to 100"),
        ({"order": None}, "order is None"),
        ({"step": True}, "step is True"),
        ({"window": 4}, "must be odd"),
        ({"max_jump": 0.05}, "0.1 to 1000"),
        ({"scale": 0}, "mm a pixel"),
        ({"scale": float("nan")}, "is nan"),
        ({"measure": "true"}, "'hencky'"),
        ({"times": [0, 2, 1]}, "goes back from 2.0 to 1.0 at frame 2"),
        ({"times": [0, 1], "frame_rate": 2}, "keep one"),
        ({"region": "mask.png"}, r"Region\(mask="),
        ({"region": (5, 5, 1, 9)}, "top left corner"),
        ({"extensometers": [((0, 0), (9, 9))]}, "Segment"),
        ({"probes": [Probe("a", (1, 1)), Probe("a", (2, 2))]}, "2 probes are named 'a'"),
        ({"load": "log.csv"}, "Load"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(sf.InputError, match=message):
        Settings(**options)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Segment("a", (1, 1), (1, 1)), "apart"),
        (lambda: Probe("a", (1, 2, 3)), r"\[x, y\]"),
        (lambda: Probe("two\nlines", (1, 2)), "one line"),
        (lambda: Area("a", None), "Region"),
        (lambda: Region(rectangles=[1, 2, 3, 4]), "list of rectangles"),
        (lambda: Region(holes=[(0, 0), (9, 0), (0, 9)]), "list of polygons"),
        (lambda: Load(**LOAD), "either number_column"),
        (lambda: Load(**LOAD, number_column=1, time_column=2), "either number_column"),
        (lambda: Load(**LOAD, time_column="Time"), "needs clock_offset"),
        (lambda: Load(**LOAD, number_column=1, clock_offset=0), "go with time_column"),
        (lambda: Load(**LOAD, number_column=0), "counted from 1"),
        (lambda: Load(**LOAD | {"unit": "MPa"}, number_column=1), "'kN'"),
        (lambda: Load(**LOAD, number_column=1, fit_stress=(5, 5)), "two different"),
    ],
)
def test_bad_parts(make, message):
    with pytest.raises(sf.InputError, match=message):
        make()
