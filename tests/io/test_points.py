import numpy as np
import pytest

import surefoot as sf
from surefoot.io import read_points


def read(tmp_path, text):
    (path := tmp_path / "points.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_points(path)


@pytest.mark.parametrize(
    "text",
    [
        "10.5,20\n30,40.25",
        "x,y\n10.5,20\n30,40.25\n",
        "\ufeffX;Y\r\n10,5;20\r\n30;40,25\r\n;\r\n",
        "x,y\r10.5,20\r30,40.25\r",
        "10,5;20\n30;40,25\n",
        "10,5\t20\n\n30\t40,25\n",
        "  10.5    20\n  30   40.25  \n",
        "10,5 20\n30 40,25\n",
        "10.5, 20\n30, 40.25\n",
        '"x","y"\n"10,5","20"\n"30","40,25"\n',
        "# x y\n1.05e+01 2.0e+01\n# 1 2\n3.0e+01 4.025e+01\n",
        "# x,y\n10.5,20\n30,40.25\n",
        "#,x,y\n#1,10.5,20\n#2,30,40.25\n",
        "id,Y (px),note,X [pixels]\n1,20,left,10.5\n2,40.25,,30\n",
        "x,y\n[px],[px]\n10.5,20\n30,40.25\n",
        "x (px) y (px)\n10.5 20\n30 40.25\n",
        " ,Area,X,Y\n1,0,10.5,20\n2,0,30,40.25\n",
        'x,y,note\n10.5,20,"two\nlines, 5"\n30,40.25,5" gauge\n',
        "Gauges of specimen 3\n\nx,y\n10.5,20\n,\n30,40.25\n",
        "Gauges as x and y\nx,y\n10.5,20\n30,40.25\n",
        "Gauges as x and y\n10.5,20\n30,40.25\n",
        "Gauges of specimen 3\n10.5,20\n30,40.25\n",
        "sep=;\n10,5;20\n30;40,25\n",
        ",,\n,10.5,20,\n,30,40.25,\n",
        "x,y\n10.5,20\nx,y\n30,40.25\n",
        "x,y,Maß\n10.5,20,é\n30,40.25,\n".encode("cp1252"),
    ],
)
def test_every_spelling_gives_the_same_points(tmp_path, text):
    np.testing.assert_array_equal(read(tmp_path, text), [[10.5, 20], [30, 40.25]], strict=True)


def test_three_decimals_are_no_thousands_where_the_mark_is_the_usual_one(tmp_path):
    for text in "1,234;−5,678", "1.234,-5.678":
        assert read(tmp_path, text).tolist() == [[1.234, -5.678]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,10,20\n2,30,40\n", "line 1 has 3 columns"),
        ("x,y\n10,5,20,5\n", "line 2 has 4 columns"),
        ("x,y\n1,2\n\n3,\n", "line 4 has '' for y"),
        ("x,y\n1,2\n3,4O\n", "line 3 has '4O' for y"),
        ("1O,2\n3,4\n", "line 1 is '1O,2'"),
        ("x,y\n1,inf\n", "line 2 has 'inf'"),
        ("id x y z\n1 2 3 4\n2 3 4\n", "line 3 has 3 columns"),
        ("row,column\n1,2\n", "line 1 names the columns 'row' and 'column'"),
        ("x,y,x\n1,2,3\n", "line 1 names x or y twice"),
        ("x (mm),y (mm)\n1,2\n", r"line 1 names the column 'x \(mm\)'"),
        ("x;y\n1.234;20\n", "line 2 has '1.234'.*thousands"),
        ('x,y\n"1,234",20\n', "line 2 has '1,234'.*thousands"),
        ("x;y\n1.5;2\n3;4,5\n", "line 2 has '1.5' and line 3 has '4,5'"),
        ('x,y,note\n1,2,"left\n3,4,right\n', "line 2 opens a quote"),
        ("#DIV/0!,2\n3,4\n", "line 1 is '#DIV/0!,2'"),
        ("x,y\n1,2\n#N/A,#N/A\n", "line 3 has '#N/A'"),
        ("x,y\nmm,mm\n1,2\n", "line 2 has 'mm'"),
        ("id,x,y\n1,2,3\nTotal,2,3\n", "line 3 is labelled 'Total'"),
        ("x,y\n", "no points"),
        ("1\n2\n", "two numbers"),
        ("", "empty"),
        ("x,y\n1,2\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_doubtful_table_is_refused_with_line_and_cause(tmp_path, text, cause):
    with pytest.raises(sf.InputError, match=rf"points\.csv: .*{cause}"):
        read(tmp_path, text)
