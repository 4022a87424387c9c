"""Checks of options at the public edge."""

import math
import sys
from collections.abc import Callable, Collection
from numbers import Real
from typing import Any

from surefoot.runtime.errors import InputError


def integer(name: str, value: Any, low: int, high: int) -> int:
    if type(value) is int and low <= value <= high:
        return value
    if not low <= (real := _real(value)) <= high or real % 1:
        raise InputError(f"{name} is {value!r}: give a whole number from {low} to {high}")
    return int(real)


def number(name: str, value: Any, low: float, high: float) -> float:
    if not low <= (real := float(_real(value))) <= high:
        raise InputError(f"{name} is {value!r}: give a number from {low:g} to {high:g}")
    return real


def is_single(value: Any) -> bool:
    """Whether it is one number, bare or as an array without axes."""
    return isinstance(value, Real) or getattr(value, "ndim", None) == 0


def size(name: str, value: Any, low: int, high: int) -> tuple[int, int]:
    try:
        sides = tuple(value)
    except TypeError:
        sides = value, value
    if len(sides) != 2:
        raise InputError(f"{name} is {value!r}: give (width, height), or one number for both")
    return integer(name, sides[0], low, high), integer(name, sides[1], low, high)


def flag(name: str, value: Any, cure: str = "give True or False") -> bool:
    if getattr(value, "ndim", 0) == 0 and value in (False, True):
        return bool(value)
    raise InputError(f"{name} is {value!r}: {cure}")


def choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} is {value!r}: choose from {', '.join(map(repr, choices))}")
    return value


def function(name: str, value: Any) -> Callable[..., object]:
    """For None, one that does nothing."""
    if value is not None and not callable(value):
        raise InputError(f"{name} is {value!r}: give a function, such as print")
    return (lambda *told: None) if value is None else value


def _real(value: Any) -> Any:
    """NaN, which is in no range, for what is no number or too large for a float."""
    if hasattr(value, "tolist") and is_single(value):
        value = value.tolist()
    is_real = isinstance(value, Real) and not isinstance(value, bool)
    return value if is_real and not sys.float_info.max < abs(value) < math.inf else math.nan
