"""What single segments define: a frame, or tables. Each is checked as libjpeg-turbo checks it."""

import struct
from functools import lru_cache
from typing import NamedTuple

from surefoot.jpeg.frames import BLOCK, LONGEST_SIDE, Component, Frame, Huffman
from surefoot.jpeg.segments import damaged
from surefoot.runtime.errors import InputError

SLOTS = 4  # for tables of each kind


class Process(NamedTuple):
    """What an SOF marker says of the coding."""

    order: str  # "sequential", "progressive" or "lossless"
    arithmetic: bool


PROCESSES = {
    0xC0: Process("sequential", False),
    0xC1: Process("sequential", False),
    0xC2: Process("progressive", False),
    0xC3: Process("lossless", False),
    0xC9: Process("sequential", True),
    0xCA: Process("progressive", True),
}


@lru_cache(maxsize=64)
def read_huffman(body: bytes) -> dict[int, Huffman]:
    found, at = {}, 0
    while at < len(body):
        counts = body[at + 1 : at + 17]
        end = at + 17 + sum(counts)
        if end > len(body) or sum(counts) > 256 or body[at] & ~0x10 >= SLOTS:
            raise damaged(f"Huffman table {body[at]:#04x} has a wrong length or number")
        found[body[at]] = Huffman(counts, body[at + 17 : end])
        at = end
    return found


@lru_cache(maxsize=64)
def read_quantisation(body: bytes) -> dict[int, tuple[int, ...]]:
    found, at = {}, 0
    while at < len(body):
        wide, slot = divmod(body[at], 16)
        end = at + 1 + BLOCK * BLOCK * (2 if wide else 1)
        if end > len(body) or slot >= SLOTS:
            raise damaged(f"quantisation table {slot} has a wrong length or number")
        found[slot] = struct.unpack(">64H" if wide else "64B", body[at + 1 : end])
        at = end
    return found


def check_conditioning(body: bytes) -> None:
    pairs = zip(body[::2], body[1::2], strict=False)
    if len(body) % 2 or any(slot >= 32 or (slot < 16 and bounds & 15 > bounds >> 4) for slot, bounds in pairs):
        raise damaged("a table for arithmetic coding is invalid")


@lru_cache(maxsize=256)
def is_valid(dc: Huffman, ac: Huffman) -> bool:
    """Whether the codes fit, with none all ones, and DC differences have at most 15 bits."""
    taken = (sum(count << (16 - bits) for bits, count in enumerate(table.counts, 1)) for table in (dc, ac))
    return max(taken) < 1 << 16 and max(dc.symbols, default=0) <= 15


@lru_cache(maxsize=64)
def read_frame(body: bytes, process: Process, jfif: bool, transform: int | None) -> Frame:
    if len(body) < 9 or len(body) != 6 + 3 * body[5]:
        raise damaged(f"its frame header has {len(body)} bytes")
    precision, height, width, count = struct.unpack_from(">BHHB", body)
    if not (1 <= width <= LONGEST_SIDE and 1 <= height <= LONGEST_SIDE):
        raise InputError(
            f"the JPEG file claims {width} x {height} pixels, and each side must be 1 to {LONGEST_SIDE:,}: "
            "get a whole copy of it, or convert it with another program"
        )
    if precision not in (range(2, 17) if process.order == "lossless" else (8, 12)):
        raise damaged(f"it claims {precision} bits a sample")
    components = tuple(Component(*divmod(factors, 16)) for factors in body[7::3])
    described = ", ".join(f"{across}x{down}" for across, down in components)
    if not all(1 <= factor <= 4 for component in components for factor in component):
        raise damaged(f"its sampling factors are {described}")
    if count == 1:  # Its factors have no effect.
        return Frame(width, height, (Component(1, 1),), "grey", precision)
    frame = Frame(width, height, components, _colors(body[6::3], process, jfif, transform), precision)
    if count not in (3, 4) or any(frame.finest.across % a or frame.finest.down % d for a, d in components):
        raise InputError(
            f"the JPEG file has {count} components, sampled {described}, and only 1, 3 or 4 in whole ratios are "
            "decoded: convert it with another program"
        )
    return frame


def _colors(ids: bytes, process: Process, jfif: bool, transform: int | None) -> str:
    """libjpeg's guess, in default_decompress_parms."""
    if len(ids) == 4:
        return "ycck" if transform else "cmyk"
    if jfif or transform is not None:
        return "ycbcr" if jfif or transform else "rgb"
    return "rgb" if ids == b"RGB" or process.order == "lossless" else "ycbcr"
