"""Kernels and footprints: small grids of numbers in text, ``.npy`` or image files."""

import re

import numpy as np

from surefoot.io import images, npy, tables
from surefoot.io.masks import read_mask
from surefoot.io.paths import PathLike, as_path, reading
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError

_DECIMAL_COMMA = re.compile(r"\s*[-+−]?\d+,\d+(e[-+]?\d+)?\s*", re.IGNORECASE)
_WORDS = re.compile(r"\D*|.*[^\W\d]{3}.*", re.DOTALL)  # Anything else may be a mistyped number.
_MISSING = re.compile(r"[-+]?(nan|inf|infinity|n/?a|#.+)", re.IGNORECASE)


def read_kernel(path: PathLike) -> HostArray:
    """Read the taps of a kernel as float64, unscaled.

    Parameters
    ----------
    path : str or Path
        A ``.npy`` array, a grey image, or text with a row of numbers on each line, divided as for `read_points`.
    """
    with reading(path) as file:
        if images.signature(file).startswith(npy.SIGNATURE):
            npy.read_header(file)
            file.seek(0)
            taps = np.load(file, allow_pickle=False)
        elif _is_picture(path):
            taps = images.decode(file)
            if taps.ndim > 2:
                raise InputError(f"it has {taps.shape[2]} channels, and a kernel has one; save it as grey")
        else:
            taps = _grid(tables.read_lines(file))
        return taps.astype(np.float64)


def read_footprint(path: PathLike) -> HostArray:
    """Read a footprint for morphology as booleans.

    Parameters
    ----------
    path : str or Path
        A picture that is bright on the footprint, or a ``.npy`` array or text of 0 and 1 (or 0 and 255).
    """
    if _is_picture(path):
        return read_mask(path)
    taps = read_kernel(path)
    marks = np.unique(taps[taps != 0])
    if len(marks) != 1 or not marks[0] > 0:
        raise InputError(f"the footprint {path} holds {np.unique(taps)[:5].tolist()}: give 1 on it, and 0 off it")
    return taps != 0


def _is_picture(path: PathLike) -> bool:
    return (suffix := as_path(path).suffix.lower()) in images.SUFFIXES and suffix != ".npy"


def _grid(lines: list[str]) -> HostArray:
    lines = ["" if tables.COMMENT.match(line) or line.startswith("sep=") else line for line in lines]
    delimiter = _delimiter(lines)
    rows = [(number, [cell.strip() for cell in row]) for number, row in tables.split_rows(lines, delimiter) if row]
    # Above a single column, a title cannot be told from a first number that went wrong.
    while rows and len(rows[-1][1]) > 1 and all(_is_title(cell) for cell in rows[0][1]):
        rows.pop(0)
    if not rows:
        raise InputError("it holds no numbers; give a row of the kernel on each line")
    margin = min(next(column for column, cell in enumerate(row) if cell) for _, row in rows)
    cells = [(number, cell) for number, row in rows for cell in row[margin:]]
    for number, cell in cells:
        if not tables.NUMBER.fullmatch(cell) or cell.lower() == "nan":
            raise InputError(f"line {number} has {cell!r}; give a plain number such as -0.25, or start the line with #")
    first, width = rows[0][0], len(rows[0][1]) - margin
    for number, row in rows:
        if len(row) - margin != width:
            raise InputError(
                f"line {number} has {len(row) - margin} numbers and line {first} has {width}; fill each row"
            )
    if delimiter == "," and all(_DECIMAL_COMMA.fullmatch(lines[number - 1]) for number, _ in rows):
        raise InputError(
            f"line {first} is {lines[first - 1].strip()!r}, which could be one number or two; "
            "use a decimal point, or divide the numbers by spaces"
        )
    tables.check_decimal_marks(cells, delimiter)
    return np.array([tables.number_in(cell) for _, cell in cells]).reshape(-1, width)


def _is_title(cell: str) -> bool:
    return bool(_WORDS.fullmatch(cell)) and not _MISSING.fullmatch(cell)


def _delimiter(lines: list[str]) -> str:
    """What divides the first line that holds nothing but numbers."""
    for line in lines:
        for delimiter in tables.DELIMITERS:
            cells = [cell for cell in tables.split_line(line, delimiter) if cell]
            if cells and delimiter in line and all(map(tables.NUMBER.fullmatch, cells)):
                return delimiter
    return "\t"  # One column, or no line is right.
