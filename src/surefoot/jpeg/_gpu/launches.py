"""The encoder's kernels, for strips that share one allocation and one wait."""

import struct
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from surefoot.jpeg import tables
from surefoot.jpeg._gpu import strips
from surefoot.jpeg._gpu.strips import CHAINS, Strip
from surefoot.jpeg.frames import Huffman
from surefoot.jpeg.headers import HuffmanTables
from surefoot.jpeg.pictures import Picture
from surefoot.jpeg.recipes import SUBSAMPLINGS
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.cuda import WARP, CudaCall
from surefoot.runtime.kernels import Kernel, packed

DC_SYMBOLS, SYMBOLS = 256, 272
# Bytes of the kernels' structures, for the luma and the chroma together.
DIVISORS, CODES, COUNTS, DHT = 2 * 2 * 4 * 64, 2 * 4 * SYMBOLS, 2 * 8 * SYMBOLS, 4 * (16 + 256)
CARRY = 8 * (CHAINS + 1)  # padded, so that what follows is aligned
NO_CARRY = bytes(8 * CHAINS)

_VARIANTS = {name: f"{across}, {down}, {1 if name == '400' else 3}" for name, (across, down) in SUBSAMPLINGS.items()}
_FILE = Path(__file__).with_name("encode.cu")
_CONSTANTS = {"DC_SYMBOLS": DC_SYMBOLS, "SYMBOLS": SYMBOLS, "RESIDENT_THREADS": 640}
PREPARE = Kernel(_FILE, "prepare", constants=_CONSTANTS)
TALLY = Kernel(_FILE, "tally", tuple(_VARIANTS.values()), _CONSTANTS)
ENCODE = Kernel(_FILE, "encode", tuple(_VARIANTS.values()), _CONSTANTS)
BUILD_TABLES = Kernel(Path(__file__).with_name("optimal.cu"), "build_tables", constants=_CONSTANTS)

_ADDRESSES, _CARRY = struct.Struct("6Q"), struct.Struct(f"{CHAINS}Q")

Part = tuple[Picture, Strip]


class Coded(NamedTuple):
    memory: Array  # on the GPU
    start: int  # of the scan in it
    length: int
    carry: bytes  # for the next strip
    huffman: HuffmanTables

    @property
    def scan(self) -> Array:
        return self.memory[self.start : self.start + self.length]


def needs(picture: Picture, strip: Strip) -> int:
    """What `encode` or `tally` takes for a strip, but for a second try."""
    fitting = picture.recipe.optimize * (DHT + CODES + COUNTS + strip.links)
    return strips.read_needs(picture, strip) + DIVISORS + CODES + CARRY + strip.links + strip.room + fitting


def tally(call: CudaCall, part: Part, carry: bytes) -> tuple[HostArray, bytes]:
    """How often each symbol occurs in a strip, and its carry."""
    picture, strip = part
    job = strips.read(call, *part) + carry
    memory, base, out = _prepared(call, _tables(picture.recipe.quality, tables.STANDARD), CARRY + COUNTS + strip.links)
    _launch(call, TALLY, part, job, base, 0, out + CARRY + COUNTS, out, out + CARRY, 0)
    report = call.fetch(memory[out - base : out - base + CARRY + COUNTS])
    return report[CARRY:].view(np.uint64), report[: len(NO_CARRY)].tobytes()


def optimal_tables(counts: HostArray) -> HuffmanTables:
    """From what `tally` counted. A grey picture has no chroma."""
    classes = [each for each in counts.reshape(2, SYMBOLS).tolist() if any(each)]
    return tuple(tuple(tables.optimal(each[part]) for each in classes) for part in np.s_[DC_SYMBOLS:, :DC_SYMBOLS])


def encode(
    call: CudaCall, parts: Sequence[Part], huffman: HuffmanTables | None, carry: bytes = NO_CARRY, room: int = 0
) -> list[Coded]:
    """Code strips of one quality: with these tables, or each with its own optimal ones."""
    quality, fits = parts[0][0].recipe.quality, huffman is None
    # After the tables come each strip's report; its optimal codes and counts; its chains; and its room.
    report, fitting = CARRY + fits * DHT, fits * (CODES + COUNTS)
    zeros = len(parts) * (report + fitting) + (1 + fits) * sum([strip.links for _, strip in parts])
    rooms = [room or strip.room for _, strip in parts]
    memory, base, out = _prepared(call, _tables(quality, huffman or tables.STANDARD), zeros, sum(rooms))
    own, scan = out + len(parts) * report, out + zeros
    links, starts = own + len(parts) * fitting, []
    for at, part in enumerate(parts):
        job, carry_out, codes = strips.read(call, *part) + carry, out + at * report, base + DIVISORS
        if fits:
            codes, warps = own + at * fitting, 2 if part[0].recipe.subsampling == "400" else 4
            _launch(call, TALLY, part, job, base, 0, links, carry_out, codes + CODES, 0)
            addresses = map(np.uint64, (codes + CODES, codes, carry_out + CARRY))
            call.launch(BUILD_TABLES, warps * WARP, *addresses, block=WARP)
            links += part[1].links
        _launch(call, ENCODE, part, job, base, codes, links, carry_out, scan, rooms[at])
        starts.append(scan - base)
        links, scan = links + part[1].links, scan + rooms[at]

    reports, coded = call.fetch(memory[out - base : own - base]).tobytes(), []
    for at, part in enumerate(parts):
        predictors, bits, length = _CARRY.unpack_from(reports, at * report)
        used = huffman or _built(reports[at * report + CARRY : (at + 1) * report])
        if length <= rooms[at]:
            coded.append(Coded(memory, starts[at], length, _CARRY.pack(predictors, bits, 0), used))
        else:
            coded += encode(call, [part], used, carry, length)
    return coded


def _prepared(call: CudaCall, both_tables: HostArray, zeros: int, room: int = 0) -> tuple[Array, int, int]:
    """Memory that holds the tables, zeros and room; its address; and that of the zeros."""
    count = DIVISORS + CODES + zeros
    memory = call.empty((count + room,), np.uint8)
    call.launch(PREPARE, count // 8, memory, np.int64(count // 8), both_tables)
    return memory, memory.data.ptr, memory.data.ptr + DIVISORS + CODES


def _launch(call: CudaCall, kernel: Kernel, part: Part, job: bytes, *addresses: int) -> None:
    picture, strip = part
    argument, variant = packed(job + _ADDRESSES.pack(*addresses)), _VARIANTS[picture.recipe.subsampling]
    call.launch(kernel, strip.tiles * strip.threads, argument, variant=variant, block=strip.threads)


def _built(data: bytes) -> HuffmanTables:
    """The tables that `build_tables` left."""
    counts = {start: data[start : start + 16] for start in range(0, DHT, DHT // 4)}
    found = [Huffman(each, data[start + 16 : start + 16 + sum(each)]) for start, each in counts.items() if any(each)]
    return tuple(found[::2]), tuple(found[1::2])


@lru_cache(maxsize=64)
def _tables(quality: int, huffman: HuffmanTables) -> HostArray:
    divisors = 8 * np.array(list(map(list, tables.quantisation(quality))), np.int64)
    codes = np.zeros((2, SYMBOLS), np.uint32)
    for first, classes in zip((DC_SYMBOLS, 0), huffman, strict=True):
        for at, table in enumerate(classes):
            for symbol, code, length in tables.codes(table):
                codes[at, first + symbol] = code << symbol % 16 + 5 | length + symbol % 16
    return packed(np.hstack([divisors // 2, -(-(2**32) // divisors)]).astype(np.uint32), codes)
