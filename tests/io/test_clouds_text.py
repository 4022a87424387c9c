"""Point clouds as text, as scanners, people and spreadsheets save them."""

import numpy as np
import pytest

import surefoot as sf
from surefoot.io import columns
from tests.io.test_clouds import COLOUR, NORMALS, POINTS, SHADES, assert_cloud, read  # noqa: F401

# ruff: noqa: F811


@pytest.fixture(autouse=True)
def short_blocks(monkeypatch):
    """So that 40 points meet both parsers."""
    monkeypatch.setattr(columns, "_BLOCK_LINES", 6)


def rows(form, *parts, mark="."):
    """`form` takes a row's cells, and then its number as `n`."""
    table = np.hstack([POINTS.astype(object), *(np.reshape(part, (40, -1)).astype(object) for part in parts)])
    return "".join(
        form.format(*(str(cell).replace(".", mark) for cell in row), n=number) + "\n"
        for number, row in enumerate(table)
    )


PLAIN = rows("{} {} {}")
REGULAR = {
    "spaces": rows("  {}   {} {} "),
    "tabs": rows("{}\t{}\t{}"),
    "commas": rows("{}, {}, {}"),
    "semicolons": rows("{};{};{};", mark=","),
    "decimal commas": rows("{} {} {}", mark=","),
    "quoted decimal commas": rows('"{}","{}","{}"', mark=","),
    "windows": "\ufeff" + rows("{},{},{}\r"),
    "tabs and spaces": rows("{} {}\t{}"),
    "mac": PLAIN.replace("\n", "\r"),
    "minus": PLAIN.replace("-", "−"),
    "empty lines": rows("{} {} {}\n"),
    "margin": rows(",{},{},{},,"),
    "labels": rows("P{n} {} {} {} St.John"),
    "titles": 'sep=,\nScan 3 of 12 on 31 12 2024\n\n"X (m)","Y (m)","Z (m)"\nm,m,m\n' + rows("{},{},{}"),
    "three words": "Scan of bridge\n" + PLAIN,
    "prose": "# the x y z of a bridge\n" + PLAIN,
    "count": "40\n" + PLAIN,
    "molecule": "40\nwater\n" + rows("H {} {} {}"),
    "savetxt": "# z y x\n" + rows("{2},{1},{0}"),
    "pandas": ",x,y,z\n" + rows("{n},{},{},{}"),
    "paraview": '"Points:0","Points:1","Points:2"\n' + rows("{},{},{}"),
    "survey": "Name;Northing;Easting;Elevation\n" + rows('"a;{n}";{1};{0};{2}', mark=","),
    "comments": rows("a,{0},{1},{2}\n# b,{0},{1},{2}\n// c,1,2,3"),
    "empty rows": rows("{};{};{}\n;;"),
}
IRREGULAR = {
    "stray quotes": rows('{} {} {} "open'),
    "ragged ends": "".join(line + "," * (number % 3) + "\n" for number, line in enumerate(rows("{},{},{}").split())),
    "joined": "".join(f"x y z\n1\n{line}\n" for line in PLAIN.splitlines()),
}


@pytest.mark.parametrize("name", [*REGULAR, *IRREGULAR])
def test_forms(read, name):
    cloud = read((REGULAR | IRREGULAR)[name], "cloud.txt")
    assert_cloud(cloud, POINTS)
    assert cloud.points.dtype == np.float64


@pytest.mark.parametrize("name", REGULAR)
def test_only_the_first_and_last_block_go_row_by_row(read, name, monkeypatch):
    cells, blocks = columns._cells, []
    monkeypatch.setattr(columns, "_cells", lambda *given: blocks.append(given) or cells(*given))
    read(REGULAR[name])
    assert len(blocks) <= 2


def test_wide_rows_go_in_short_blocks(read, monkeypatch):
    cells, lengths = columns._cells, []
    monkeypatch.setattr(columns, "_BLOCK_CELLS", 200)
    monkeypatch.setattr(columns, "_cells", lambda block, *more: lengths.append(len(block)) or cells(block, *more))
    np.testing.assert_array_equal(read(rows("{},{},{}" + ",0.5" * 97)).points, POINTS)
    assert lengths == [2]


def test_cloudcompare(read):
    text = "//X,Y,Z,R,G,B,Scalar field,Nx,Ny,Nz\n40\n" + rows(",".join(["{}"] * 10), SHADES, np.arange(40), NORMALS)
    assert_cloud(read(text), POINTS, colour=COLOUR, normal=NORMALS, **{"Scalar field": np.arange(40)})


def test_empty_attributes_are_nan(read):
    cloud = read("x,y,z,a,height,note\n" + rows("{},{},{},,{},", ["", 2, "N/A", 4] * 5 + [""] * 20))
    nothing = np.full(40, np.nan)
    assert_cloud(cloud, POINTS, a=nothing, height=[np.nan, 2, np.nan, 4] * 5 + [np.nan] * 20, note=nothing)


def test_columns_without_names(read):
    assert_cloud(read("1,2,3,\n4,5,6,7\n"), [[1, 2, 3], [4, 5, 6]], column_4=[np.nan, 7])
    six, seven, level = "{} " * 6, "{} " * 7, np.arange(40)
    assert_cloud(read(rows(six, SHADES)), POINTS, colour=COLOUR)
    assert_cloud(read(rows(six, COLOUR)), POINTS, colour=COLOUR)
    assert_cloud(read(rows(six, NORMALS)), POINTS, normal=NORMALS)
    assert_cloud(read(rows("{} " * 9, NORMALS, SHADES)), POINTS, colour=COLOUR, normal=NORMALS)
    assert_cloud(read(rows(seven, SHADES, -level - 1)), POINTS, colour=COLOUR, column_7=-level - 1)
    assert_cloud(read(rows(seven, level, SHADES), "scan.pts"), POINTS, colour=COLOUR, intensity=level)
    assert list(read(rows(seven, level, SHADES)).attributes) == [f"column_{number}" for number in (4, 5, 6, 7)]


def test_numbers_that_are_not_finite(read):
    assert_cloud(read("nan -nan NaN\n1e+003 -inf .5\n" * 9), [[np.nan] * 3, [1000, -np.inf, 0.5]] * 9)


def with_line(text, number, line):
    lines = text.splitlines()
    lines[number - 1] = line
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (with_line(PLAIN, 20, "1.5 2.5"), "line 20 has 2 columns, not 3"),
        (with_line(PLAIN, 20, "1 2 3 4"), "line 20 has 4 columns, not 3"),
        (with_line(PLAIN, 20, "1.5 2.O 3"), "line 20 has '2.O' for 'y'"),
        (with_line(PLAIN, 20, "1,5 2 3"), "line 20 has '1,5'; use one decimal mark"),
        (with_line(REGULAR["semicolons"], 20, "1.500;2;3;"), "line 20 has '1.500'"),
        (with_line(REGULAR["commas"], 20, "1,,3"), "line 20 has '' for 'y'"),
        (with_line(PLAIN, 1, "1.5 2.O 3"), "line 1 is '1.5 2.O 3'"),
        (with_line(rows("{} " * 6, SHADES), 1, "1.5 2.O 3 4 5 6"), "line 1 has '2.O' for 'y'"),
        ("1;2;3\n" * 19 + "1.234;2;3\n" + "1;2;3\n" * 19, "line 20 has '1.234', where the mark could mean"),
        ("123,456\t2\t3\n", "decimals or thousands"),
        ("41\n" + PLAIN, "line 1 promises 41 points, and it holds 40"),
        ("lat lon alt\n" + PLAIN, "line 1 names the columns"),
        ("a,b,c\n" + REGULAR["commas"], "line 1 names the columns"),
        ("x y z\n" + rows("{n} {} {} {}"), "line 1 names 3 columns, and the rows have 4"),
        ("x (m),y (m),z (mm)\n1,2,3\n", "mixes units"),
        ("x,y,z,x\n1,2,3,4\n", "names 'x' twice"),
        (rows("{n},{},{},{}"), "first column counts up"),
        (rows("P{n},{},{},{}") + "Total,1,2,3\n", "line 41 is labelled 'Total'"),
        ("1,2\n3,4\n", "no line at its top holds three numbers"),
        (PLAIN.encode("utf-16"), "not PLY, PCD or UTF-8 text"),
        ("1 234.5\t2\t3\n", "line 1 has '1 234.5', which could be one number or several"),
        ("1\t2\t-3\xa0456,5\n", "line 1 has .*456,5', which could be one number"),
        ("1,5, 2,25, 3\n", "line 1 has '1,5', which could be one number"),
        ("ncols 3\nnrows 1\nxllcorner 0\nyllcorner 0\ncellsize 5\n1.5 2.5 3.5\n", "Esri raster"),
        ("x,y,z" + ",a" * 5000 + "\n1,2,3\n", "over the limit of 4,096"),
        ("1,2,3" + ",4" * 65 + "\n1,2,3\n", "line 2 has 3 columns, not 68"),
        ("1 " * 5000, "over the limit of 4,096"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_refusals(read, text, cause):
    with pytest.raises(sf.InputError, match=cause):
        read(text)
