"""The order of frames, and the number that counts them, from their files' names."""

import glob
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import pairwise

from surefoot.io import folders
from surefoot.runtime.errors import InputError

_MOMENT = re.compile(r"20\d\d(?:\D{0,2}\d\d){5}(?:\D?\d{1,9})?")  # from the year to the second, and its fraction
_DECIMAL = re.compile(r"(\d+(?:[.,]\d+)?)")
_NEGATIVE = re.compile(r"(?<![^_ =(/])-(\d+(?:[.,]\d+)?)")  # After a letter or a digit, it is a hyphen.
_LIST = "list the files or globs in their order, one a line, in a .txt file, and give that"
_LARGEST = 2**63 - 1  # Results keep the numbers in 64 bits.
_UNEVEN = 3  # times the smallest step, up to which numbers with a point are decimals, and not a frame and its camera


def in_order(names: Sequence[str]) -> list[str]:
    """The names, once it is sure that they are one series, and that this is its order."""
    names = sorted(names, key=folders.natural)
    if doubt := _signs(names):
        raise InputError(f"{doubt}; {_LIST}")
    by_value = sorted(names, key=_with_decimals)
    if _are_decimals(by_value):
        return by_value
    if len(groups := _series(names)) > 1:
        if len({tuple(_with_decimals(name)[::2]) for name in names}) == 1 and _have_fractions(names):
            raise InputError(f"the numbers in {names[0]} to {names[-1]} may be decimals or two counters; {_LIST}")
        raise folders.several_patterns(groups, _cure(max(groups, key=len), names))
    for before, after in pairwise(names):
        if folders.split(before) == folders.split(after):
            raise InputError(f"{before} and {after} have the same number; remove one, or {_LIST}")
    columns = _changing(names)
    rising = list(filter(_rises, columns))
    # As when a time of day passes midnight, or 0.5 comes before 0.25.
    other = any(map(_is_run, columns)) or (by_value != names and not _count_after_point(names))
    if rising and not any(map(_is_run, rising)) and other:
        raise InputError(f"the numbers in {names[0]} to {names[-1]} give two different orders; {_LIST}")
    if start := _wrap(names):
        raise InputError(f"the counter may have started again after {names[-1]}, so that {start} is first; {_LIST}")
    return names


def of_list(names: Sequence[str]) -> list[int]:
    """The numbers of names in the user's order, or their indices if no one number tells them apart."""
    if numbers := _counter(names):
        return numbers
    if len(folders.patterns(names)) > 1 and (numbers := _counter(names[1:])):  # after a reference of another name
        return [min(min(numbers) - 1, 0), *numbers]
    return list(range(len(names)))


def are_indices(names: Sequence[str], numbers: Sequence[int]) -> bool:
    """Whether the frames have no numbers of their own, as in a stack or a video."""
    own = names[0] != "frame 0" and (_counter(names) or _counter(names[1:]))
    return not own and list(numbers) == list(range(len(names)))


def _counter(names: Sequence[str]) -> list[int]:
    if len(folders.patterns(names)) != 1:
        return []
    columns = _changing(names) or _columns(names)
    if len(columns) > 1:
        columns = list(filter(_rises, columns))
    elif _have_fractions(names) and not _count_after_point(names):
        return []
    columns = [column for column in columns if len(set(column)) == len(column) and max(column) <= _LARGEST]
    # A time stamp takes larger steps than the counter, or else is the larger number.
    return min(columns, key=lambda column: (column[-1] - column[0], column[0]), default=[])


def _series(names: Sequence[str]) -> list[list[str]]:
    """Names in natural order, by their pattern and then by their camera."""
    if len(groups := folders.patterns(names)) > 1:
        return [series for group in groups for series in _series(group)]
    columns = _changing(names)
    repeated = len({tuple(folders.split(name)) for name in names}) < len(names)
    if not columns or (repeated and len(columns) == 1):
        return groups
    if not any(map(_alternates, columns)) if any(map(_rises, columns)) else _are_moments(names):
        return groups
    cameras: dict[int, list[str]] = {}
    for name, number in zip(names, min(columns, key=lambda column: len(set(column))), strict=True):
        cameras.setdefault(number, []).append(name)
    return list(cameras.values())


def _signs(names: Sequence[str]) -> str:
    """Negative numbers may fall, as a load in compression does, or rise, as a temperature does."""
    signed = len({tuple(_NEGATIVE.findall(name)) for name in names}) > 1
    unsigned = {tuple(_with_decimals(re.sub(r"-(?=\d)", "", name))[::2]) for name in names}
    mixed = len({name.count("-") for name in names}) > 1
    columns = _changing(names) if len(folders.patterns(names)) == 1 else []
    counted = columns and (re.search(r"-00\d", names[0]) or (len(columns) > 1 and _is_run(columns[0])))
    if len(unsigned) == 1 and (signed or mixed) and not counted:
        return f"{names[0]} to {names[-1]} have negative numbers, which may rise or fall"
    return ""


def _wrap(names: Sequence[str]) -> str:
    """The name after the largest gap, if the last number is far nearer to the first by way of the counter's end."""
    if len(columns := _changing(names)) != 1:
        return ""
    numbers = columns[0]
    gap, after = max((b - a, name) for (a, b), name in zip(pairwise(numbers), names[1:], strict=True))
    digits = max(len(part) for part in re.findall(r"\d+", names[-1]) if int(part) == numbers[-1])
    wraps = any(numbers[-1] < end and 10 * (numbers[0] + end - numbers[-1]) < gap for end in (10**digits, 2**16))
    return after if wraps else ""


def _with_decimals(name: str) -> list[str | float]:
    parts = _DECIMAL.split(folders.folded(name))
    return [float(part.replace(",", ".")) if index % 2 else part for index, part in enumerate(parts)]


def _fractions(names: Sequence[str]) -> list[tuple[str, ...]]:
    """For each number whose digits after a point change, those."""
    rows = ([re.sub(r"^\d+[.,]?", "", number) for number in _DECIMAL.findall(name)] for name in names)
    return [column for column in zip(*rows, strict=False) if len(set(column)) > 1]


def _have_fractions(names: Sequence[str]) -> bool:
    return bool(_fractions(names))


def _count_after_point(names: Sequence[str]) -> bool:
    """As in 1.9 and 1.10, or 1.05 and 1.10, which no program would write for decimals of any length."""
    return all(
        len(set(map(len, column))) == 1 or any(len(digits) > 1 and digits.endswith("0") for digits in column)
        for column in _fractions(names)
    )


def _are_decimals(names: Sequence[str]) -> bool:
    """Whether the names differ only in one number with a fraction, which rises about evenly."""
    parts = list(map(_with_decimals, names))
    if len({tuple(part[::2]) for part in parts}) > 1 or not _have_fractions(names):
        return False
    columns = [column for column in zip(*(part[1::2] for part in parts), strict=True) if len(set(column)) > 1]
    if len(columns) != 1 or (_count_after_point(names) and list(names) != sorted(names, key=folders.natural)):
        return False
    steps = [float(after) - float(before) for before, after in pairwise(columns[0])]
    return 0 < max(steps) <= _UNEVEN * min(steps)


def _columns(names: Sequence[str]) -> list[list[int]]:
    return [list(map(int, column)) for column in zip(*(folders.split(name)[1::2] for name in names), strict=True)]


def _changing(names: Sequence[str]) -> list[list[int]]:
    return [column for column in _columns(names) if len(set(column)) > 1]


def _rises(column: Sequence[int]) -> bool:
    return all(before < after for before, after in pairwise(column))


def _is_run(column: Sequence[int]) -> bool:
    return len(set(column)) == len(column) == max(column) - min(column) + 1 > 2


def _alternates(column: Sequence[int]) -> bool:
    """As the numbers of two cameras do that share a counter."""
    return len(column) > 3 and set(column) in ({0, 1}, {1, 2}) and all(a != b for a, b in pairwise(column))


def _are_moments(names: Sequence[str]) -> bool:
    """Whether the names differ only in a date and time."""
    return len({_MOMENT.sub("", name) for name in names}) == 1


def _cure(series: list[str], names: Sequence[str]) -> str:
    """With a glob, if one takes that series and nothing else."""
    pieces = list(zip(*(re.split(r"(\d+)", name) for name in series), strict=True))
    for digit in "", "[0-9]":
        parts = (
            glob.escape(piece[0]) if len(set(piece)) == 1 else digit * (at % 2) + "*" for at, piece in enumerate(pieces)
        )
        pattern = re.sub("[*]+", "*", "".join(parts))
        if len(series) > 1 and [name for name in names if fnmatchcase(name, pattern)] == series:
            return f'choose one with a glob, such as "{pattern}" in their folder, or {_LIST}'
    return _LIST
