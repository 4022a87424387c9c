"""Point clouds as plain text: where the table starts, and what its columns mean."""

import re
from itertools import chain, islice
from typing import BinaryIO

import numpy as np

from surefoot.io import columns, records, tables
from surefoot.io.columns import COMMENT, MISSING, NUMBER
from surefoot.io.paths import damaged
from surefoot.io.records import Fields
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError

_AXIS = re.compile(
    r"(?:(?:pos|position|points?|coords?|coordinates?)[ _.:]?)?([xyz]|(?<=s[_:])[012]|east|north|elev|height)"
    r"(?:ing|ation|[ _.-]?(?:pos|position|coord|coordinate))?(?:\s*[(\[](.*)[)\]]|[ _/]+([mckuµn]?m|ft|in))?"
)
_AXES = {"0": "x", "1": "y", "2": "z", "east": "x", "north": "y", "elev": "z", "height": "z"}  # ParaView, surveyors
_OTHER_AXIS = re.compile(r"[xyz]|lat(itude)?|lon(g|gitude)?|row|col(umn)?|azimuth|theta|phi", re.IGNORECASE)
_RASTER = re.compile(r"\s*n(cols|rows)\s+\d+\s*$", re.IGNORECASE)  # Esri's, whose name also ends in .asc
_SPACED = re.compile(r"[-+−]?[1-9]\d{0,2}(\s\d{3})+([.,]\d+)?")  # with spaces for thousands
_NAME_THEM = "put a header above the numbers that names every column, three of them x, y and z"


def read(file: BinaryIO, *, intensity_first: bool) -> Fields:
    """With `intensity_first`, as in a .pts file, that is the fourth of four or seven columns without names."""
    with tables.as_text(file) as text:
        head = list(islice(text, 2 * tables.MAX_TITLE_LINES))
        if any("\0" in line for line in head):
            raise InputError("it is not PLY, PCD or UTF-8 text; export it as one of these")
        if _RASTER.match(head[0]):
            raise InputError("it is an Esri raster of heights, and no list of points; export it as XYZ")
        start, delimiter = _first_row(head)
        _check_not_cut(start + 1, head[start], delimiter)
        body = [line for line in head[start:] if not COMMENT.match(line)]
        rows = [row for line in body if _is_row(row := tables.split_line(line, delimiter))]
        header = _header(head[:start], delimiter, rows)
        counts = _counts(head[:start], delimiter, len(rows[0]), named=bool(header))
        # A cell is added, so that empty ones at the end count too.
        width = max(len(rows[0]), len(tables.split_line(head[start].rstrip("\n") + delimiter + "0", delimiter)) - 1)
        records.check_width(max(width, len(header or ())))
        names = _named(header, rows) + [""] * (width - len(header)) if header else _unnamed(rows, width)
        above = {tuple(tables.split_line(line, delimiter)) for line in head[:start]}

        def is_aside(number: int, row: list[str]) -> bool:
            """Files that were joined repeat their headers and counts."""
            if counts and len(row) == 1 and row[0].isdecimal():
                counts.append((number, int(row[0])))
                return True
            return tuple(row) in above

        table = columns.Table(delimiter, names, [names.index(axis) for axis in "xyz"], is_aside)
        values = columns.read(chain(head[start:], text), start + 1, table)
    if counts and (promised := sum(count for _, count in counts)) != len(values):
        raise damaged(f"the count on line {counts[0][0]} promises {promised:,} points, and it holds {len(values):,}")
    fields = list(zip(filter(None, names), values.T, strict=True))
    if header:
        return fields
    _check_not_numbered(values)
    return _recognised(fields, intensity_first=intensity_first)


def _is_row(cells: list[str]) -> bool:
    return sum(bool(NUMBER.fullmatch(cell)) for cell in cells) >= 3


def _first_row(head: list[str]) -> tuple[int, str]:
    """The index of the first line of numbers, and what divides them."""
    found = None
    for index, line in enumerate(head[: tables.MAX_TITLE_LINES + 1]):
        if found and not COMMENT.match(line) and _names_in(line):
            found = None  # That was a title with numbers in it.
        if found or COMMENT.match(line):
            continue
        splits = {delimiter: tables.split_line(line, delimiter) for delimiter in tables.DELIMITERS}
        dividers = [delimiter for delimiter, cells in splits.items() if _is_row(cells)]
        bare = [delimiter for delimiter in dividers if all(map(NUMBER.fullmatch, filter(None, splits[delimiter])))]
        if dividers:
            found = index, (bare or dividers)[0]
            if bare or any(map(_names_in, head[:index])):
                break
    if not found:
        raise InputError("no line at its top holds three numbers; give x, y and z on each line")
    return found


def _check_not_cut(number: int, line: str, delimiter: str) -> None:
    """A space may group thousands between tabs, and a comma may mark decimals between commas with a space."""
    if delimiter not in (" ", ","):
        return
    cells = [cell.strip() for cell in line.split("\t" if delimiter == " " else ", ")]
    numbers = [cell for cell in cells if NUMBER.fullmatch(cell) or _SPACED.fullmatch(cell)]
    cut = [cell for cell in numbers if len(tables.split_line(cell, delimiter)) > 1]
    if cut and len(numbers) >= 3:
        raise InputError(
            f"line {number} has {cut[0][:40]!r}, which could be one number or several; "
            "use one divider, decimal points, and no mark for thousands"
        )


def _names_in(line: str) -> list[str] | None:
    """The names in a header, with the coordinates' as x, y and z."""
    for delimiter in tables.DELIMITERS:
        names = tables.split_line(line.lstrip("#/% "), delimiter)
        if delimiter == " ":
            names = re.split(r" (?![(\[])", " ".join(names))  # A unit belongs to the name before it.
        matches = [_AXIS.fullmatch(name.lower().lstrip("#/ ")) for name in names]
        # Beside z, a height is just another column.
        plain = [match[1] if match else "" for match in matches]
        axes = [word if _AXES.get(word) in plain else _AXES.get(word, word) for word in plain]
        if {"x", "y", "z"} <= set(axes):
            units = {
                match[2] or match[3] for match, axis in zip(matches, axes, strict=True) if match and len(axis) == 1
            }
            if len(units - {None}) > 1:
                raise InputError(f"its header, {line.strip()[:80]!r}, mixes units; give x, y and z in one")
            return [axis if axis in ("x", "y", "z") else name for axis, name in zip(axes, names, strict=True)]
    return None


def _header(titles: list[str], delimiter: str, rows: list[list[str]]) -> list[str] | None:
    width = max(map(len, rows))
    for number, line in reversed(list(enumerate(titles, start=1))):
        if names := _names_in(line):
            if len(names) == len(rows[0]) or (delimiter != " " and delimiter in line and len(names) >= width):
                return names
            if width > 3 or [name for name in names if name in ("x", "y", "z")] != ["x", "y", "z"]:
                raise InputError(f"line {number} names {len(names)} columns, and the rows have {width}; {_NAME_THEM}")
    return None


def _counts(titles: list[str], delimiter: str, width: int, *, named: bool) -> list[tuple[int, int]]:
    """A leading count, with its line. Refuses to skip what may be a mistyped point, or names in another order."""
    counts = []
    below_header = max((number for number, line in enumerate(titles, start=1) if _names_in(line)), default=0)
    for number, line in enumerate(titles[below_header:], start=below_header + 1):
        cells = [cell for cell in tables.split_line(line, delimiter) if cell]
        numbers = [bool(NUMBER.fullmatch(cell)) for cell in cells]
        if not cells or COMMENT.match(line):
            continue
        if len(cells) == 1 and cells[0].isdecimal():
            counts = [(number, int(cells[0]))]
        elif all(numbers) or (sum(numbers) > 1 and (numbers[0] or len(cells) == width)):
            raise InputError(f"line {number} is {line.strip()[:80]!r}, which is not a point; correct or remove it")
        elif not named and len(cells) == width and (delimiter != " " or any(map(_OTHER_AXIS.fullmatch, cells))):
            raise InputError(f"line {number} names the columns {cells[:8]}; name three of them x, y and z")
    return counts


def _named(header: list[str], rows: list[list[str]]) -> list[str]:
    """Without the names of columns that mostly hold words."""
    names = []
    for column, name in enumerate(header):
        cells = [row[column] for row in rows if column < len(row) and not MISSING.fullmatch(row[column])]
        numeric = 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in cells) >= len(cells)
        names.append(name if numeric or name in ("x", "y", "z") else "")
    return names


def _unnamed(rows: list[list[str]], width: int) -> list[str]:
    """The first three columns of numbers are x, y and z. One number is enough, so that a slip cannot shift them."""
    names, axes = [], iter("xyz")
    for column in range(width):
        numeric = any(column < len(row) and NUMBER.fullmatch(row[column]) for row in rows)
        names.append(next(axes, f"column_{column + 1}") if numeric else "")
    return names


def _check_not_numbered(values: HostArray) -> None:
    """Surveyors and spreadsheets put each point's number first."""
    if values.shape[1] > 3 and len(values) > 2 and _are_whole(values[:, 0]):
        steps = np.diff(values[:, 0])
        if (steps == 1).all() or ((steps > 0).all() and not _are_whole(values[:, 1:3])):
            raise InputError(f"its first column counts up, so it may be x or each point's number; {_NAME_THEM}")


def _recognised(fields: Fields, *, intensity_first: bool) -> Fields:
    """Names three columns in a row as a normal or a colour, where no other three could be it."""
    names, values = [name for name, _ in fields], [column for _, column in fields]
    if intensity_first and len(names) in (4, 7):
        names[3] = "intensity"
    for parts, test in ((("nx", "ny", "nz"), _is_normal), (("red", "green", "blue"), _is_colour)):
        free = [at for at in range(3, len(names) - 2) if all(name.startswith("column") for name in names[at : at + 3])]
        starts = [at for at in free if test(values[at : at + 3])]
        if len(starts) == 1:
            names[starts[0] : starts[0] + 3] = parts
    return list(zip(names, values, strict=True))


def _is_normal(parts: list[HostArray]) -> bool:
    with np.errstate(over="ignore"):
        squares = parts[0] ** 2 + parts[1] ** 2 + parts[2] ** 2
    squares = squares[squares > 0]  # A point without a normal has zeros or NaN.
    return bool(len(squares) and (abs(squares - 1) < 0.03).all())  # Two decimals are enough.


def _is_colour(parts: list[HostArray]) -> bool:
    top = 255 if all(map(_are_whole, parts)) else 1
    return all(((part >= 0) & (part <= top)).all() for part in parts)


def _are_whole(values: HostArray) -> bool:
    return bool((np.isfinite(values) & (values == np.rint(values))).all())
