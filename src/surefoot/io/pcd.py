"""PCD, the format of the Point Cloud Library."""

import re
import struct
from itertools import accumulate
from typing import BinaryIO, NamedTuple

import numpy as np

from surefoot.io import columns, records, tables
from surefoot.io.paths import damaged
from surefoot.io.records import Fields
from surefoot.runtime.arrays import HostArray

SIGNATURE = re.compile(rb"(\xef\xbb\xbf)?\s*(# \.PCD|VERSION [.\d]+\s+FIELDS )")

_TYPES = ("f4", "f8", *(f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)))
_PADDING = "_"
_MAX_LZF_RATIO = 88  # Its longest copy turns 3 bytes into 264.


class _Field(NamedTuple):
    name: str
    dtype: np.dtype
    length: int

    @property
    def stored(self) -> np.dtype:
        return np.dtype((self.dtype, (self.length,)))


def read(file: BinaryIO) -> Fields:
    lines = records.read_header(file, "DATA")
    header = {words[0]: words[1:] for words in lines if words}
    fields, count, form = _fields(header), _count(header), " ".join(header.get("DATA", ())).lower()
    named = [field for field in fields if field.name != _PADDING]
    if form == "ascii":  # PCL writes no padding here.
        names = [field.name for field in named for _ in range(field.length)]
        with tables.as_text(file) as text:
            rows = records.from_text(text, len(lines) + 1, names, count, last=True)
        parts = np.split(rows, list(accumulate(field.length for field in named[:-1])), axis=1)
        fields, values = (
            named,
            [columns.as_declared(part, field.dtype) for part, field in zip(parts, named, strict=True)],
        )
    elif form == "binary":
        values, rest = records.from_bytes(np.fromfile(file, np.uint8), [field.stored for field in fields], count)
        records.check_end(rest)
    elif form == "binary_compressed":
        packed, size = struct.unpack("<II", file.read(8)) if count else (0, 0)
        fields = named if size == count * _record_bytes(named) else fields  # PCL leaves padding out, and others do not.
        values = _decompressed(file.read(), packed, size, fields, count)
    else:
        raise damaged(f"its DATA is {form[:40]!r}, and not ascii, binary or binary_compressed")
    return [each for field, part in zip(fields, values, strict=True) for each in _unpacked(field, part)]


def _fields(header: dict[str, list[str]]) -> list[_Field]:
    names = header.get("FIELDS") or header.get("COLUMNS") or []
    if not set(names) - {_PADDING}:
        raise damaged("its header names no FIELDS")
    told = [header.get(key, [usual] * len(names)) for key, usual in (("TYPE", "F"), ("SIZE", "4"), ("COUNT", "1"))]
    if any(len(words) != len(names) for words in told):
        raise damaged(f"its header lacks a TYPE, SIZE or COUNT for each of its {len(names)} FIELDS")
    fields = []
    for name, kind, size, length in zip(names, *told, strict=True):
        if (code := kind.lower() + size) not in _TYPES:
            raise damaged(f"the field {name[:40]!r} has the TYPE and SIZE {(kind + size)[:40]!r}")
        fields.append(_Field(name, np.dtype(f"<{code}"), records.count_in(length, "a COUNT") or 1))  # as PCL reads 0
    records.check_width(sum(field.length for field in fields))
    return fields


def _count(header: dict[str, list[str]]) -> int:
    sizes = {
        key: records.count_in(" ".join(header[key]), key) for key in ("WIDTH", "HEIGHT", "POINTS") if key in header
    }
    if "POINTS" not in sizes and "WIDTH" not in sizes:
        raise damaged("its header has neither POINTS nor WIDTH")
    return sizes["POINTS"] if "POINTS" in sizes else sizes["WIDTH"] * sizes.get("HEIGHT", 1)


def _record_bytes(fields: list[_Field]) -> int:
    return sum(field.stored.itemsize for field in fields)


def _decompressed(data: bytes, packed: int, size: int, fields: list[_Field], count: int) -> list[HostArray]:
    """Compressed data has all of one field, and then all of the next."""
    import imagecodecs

    if size != count * _record_bytes(fields) or packed > len(data) or size > packed * _MAX_LZF_RATIO:
        raise damaged(f"its {min(packed, len(data)):,} compressed bytes do not hold {count:,} points")
    plain = imagecodecs.lzf_decode(data[:packed], out=size) if size else b""
    if len(plain) != size:
        raise damaged(f"its compressed data gives {len(plain):,} of {size:,} bytes")
    starts = accumulate((count * field.stored.itemsize for field in fields), initial=0)
    return [np.frombuffer(plain, field.stored, count, start) for field, start in zip(fields, starts, strict=False)]


def _unpacked(field: _Field, values: HostArray) -> Fields:
    """`values` is [points, length]."""
    if field.name == _PADDING:
        return []
    if field.name.lower() in ("rgb", "rgba") and field.stored.itemsize == field.dtype.itemsize == 4:
        return _colours(values[:, 0])[: len(field.name)]
    if field.length in (1, 3):
        return [(field.name, values[:, 0] if field.length == 1 else values)]
    return [(f"{field.name}_{index}", column) for index, column in enumerate(values.T)]


def _colours(packed: HostArray) -> Fields:
    """From 32 bits of alpha, red, green and blue, which the header may call a float."""
    lost = None
    if packed.dtype == np.float64:
        # Text has either the integer, or the float with its bits. Those of a NaN are gone.
        lost = np.isnan(packed)
        packed = columns.as_declared(np.where(lost, 0, packed), np.dtype(np.uint32))
        with np.errstate(over="ignore"):
            packed = packed.astype(np.float32) if packed.dtype == np.float64 else packed
    shifts = {"red": 16, "green": 8, "blue": 0, "alpha": 24}
    shades = [(name, (packed.view("<u4") >> shift).astype(np.uint8)) for name, shift in shifts.items()]
    if lost is not None and lost.any():
        return [(name, np.where(lost, np.nan, shade / 255)) for name, shade in shades]
    return shades
