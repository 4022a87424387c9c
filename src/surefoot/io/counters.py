"""The number that counts the frames in their files' names."""

import glob
import re
from collections.abc import Sequence
from itertools import pairwise

from surefoot.io import folders
from surefoot.runtime.errors import InputError

_MOMENT = re.compile(r"20\d\d(?:\D{0,2}\d\d){5}(?:\D?\d{1,9})?")  # from the year to the second, and its fraction
_LIST = "or list the files in their order"
_LARGEST = 2**63 - 1  # Results keep the numbers in 64 bits.


def of_series(names: Sequence[str]) -> list[int]:
    """The numbers of names in natural order, once it is sure that they are one series, and that this is its order."""
    if len(groups := folders.patterns(names)) > 1:
        raise folders.several_patterns(groups, _cure(max(groups, key=len)))
    for before, after in pairwise(names):
        if folders.split(before) == folders.split(after):
            raise InputError(f"{before} and {after} have the same number; remove one, {_LIST}")
    columns = _changing(names)
    rising = list(filter(_rises, columns))
    if not columns or (not rising and _are_moments(names)):
        return of_list(names)
    if not rising or any(map(_alternates, columns)):
        cameras: dict[int, list[str]] = {}
        for name, number in zip(names, min(columns, key=lambda column: len(set(column))), strict=True):
            cameras.setdefault(number, []).append(name)
        raise folders.several_patterns(cameras.values(), _cure(next(iter(cameras.values()))))
    if not any(map(_is_run, rising)) and any(map(_is_run, columns)):  # as when a time of day passes midnight
        raise InputError(f"the numbers in {names[0]} to {names[-1]} give two different orders; rename them, {_LIST}")
    return of_list(names)


def of_list(names: Sequence[str]) -> list[int]:
    """The numbers of names in the user's order, or their indices if no one number counts up."""
    if len(folders.patterns(names)) > 1:
        return list(range(len(names)))
    columns = [column for column in (_changing(names) or _columns(names)) if _rises(column) and column[-1] <= _LARGEST]
    # A time stamp takes larger steps than the counter, or else is the larger number.
    return min(columns, key=lambda column: (column[-1] - column[0], column[0]), default=list(range(len(names))))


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


def _cure(names: Sequence[str]) -> str:
    """With a glob that has a star for each number that changes."""
    pieces = zip(*(re.split(r"(\d+)", name) for name in names), strict=True)
    pattern = re.sub("[*]+", "*", "".join(glob.escape(piece[0]) if len(set(piece)) == 1 else "*" for piece in pieces))
    return f'choose one with a glob, such as "{pattern}" in their folder, {_LIST}'
