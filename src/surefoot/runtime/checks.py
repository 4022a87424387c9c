"""Checks of options at the public edge."""

from collections.abc import Collection
from numbers import Real
from typing import Any

from surefoot.runtime.errors import InputError


def integer(name: str, value: Any, low: int, high: int) -> int:
    if type(value) is int and low <= value <= high:
        return value
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high or float(value) % 1:
        raise InputError(f"{name} is {value!r}: give a whole number from {low} to {high}")
    return int(float(value))


def number(name: str, value: Any, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"{name} is {value!r}: give a number from {low:g} to {high:g}")
    return float(value)


def size(name: str, value: Any, low: int, high: int) -> tuple[int, int]:
    try:
        sides = tuple(value)
    except TypeError:
        sides = value, value
    if len(sides) != 2:
        raise InputError(f"{name} is {value!r}: give (width, height), or one number for both")
    return integer(name, sides[0], low, high), integer(name, sides[1], low, high)


def flag(name: str, value: Any) -> bool:
    if getattr(value, "ndim", 0) == 0 and value in (False, True):
        return bool(value)
    raise InputError(f"{name} is {value!r}: give True or False")


def choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} is {value!r}: choose from {', '.join(map(repr, choices))}")
    return value
