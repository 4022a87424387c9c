"""Numbers and text in a file of either format, which is little-endian throughout."""

import os
import struct
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import DTypeLike

from surefoot.io.paths import damaged
from surefoot.runtime.arrays import HostArray


class Cursor:
    """Reads a file in order. It never asks for more than is left, so a damaged length allocates nothing."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.size = file.seek(0, os.SEEK_END)
        file.seek(0)

    @property
    def left(self) -> int:
        return self.size - self.file.tell()

    def expect(self, count: int) -> None:
        if count > self.left:
            raise damaged(f"{count} more bytes are needed where {self.left} are left")

    def skip_to(self, position: int) -> None:
        if not self.file.tell() <= position <= self.size:
            raise damaged(f"a grid starts or ends at byte {position}, of {self.size}")
        self.file.seek(position)

    def take(self, count: int) -> bytes:
        self.expect(count)
        return self.file.read(count)

    def numbers(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack("<" + layout, self.take(struct.calcsize("<" + layout)))

    def count(self) -> int:
        return self.numbers("I")[0]

    def array(self, dtype: DTypeLike, count: int) -> HostArray:
        return np.frombuffer(self.take(count * np.dtype(dtype).itemsize), dtype)

    def block(self) -> bytes:
        return self.take(self.count())

    def text(self) -> str:
        return decoded(self.block())


def block(content: bytes | str) -> bytes:
    """With its length in front."""
    data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    return struct.pack("<I", len(data)) + data


def decoded(data: bytes) -> str:
    return data.decode("utf-8", "backslashreplace")


def frozen(value: Any) -> Any:
    """With lists as tuples, as a grid's metadata holds them."""
    return tuple(map(frozen, value)) if isinstance(value, list) else value
