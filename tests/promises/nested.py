"""The arrays inside arguments and results."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from surefoot.runtime.arrays import to_numpy


def map_arrays(change, value):
    """`value` with each array in it changed."""
    if hasattr(value, "__dlpack_device__"):
        return change(value)
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}
        return dataclasses.replace(value, **map_arrays(change, fields))
    if isinstance(value, dict):
        return {key: map_arrays(change, part) for key, part in value.items()}
    if isinstance(value, tuple | list):
        return type(value)(map_arrays(change, part) for part in value)
    return value


def leaves(value, path=""):
    """Each array, and whatever else has no parts, by its path."""
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, tuple | list):
        value = dict(enumerate(value))
    if not isinstance(value, Mapping):
        return {path: value}
    return {place: leaf for key, part in value.items() for place, leaf in leaves(part, f"{path}[{key!r}]").items()}


def arrays_in(value):
    return [leaf for leaf in leaves(value).values() if hasattr(leaf, "__dlpack_device__")]


def assert_same_bits(actual, expected):
    """Byte order and the place of an array do not count. The sign of a zero does."""
    actual, expected = leaves(actual), leaves(expected)
    assert actual.keys() == expected.keys()
    for path in expected:
        got, wanted = _native(actual[path]), _native(expected[path])
        np.testing.assert_array_equal(got, wanted, strict=True, err_msg=path)
        assert wanted.dtype == object or got.tobytes() == wanted.tobytes(), f"{path} is equal, but not bit for bit"


def _native(leaf):
    array = to_numpy(leaf)
    return array.astype(array.dtype.newbyteorder("="))
