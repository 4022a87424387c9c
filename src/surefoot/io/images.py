"""Reading and writing single images, with every bit that they hold."""

from typing import BinaryIO

import numpy as np

from surefoot.io import bitmaps, npy, tiff
from surefoot.io.paths import PathLike, atomic_write, destination, reading
from surefoot.runtime.arrays import Array, HostArray, check_usable, to_numpy
from surefoot.runtime.errors import InputError

SUFFIXES = (".png", ".tif", ".tiff", ".bmp", ".jpg", ".jpeg", ".npy")


def read_image(path: PathLike) -> HostArray:
    """Read one image from a PNG, TIFF, BMP, JPEG or ``.npy`` file.

    The content decides the format, not the name. Pixels come in their stored order: an orientation tag is ignored,
    so that frames from one fixed camera never turn because its tilt sensor flipped.

    Parameters
    ----------
    path : str or Path
        The file: up to 2**30 pixels, or 2**32 as TIFF, or any number as ``.npy``.

    Returns
    -------
    ndarray
        ``(rows, columns)`` for grey, else ``(rows, columns, channels)``: grey and alpha, RGB or RGBA. Of the stored
        type and unscaled, so 12-bit data is uint16 up to 4095. A one-bit image is uint8, 0 for black and 255 for white.

    Raises
    ------
    InputError
        If the file is missing, damaged or too large, or holds anything but one image.

    Examples
    --------
    >>> reference = sf.io.read_image("frame_000.tif")  # doctest: +SKIP
    """
    with reading(path) as file:
        return decode(file)


def write_image(path: PathLike, image: Array) -> None:
    """Write one image, in the format that the end of the name says. Values are never scaled or cut.

    Parameters
    ----------
    path : str or Path
        ``.tif``, ``.tiff`` and ``.npy`` hold any integer or float type, ``.png`` holds uint8 and uint16, and
        ``.bmp``, ``.jpg`` and ``.jpeg`` hold uint8. Only JPEG is lossy.
    image : array
        ``(rows, columns)`` or ``(rows, columns, 1 to 4 channels)``, with colour as RGB. Booleans become 0 and 255,
        except in ``.npy``.

    Raises
    ------
    InputError
        If the format cannot hold the image.

    Examples
    --------
    >>> sf.io.write_image("frame.png", np.zeros((480, 640), np.uint16))  # doctest: +SKIP
    """
    target = destination(path, suffixes=SUFFIXES)
    suffix = target.suffix.lower()
    check_usable("image", image)
    pixels = to_numpy(image)
    try:
        check_image(pixels.shape, pixels.dtype)
        pixels = _native(pixels)
        if pixels.dtype == bool and suffix != ".npy":
            pixels = pixels * np.uint8(255)
        with atomic_write(target) as file:
            if suffix == ".npy":
                np.save(file, pixels)
            elif suffix in (".tif", ".tiff"):
                tiff.write(file, pixels)
            else:
                file.write(bitmaps.encode(suffix, pixels))
    except InputError as error:
        raise InputError(f"cannot write {target}: {error}") from None


def signature(file: BinaryIO) -> bytes:
    """The first bytes, which tell the format."""
    start = file.read(32)
    file.seek(0)
    return start


def decode(file: BinaryIO) -> HostArray:
    start = signature(file)
    for signatures, decoder in _DECODERS:
        if start.startswith(signatures):
            return _native(decoder(file))
    raise InputError("it is not a PNG, TIFF, BMP, JPEG or .npy image; export it as TIFF or PNG")


def check_image(shape: tuple[int, ...], dtype: np.dtype) -> None:
    if dtype.kind not in "buif":
        raise InputError(f"the array is of type {dtype}; an image holds integers or floats")
    if not (len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)) or min(shape) < 1:
        raise InputError(
            f"the array has shape {shape}; an image is (rows, columns) or (rows, columns, 1 to 4 channels)"
        )


def _native(pixels: HostArray) -> HostArray:
    if pixels.shape[2:] == (1,):
        pixels = pixels[..., 0]
    return np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("="))


def _read_npy(file: BinaryIO) -> HostArray:
    header = npy.read_header(file)
    check_image(header.shape, header.dtype)
    file.seek(0)
    return np.load(file, allow_pickle=False)


_DECODERS = (
    ((b"\x89PNG",), bitmaps.read_png),
    ((b"\xff\xd8\xff",), bitmaps.read_jpeg),
    ((b"BM",), bitmaps.read_bmp),
    (tiff.SIGNATURES, tiff.read),
    ((npy.SIGNATURE,), _read_npy),
)
