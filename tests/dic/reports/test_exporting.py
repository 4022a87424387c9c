import csv
import dataclasses
import errno
import json
import tracemalloc

import cv2
import numpy as np
import pytest
from matplotlib import colormaps
from PIL import Image

import surefoot as sf
from surefoot.dic import formats
from surefoot.dic.reports.exporting import export, files_of
from surefoot.dic.sequences.series import Series
from surefoot.dic.settings.model import Load, Segment
from tests.dic.long_series import Photographed, long_series
from tests.dic.series import exact_series

GAUGE = Segment("gauge", (50, 60), (150, 60))


def stretch(x, y, frame):
    return 0.1 * frame * x, -0.01 * frame * y


def frames_of(path):
    """As RGB, with the seconds that each lasts."""
    if path.suffix == ".gif":
        with Image.open(path) as movie:
            for index in range(movie.n_frames):
                movie.seek(index)
                yield np.array(movie.convert("RGB")), movie.info["duration"] / 1000
    else:
        movie = cv2.VideoCapture(str(path))
        while (frame := movie.read()[1]) is not None:
            yield frame[..., ::-1], 1 / movie.get(cv2.CAP_PROP_FPS)
        movie.release()


def painted(frame, share):
    """Where the map, not the colour bar, has that colour."""
    return (np.abs(frame[:, :-140] - np.array(colormaps["viridis"](share, bytes=True)[:3], int)) < 12).all(axis=2)


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("name", ["é 100%d.MP4", "é.gif"])
@pytest.mark.parametrize("shape", [(121, 203), (203, 57)])
def test_a_movie_keeps_its_colours_fixed(tmp_path, name, shape):
    export(exact_series(stretch, 4, shape=shape, unreadable=[1]), tmp_path / name, quantity="exx", fps=5)
    (tmp_path / name).rename(path := tmp_path / f"plain{name[-4:].lower()}")
    frames, seconds = zip(*frames_of(path), strict=True)
    assert seconds == pytest.approx([0.2] * 4)
    areas = [painted(frames[index], share).mean() for index, share in [(0, 0.0), (2, 0.22 / 0.345), (3, 1.0)]]
    assert min(areas) > 0.1
    assert areas == pytest.approx([areas[0]] * 3, rel=0.03)  # on the first frame, since there are no files
    assert not any(painted(frames[1], share).any() for share in (0.0, 0.3, 1.0))
    bar = frames[3][50:-50, -118].astype(int)
    assert bar[0, 0] > 230 > 80 > bar[-1, 0]


def test_a_movie_moves_with_the_specimen(tmp_path):
    series = exact_series(lambda x, y, frame: (frame * x, 0), 2, shape=(120, 400), status=lambda x, y, frame: x > 110)
    export(Photographed(series.header, series.storage), tmp_path / "a.gif", quantity="exx", limits=(0, 300))
    (first, _), (last, _) = frames_of(tmp_path / "a.gif")
    before, after = (cv2.boundingRect(mask.astype("u1")) for mask in (painted(first, 0.0), painted(last, 0.5)))
    zoom = before[2] / 100  # The cells reach from 12.5 to 112.5, and then from 25 to 225.
    assert np.subtract(after, before) == pytest.approx([12.5 * zoom, 0, 100 * zoom, 0], abs=3)
    left, top, width, height = after
    assert painted(last, 0.5)[top + 1 : top + height - 1, left + 1 : left + width - 1].all()


@pytest.mark.parametrize("name", ["a.gif", "a.vtk.series"])
def test_memory_is_flat(tmp_path, name):
    peaks = []
    for count in 2, 4, 20:  # The first pays for imports.
        series = long_series(count, (40, 200))
        tracemalloc.start()
        export(series, tmp_path / name)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1]


def test_progress(tmp_path):
    told = []
    with sf.using(progress=lambda *step: told.append(step)):
        export(exact_series(stretch, 2), tmp_path / "a.gif", quantity="u_relative")
    assert told == [(stage, done, 2) for stage in ("finding the range", "drawing the movie") for done in (1, 2)]


def test_curves(tmp_path):
    series = exact_series(stretch, 4, unreadable=[2], times=[0, 0.5, 1, 1.5], scale=0.1, extensometers=[GAUGE])
    export(series, tmp_path / "curves.csv")
    rows = rows_of(tmp_path / "curves.csv")
    assert [(row["frame"], row["time [s]"]) for row in rows] == [("0", "0"), ("1", "0.5"), ("2", "1"), ("3", "1.5")]
    assert float(rows[3]["extensometer gauge: length [mm]"]) == pytest.approx(13)
    assert float(rows[3]["extensometer gauge: strain [engineering]"]) == pytest.approx(0.3)
    assert rows[2]["extensometer gauge: length [mm]"] == ""
    assert rows[3]["area whole field: v [mm]"].startswith("-0.17")


def test_names_are_no_formulas(tmp_path):
    names = {"=1+1": "'=1+1", " @a": "' @a", "-5°,é": "'-5°,é", "a;+b": "a;'+b", "a\r\n=b": "a =b", "a-b": "a-b"}
    series = exact_series(stretch, len(names), extensometers=[dataclasses.replace(GAUGE, name="=a;=b")])
    export(Series(dataclasses.replace(series.header, names=list(names)), series.storage), tmp_path / "curves.csv")
    rows = rows_of(tmp_path / "curves.csv")
    assert [row["name"] for row in rows] == list(names.values())
    assert "extensometer =a;'=b: length [px]" in rows[0]


@pytest.mark.parametrize(("scale", "unit"), [(None, ""), (0.1, "_mm")])
def test_points(tmp_path, scale, unit):
    export(exact_series(stretch, 3, scale=scale), tmp_path / "points" / "f{frame}.csv")
    assert sorted(file.name for file in (tmp_path / "points").iterdir()) == ["f0000.csv", "f0001.csv", "f0002.csv"]
    row = rows_of(tmp_path / "points" / "f0002.csv")[4]
    lengths = [float(row[name + unit]) / (scale or 1) for name in ("x", "y", "u", "v", "uncertainty")]
    assert lengths == pytest.approx([35, 15, 7, -0.3, 0.01])
    assert (float(row["ux"]), float(row["exx_green"])) == pytest.approx((0.2, 0.22))


@pytest.mark.parametrize("times", [None, [0.5, 1, 4]])
def test_paraview(tmp_path, times):
    series = exact_series(stretch, 3, times=times, scale=0.1)
    export(series, path := tmp_path / "é.vtk.series")
    assert {file for file in tmp_path.rglob("*") if file.is_file()} == set(files_of(path, 3))
    files = [{"name": f"é_vtk/frame_000{n}.vtk", "time": time} for n, time in enumerate(times or range(3))]
    assert json.loads(path.read_bytes()) == {"file-series-version": "1.0", "files": files}
    data, count = (tmp_path / files[2]["name"]).read_bytes(), series.x.size
    assert b"in mm" in data[:60]
    points = np.frombuffer(data.split(b" double\n", 1)[1], ">f8", 3 * count).reshape(-1, 3)
    moves = np.frombuffer(data.split(b"displacement float\n")[1], ">f4", 3 * count).reshape(-1, 3)
    assert points[:, 0] == pytest.approx(0.1 * series.x.ravel())
    assert moves == pytest.approx(points * [0.2, -0.02, 0])


@pytest.mark.parametrize(("name", "writer"), [("a.vtk.series", "write_vtk"), ("{frame}.csv", "write_csv")])
def test_a_full_disk_leaves_the_older_export(tmp_path, monkeypatch, name, writer):
    def contents():
        return {file: file.is_file() and file.read_bytes() for file in tmp_path.rglob("*")}

    def fill_up(file, field, *_):
        file.write(b"new")
        if field.u.max() > 0:
            raise OSError(errno.ENOSPC, "No space left on device")

    export(exact_series(stretch, 2), tmp_path / name)
    before = contents()
    monkeypatch.setattr(formats, writer, fill_up)
    with pytest.raises(sf.Error, match="No space left"):
        export(exact_series(stretch, 3), tmp_path / name)
    assert contents() == before


def test_inputs_are_spared(tmp_path):
    for name in "log.csv", "test.mp4":
        (tmp_path / name).write_text("precious")
    series = exact_series(stretch, 2, load=Load(tmp_path / "log.csv", 2, "N", 1, "x", number_column=1))
    series = Series(dataclasses.replace(series.header, source=str(tmp_path / "test.mp4")), series.storage)
    for name in "log.csv", "test.mp4":
        with pytest.raises(sf.InputError, match="one of the inputs"):
            export(series, tmp_path / name)
        assert (tmp_path / name).read_text() == "precious"


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.avi", {}, r"one of \.mp4, \.gif, \.csv, \.vtk\.series"),
        ("{frame}.gif", {}, "only into a CSV file's own name"),
        ("{frame}/a.csv", {}, "only into a CSV file's own name"),
        ("none/a.gif", {}, "there is no folder"),
        ("a.gif", {"quantity": "strain"}, "choose from 'exx'"),
        ("a.gif", {"limits": (1, 1)}, "the lower one first"),
        ("a.gif", {"limits": 5}, "two numbers"),
        ("a.gif", {"fps": 0}, "fps is 0"),
        ("a.vtk.series", {}, "frames 1 and 2 are both at 1 s"),
    ],
)
def test_refusals(tmp_path, name, options, message):
    with pytest.raises(sf.InputError, match=message):
        export(exact_series(stretch, 3, times=[0, 1, 1]), tmp_path / name, **options)
    assert not list(tmp_path.iterdir())
