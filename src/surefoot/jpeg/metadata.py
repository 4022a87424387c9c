"""What a JPEG file says about its picture. Damaged metadata counts as none, and never stops the decoding."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field

from surefoot.io.exif import ORIENTATION, RESOLUTION, SIGNATURES
from surefoot.io.exif import PREFIX as EXIF
from surefoot.jpeg.frames import Frame
from surefoot.jpeg.parsing import Jpeg
from surefoot.jpeg.recipes import SUBSAMPLINGS
from surefoot.jpeg.segments import APP0, APP1, APP2, ICC, JFIF, XMP

_X_RESOLUTION, _Y_RESOLUTION, _RESOLUTION_UNIT = sorted(RESOLUTION)  # TIFF's tags
_SHORT, _LONG, _RATIONAL = 3, 4, 5  # TIFF's types
_ENTRY_BYTES = 12
_CM_PER_INCH = 2.54


@dataclass(frozen=True)
class Info:
    """What the headers of a JPEG file say.

    Attributes
    ----------
    width, height : int
        As stored. Orientations 5 to 8 swap them.
    colors : str
        What is stored: "grey", "ycbcr", "rgb", "cmyk" or "ycck".
    precision : int
        Bits a sample.
    subsampling : str or None
        As `encode` names it, or None if it has no name.
    progressive : bool
    orientation : int
        EXIF's, from 1 (upright, or not stated) to 8.
    exif : bytes or None
        The TIFF structure, without the segment's prefix.
    icc, xmp : bytes or None
        The colour profile, and the main XMP packet.
    dpi : (float, float) or None
        Pixels an inch in x and y, from JFIF or else from EXIF.
    """

    width: int
    height: int
    colors: str
    precision: int
    subsampling: str | None
    progressive: bool
    orientation: int
    exif: bytes | None = field(repr=False)
    icc: bytes | None = field(repr=False)
    xmp: bytes | None = field(repr=False)
    dpi: tuple[float, float] | None


def describe(jpeg: Jpeg) -> Info:
    frame, exif = jpeg.frame, _first(jpeg, APP1, EXIF)
    return Info(
        width=frame.width,
        height=frame.height,
        colors=frame.colors,
        precision=frame.precision,
        subsampling=_subsampling(frame),
        progressive=jpeg.process.order == "progressive",
        orientation=orientation(jpeg),
        exif=exif,
        icc=_profile(jpeg),
        xmp=_first(jpeg, APP1, XMP),
        dpi=_jfif_dpi(_first(jpeg, APP0, JFIF)) or _exif_dpi(exif),
    )


def orientation(jpeg: Jpeg) -> int:
    value = _number(_first(jpeg, APP1, EXIF), ORIENTATION)
    return int(value) if value and value in range(1, 9) else 1


def _payloads(jpeg: Jpeg, wanted: int, prefix: bytes) -> Iterator[bytes]:
    for marker, start, end in jpeg.header.segments:
        if marker == wanted and jpeg.view[start:end][: len(prefix)] == prefix:
            yield bytes(jpeg.view[start + len(prefix) : end])


def _first(jpeg: Jpeg, marker: int, prefix: bytes) -> bytes | None:
    return next(_payloads(jpeg, marker, prefix), None) or None


def _profile(jpeg: Jpeg) -> bytes | None:
    """Each chunk begins with its number, from 1, and the count of all."""
    chunks = sorted(_payloads(jpeg, APP2, ICC))
    if any(tuple(chunk[:2]) != (number, len(chunks)) for number, chunk in enumerate(chunks, 1)):
        return None
    return b"".join(chunk[2:] for chunk in chunks) or None


def _subsampling(frame: Frame) -> str | None:
    if frame.colors == "grey":
        return "400"
    luma, blue, red, *black = frame.components
    if luma != frame.finest or blue != red or black not in ([], [luma]):
        return None
    ratio = luma.across // blue.across, luma.down // blue.down
    return next((name for name, factors in SUBSAMPLINGS.items() if factors == ratio and name != "400"), None)


def _jfif_dpi(jfif: bytes | None) -> tuple[float, float] | None:
    if jfif is None or len(jfif) < 7:
        return None
    unit, x, y = struct.unpack_from(">BHH", jfif, 2)
    return _scaled(x, y, {1: 1.0, 2: _CM_PER_INCH}.get(unit))


def _exif_dpi(exif: bytes | None) -> tuple[float, float] | None:
    scale = {None: 1.0, 2.0: 1.0, 3.0: _CM_PER_INCH}.get(_number(exif, _RESOLUTION_UNIT))
    return _scaled(_number(exif, _X_RESOLUTION), _number(exif, _Y_RESOLUTION), scale)


def _scaled(x: float | None, y: float | None, scale: float | None) -> tuple[float, float] | None:
    return (x * scale, y * scale) if x and y and scale else None


def _number(tiff: bytes | None, wanted: int) -> float | None:
    """The value of a tag in the first directory, which describes the main picture."""
    if tiff is None or not tiff.startswith(SIGNATURES):
        return None
    order = "<" if tiff.startswith(b"II") else ">"
    try:
        (directory,) = struct.unpack_from(order + "I", tiff, 4)
        (entries,) = struct.unpack_from(order + "H", tiff, directory)
        for at in range(directory + 2, directory + 2 + _ENTRY_BYTES * entries, _ENTRY_BYTES):
            tag, kind, count, value = struct.unpack_from(order + "HHII", tiff, at)
            if tag != wanted or count != 1:
                continue
            if kind == _RATIONAL:
                numerator, denominator = struct.unpack_from(order + "II", tiff, value)
                return numerator / denominator
            return {_SHORT: struct.unpack_from(order + "H", tiff, at + 8)[0], _LONG: value}.get(kind)
    except (struct.error, ZeroDivisionError):
        pass
    return None
