"""The public functions that encode."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np

from surefoot.jpeg import headers, pictures
from surefoot.jpeg._gpu import encoder, resident
from surefoot.jpeg.recipes import SUBSAMPLINGS, Recipe
from surefoot.runtime import arrays, checks
from surefoot.runtime.arrays import Array
from surefoot.runtime.call import Call
from surefoot.runtime.cuda import CudaCall
from surefoot.runtime.entry import open_call
from surefoot.runtime.errors import InputError

QUICK_VALUES = 100_000  # One core encodes these in the time that a GPU takes for the smallest picture.
LONGEST_INTERVAL = 65_535
_RESULTS = "bytes", *arrays.LIBRARIES


def encode(
    image: Array | tuple[Array, Array, Array],
    *,
    quality: int = 90,
    subsampling: str | int = "420",
    optimize: bool = False,
    progressive: bool = False,
    restart_interval: int = 0,
    colors: str = "rgb",
    axes: str | None = None,
    drop_alpha: bool = False,
    value_range: tuple[float, float] | None = None,
    exif: bytes | None = None,
    icc: bytes | None = None,
    xmp: bytes | None = None,
    dpi: float | tuple[float, float] | None = None,
    to: str = "bytes",
) -> Any:
    """Make a JPEG file: the same bytes as libjpeg-turbo's, on every device.

    Parameters
    ----------
    image : array, or tuple of three
        (rows, columns) or (rows, columns, channels), from 1 to 65,500 a side. With ``colors="ycbcr"`` it may be the
        planes ``(y, cb, cr)``, whose chroma has the luma's size or is subsampled already.
    quality : int
        From 1 to 100.
    subsampling : "444", "422", "420", "440", "411", "410" or "400"
        "400" is grey, which an image of one channel always is.
    optimize : bool
        Fit the Huffman tables to the image: a smaller file of the same pixels.
    progressive : bool
        The CPU writes such files, on any device.
    restart_interval : int
        MCUs (minimum coded units: 16 x 16 pixels at 420) between restart markers, or 0 for none.
    colors : "rgb", "bgr" or "ycbcr"
        What the image's three channels are.
    axes : str
        The order of the axes, such as "cyx".
    drop_alpha : bool
        Leave out the last of 2 or 4 channels, which is otherwise refused.
    value_range : (low, high)
        The values that become 0 and 255. Any type but uint8 needs it, and uint8 is mapped too if it is given. Values
        outside are clipped, and NaN becomes 0.
    exif, icc, xmp : bytes
        Metadata for the file.
    dpi : float or (x, y)
        Its resolution.
    to : "bytes", "numpy", "cupy", "torch" or "jax"
        The last three leave the file on the device.

    Returns
    -------
    bytes, or a uint8 array

    Examples
    --------
    >>> encode(np.zeros((48, 64, 3), np.uint8), quality=95)[:2]
    b'\\xff\\xd8'
    """
    recipe = _recipe(colors, quality, subsampling, optimize, progressive, restart_interval)
    reading = pictures.reading(axes, drop_alpha, value_range)
    opening, library = headers.opening(exif, icc, xmp, dpi), _library(to)
    if files := resident.encode(image, reading, recipe, opening, library, stacked=False):
        return files[0]
    with _open(pictures.arrays_in(image), recipe, library) as call:
        return _encode(call, [pictures.accept(call, image, reading, recipe)], opening)[0]


def encode_batch(
    images: Array | Iterable[Array | tuple[Array, Array, Array]],
    *,
    quality: int = 90,
    subsampling: str | int = "420",
    optimize: bool = False,
    progressive: bool = False,
    restart_interval: int = 0,
    colors: str = "rgb",
    axes: str | None = None,
    drop_alpha: bool = False,
    value_range: tuple[float, float] | None = None,
    exif: bytes | None = None,
    icc: bytes | None = None,
    xmp: bytes | None = None,
    dpi: float | tuple[float, float] | None = None,
    to: str = "bytes",
) -> list[Any]:
    """Make a file of each image, sooner than `encode` would one by one. The options are the same.

    `images` is a list, whose images may differ in size; or one array, with `axes` such as "nyxc", "ncyx" or "nyx".
    """
    recipe = _recipe(colors, quality, subsampling, optimize, progressive, restart_interval)
    stacked = hasattr(images, "shape")
    if isinstance(images, str | bytes) or not (stacked or np.iterable(images)):
        raise InputError(f"images is a {type(images).__name__}: give a list of arrays, or one array with axes=")
    reading = pictures.reading(axes, drop_alpha, value_range)
    opening, library = headers.opening(exif, icc, xmp, dpi), _library(to)
    if files := resident.encode(images, reading, recipe, opening, library, stacked=True):
        return files
    listed, accepted = [images] if stacked else list(images), []
    with _open([array for image in listed for array in pictures.arrays_in(image)], recipe, library) as call:
        if stacked:
            stack, axes = pictures.unstacked(call.accept("images", images), axes)
            listed, reading = [stack[at] for at in range(len(stack))], reading._replace(axes=axes)
        for at, image in enumerate(listed):
            try:
                accepted.append(pictures.accept(call, image, reading, recipe))
            except InputError as error:
                raise InputError(f"images[{at}]: {error}") from None
        return _encode(call, accepted, opening)


def _recipe(colors: Any, quality: Any, subsampling: Any, optimize: Any, progressive: Any, interval: Any) -> Recipe:
    return Recipe(
        checks.choice("colors", colors, ("rgb", "bgr", "ycbcr")),
        checks.integer("quality", quality, 1, 100),
        checks.choice("subsampling", str(subsampling).replace(":", ""), SUBSAMPLINGS),
        optimize is not False and checks.flag("optimize", optimize),
        progressive is not False and checks.flag("progressive", progressive),
        checks.integer("restart_interval", interval, 0, LONGEST_INTERVAL),
    )


def _library(to: Any) -> str | None:
    return None if checks.choice("to", to, _RESULTS) == "bytes" else to


def _open(given: Sequence[Any], recipe: Recipe, library: str | None) -> Any:
    quick = recipe.progressive or all(math.prod(getattr(array, "shape", ())) <= QUICK_VALUES for array in given)
    return open_call(*given, to=library, quick=quick)


def _encode(call: Call, accepted: Sequence[pictures.Picture], opening: bytes) -> list[Any]:
    if not accepted:
        return []
    if call.device.gpu is not None and not accepted[0].recipe.progressive:
        files = encoder.encode(cast(CudaCall, call), accepted, opening)
    else:
        from surefoot.jpeg._cpu import encoder_inputs

        files = encoder_inputs.encode_all(call, accepted, opening)
    return list(map(call.give, files)) if call.library else files
