"""Finding columns in the tables that instruments write: under titles and results, and above a footer."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import filterfalse, islice
from typing import BinaryIO, NamedTuple

from surefoot.io import tables, units
from surefoot.io.columns import MISSING
from surefoot.runtime.errors import InputError

MAX_BYTES = 2**27  # some four million rows
HEAD_LINES = 2000  # in which the table must start
MOST_ASIDES = 10  # lines of text above headings that come again, as MTS writes for each block of rows
_FIGURES = re.compile(r"[-+−]?[.,]?\d[-+\d.,:/ '\u2019\u00a0\u202fTZE]*([AP]M)?", re.IGNORECASE)  # a number, or a time
_LONE = re.compile(r"([-\d./]+ \d+:[\d:]+|[\d:]+)([.,]\d+)?( [AP]M)?")
_FILE = re.compile(r"(?=.*\d).*\.[a-z][a-z\d]{1,3}", re.IGNORECASE)
_MISSING = re.compile(rf"{MISSING.pattern}|nan|-+", re.IGNORECASE)

Row = tuple[int, list[str]]  # a line's number, and its cells


class Column(NamedTuple):
    heading: str
    below: str  # the cell in the row of units
    cells: list[str]


class Log(NamedTuple):
    delimiter: str
    lines: list[int]  # of each row
    columns: list[Column]


class _Layout(NamedTuple):
    above: list[list[str]]  # the headings, and any rows between them and the numbers
    start: int  # the line of the first row
    places: list[int]
    width: int


def read(file: BinaryIO, wanted: Sequence[str | int], *, complete: bool = False) -> Log:
    """The columns with these headings, or at these places counted from 1.

    A row that lacks one of their values is left out, unless the table must be `complete`.
    """
    if file.seek(0, 2) > MAX_BYTES:
        raise InputError(f"it has over {MAX_BYTES >> 20} MiB; export fewer rows or columns")
    file.seek(0)
    lines = tables.read_lines(file, cure="export it as CSV or text, in UTF-8")
    delimiter = _delimiter(lines, len(wanted) == 1)
    head = list(islice(_rows(lines, delimiter), HEAD_LINES))
    by_heading = any(isinstance(column, str) for column in wanted)
    layout = _by_heading(head, wanted) if by_heading else _by_shape(head, [int(column) - 1 for column in wanted])
    if layout is None:
        raise InputError(_not_found(head, wanted))
    if len(set(layout.places)) < len(wanted):
        raise InputError(f"{wanted[0]!r} and {wanted[1]!r} are the same column; name two")
    log = Log(delimiter, [], [_column(layout.above, place) for place in layout.places])
    _fill(log, (row for row in _rows(lines, delimiter) if row[0] >= layout.start), layout, complete)
    if not log.lines:
        raise InputError(
            f"no row has values under {' and '.join(repr(each.heading) for each in log.columns)}; name others"
        )
    return log


def _at(cells: list[str], place: int) -> str:
    return cells[place] if place < len(cells) else ""


def _column(above: list[list[str]], place: int) -> Column:
    heading, *below = [_at(cells, place) for cells in above] or [""]
    return Column(heading or f"column {place + 1}", max(below, key=units.is_unit, default=""), [])


def _is_value(cell: str) -> bool:
    return bool(_FIGURES.fullmatch(cell) or (len(cell) < 1000 and _FILE.fullmatch(cell)))


def _has_values(cells: list[str], places: Sequence[int]) -> bool:
    """Whether it is a row of the table. One of its cells may be a label with a number, such as a frame's name."""
    chosen = [_at(cells, place) for place in places]
    return any(map(_is_value, chosen or cells)) and all(re.search(r"\d", cell) for cell in chosen)


def _delimiter(lines: list[str], alone: bool) -> str:
    """The first that divides most rows. A comma comes late, since it may be the decimal mark."""
    filled = [line.strip("\n")[:10_000] for line in lines if line.strip()]
    if alone:  # The table may then be one column, with decimal commas or with spaces after dates.
        rows_up = (line.strip() for line in reversed(filled[:HEAD_LINES]))
        heading = next(filterfalse(_LONE.fullmatch, rows_up), ",")
        if "," not in heading and _LONE.fullmatch(filled[:HEAD_LINES][-1].strip()):
            return "\t"
    scores = {}
    for delimiter in tables.DELIMITERS:
        rows = (tables.split_line(line, delimiter) for line in filled[:: len(filled) // 200 + 1])
        scores[delimiter] = sum(len(cells) > 1 and any(map(_is_value, cells)) for cells in rows)
    return next(delimiter for delimiter, score in scores.items() if 2 * score >= max(scores.values()))


def _rows(lines: list[str], delimiter: str) -> Iterator[Row]:
    try:
        for number, row in tables.split_rows(lines, delimiter):
            cells = [cell.strip() for cell in row]
            if delimiter == " " and cells and not _is_value(cells[-1]):
                cells = cells[cells[0] == "#" :]
                for at in range(len(cells) - 1, 0, -1):  # A unit belongs to the name before it.
                    if cells[at].startswith(("(", "[")) and not cells[0].startswith(("(", "[")):
                        cells[at - 1 : at + 1] = [" ".join(cells[at - 1 : at + 1])]
            if cells:
                yield number, cells
    except csv.Error:
        raise InputError("a cell is far too long; look for a quote that never closes") from None


def _place(cells: list[str], column: str | int) -> list[int]:
    if isinstance(column, int):
        return [column - 1]
    name, headings = tables.plain(column), [cell.lstrip("# ") for cell in cells]
    for texts in headings, map(units.without_unit, headings):
        if found := [at for at, text in enumerate(texts) if tables.reads_as(tables.plain(text), name)]:
            return found
    return []


def _by_heading(head: list[Row], wanted: Sequence[str | int]) -> _Layout | None:
    """A table of results may have such headings too, so those with most rows below them win."""
    layouts: dict[tuple[str, ...], _Layout] = {}
    sizes: Counter[tuple[str, ...]] = Counter()
    above: list[list[str]] = []
    matches: list[list[int]] = []
    for number, cells in head:
        found = [] if all(map(_is_value, filter(None, cells))) else [_place(cells, each) for each in wanted]
        if found and all(found):
            above, matches = [cells], found
        elif above:
            places, key = [match[0] for match in matches], tuple(above[0])
            if tables.COMMENT.match(cells[0]) and len(cells) != len(key):
                continue
            if any(map(_is_value, cells)) and not any(units.is_unit(_at(cells, place)) for place in places):
                layouts.setdefault(key, _Layout(above.copy(), number, places, len(key)))
                sizes[key] += _has_values(cells, places)
            else:
                above.append(cells)
    if not sizes.total():
        return None
    layout = layouts[sizes.most_common(1)[0][0]]
    for column in wanted:
        if len(twins := _place(layout.above[0], column)) > 1:
            both = " and ".join(str(at + 1) for at in twins[:5])
            raise InputError(f"columns {both} are headed {column!r}; give the number of the one to use")
    return layout


def _by_shape(head: list[Row], places: list[int]) -> _Layout | None:
    """The table starts with the first run of rows that holds the commonest pattern of values."""
    shapes = [tuple(map(_is_value, cells)) if _has_values(cells, places) else () for _, cells in head]
    if not any(shapes):
        return None
    shape = Counter(filter(None, shapes)).most_common(1)[0][0]
    first = shapes.index(shape)
    while first and any(value and _is_value(cell) for value, cell in zip(shape[:1], head[first - 1][1], strict=False)):
        first -= 1
    above: list[list[str]] = []
    for _, cells in reversed(head[max(first - 2, 0) : first]):
        if any(map(_is_value, cells)) or (above and not any(map(units.is_unit, above[0]))):
            break
        above.insert(0, cells)
    return _Layout(above, head[first][0], places, max(map(len, [shape, *above])))


def _not_found(head: list[Row], wanted: Sequence[str | int]) -> str:
    layout = _by_shape(head, [])
    if layout is None:
        return f"its first {HEAD_LINES:,} lines hold no rows of numbers; export the raw data as CSV"
    headings = layout.above[0] if layout.above else []
    absent = [each for each in wanted if not any(at < layout.width for at in _place(headings, each))]
    if not absent:
        return f"no row has plain numbers under {' and '.join(map(repr, wanted))}; check the columns' cells"
    named = ", ".join(repr(heading[:40]) for heading in headings[:30] if heading)
    return (
        f"it has no column {' or '.join(map(repr, absent))}; give "
        + (f"one of the headings {named}, or " if named else "")
        + f"a column's number, from 1 to {layout.width}"
    )


def _fill(log: Log, rows: Iterator[Row], layout: _Layout, complete: bool) -> None:
    """Text may follow the table, or lead up to its headings again. Anywhere else it could hide a row."""
    asides: list[Row] = []
    for number, cells in rows:
        chosen = [_at(cells, place) for place in layout.places]
        if not _FIGURES.fullmatch(cells[0]) and (tables.COMMENT.match(cells[0]) or tables.is_summary(cells[0])):
            continue
        if cells in layout.above:
            del asides[len(asides) if cells != layout.above[0] else -MOST_ASIDES :]
        elif not _has_values(cells, layout.places):
            if complete or not all(_is_value(cell) or _MISSING.fullmatch(cell) for cell in chosen):
                asides.append((number, cells))
        elif asides:
            raise InputError(
                f"line {asides[0][0]}, {log.delimiter.join(asides[0][1])[:60]!r}, is among the rows but has no plain "
                f"number under {' or '.join(repr(each.heading) for each in log.columns)}; correct or remove it, and "
                "keep one test in a file"
            )
        # Between spaces an empty cell cannot be seen, so it would shift the rest.
        elif len(cells) > layout.width or (log.delimiter == " " and len(cells) < layout.width):
            raise InputError(
                f"line {number} has {len(cells)} columns, not {layout.width}; give every column one heading, and "
                "divide them by semicolons or tabs if cells hold commas or spaces"
            )
        else:
            log.lines.append(number)
            for column, cell in zip(log.columns, chosen, strict=True):
                column.cells.append(cell)
