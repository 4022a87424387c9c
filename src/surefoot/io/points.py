"""Tables of points, as people and spreadsheets save them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from surefoot.io.paths import PathLike, reading
from surefoot.io.tables import (
    COMMENT,
    DELIMITERS,
    MAX_TITLE_LINES,
    NUMBER,
    check_decimal_marks,
    check_label,
    number_in,
    read_lines,
    split_line,
    split_rows,
)
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError

_COLUMN = re.compile(r"([xy])(?:\s*[(\[](.*)[)\]]|[ _/]+(px|pixels?))?")
_PIXELS = (None, "px", "pix", "pixel", "pixels")
_NAME_THEM = "put a header above the numbers that names two columns x and y"


class _Layout(NamedTuple):
    delimiter: str
    start: int  # the index of the first line of numbers
    x: int
    y: int
    width: int


def read_points(path: PathLike) -> HostArray:
    """Read pixel coordinates from a CSV or text table.

    Parameters
    ----------
    path : str or Path
        UTF-8 text with a point on each line: either just x and y, or any columns under a header that names two of
        them x and y. Cells are divided by commas, semicolons, tabs, bars or spaces. Decimal commas, title lines,
        empty rows and ``#`` comments are understood.

    Returns
    -------
    ndarray
        float64 of shape ``(count, 2)``: x, then y.

    Raises
    ------
    InputError
        If a line cannot be read, or could be read in two ways. The message names it.

    Examples
    --------
    >>> points = sf.io.read_points("gauges.csv")  # doctest: +SKIP
    """
    with reading(path) as file:
        lines = read_lines(file)
        head = lines[:MAX_TITLE_LINES]
        layout = _named_layout(head) or _bare_layout(head)
        cells = list(_coordinates(lines, layout))
        if not cells:
            raise InputError("it holds no points; give x and y on each line below the header")
        check_decimal_marks(cells, layout.delimiter)
        return np.array([number_in(cell) for _, cell in cells]).reshape(-1, 2)


def _named_layout(head: list[str]) -> _Layout | None:
    found = None
    for index, line in enumerate(head):
        for delimiter in DELIMITERS:
            # A mark of comment before the names is NumPy's habit, and as a name of its own it is a spreadsheet's.
            names = split_line(line.lower().lstrip("#") if delimiter == " " else line.lower(), delimiter)
            if delimiter == " ":
                names = re.split(r" (?![(\[])", " ".join(names))  # A unit belongs to the name before it.
            matches = [_COLUMN.fullmatch(name.lstrip("# ")) for name in names]
            axes = [match[1] if match else "" for match in matches]
            if "x" not in axes or "y" not in axes:
                continue
            if found and _has_numbers(head[found.start : index], found):
                return found
            if axes.count("x") > 1 or axes.count("y") > 1:
                raise InputError(f"line {index + 1} names x or y twice; rename all columns but one of each")
            if other := next((match[0] for match in matches if match and match[2] not in _PIXELS), None):
                raise InputError(f"line {index + 1} names the column {other!r}; give points in pixels, under x and y")
            # A title can mention x and y too, so the search goes on until numbers have followed.
            found = _Layout(delimiter, index + 1, axes.index("x"), axes.index("y"), len(names))
            break
    return found if found and (found.delimiter != " " or _has_numbers(head[found.start :], found)) else None


def _has_numbers(lines: list[str], layout: _Layout) -> bool:
    rows = (split_line(line, layout.delimiter) for line in lines)
    return any(len(row) > layout.x and NUMBER.fullmatch(row[layout.x]) for row in rows)


def _bare_layout(head: list[str]) -> _Layout:
    for index, line in enumerate(head):
        for delimiter in DELIMITERS:
            cells = split_line(line, delimiter)
            numbers = [column for column, cell in enumerate(cells) if NUMBER.fullmatch(cell)]
            if len(numbers) < 2 or COMMENT.match(line):
                continue
            if sum(map(bool, cells)) > 2:
                raise InputError(f"line {index + 1} has {len(cells)} columns, and none has a name; {_NAME_THEM}")
            _check_titles(head[:index], delimiter)
            return _Layout(delimiter, index, numbers[0], numbers[1], len(cells))
    raise InputError("no line at its top holds two numbers; give x and y on each line")


def _check_titles(lines: list[str], delimiter: str) -> None:
    """Refuse to skip what may be a mistyped point, or names such as "row, column" that put y first."""
    for number, line in enumerate(lines, start=1):
        cells = [cell for cell in split_line(line, delimiter) if cell]
        if COMMENT.match(line) or line.startswith("sep=") or not cells:
            continue
        if NUMBER.fullmatch(cells[0]) or (len(cells) == 2 and delimiter != " " and NUMBER.fullmatch(cells[1])):
            raise InputError(f"line {number} is {line.strip()!r}, which is not two numbers; correct or remove it")
        if len(cells) == 2 and number == len(lines):
            raise InputError(f"line {number} names the columns {cells[0]!r} and {cells[1]!r}; name them x and y")


def _coordinates(lines: list[str], layout: _Layout) -> Iterator[tuple[int, str]]:
    """The line number and text of each x and y, in turn."""
    header = lines[layout.start - 1].strip() if layout.start else ""
    skip = [i < layout.start or line.strip() == header or COMMENT.match(line) for i, line in enumerate(lines)]
    body = ["" if skipped else line for skipped, line in zip(skip, lines, strict=True)]
    for number, row in split_rows(body, layout.delimiter):
        if not row or (number == layout.start + 1 and _is_pixel_units(row, layout)):
            continue
        check_label(number, row)
        # Between spaces an empty cell cannot be seen, so it would shift the rest.
        if len(row) > layout.width or (layout.delimiter == " " and len(row) < layout.width):
            raise InputError(
                f"line {number} has {len(row)} columns, not {layout.width}; "
                "give every column a name and a value, and divide them by semicolons if numbers hold commas"
            )
        for name, column in ("x", layout.x), ("y", layout.y):
            cell = row[column].strip() if column < len(row) else ""
            if not NUMBER.fullmatch(cell):
                raise InputError(
                    f"line {number} has {cell!r} for {name}; give a plain number such as 1234.5, or remove the line"
                )
            yield number, cell


def _is_pixel_units(row: list[str], layout: _Layout) -> bool:
    return all(column < len(row) and row[column].strip(" ()[]").lower() in _PIXELS for column in (layout.x, layout.y))
