"""The segments that come before the scan, in libjpeg's order."""

import struct
from collections.abc import Sequence
from functools import lru_cache
from numbers import Real
from typing import Any

from surefoot.io.exif import PREFIX as EXIF
from surefoot.io.exif import SIGNATURES
from surefoot.jpeg import tables
from surefoot.jpeg.frames import Huffman
from surefoot.jpeg.recipes import Recipe
from surefoot.jpeg.segments import APP0, APP1, APP2, DHT, DQT, DRI, JFIF, SOF0, SOS, START
from surefoot.jpeg.segments import ICC as ICC
from surefoot.jpeg.segments import XMP as XMP
from surefoot.runtime import checks
from surefoot.runtime.errors import InputError

LONGEST_SEGMENT = 65_533
MOST_ICC_SEGMENTS = 255

HuffmanTables = Sequence[Sequence[Huffman]]  # [is_ac][is_chroma]


def segment(marker: int, body: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


def opening(exif: Any = None, icc: Any = None, xmp: Any = None, dpi: Any = None) -> bytes:
    """The start of a file, and the user's metadata."""
    if exif is icc is xmp is dpi is None:
        return PLAIN_OPENING
    parts = [START, _jfif(dpi)]
    if exif is not None and (tiff := _bytes("exif", exif, LONGEST_SEGMENT - len(EXIF), EXIF)):
        if not tiff.startswith(SIGNATURES):
            raise InputError(f"exif begins with {tiff[:8]!r}, which is no TIFF header: give an EXIF block")
        parts.append(segment(APP1, EXIF + tiff))
    if xmp is not None and (packet := _bytes("xmp", xmp, LONGEST_SEGMENT - len(XMP), XMP)):
        parts.append(segment(APP1, XMP + packet))
    if icc is not None:
        room = LONGEST_SEGMENT - len(ICC) - 2
        profile = _bytes("icc", icc, MOST_ICC_SEGMENTS * room)
        chunks = [profile[at : at + room] for at in range(0, len(profile), room)]
        parts += [segment(APP2, ICC + bytes([at, len(chunks)]) + chunk) for at, chunk in enumerate(chunks, 1)]
    return b"".join(parts)


@lru_cache(maxsize=64)
def baseline(recipe: Recipe, height: int, width: int, huffman: HuffmanTables) -> bytes:
    """What follows the metadata, up to the scan's first byte."""
    components = recipe.frame(height, width).components
    classes = range(min(len(components), 2))
    frame, scan = struct.pack(">BHHB", 8, height, width, len(components)), bytes([len(components)])
    for at, (across, down) in enumerate(components):
        frame += bytes([at + 1, across << 4 | down, at > 0])
        scan += bytes([at + 1, 0x11 * (at > 0)])
    parts = [segment(DQT, bytes([at]) + tables.quantisation(recipe.quality)[at]) for at in classes]
    parts.append(segment(SOF0, frame))
    parts += [segment(DHT, bytes([ac << 4 | at]) + b"".join(huffman[ac][at])) for at in classes for ac in (0, 1)]
    if recipe.restart_interval:
        parts.append(segment(DRI, struct.pack(">H", recipe.restart_interval)))
    return b"".join([*parts, segment(SOS, scan + bytes([0, 63, 0]))])


def _jfif(dpi: Any) -> bytes:
    return segment(APP0, JFIF + b"\1\1" + struct.pack(">BHH", *_density(dpi)) + b"\0\0")


def _density(dpi: Any) -> tuple[int, ...]:
    """JFIF's unit, and the pixels in one each way."""
    if dpi is None:
        return 0, 1, 1
    pair = (dpi, dpi) if isinstance(dpi, Real) else dpi
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(f"dpi is {dpi!r}: give a number, or one for x and one for y")
    return 1, *(round(checks.number("dpi", value, 1, 65_535)) for value in pair)


def _bytes(name: str, value: Any, most: int, prefix: bytes = b"") -> bytes:
    if not isinstance(value, bytes | bytearray | memoryview):
        raise InputError(f"{name} is a {type(value).__name__}: give its bytes")
    data = bytes(value).removeprefix(prefix)
    if len(data) > most:
        raise InputError(f"{name} takes {len(data):,} bytes, but a JPEG file holds {most:,}: shorten or omit it")
    return data


PLAIN_OPENING = START + _jfif(None)
