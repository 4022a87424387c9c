"""The encoder's kernels, with the memory and the tables that they work on."""

import struct
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from surefoot.jpeg import tables
from surefoot.jpeg._gpu import strips
from surefoot.jpeg._gpu.strips import CHAINS, Strip
from surefoot.jpeg.frames import BLOCK, Huffman
from surefoot.jpeg.headers import HuffmanTables
from surefoot.jpeg.recipes import SUBSAMPLINGS, Recipe
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.cuda import WARP, CudaDevice
from surefoot.runtime.kernels import Kernel, packed

DC_SYMBOLS, SYMBOLS = 256, 272
# Bytes of the kernels' structures. The first two are for the luma and the chroma together.
CODES, COUNTS, TABLE, CARRY = 2 * 4 * SYMBOLS, 2 * 8 * SYMBOLS, 16 + 256, 8 * CHAINS
NO_CARRY = bytes(CARRY)

_VARIANTS = {name: f"{across}, {down}, {1 if name == '400' else 3}" for name, (across, down) in SUBSAMPLINGS.items()}
_FILE = Path(__file__).with_name("encode.cu")
_CONSTANTS = {"DC_SYMBOLS": DC_SYMBOLS, "SYMBOLS": SYMBOLS, "RESIDENT_THREADS": 1152}
TALLY = Kernel(_FILE, "tally", tuple(_VARIANTS.values()), _CONSTANTS)
ENCODE = Kernel(_FILE, "encode", tuple(_VARIANTS.values()), _CONSTANTS)
BUILD_TABLES = Kernel(Path(__file__).with_name("optimal.cu"), "build_tables", constants=_CONSTANTS)

_EACH, _ADDRESSES, _CARRY = struct.Struct("Qq"), struct.Struct("Q" + 4 * "Qq"), struct.Struct(f"{CHAINS}Q")


class Report(NamedTuple):
    length: int  # of the scan, which is whole only if that fits its room
    carry: bytes  # for the next strip
    huffman: HuffmanTables


class Batch(NamedTuple):
    """The same strip of pictures that lie evenly in memory.

    Their scratch holds, for each, what must start as zeros: its counts, optimal codes and chains. Their rooms follow.
    """

    recipe: Recipe
    strip: Strip
    huffman: HuffmanTables | None  # None for each picture's optimal tables
    members: bytes  # of the kernels' `Job`, from its `Pixels` to its carry
    pictures: int
    stride: int  # from picture to picture
    head: int  # bytes of zeros a picture
    room: int
    report_bytes: int  # a picture

    @classmethod
    def of(
        cls,
        recipe: Recipe,
        strip: Strip,
        window: Array,
        huffman: HuffmanTables | None,
        *,
        pictures: int = 1,
        stride: int = 0,
        carry: bytes = NO_CARRY,
        room: int | None = None,
    ) -> "Batch":
        members, head = strips.describe(window, strip) + carry, _head_bytes(strip, huffman is None)
        room = strip.room if room is None else room
        return cls(recipe, strip, huffman, members, pictures, stride, head, room, report_bytes(recipe, huffman))

    @property
    def zeros(self) -> int:
        return self.pictures * self.head

    @property
    def scratch_bytes(self) -> int:
        return self.pictures * (self.head + self.room)

    def tally(self, device: CudaDevice, stream: Any, source: int, scratch: int, reports: int) -> None:
        """Of each report, this writes only the carry."""
        device.cupy.cuda.runtime.memsetAsync(scratch, 0, self.zeros, stream.ptr)
        links = scratch + COUNTS + CODES + self.strip.links
        self._launch(device, TALLY, source, 0, 0, links, self.head, reports, self.report_bytes, scratch, self.head)

    def encode(self, device: CudaDevice, stream: Any, source: int, scratch: int, reports: int, codes: int = 0) -> None:
        """`codes` is the address of the `code_table`, for tables that are neither optimal nor the standard ones."""
        head, size = self.head, self.report_bytes
        if self.huffman is None:
            self.tally(device, stream, source, scratch, reports)
            each = (scratch, head), (scratch + COUNTS, head), (reports + CARRY, size)
            count = _table_count(self.recipe)
            arguments = np.int32(count), *(packed(_EACH.pack(*pair)) for pair in each)
            device.function(BUILD_TABLES, "")((self.pictures * count,), (WARP,), arguments)
            places = scratch + COUNTS, head, scratch + COUNTS + CODES, head
        else:
            device.cupy.cuda.runtime.memsetAsync(scratch, 0, self.zeros, stream.ptr)
            places = codes or device.constant(_standard_codes()), 0, scratch, head
        self._launch(device, ENCODE, source, *places, reports, size, scratch + self.zeros, self.room)

    def reports(self, data: bytes) -> list[Report]:
        found = []
        for start in range(0, len(data), self.report_bytes):
            predictors, bits, length = _CARRY.unpack_from(data, start)
            huffman = self.huffman or built_tables(data[start + CARRY : start + self.report_bytes])
            found.append(Report(length, _CARRY.pack(predictors, bits, 0), huffman))
        return found

    def _launch(self, device: CudaDevice, kernel: Kernel, source: int, *places: int) -> None:
        divisors = device.constant(_divisors(self.recipe.quality))
        job = packed(_EACH.pack(source, self.stride) + self.members + _ADDRESSES.pack(divisors, *places))
        function = device.function(kernel, _VARIANTS[self.recipe.subsampling])
        function((self.pictures * self.strip.tiles,), (self.strip.threads,), (job,))


def report_bytes(recipe: Recipe, huffman: HuffmanTables | None) -> int:
    """Exactly what `encode` writes: the carry, and then any tables that it built."""
    return CARRY if huffman else CARRY + _table_count(recipe) * TABLE


def most_bytes(strip: Strip, optimal: bool) -> int:
    """Of one picture's scratch, report and codes."""
    return _head_bytes(strip, optimal) + strip.room + CARRY + 4 * TABLE + CODES


def optimal_tables(counts: HostArray) -> HuffmanTables:
    """From what `tally` counted. A grey picture has no chroma."""
    classes = [each for each in counts.reshape(2, SYMBOLS).tolist() if any(each)]
    return tuple(tuple(tables.optimal(each[part]) for each in classes) for part in np.s_[DC_SYMBOLS:, :DC_SYMBOLS])


def built_tables(data: bytes) -> HuffmanTables:
    """What `build_tables` left."""
    counts = {start: data[start : start + 16] for start in range(0, len(data), TABLE)}
    found = [Huffman(each, data[start + 16 : start + 16 + sum(each)]) for start, each in counts.items()]
    return tuple(found[::2]), tuple(found[1::2])


def code_table(huffman: HuffmanTables) -> HostArray:
    codes = np.zeros((2, SYMBOLS), np.uint32)
    for first, classes in zip((DC_SYMBOLS, 0), huffman, strict=True):
        for at, table in enumerate(classes):
            for symbol, code, length in tables.codes(table):
                codes[at, first + symbol] = code << symbol % 16 + 5 | length + symbol % 16
    return codes


def _table_count(recipe: Recipe) -> int:
    return 2 if recipe.subsampling == "400" else 4


def _head_bytes(strip: Strip, optimal: bool) -> int:
    return COUNTS + CODES + 2 * strip.links if optimal else strip.links


@cache
def _standard_codes() -> bytes:
    return code_table(tables.STANDARD).tobytes()


@cache
def _divisors(quality: int) -> bytes:
    order = np.array(tables.ZIGZAG)
    parts: list[HostArray] = []
    offsets = order // 2 * 4 * WARP + order % 2 * 2
    for steps in tables.quantisation(quality):
        divisors = BLOCK * np.array(list(steps), np.int64)
        zigzag = np.stack([offsets << 16 | divisors // 2, -(-(2**32) // divisors)], axis=1)
        parts += (divisors // 2)[np.argsort(order)], zigzag.ravel()
    return np.concatenate(parts).astype(np.uint32).tobytes()
