"""The segments that come before the scan, in libjpeg's order."""

import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from surefoot.io.exif import PREFIX as EXIF
from surefoot.io.exif import SIGNATURES
from surefoot.jpeg import tables
from surefoot.jpeg.frames import Huffman
from surefoot.jpeg.recipes import Recipe
from surefoot.jpeg.segments import APP0, APP1, APP2, DHT, DQT, DRI, ICC, JFIF, SOF0, SOF2, SOS, START, XMP
from surefoot.runtime import checks
from surefoot.runtime.errors import InputError

_LONGEST_SEGMENT = 65_533
_ICC_CHUNK = _LONGEST_SEGMENT - len(ICC) - 2  # One byte numbers the chunk, and one counts them all.
MOST_EXIF_BYTES = _LONGEST_SEGMENT - len(EXIF)
MOST_XMP_BYTES = _LONGEST_SEGMENT - len(XMP)
MOST_ICC_BYTES = 255 * _ICC_CHUNK
MOST_DPI = 65_535

HuffmanTables = Sequence[Sequence[Huffman]]  # [is_ac][is_chroma]


def segment(marker: int, body: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


def opening(exif: Any = None, icc: Any = None, xmp: Any = None, dpi: Any = None) -> bytes:
    """The start of a file, and the user's metadata."""
    if exif is icc is xmp is dpi is None:
        return PLAIN_OPENING
    parts = [START, _jfif(dpi)]
    if exif is not None and (tiff := _bytes("exif", exif, MOST_EXIF_BYTES, EXIF)):
        if not tiff.startswith(SIGNATURES):
            raise InputError(f"exif begins with {tiff[:8]!r}, which is no TIFF header: give an EXIF block")
        parts.append(segment(APP1, EXIF + tiff))
    if xmp is not None and (packet := _bytes("xmp", xmp, MOST_XMP_BYTES, XMP)):
        parts.append(segment(APP1, XMP + packet))
    if icc is not None:
        profile = _bytes("icc", icc, MOST_ICC_BYTES)
        chunks = [profile[at : at + _ICC_CHUNK] for at in range(0, len(profile), _ICC_CHUNK)]
        parts += [segment(APP2, ICC + bytes([at, len(chunks)]) + chunk) for at, chunk in enumerate(chunks, 1)]
    return b"".join(parts)


@lru_cache(maxsize=64)
def baseline(recipe: Recipe, height: int, width: int, huffman: HuffmanTables) -> bytes:
    """What follows the metadata, up to the scan's first byte."""
    count = len(recipe.frame(height, width).components)
    parts = [frame_segments(recipe, height, width)]
    parts += [huffman_segment(huffman[ac][chroma], ac, chroma) for chroma in range(min(count, 2)) for ac in (0, 1)]
    if recipe.restart_interval:
        parts.append(restart_segment(recipe.restart_interval))
    members = b"".join(bytes([at + 1, 0x11 * (at > 0)]) for at in range(count))
    return b"".join([*parts, segment(SOS, bytes([count]) + members + bytes([0, 63, 0]))])


def frame_segments(recipe: Recipe, height: int, width: int) -> bytes:
    """The quantisation tables, and the frame's header."""
    components, steps = recipe.frame(height, width).components, tables.quantisation(recipe.quality)
    frame = struct.pack(">BHHB", 8, height, width, len(components))
    for at, (across, down) in enumerate(components):
        frame += bytes([at + 1, across << 4 | down, at > 0])
    parts = [segment(DQT, bytes([at]) + steps[at]) for at in range(min(len(components), 2))]
    return b"".join([*parts, segment(SOF2 if recipe.progressive else SOF0, frame)])


def huffman_segment(table: Huffman, is_ac: int, is_chroma: int) -> bytes:
    return segment(DHT, bytes([is_ac << 4 | is_chroma]) + b"".join(table))


def restart_segment(interval: int) -> bytes:
    return segment(DRI, struct.pack(">H", interval))


def _jfif(dpi: Any) -> bytes:
    return segment(APP0, JFIF + b"\1\1" + struct.pack(">BHH", *_density(dpi)) + b"\0\0")


def _density(dpi: Any) -> tuple[int, ...]:
    """JFIF's unit, and the pixels in one each way."""
    if dpi is None:
        return 0, 1, 1
    pair = (dpi, dpi) if checks.is_single(dpi) else dpi
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(f"dpi is {dpi!r}: give a number, or one for x and one for y")
    return 1, *(round(checks.number("dpi", value, 1, MOST_DPI)) for value in pair)


def _bytes(name: str, value: Any, most: int, prefix: bytes = b"") -> bytes:
    if not isinstance(value, bytes | bytearray | memoryview):
        raise InputError(f"{name} is a {type(value).__name__}: give its bytes")
    data = bytes(value).removeprefix(prefix)
    if len(data) > most:
        raise InputError(f"{name} takes {len(data):,} bytes, but a JPEG file holds {most:,}: shorten or omit it")
    return data


PLAIN_OPENING = START + _jfif(None)
