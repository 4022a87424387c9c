"""Logs in the layouts of testing machines and cameras."""

import numpy as np
import pytest

import surefoot as sf
from surefoot.io.loads import by_number, by_time, read_times

ROWS = [("0.0", "0.5"), ("0.5", "600.25"), ("1.0", "1200.5"), ("1.5", "900.0")]
LOADS = [0.5, 600.25, 1200.5, 900]


def rows(form, mark=".", part=slice(None)):
    return "".join(form.format(*(cell.replace(".", mark) for cell in row)) + "\n" for row in ROWS[part])


MTS_BLOCK = "\nData Acquisition\t\t\tTime:\t1.2\tSec\t1/2/2025 3:04:05 PM\nTime\tAxial Displacement\tLoad\nSec\tmm\tN\n"
LAYOUTS = {  # Time and Load are the first and the third column that have numbers.
    "plain": "Time,Extension,Load\n" + rows("{},0.1,{}"),
    "bluehill": 'Specimen properties : Width,"12.5",mm\nMaximum Load : Load,"1200.5",N\n\n'
    "Time,Extension,Load\n(s),(mm),(N)\n" + rows('"{}","0.1","{}"').replace("1200", "1,200"),
    "bluehill universal": 'Results Table 1\n,Load,Time\n,(kN),(min)\n"1","1.2","0.02"\n\n'
    ",Time,Displacement,Load\n,(s),(mm),(N)\n" + rows(',"{}","0.1","{}"') + "\n",
    "testxpert": 'Probenbreite   12,5 mm\n"Prüfer";"Müller"\n"Time";"Weg";"Load"\n"s";"µm";"N"\n'
    + rows("{};1,5e-003;{}", ","),
    "mts": "MTS793|MPT|ENU|1|2|.|/|:|1|0|0|A\n" + MTS_BLOCK + rows("{}\t0.1\t{}", part=slice(2))
    + MTS_BLOCK + rows("{}\t0.1\t{}", part=slice(2, 4)),
    "trapezium": '"1 _ 1",,\n"Time","Stroke","Load"\n"sec","mm","N"\n' + rows('"{}","0,1","{}"', ","),
    "units in headings": "Time [s];Weg [mm];Load / N;\n;;;\n" + rows("{};0,1;{};\n", ","),
    "spaces": "# Time (s)  Extension (mm)  Load (N)\n" + rows("  {}   0.1   {}"),
    "footer": "Time sec,Extension mm,Load N\n" + rows("{},0.1,{}") + "2.0,0.1,\n\nMax,0.1,1200.5\nEnd of test\n",
    "empty cells": "Time,Extension,Load\n0.0,,0.5\n0.2,0.1,N/A\n" + rows("{},0.1,{}", part=slice(1, 4)),
}  # fmt: skip


@pytest.fixture
def log(tmp_path):
    def write(text, encoding="cp1252"):
        (tmp_path / "log.csv").write_bytes(text.replace("\n", "\r\n").encode(encoding))
        return tmp_path / "log.csv"

    return write


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("by_heading", [True, False])
def test_layouts(log, layout, by_heading):
    lead = layout == "bluehill universal"
    load, time = ("load", "Time") if by_heading else (3 + lead, 1 + lead)
    path = log(LAYOUTS[layout])
    assert by_time(path, load, "N", time, None, np.arange(4) / 2)[0].tolist() == LOADS
    if layout not in ("plain", "empty cells"):
        with pytest.raises(sf.InputError, match="is in N, but unit is 'kN'"):
            by_time(path, load, "kN", time, None, np.zeros(1))


def test_times_are_interpolated_and_never_extrapolated(log):
    found, _ = by_time(log(LAYOUTS["plain"]), "Load", "N", "Time", None, np.array([-0.1, 0.25, 1.5 + 1e-12, 1.6]))
    np.testing.assert_array_equal(found, [np.nan, 300.375, 900, np.nan])
    with pytest.raises(sf.InputError, match=r"runs from 0 to 1\.5 s.*clock_offset"):
        by_time(log(LAYOUTS["plain"]), "Load", "N", "Time", None, np.array([60.0, 61]))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig"])
def test_accents_in_headings(log, encoding):
    assert read_times(log("Prüfzeit;Kraft\nµs;N\n0;1\n500000;2\n", encoding), "Prüfzeit").tolist() == [0, 0.5]


@pytest.mark.parametrize(
    ("heading", "seconds"),
    [("Time_0", 1), ("t (ms)", 1e-3), ("time_ms", 1e-3), ("ElapsedMs", 1e-3), ("Zeit in min", 60), ("T[h]", 3600)],
)
def test_units_of_time(log, heading, seconds):
    path = log(f"Count,{heading}\n0,0\n1,2\n")
    assert read_times(path, heading).tolist() == read_times(path, 2).tolist() == [0, 2 * seconds]


@pytest.mark.parametrize(
    "text",
    [
        "0\n1.5\n3\n",
        "Time\n0\n1,5\n3\n",
        "Camera 1\n\nTime\n0\n1,5\n3\n",
        "Time\n23:59:58.5\n00:00:00\n00:00:01.5\n",
        "Time;n\n01.02.2025 12:59:58,5 PM;1\n01.02.2025 1:00:00 PM;2\n01.02.2025 1:00:01,5 PM;3\n",
        "Time\n2025-01-31 23:59:58.5\n2025-02-01 00:00:00\n2025-02-01 00:00:01.5\n",
        "Time,File\n2025-01-31T10:00:00Z,a 1.tif\n2025-01-31T10:00:01.5Z,a 2.tif\n2025-01-31T10:00:03Z,a 3.tif\n",
    ],
)
def test_cameras_times(log, text):
    assert read_times(log(text), 1).tolist() == [0, 1.5, 3]


@pytest.mark.parametrize(
    "cell", ["{}", "{:04}", "{}.0", "s2-{:04}_0.tif", r"D:\run 5\S2-{:04}_0.TIF", "s2-{:04}_0", "s2-{:04}_1.tiff"]
)
def test_joining_by_number(log, cell):
    text = "Count,Time_0,Dev1/ai0,Load\n" + "".join(f"{cell.format(n)},0.1,0.2,{n}.5\n" for n in (12, 9, 10, 10))
    names = [f"s2-{number:04}_0.tif" for number in (10, 11, 12)]
    for columns in ("Load", "Count"), (4, 1):
        found = by_number(log(text), columns[0], "N", columns[1], [10, 11, 12], names)
        np.testing.assert_array_equal(found, [10.5, np.nan, 12.5])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n,Load\n1,5\n1,6\n", "lines 2 and 3 give frame 1 different loads"),
        ("n,Load\n7,5\n8,6\n", "numbers 7 to 8 .* frames have 1 to 2"),
        ("n,Load\n1,5\n1.5,6\n", "line 3 has '1.5'"),
        ("n,Load\nb1_1.tif,5\nb2_2.tif,6\n", "no one number counts up"),
    ],
)
def test_numbers_that_do_not_join(log, text, message):
    with pytest.raises(sf.InputError, match=message):
        by_number(log(text), "Load", "N", "n", [1, 2], ["a1.tif", "a2.tif"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Time,Force\n0,1\n1,2\n", "no column 'Load'; .* 'Time', 'Force'"),
        ("Time,Load,Time,Load\n0,1,0,1\n", "columns 2 and 4 are headed 'Load'"),
        ("Time,Load\ns,MPa\n0,1\n", "is in MPa, which is no force"),
        ("Time,Load,Strain\nt,F,e\ns,kN,1\n0,1,0\n", "is in kN"),
        ("Time,Load (V)\n0,1\n", "is in V, which is no force"),
        ("Time,Load (KN)\n0,1\n", "is in kN, but unit is 'N'"),
        ("Time,Load (tf)\n0,1\n", "is in tf"),
        ("Time (ticks),Load\n0,1\n", "'ticks', which is no known unit"),
        ("Time,Load\n0,1\n1,overload\n2,3\n", "line 3"),
        ("Time,Load\n0,overload\n1,2\n2,3\n", "line 2"),
        ("Time,Load\n0,1\n1,2 N\n2,3\n", "line 3 has '2 N'"),
        ("Time,Load\n0,0,1,5\n0,5,2,5\n", "line 2 has 4 columns, not 2"),
        ("Time;Load\n0;1.200\n1;2.400\n", "decimals or thousands"),
        ("Time;Load\n0,5;1.25\n", "one decimal mark"),
        ("Time,Load\n0,1\n1,2\nTime,Load\n0,1\n", "goes back from 1 to 0 in line 5"),
        ("Time,Load\ns,N\n0,1\nTime,Load\ns,kN\n1,2\n", "line 5"),
        ("Time,Load\n01/02/2025 23:00:00,1\n02/02/2025 01:00:00,1\n", "line 3"),
        ("Time,Load\n45720.41667,1\n45720.41669,2\n", "count of days"),
        ("Time,Load\n0 s,1\n1 s,2\n", "line 2 has '0 s'"),
        ("Time,Load\n", "no rows of numbers"),
        ("T\0i\0m\0e\0", "UTF-8"),
    ],
)
def test_doubts_stop_the_reading(log, text, message):
    with pytest.raises(sf.InputError, match=rf"log\.csv: .*{message}"):
        by_time(log(text), "Load", "N", "Time", None, np.zeros(1))


def test_full_width_brackets(log):
    assert read_times(log("n,時間\uff08ms\uff09\n0,0\n1,500\n", "utf-8"), "時間").tolist() == [0, 0.5]


def test_a_given_unit_of_time_must_agree(log):
    assert read_times(log("Time (ticks)\n0\n2\n"), 1, unit="min").tolist() == [0, 120]
    with pytest.raises(sf.InputError, match="is in ms, but unit is 's'"):
        read_times(log("Time (ms)\n0\n2\n"), 1, unit="s")


@pytest.mark.parametrize("text", ["n,Time\n0,0\n1,\n2,2\n", "n,Time\n0,\n1,1\n2,2\n"])
def test_every_frame_needs_its_time(log, text):
    with pytest.raises(sf.InputError, match=r"line [23]"):
        read_times(log(text), "Time")


@pytest.mark.parametrize(
    ("clock", "loads", "holes"),
    [
        (np.r_[0:10:0.125, 52:60:0.125], None, [(9.875, 52)]),
        (np.r_[0, 52:60:0.125], None, [(0, 52)]),
        (np.r_[0:10:0.125, 20, 52:60:0.125], None, [(9.875, 20), (20, 52)]),
        (np.r_[0:5:0.01, 5:55:5, 55:60:0.01], None, []),  # The rate changes.
        (np.r_[0:10:0.125, 52:60:0.125], np.arange(144), []),  # A row for each newton, and a rest.
        (np.repeat(np.arange(60), 50), None, []),  # The clock has whole seconds.
    ],
)
def test_holes_have_no_load(log, clock, loads, holes):
    loads, times = 3 * clock if loads is None else loads, np.arange(0, 59, 0.25)
    path = log("Time,Load\n" + "".join(f"{time},{load}\n" for time, load in zip(clock, loads, strict=True)))
    expected = np.interp(times, clock, loads)
    for start, end in holes:
        expected[(times > start) & (times < end)] = np.nan
    found = by_time(path, "Load", "N", "Time", None, times)
    np.testing.assert_array_equal(found[0], expected)
    assert found[1] == holes


@pytest.mark.parametrize(("name", "rows"), [("frame {}", 3), ("frame {}", 5), ("img_{}.tif", 3)])
def test_a_log_that_counts_from_1_for_frames_that_count_from_0(log, name, rows):
    path = log("n,Load\n" + "".join(f"{n + 1},{10 * n}\n" for n in range(rows)))
    join = path, "Load", "N", "n", [0, 1, 2], list(map(name.format, range(3)))
    with pytest.raises(sf.InputError, match="add first_number = 1"):
        by_number(*join)
    assert by_number(*join, 1).tolist() == [0, 10, 20]
    np.testing.assert_array_equal(by_number(*join, 0), [np.nan, 0, 10])
