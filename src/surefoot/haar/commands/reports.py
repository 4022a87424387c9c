"""Tables that are written a few rows at a time, so that they may be larger than memory."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

import numpy as np

from surefoot.haar.commands.sources import Item
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import Error

BOX = ("x", "y", "width", "height")

_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # Some editions of Excel take the full-width forms too.
_ROWS_AT_ONCE = 2**14


def write_rows(file: BinaryIO, rows: Iterable[Sequence[Any]]) -> None:
    text = io.StringIO()
    # A semicolon or a tab divides cells in some spreadsheets, so all text is quoted.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(rows)
    file.write(_encoded(text.getvalue()))


def write_header(file: BinaryIO, names: Iterable[str]) -> None:
    file.write(f"{','.join(names)}\n".encode())


def cells(item: Item) -> list[str | int]:
    """The file and the frame. "./" keeps a name from being run as a formula, and leaves it the name of that file."""
    name = str(item.path)
    return [f"./{name}" if name.lstrip().startswith(_FORMULA_STARTS) else name, item.frame or 0]


class BoxesAsCsv:
    """A row for each box."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        write_header(file, ["file", "frame", *BOX, "score"])

    def add(self, item: Item, shape: tuple[int, ...], boxes: HostArray, scores: HostArray) -> None:
        pairs = zip(boxes.tolist(), scores.tolist(), strict=True)
        write_rows(self.file, ([*cells(item), *box, score] for box, score in pairs))

    def fail(self, item: Item, error: Error) -> None:
        pass

    def close(self) -> None:
        pass


class BoxesAsJson:
    """An entry for each image, on a line of its own."""

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.before = file, b"\n  "
        file.write(b'{"images": [')

    def add(self, item: Item, shape: tuple[int, ...], boxes: HostArray, scores: HostArray) -> None:
        pairs = zip(boxes.tolist(), scores.tolist(), strict=True)
        found = [dict(zip(BOX, box, strict=True), score=score) for box, score in pairs]
        self._write(item, width=shape[1], height=shape[0], boxes=found)

    def fail(self, item: Item, error: Error) -> None:
        self._write(item, error=str(error))

    def close(self) -> None:
        self.file.write(b"\n]}\n")

    def _write(self, item: Item, **rest: Any) -> None:
        entry = {"file": str(item.path), "frame": item.frame or 0, **rest}
        self.file.write(self.before + _encoded(json.dumps(entry, ensure_ascii=False)))
        self.before = b",\n  "


class FeaturesAsNpy:
    """NumPy pads a header so that the length of the first axis can be filled in later."""

    def __init__(self, file: BinaryIO, dtype: np.dtype, kinds: Sequence[str]) -> None:
        self.file, self.dtype, self.count = file, dtype, 0
        self.close()

    def add(self, features: HostArray) -> None:
        self.file.write(np.ascontiguousarray(features).view(np.uint8).data)
        self.count += len(features)

    def close(self) -> None:
        self.file.seek(0)
        header = {"descr": np.lib.format.dtype_to_descr(self.dtype), "fortran_order": False, "shape": (self.count,)}
        np.lib.format.write_array_header_1_0(self.file, header)


class FeaturesAsCsv:
    """With each kind by its name, and enough digits to restore each value."""

    def __init__(self, file: BinaryIO, dtype: np.dtype, kinds: Sequence[str]) -> None:
        self.file, self.names, self.kinds = file, dtype.names or (), np.array(kinds, object)
        self.row = ",".join("%.9g" if dtype[name].kind == "f" else "%s" for name in self.names) + "\n"
        write_header(file, self.names)

    def add(self, features: HostArray) -> None:
        for at in range(0, len(features), _ROWS_AT_ONCE):
            some = features[at : at + _ROWS_AT_ONCE]
            columns = [(self.kinds[some[name]] if name == "kind" else some[name]).tolist() for name in self.names]
            self.file.write("".join(map(self.row.__mod__, zip(*columns, strict=True))).encode())

    def close(self) -> None:
        pass


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")  # A file's name may be in no encoding at all.
