"""What a PNG, TIFF or BMP file tells of its picture, without decoding it."""

import os
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from surefoot.io import exif, images, tiff
from surefoot.runtime.errors import InputError

_METRES_PER_INCH = 0.0254
_TIFF_UNITS_PER_INCH = {2: 1.0, 3: 2.54}  # by ResolutionUnit
_TIFF_ICC, _TIFF_XMP = 34675, 700
_TIFF_COLOURS = {0: 1, 1: 1, 2: 3, 6: 3}  # channels, by PhotometricInterpretation: two greys, RGB and YCbCr
_PREMULTIPLIED, _STRAIGHT = (1,), (2,)  # alpha, as ExtraSamples
_MOST_INFLATED_BYTES = 2**25  # twice the largest profile that a JPEG holds
_PNG_CHANNELS = {0: 1, 2: 3}  # by colour type; OpenCV decodes the others to as many as 4
_PNG_CHUNKS = {b"eXIf": "EXIF", b"iCCP": "ICC profile", b"pHYs": "resolution", b"tRNS": "transparency"}
# GIMP and ImageMagick write "raw profiles", in hexadecimal, where the standard has eXIf and an XMP keyword.
_PNG_KEYWORDS = {
    b"XML:com.adobe.xmp": "XMP",
    b"Raw profile type xmp": "XMP",
    b"Raw profile type exif": "EXIF",
    b"Raw profile type APP1": "EXIF",
}


@dataclass
class Metadata:
    pixel_bytes: int  # of the decoded image, at most
    bits: int | None = None  # of a sample, if it is known to fill less than its type
    exif: bytes | None = None  # a TIFF structure
    icc: bytes | None = None
    xmp: bytes | None = None
    dpi: tuple[float, float] | None = None  # across, down
    transparent: int | None = None  # the one shade of a grey PNG that is, as it is decoded
    premultiplied: bool = False  # whether the colours are stored times their alpha
    damaged: list[str] = field(default_factory=list)  # the names of what is there, but cannot be read


def read(file: BinaryIO) -> Metadata:
    start = images.signature(file)
    if start.startswith(b"\x89PNG"):
        return _of_png(file, start)
    if start.startswith(tiff.SIGNATURES):
        return of_tiff(file)
    if start.startswith(b"BM"):
        return _of_bmp(file.read(46))
    raise InputError("it is not a PNG, TIFF, BMP or JPEG image; export it as TIFF or PNG")


def _of_bmp(header: bytes) -> Metadata:
    if struct.unpack_from("<I", header, 14)[0] < 40:  # The older header has 16-bit sizes, and no resolution.
        columns, rows = struct.unpack_from("<HH", header, 18)
        return Metadata(4 * columns * rows)
    columns, rows, across, down = struct.unpack_from("<ii12xii", header, 18)
    return Metadata(4 * abs(columns * rows), dpi=_dpi(across, down, _METRES_PER_INCH))


def of_tiff(file: BinaryIO, *, stack: bool = False) -> Metadata:
    """For a `stack`, that of its first image."""
    with tiff.opened(file) as opened:
        page, count = tiff.count_images(opened)
        if count > 1 and not stack:
            raise InputError(f"it is a stack of {count} images; save each as a file of its own")
        _check_channels(page)
        palette = page.photometric == tiff.PALETTE
        found = Metadata(page.nbytes * (6 if palette else 1), premultiplied=page.extrasamples == _PREMULTIPLIED)
        if not palette and isinstance(page.bitspersample, int) and page.bitspersample not in (1, 8, 16, 32, 64):
            found.bits = page.bitspersample
        found.icc, found.xmp = (_tag_bytes(file, page.tags.get(code)) for code in (_TIFF_ICC, _TIFF_XMP))
        found.xmp = found.xmp and found.xmp.rstrip(b"\0")
        if "XResolution" in page.tags:
            across, down = page.resolution
            found.dpi = _dpi(across, down, _TIFF_UNITS_PER_INCH.get(page.resolutionunit, 0))
        tags = exif.PICTURE_TAGS if found.dpi else exif.PICTURE_TAGS - exif.RESOLUTION
        if page.is_shaped or page.is_imagej or page.is_ome:  # Their descriptions tell the layout of the TIFF.
            tags -= {exif.DESCRIPTION}
        found.exif, whole = exif.extract(file, tags, page.offset)
    if not whole:
        found.damaged.append("EXIF")
    return found


def _check_channels(page: Any) -> None:
    """Refuse channels of data, which their number alone would pass off as colour or alpha."""
    channels = page.samplesperpixel
    colours = _TIFF_COLOURS.get(page.photometric, channels)
    # Some programs write RGBA without the tag.
    alpha = page.extrasamples in (_PREMULTIPLIED, _STRAIGHT) or (colours == 3 and not page.extrasamples)
    if channels > colours + alpha:
        raise InputError(
            f"it is {'grey' if colours == 1 else 'RGB'} with {channels} channels, and the extra ones are data, not "
            "colour or alpha; save each channel as a file of its own, or export it as plain RGB"
        )


def _tag_bytes(file: BinaryIO, tag: Any) -> bytes | None:
    """As stored, whichever type the tag was given."""
    if tag is None:
        return None
    file.seek(tag.valueoffset)
    return file.read(tag.valuebytecount)


def _of_png(file: BinaryIO, start: bytes) -> Metadata:
    columns, rows, bits, colour_type = struct.unpack_from(">IIBB", start, 16)
    found = Metadata(columns * rows * _PNG_CHANNELS.get(colour_type, 4) * (2 if bits == 16 else 1))
    for kind, data, intact in _png_chunks(file):
        keyword, _, rest = data.partition(b"\0")
        if not (name := _PNG_CHUNKS.get(kind) or _PNG_KEYWORDS.get(keyword)):
            continue
        try:
            if not intact:
                raise ValueError
            if kind == b"pHYs":
                across, down, in_metres = struct.unpack(">II?", data)
                found.dpi = _dpi(across, down, in_metres * _METRES_PER_INCH)
            elif kind == b"tRNS":
                if colour_type == 0 and bits:  # OpenCV makes an alpha channel of the other types' transparency.
                    found.transparent = struct.unpack(">H", data)[0] * max(255 // (2**bits - 1), 1)
            elif kind == b"iCCP":
                found.icc = _inflated(rest[1:])
            elif name == "XMP":
                found.xmp = _png_text(kind, keyword, rest)
            else:
                block = (data if kind == b"eXIf" else _png_text(kind, keyword, rest)).removeprefix(exif.PREFIX)
                if not block.startswith(exif.SIGNATURES):
                    raise ValueError
                found.exif = block
        except (ValueError, struct.error, zlib.error):
            found.damaged.append(name)
    return found


def _png_chunks(file: BinaryIO) -> Iterator[tuple[bytes, bytes, bool]]:
    """Those that may hold metadata, before the pixels or after them, and whether each matches its checksum."""
    size = file.seek(0, os.SEEK_END)
    file.seek(8)
    while len(head := file.read(8)) == 8:
        length, kind = struct.unpack(">I4s", head)
        if kind == b"IEND" or file.tell() + length > size:
            return
        if kind in (*_PNG_CHUNKS, b"tEXt", b"zTXt", b"iTXt"):
            data = file.read(length)
            yield kind, data, file.read(4) == struct.pack(">I", zlib.crc32(kind + data))
        else:
            file.seek(length + 4, os.SEEK_CUR)


def _png_text(kind: bytes, keyword: bytes, text: bytes) -> bytes:
    if kind == b"iTXt":
        _language, _translation, body = text[2:].split(b"\0", 2)
        text = _inflated(body) if text[0] else body
    elif kind == b"zTXt":
        text = _inflated(text[1:])
    if keyword.startswith(b"Raw"):
        _name, _length, digits = text.split(maxsplit=2)
        return bytes.fromhex(digits.decode())
    return text


def _inflated(data: bytes) -> bytes:
    stream = zlib.decompressobj()
    whole = stream.decompress(data, _MOST_INFLATED_BYTES)
    if not stream.eof:
        raise ValueError
    return whole


def _dpi(across: float, down: float, units_per_inch: float) -> tuple[float, float] | None:
    return (across * units_per_inch, down * units_per_inch) if min(across, down, units_per_inch) > 0 else None
