"""Checks of the arrays that users pass."""

from typing import Any

from surefoot.runtime.arrays import Array
from surefoot.runtime.call import Call
from surefoot.runtime.errors import InputError


def numbers(call: Call, name: str, given: Any) -> Array:
    check_numbers(name, array := call.accept(name, given))
    return array


def check_numbers(name: str, array: Array) -> None:
    if array.dtype.kind not in "biuf" or array.itemsize > 8:
        raise InputError(f"{name} has type {array.dtype}: convert it to bool, integers, or floats of up to 64 bits")


def flags(call: Call, name: str, given: Any) -> Array:
    array = call.accept(name, given)
    if array.dtype.kind != "b":
        raise InputError(f"{name} has type {array.dtype}, not bool: pass a comparison, such as {name} != 0")
    return array


def keys(call: Call, name: str, given: Any) -> Array:
    array = numbers(call, name, given)
    if array.ndim != 1:
        raise InputError(f"{name} has shape {array.shape}: give one axis, as {name}.ravel() has")
    return array


def rows(call: Call, given: Any) -> Array:
    """Values that are only moved."""
    array = call.accept("values", given)
    if array.dtype.kind not in "biufc" or array.dtype.char in "gG":
        raise InputError(f"values has type {array.dtype}: give bool or numbers of up to 64 bits, or move indices")
    return array


def check_paired(values: Array, name: str, guide: Array) -> None:
    if values.shape[: guide.ndim] != guide.shape:
        raise InputError(
            f"values has shape {values.shape} and {name} {guide.shape}: "
            f"give one value, or one row of values, for each element of {name}"
        )
