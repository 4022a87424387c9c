"""Cells and numbers in text, as people and spreadsheets save them."""

import csv
import re
import unicodedata
from collections.abc import Iterator
from io import TextIOWrapper
from typing import BinaryIO, TextIO

from surefoot.runtime.errors import InputError

DELIMITERS = (";", "\t", ",", "|", " ")
NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)(e\+?\d{1,2}|e-\d{1,3})?|nan", re.IGNORECASE)
MAX_TITLE_LINES = 100
_SUMMARY = re.compile(r"(total|sum|mean|average|sd|min|max):?", re.IGNORECASE)  # rows of spreadsheets and ImageJ
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}([.,'\u2019\s])\d{3}(?:\1\d{3})*((?!\1)[.,]\d+)?")
COMMENT = re.compile(r"\s*#(?!\d|N/?[AV]\b|[A-Z/0]+[!?])")  # but not the label "#7", nor the error "#DIV/0!"


def as_text(file: BinaryIO) -> TextIO:
    # Numbers are ASCII, so a label in another encoding does no harm.
    return TextIOWrapper(file, encoding="utf-8-sig", errors="replace")


def read_lines(file: BinaryIO, *, cure: str = "save it as 'CSV UTF-8'") -> list[str]:
    with as_text(file) as text:
        lines = text.readlines()
    if any("\0" in line for line in lines):
        raise InputError(f"it is not UTF-8 text; {cure}")
    return lines


def number_in(cell: str) -> float:
    return float(cell.replace(",", ".").replace("−", "-"))


def ungrouped(cell: str) -> str:
    """A number without its marks for thousands, where they can be nothing else; any other cell as it is."""
    parts = _GROUPED.fullmatch(cell)
    certain = parts and (parts[1] not in ".," or parts[2] or cell.count(parts[1]) > 1)
    return cell.replace(parts[1], "") if parts and certain else cell


def plain(text: str) -> str:
    """Text to compare, whatever its case, its spacing and the way its accents are stored."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def reads_as(text: str, name: str) -> bool:
    """Whether text is the name, but for letters that `as_text` could not decode."""
    return len(text) == len(name) and all(
        a == b or (a == "\ufffd" and not b.isascii()) for a, b in zip(text, name, strict=True)
    )


def split_rows(lines: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number and cells, less the empty ones at its end."""
    if delimiter == " ":
        lines = [" ".join(line.split()) for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    number = 1
    for row in reader:
        while row and not row[-1].strip():
            row.pop()
        if reader.line_num > number and row and row[-1].endswith("\n") and reader.line_num == len(lines):
            raise InputError(f"line {number} opens a quote that never closes; remove it")
        yield number, row
        number = reader.line_num + 1


def split_line(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for _, row in split_rows([line], delimiter) for cell in row]


def is_summary(label: str) -> bool:
    return bool(_SUMMARY.fullmatch(label))


def check_label(number: int, row: list[str]) -> None:
    if is_summary(label := next(filter(None, map(str.strip, row)))):
        raise InputError(f"line {number} is labelled {label!r}, like a summary; remove it, or rename the point")


def check_decimal_marks(cells: list[tuple[int, str]], delimiter: str, *, digits: int = 2) -> None:
    """Thousands have up to `digits` digits before their mark. With three, a pixel would be outside any image."""
    thousands = re.compile(rf"[-+−]?[1-9]\d{{0,{digits - 1}}}[.,]\d{{3}}")
    points, commas = ([(number, cell) for number, cell in cells if mark in cell] for mark in ".,")
    if points and commas:
        raise InputError(
            f"line {points[0][0]} has {points[0][1]!r} and line {commas[0][0]} has {commas[0][1]!r}; "
            "use one decimal mark, and no mark for thousands"
        )
    # Spreadsheets divide by semicolons where the decimal mark is a comma; the other mark may group thousands.
    doubtful = points if delimiter == ";" else commas
    if doubtful and all(thousands.fullmatch(cell) for _, cell in doubtful):
        number, cell = doubtful[0]
        raise InputError(
            f"line {number} has {cell!r}, where the mark could mean decimals or thousands; "
            "remove marks for thousands, or write another decimal"
        )
