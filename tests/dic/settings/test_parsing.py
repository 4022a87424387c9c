"""Settings to TOML and back, and TOML as people type it."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import surefoot as sf
from surefoot.dic.settings.model import Area, Load, Probe, Region, Segment, Settings


def everything(folder):
    region = Region([(0, 1, 20.5, 30)], [np.random.default_rng(0).random((40, 2))], [[(1, 1), (2, 1), (1, 2)]])
    return Settings(
        radius=21,
        tolerance=1e-5,
        measure="hencky",
        scale=1 / 3,
        times=np.arange(300) * 0.1,
        region=replace(region, mask=folder / "é [1]" / "it's.png"),
        extensometers=[
            Segment('the "long" one\'s \\t # ε 🙂', (0, 0), (100.25, 1e-7)),
            Segment("10.0, b", (1, 1), (9, 9)),
        ],
        probes=[Probe("Maß", (-1, 10.0))],
        lines=[Segment("[region]", (0, 0), (0, 5))],
        areas=[Area("a", region), Area("all", Region())],
        load=Load(folder.parent / "log.csv", "1", "lbf", 2.5, "y", None, 3, -0.0, (1, 20), "ms", "10.0, b"),
    )


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "test.toml").write_bytes(text.encode(encoding))
    return Settings.from_file(tmp_path / "test.toml")


def test_round_trips(tmp_path):
    for settings in Settings(), Settings(region=Region(), frame_rate=30), everything(tmp_path):
        assert Settings.from_toml(settings.to_toml()) == settings
        settings.save(tmp_path / "test.toml")
        assert Settings.from_file(tmp_path / "test.toml") == settings


def test_a_saved_file_moves_with_its_folder(tmp_path):
    (tmp_path / "old").mkdir()
    Settings(region=Region(mask=tmp_path / "old/mask.png")).save(tmp_path / "old/test.toml")
    (tmp_path / "old").rename(tmp_path / "new")
    assert Settings.from_file(tmp_path / "new/test.toml").region.mask == tmp_path / "new/mask.png"


def test_tables_can_be_pasted_at_the_end(tmp_path):
    settings = replace(everything(tmp_path), region=None)
    pasted = "[region]\nrectangles = [[1, 2, 3, 4]]\n[[extensometer]]\nstart = [1, 2]\nend = [3, 4]\n"
    more = (*settings.extensometers, Segment("extensometer 3", (1, 2), (3, 4)))
    assert Settings.from_toml(settings.to_toml() + pasted) == replace(settings, region=(1, 2, 3, 4), extensometers=more)


def test_the_manuals_examples(tmp_path):
    page = (Path(__file__).parents[3] / "docs/test-settings.md").read_text("utf-8")
    whole, times = re.findall(r"```toml\n(.*?)```", page, re.DOTALL)
    assert read(tmp_path, whole).load.file == tmp_path / "machine.csv"
    (tmp_path / "camera.csv").write_text("Count,Time_0\n0,0\n1,250\n")
    assert read(tmp_path, times).times == (0, 0.25)
    with pytest.raises(sf.InputError, match="only Settings"):
        Settings.from_toml(times)


@pytest.mark.parametrize("name", [r"'masks\top.png'", r'"masks\\top.png"', '"masks/top.png"'])
def test_as_windows_saves_it(tmp_path, name):
    assert read(tmp_path, f"[region]\r\nmask = {name}\r\n", "utf-8-sig").region.mask == tmp_path / "masks/top.png"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("raduis = 9", "did you mean radius"),
        ("Scale = 1", "did you mean scale"),
        ("fps = 9", "did you mean frame_rate"),
        ("banana = 1", "choose from radius, step"),
        ("[settings]\nradius = 9", r"no table \[settings\]"),
        ("[[extensometers]]\nstart = [1, 2]", r"did you mean \[\[extensometer\]\]"),
        ("[region]\nscale = 0.1", r"scale is under \[region\], but belongs above the first"),
        ("[region]\npolygon = []", "did you mean polygons"),
        ("mask = 'a.png'", r"belongs under \[region\]"),
        ("cross-section = 1", r"cross_section, which belongs under \[load\]"),
        ("[region]\n[region]\n", "delete the older one"),
        ("[probe]\nat = [1, 2]\n[probe]\n", r"start each with \[\[probe\]\]"),
        ("step = 1\nstep = 2\n", "each key once"),
        ("step =\u00a05", "no-break space"),
        ("scale = 0,02", "decimals with a point"),
        ("measure = “green”", "straight quotes"),
        ('[region]\nmask = "C:\\Users\\a.png"', "single quotes"),
        ('[region]\nmask = "masks\\new\\top.png"', "taken for an escape.*single quotes"),
        ("[load]\nfile = 'a.csv'\ncolumn = 2\naxis = 'x'", r"in \[load\], there is no unit and no cross_section"),
        ("[[line]]\nname = 'a'\nstart = [1]\nend = [1, 2]", r"in \[\[line\]\] 'a', start is \[1\]"),
        ("times = 'camera.csv'", r"write one line \[times\]"),
    ],
)
def test_mistakes_name_their_cure(tmp_path, text, message):
    with pytest.raises(sf.InputError, match=rf"test\.toml: .*{message}"):
        read(tmp_path, text)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_other_encodings(tmp_path, encoding):
    with pytest.raises(sf.InputError, match="encoding UTF-8"):
        read(tmp_path, "# Maßstab", encoding)
