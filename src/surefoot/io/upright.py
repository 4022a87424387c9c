"""Images as a viewer shows them: turned as their EXIF or TIFF orientation says."""

import os
import struct
from typing import BinaryIO

import numpy as np

from surefoot.io import bitmaps, exif, images, metadata, npy, tiff
from surefoot.io.paths import PathLike, reading
from surefoot.runtime.arrays import HostArray

_APP1, _START_OF_SCAN = 0xE1, 0xDA
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}  # less the Huffman, reserved and arithmetic markers
_UNSIZED = frozenset({0, 1, *range(0xD0, 0xDA)})  # markers with no segment


def read(path: PathLike) -> tuple[HostArray, int | None]:
    """The pixels, and the bits of a sample if they are known to fill less than its type."""
    with reading(path) as file:
        start = images.signature(file)
        if start.startswith(b"\xff\xd8"):
            block, bits = _of_jpeg(file)
        elif start.startswith((npy.SIGNATURE, *bitmaps.PNM_SIGNATURES)):
            block, bits = None, None
        else:
            found = metadata.read(file)
            block, bits = found.exif, found.bits
        file.seek(0)
        pixels = images.decode(file)
    return turned(pixels, exif.orientation(block)), bits


def of_stack(path: PathLike) -> tuple[int, int | None]:
    """The orientation and the bits that a stack's first image states."""
    with reading(path) as file:
        if not images.signature(file).startswith(tiff.SIGNATURES):
            return 1, None
        found = metadata.of_tiff(file, stack=True)
    return exif.orientation(found.exif), found.bits


def turned(pixels: HostArray, orientation: int) -> HostArray:
    if orientation >= 5:
        pixels = pixels.swapaxes(0, 1)
    down, across = -1 if orientation in (3, 4, 7, 8) else 1, -1 if orientation in (2, 3, 6, 7) else 1
    return np.ascontiguousarray(pixels[::down, ::across])


def _of_jpeg(file: BinaryIO) -> tuple[bytes | None, int | None]:
    """Its first EXIF block and its precision. Damage is left for the decoder to report."""
    block, bits, last = None, None, b""
    while byte := file.read(1):
        if last == b"\xff" and byte != b"\xff" and byte[0] not in _UNSIZED:
            if byte[0] == _START_OF_SCAN:
                break
            length = max(struct.unpack(">H", file.read(2))[0] - 2, 0)
            if byte[0] in _FRAMES:
                bits = struct.unpack_from("B", file.read(length))[0]
            elif byte[0] != _APP1:
                file.seek(length, os.SEEK_CUR)
            elif (data := file.read(length)).startswith(exif.PREFIX) and block is None:
                block = data.removeprefix(exif.PREFIX).removeprefix(exif.PREFIX)  # Some programs write it twice.
        last = byte
    return block, None if bits == 8 else bits
