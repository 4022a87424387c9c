"""PNG, JPEG, BMP and PGM, through OpenCV. It gets bytes, never names: on Windows it cannot open a path with accents."""

import re
import struct
from typing import BinaryIO

import numpy as np

from surefoot.io.paths import damaged
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError

MAX_PIXELS = 2**30  # OpenCV's own limit
MAX_SIDE = 1_000_000  # libpng's own limit
JPEG_QUALITY = 95

_PNG_PALETTE, _PNG_GREY_ALPHA = 3, 4  # colour types
_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}  # SOF0 to SOF15
_JPEG_SEQUENTIAL, _JPEG_PROGRESSIVE = (0xC0, 0xC1, 0xC9), (0xC2, 0xCA)  # frame markers; the rest are lossless or unused
_JPEG_END, _JPEG_SCAN, _JPEG_NOTES = 0xD9, 0xDA, 0xE0  # Markers from the last on are metadata.
_JPEG_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")  # of a segment, or the end
_JPEG_DAMAGE = re.compile("Corrupt JPEG data|Premature end|Inconsistent progression")  # libjpeg's warnings
_JPEG_LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0x(..)")
PNM_SIGNATURES = (b"P2", b"P3", b"P5", b"P6")  # PGM and PPM, as text and as bytes
_PNM_HEADER, _PNM_HEADER_BYTES = re.compile(rb"P." + 3 * rb"(?:\s|#[^\n]*\n)+(\d{1,10})"), 2**16
_HOLDS = {  # types, channels, longest side
    ".png": (("uint8", "uint16"), (1, 3, 4), MAX_SIDE),
    ".bmp": (("uint8",), (1, 3), MAX_SIDE),
    ".jpg": (("uint8",), (1, 3), 65_500),
    ".jpeg": (("uint8",), (1, 3), 65_500),
}
_CURE = "write a .tif, which holds it as it is"
SUFFIXES = tuple(_HOLDS)


def read_png(file: BinaryIO) -> HostArray:
    data = file.read()
    if data[12:16] != b"IHDR" or data.rfind(b"IEND") < 0:
        raise damaged("the PNG lacks its header or its end")
    columns, rows, _, colour_type = struct.unpack_from(">IIBB", data, 16)
    _check_size(columns, rows)
    animation = data.find(b"\0\0\0\x08acTL", 0, data.find(b"IDAT"))
    if animation > 0 and (frames := struct.unpack_from(">I", data, animation + 8)[0]) > 1:
        raise InputError(f"it is an animation of {frames} images; save each as a file of its own")
    pixels = _decode(data)
    if colour_type == _PNG_GREY_ALPHA:
        return pixels[..., [0, -1]]
    if colour_type == _PNG_PALETTE and pixels.shape[2:] == (3,) and (pixels == pixels[..., :1]).all():
        return pixels[..., 0]
    return pixels


def read_jpeg(file: BinaryIO) -> HostArray:
    data = file.read()
    bits = _check_jpeg(data)
    if bits == 8:
        return _decode(data)
    import imagecodecs

    return imagecodecs.jpeg8_decode(data)  # Despite its name it reads up to 16 bits, which OpenCV does not.


def read_bmp(file: BinaryIO) -> HostArray:
    data = file.read()
    start, header_bytes = struct.unpack_from("<II", data, 10)
    if header_bytes >= 40:  # The older header has 16-bit sizes, which OpenCV's own limit covers.
        columns, rows, _, bits, compression = struct.unpack_from("<iiHHI", data, 18)
        _check_size(columns, abs(rows))  # A negative height means top row first.
        if compression == 0 and len(data) < start + (columns * bits + 31) // 32 * 4 * abs(rows):
            raise damaged("the BMP ends before its last row")
    return _decode(data)


def read_pnm(file: BinaryIO) -> HostArray:
    data = file.read()
    if not (header := _PNM_HEADER.match(data[:_PNM_HEADER_BYTES])):
        raise damaged("the PGM or PPM lacks its header")
    columns, rows, white = map(int, header.groups())
    _check_size(columns, rows)
    if white < 255:  # OpenCV scales some of these, and not others.
        raise InputError(f"its white is {white}, and not 255 or more; export it as TIFF or PNG")
    return _decode(data)


def copies(start: bytes) -> int:
    """How many times the size of its image it takes to decode a file that starts so."""
    # OpenCV turns a palette into three channels, and grey with alpha into four, before red and blue are swapped.
    return 7 if start.startswith(b"\x89PNG") and start[25] in (_PNG_PALETTE, _PNG_GREY_ALPHA) else 3


def types(suffix: str) -> tuple[str, ...]:
    return _HOLDS[suffix][0]


def check(suffix: str, shape: tuple[int, ...], dtype: np.dtype) -> None:
    held, channel_counts, max_side = _HOLDS[suffix]
    rows, columns, channels = (*shape, 1)[:3]
    if dtype.name not in held:
        raise InputError(
            f"{suffix} holds {' or '.join(held)}, not {dtype}; {_CURE}, or convert it (a filter takes dtype)"
        )
    if channels not in channel_counts:
        raise InputError(f"{suffix} is not written with {channels} channels; {_CURE}")
    if max(rows, columns) > max_side or rows * columns > MAX_PIXELS:
        raise InputError(f"{columns} x {rows} pixels are too many for {suffix}; {_CURE}")


def encode(suffix: str, pixels: HostArray) -> bytes:
    import cv2

    check(suffix, pixels.shape, pixels.dtype)
    options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY] if suffix.startswith(".jp") else []
    done, data = cv2.imencode(suffix, _swap_red_and_blue(pixels), options)
    if not done:
        raise InputError(f"OpenCV could not encode it as {suffix}; {_CURE}")
    return data.tobytes()


def _check_size(columns: int, rows: int) -> None:
    if max(columns, rows) > MAX_SIDE or columns * rows > MAX_PIXELS:
        raise InputError(
            f"its header claims {columns} x {rows} pixels, over the limit of {MAX_PIXELS:,} in all and {MAX_SIDE:,} "
            "a side; if it really is that large, convert it to TIFF or .npy"
        )


def _check_jpeg(data: bytes) -> int:
    """Refuse damage, which the decoders would paint over. Returns the bits of a sample."""
    import simplejpeg

    # libjpeg tells only of the first oddity, so it judges a copy without the harmless ones: stray bytes and metadata.
    copy, frame, at = bytearray(data[:2]), 0, 2
    while (found := _JPEG_MARKER.search(data, at)) and (marker := found[0][1]) != _JPEG_END:
        # Segments are passed whole, since the EXIF one holds a thumbnail with markers of its own.
        at = found.end() + int.from_bytes(data[found.end() : found.end() + 2], "big")
        if marker in _JPEG_FRAME_MARKERS:
            frame = frame or len(copy)
        if marker < _JPEG_NOTES:
            copy += data[found.start() : at]
        if marker == _JPEG_SCAN and (after := _JPEG_MARKER.search(data, at)):
            if copy[frame + 1] in _JPEG_SEQUENTIAL:
                copy[-3:] = 0, 63, 0  # "every coefficient", for which some phones write zeros
            copy += data[at : after.start()]
            at = after.start()
    if not found or not frame:
        raise damaged("the JPEG lacks its header or its end")
    copy += found[0]
    process, bits, rows, columns, channels = struct.unpack_from(">xB2xBHHB", copy, frame)
    _check_size(columns, rows)
    if process in _JPEG_SEQUENTIAL + _JPEG_PROGRESSIVE:
        copy[frame + 4] = 8  # simplejpeg takes no other precision, and the codes are the same at any.
        try:
            simplejpeg.decode_jpeg(copy, "CMYK" if channels == 4 else "GRAY", min_height=1, min_width=1, strict=True)
        except ValueError as error:  # It also declines sound files of unusual sampling.
            left = _JPEG_LEFT_OVER.search(str(error))
            padded = left and bytes(int(left[1])) + bytes.fromhex(f"ff{left[2]}") in copy
            if _JPEG_DAMAGE.search(str(error)) and not padded:
                raise damaged(f"libjpeg-turbo says: {error}") from error
    return bits


def _decode(data: bytes) -> HostArray:
    import cv2

    # This flag keeps depth and alpha, and ignores the EXIF orientation.
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise damaged("its pixels cannot be decoded")
    return _swap_red_and_blue(pixels)


def _swap_red_and_blue(pixels: HostArray) -> HostArray:
    import cv2

    if pixels.ndim == 2:
        return pixels
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)
