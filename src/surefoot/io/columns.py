"""Long tables of numbers in text.

NumPy's parser takes each block of lines that is regular. Any other goes row by row, which also finds what is wrong.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from surefoot.io import tables
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError

MAX_COLUMNS = 4096  # The longest descriptor that PCL puts on a point has 1,980 numbers.
NUMBER = re.compile(r"[-+−]?((\d++[.,]?\d*+|[.,]\d++)(e[-+]?\d++)?|nan|inf|infinity)", re.IGNORECASE)
MISSING = re.compile(r"|#?n/?a|null|none|-", re.IGNORECASE)
COMMENT = re.compile(rf"\s*//|{tables.COMMENT.pattern}")

_COMMENT_LINE = re.compile(rf"\n[ \t]*+(?=[#/])(?:{COMMENT.pattern}).*")
_EMPTY_ROW = re.compile(r"\n[ \t,;|]*+(?=\n)")
_BLOCK_LINES = 2048
_BLOCK_CELLS = 2**17  # Row by row, each takes over 100 bytes.
_MOST_LEFT_OUT = 64  # cells at a row's end; or a wide header would make gigabytes of NaN from a small file


class Table(NamedTuple):
    """How to read the rows."""

    delimiter: str
    names: Sequence[str]  # of each column, or "" for one to pass over
    required: Sequence[int] = ()  # the columns that may have no empty cell; elsewhere one is NaN
    is_aside: Callable[[int, list[str]], bool] = lambda number, row: False  # whether a line's cells are no row

    @property
    def kept(self) -> list[int]:
        return [column for column, name in enumerate(self.names) if name]


def read(lines: Iterator[str], first: int, table: Table, count: int | None = None) -> HostArray:
    """Up to `count` rows as float64, with the columns that have names. `first` is the next line's number."""
    blocks, rows = [np.empty((0, len(table.kept)))], 0
    marked: list[tuple[int, str]] = []  # the cells that first showed the decimal mark
    step = min(_BLOCK_LINES, _BLOCK_CELLS // len(table.names))
    while block := list(islice(lines, step if count is None else min(step, count - rows))):
        mark = "" if not marked else "," if "," in marked[0][1] else "."
        # The last block is where a spreadsheet has its totals.
        values = _regular(block, table, mark) if len(block) == step else None
        if values is None:
            cells = list(_cells(block, first, table))
            tables.check_decimal_marks(marked + cells, table.delimiter, digits=3)
            marked = marked or [(number, cell) for number, cell in cells if "." in cell or "," in cell]
            values = np.array([tables.number_in(cell) for _, cell in cells]).reshape(-1, len(table.kept))
        blocks.append(values)
        first, rows = first + len(block), rows + len(values)
    return np.concatenate(blocks)


def as_declared(values: HostArray, dtype: np.dtype) -> HostArray:
    """Whole numbers in the type that a header gives them, if they fit it. Floats keep all their digits."""
    with np.errstate(invalid="ignore"):
        return whole if dtype.kind != "f" and np.array_equal(whole := values.astype(dtype), values) else values


def _regular(block: list[str], table: Table, mark: str) -> HostArray | None:
    text, delimiter = "\n" + "".join(block), table.delimiter
    if "#" in text or "/" in text:
        text = _COMMENT_LINE.sub("", text)
    if mark != ".":
        text = text.replace(".", "?")  # So no number with another mark gets through.
    if mark == delimiter == ",":
        parts = text.split('"')
        parts[::2] = '"'.join(parts[::2]).replace(",", ";").split('"')
        text, delimiter = '"'.join(parts), ";"
    if mark == ",":
        text = text.replace(",", ".")
    text = text.replace("−", "-")
    if (values := _parsed(text, delimiter, table)) is not None or delimiter == " ":
        return values
    text = _EMPTY_ROW.sub("", text)
    for empty in (delimiter * 2, delimiter * 2, f"{delimiter}\n"):  # Twice, since neighbours share a delimiter.
        text = text.replace(empty, "nan".join(empty))
    values = _parsed(text, delimiter, table)
    required = [table.kept.index(column) for column in table.required]
    return None if values is None or np.isnan(values[:, required]).any() else values


def _parsed(text: str, delimiter: str, table: Table) -> HostArray | None:
    if not text.strip():
        return None
    # A record, unlike `usecols`, has NumPy check the length of each row.
    record = np.dtype([("", "f8" if name else "U0") for name in table.names])
    try:
        rows = np.loadtxt(text.split("\n"), record, None, delimiter.strip(" ") or None, quotechar='"', ndmin=1)
    except ValueError:
        return None
    lost_lines = '"' in text and len(rows) != np.count_nonzero(list(map(str.strip, text.split("\n"))))
    return None if lost_lines else rows.view(np.float64).reshape(len(rows), -1)


def _cells(block: list[str], first: int, table: Table) -> Iterator[tuple[int, str]]:
    """The line number and text of each number, in turn."""
    width, kept = len(table.names), table.kept
    for number, line in enumerate(block, first):
        row = [] if COMMENT.match(line) else tables.split_line(line, table.delimiter)  # A stray quote ends with it.
        if not row or table.is_aside(number, row):
            continue
        tables.check_label(number, row)
        # Between spaces an empty cell cannot be seen, so it would shift the rest.
        short = len(row) < width if table.delimiter == " " else line.count(table.delimiter) + 1 < width - _MOST_LEFT_OUT
        if len(row) > width or short:
            raise InputError(f"line {number} has {len(row)} columns, not {width}; correct or remove it")
        for column in kept:
            cell = row[column] if column < len(row) else ""
            if NUMBER.fullmatch(cell):
                yield number, cell
            elif column not in table.required and MISSING.fullmatch(cell):
                yield number, "nan"
            else:
                raise InputError(
                    f"line {number} has {cell[:40]!r} for {table.names[column]!r}; "
                    "give a plain number such as 1234.5, or remove the line"
                )
