"""The elements of a PLY file, and its vertices."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO, NamedTuple

import numpy as np

from surefoot.io import columns, records, tables
from surefoot.io.paths import damaged
from surefoot.io.records import Fields
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError

SIGNATURE = re.compile(rb"(\xef\xbb\xbf)?\s*ply\s*[\r\n]", re.IGNORECASE)

_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
_TYPES |= {"float": "f4", "double": "f8"}
_TYPES |= {np.dtype(code).name: code for code in (*_TYPES.values(), "i8", "u8", "f2")}


class _Property(NamedTuple):
    name: str
    dtype: np.dtype
    length: np.dtype | None  # the type of a list's length


class Element(NamedTuple):
    name: str
    rows: int
    properties: list[_Property]

    @property
    def scalars(self) -> list[_Property]:
        return [each for each in self.properties if each.length is None]


class Header(NamedTuple):
    form: str
    elements: list[Element]
    vertices: int  # which of them
    lines: int

    @property
    def big_endian(self) -> bool:
        return _ORDERS[self.form] == ">"


class Records(NamedTuple):
    """What was read of a binary element."""

    scalars: list[HostArray]
    rest: HostArray  # the bytes that follow
    items: HostArray | None = None  # of the one list that was asked for, for all rows in turn
    lengths: HostArray | None = None


def read_header(file: BinaryIO) -> Header:
    header = records.read_header(file, "end_header")
    form = next((words[1].lower() for words in header if len(words) > 1 and words[0] == "format"), "")
    if form not in _ORDERS:
        raise damaged(f"its format is {form[:40]!r}, and not one of {', '.join(_ORDERS)}")
    elements = _elements(header, _ORDERS[form])
    at = next((index for index, each in enumerate(elements) if each.name == "vertex" and each.scalars), None)
    if at is None:
        raise InputError("it has no element 'vertex' with coordinates; export the points again")
    return Header(form, elements, at, len(header))


def read(file: BinaryIO) -> Fields:
    """Lists, and all other elements, are passed over."""
    form, elements, at, lines = header = read_header(file)
    before, vertices, last = elements[:at], elements[at], not any(each.rows for each in elements[at + 1 :])
    if form == "ascii":
        values = _from_text(file, lines + 1, before, vertices, last=last)
    else:
        rest = np.fromfile(file, np.uint8)
        for element in (*before, vertices):
            values, rest, *_ = from_bytes(rest, element, big_endian=header.big_endian)
        if last:
            records.check_end(rest)
    return [(each.name, column) for each, column in zip(vertices.scalars, values, strict=True)]


def _elements(header: list[list[str]], order: str) -> list[Element]:
    elements: list[Element] = []
    for number, words in enumerate(header, start=1):
        match words:
            case ["element", name, count]:
                elements.append(Element(name, records.count_in(count, f"the count of {name[:40]!r}"), []))
            case ["property", "list", length, kind, name] if elements and {length, kind} <= set(_TYPES):
                if _TYPES[length].startswith("f"):
                    raise damaged(f"line {number} counts a list in {length}")
                elements[-1].properties.append(_Property(name, np.dtype(_TYPES[kind]), np.dtype(_TYPES[length])))
            case ["property", kind, *names] if elements and names and kind in _TYPES:
                elements[-1].properties.append(_Property(" ".join(names), np.dtype(order + _TYPES[kind]), None))
            case ["element" | "property", *_]:
                raise damaged(f"line {number} is {' '.join(words)[:80]!r}")
    for element in elements:
        records.check_width(len(element.properties))
    return [element for element in elements if element.properties]


def _from_text(file: BinaryIO, first: int, before: list[Element], vertices: Element, *, last: bool) -> list[HostArray]:
    with tables.as_text(file) as text:
        for element in before:
            filled = ((number, line) for number, line in enumerate(text, first) if line.strip())
            for number, _ in deque(islice(filled, element.rows), maxlen=1):
                first = number + 1
        lines = text if vertices.scalars == vertices.properties else _without_lists(text, first, vertices)
        rows = records.from_text(lines, first, [each.name for each in vertices.scalars], vertices.rows, last=last)
    return [columns.as_declared(column, each.dtype) for column, each in zip(rows.T, vertices.scalars, strict=True)]


def _without_lists(lines: Iterator[str], first: int, element: Element) -> Iterator[str]:
    lists = [index for index, each in enumerate(element.properties) if each.length is not None]
    for number, line in enumerate(lines, first):
        words = line.split()
        for removed, index in enumerate(lists if words else ()):
            at = index - removed
            if at >= len(words) or not words[at].isdecimal() or at + int(words[at]) >= len(words):
                raise damaged(f"line {number} lacks the list {element.properties[index].name[:40]!r}")
            del words[at : at + 1 + int(words[at])]
        yield " ".join(words) + "\n"


def from_bytes(data: HostArray, element: Element, *, big_endian: bool, picked: int = -1) -> Records:
    """`picked` is the list to keep, among the element's properties."""
    types = [each.dtype for each in element.scalars]
    if len(types) == len(element.properties):
        return Records(*records.from_bytes(data, types, element.rows))
    from surefoot.io.ply_lists import part_lists

    sizes = np.array(
        [(0 if length is None else length.itemsize, kind.itemsize) for _, kind, length in element.properties]
    )
    width, end = sum(dtype.itemsize for dtype in types), -1
    if element.rows * (width + int(sizes[:, 0].sum())) <= len(data):
        packed, items = np.empty(element.rows * width, np.uint8), np.empty(len(data) * (picked >= 0), np.uint8)
        lengths = np.empty(element.rows * (picked >= 0), np.int64)
        end = part_lists(data, element.rows, sizes, big_endian, packed, picked, items, lengths)
    if end < 0:
        raise damaged(f"it ends within the element {element.name[:40]!r}")
    kind = element.properties[picked].dtype.newbyteorder(">" if big_endian else "<")
    scalars = records.from_bytes(packed, types, element.rows)[0] if types else []
    return Records(scalars, data[end:], items[: lengths.sum() * kind.itemsize].view(kind), lengths)
