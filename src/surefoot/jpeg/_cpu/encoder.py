"""Encodes a whole picture on one core, with the fastest of three encoders that can. All write the same bytes.

imagecodecs gives libjpeg-turbo the pixels in place, but has no restart markers and no progression. OpenCV has both,
but takes only grey and BGR, and cannot turn colour to grey exactly. No wheel offers 4:1:0. Ours does the rest.
"""

import io
import math
from collections.abc import Callable

import numpy as np

from surefoot.jpeg.frames import BLOCK, Frame
from surefoot.jpeg.headers import PLAIN_OPENING
from surefoot.jpeg.recipes import Recipe
from surefoot.runtime.arrays import HostArray, new_bytes
from surefoot.runtime.sizes import KiB

# libjpeg takes 10**9 for an infinite count of symbols, and OpenCV returns no file of 2 GiB.
_MANY_SAMPLES = 10**9
_TABLE_BYTES = 48 * KiB  # libjpeg's tables and pools
_HEADER_BYTES = 4 * KiB
# What a sample of black and white noise takes at some qualities, rounded up. Pictures take less.
_QUALITIES, _NOISE_BYTES = (1, 50, 75, 90, 95, 100), (0.3, 0.6, 0.75, 1.0, 1.3, 2.0)


def encode(pixels: HostArray, recipe: Recipe, opening: bytes = PLAIN_OPENING) -> bytes:
    """The file for contiguous uint8 pixels, (rows, columns) or (rows, columns, 3)."""
    return _choose(recipe.frame(*pixels.shape[:2]), recipe)(pixels, recipe, opening)


def needs(shape: tuple[int, ...], recipe: Recipe) -> int:
    """The bytes that `encode` takes besides the file that it returns."""
    frame = recipe.frame(*shape[:2])
    chosen = _choose(frame, recipe)
    count = _TABLE_BYTES + 3 * BLOCK**2 * math.prod(frame.finest) * frame.mcus[1]  # a row of MCUs
    count += 3 * frame.finest.down * frame.width  # the rows that are about to be downsampled
    if recipe.optimize or recipe.progressive or chosen is _by_numba:
        count += 2 * _samples(frame)  # every coefficient
    if chosen is not _by_imagecodecs:
        count += _file_bytes(frame, recipe)  # The file is copied out of a buffer.
    if chosen is _by_opencv and recipe.colors == "rgb":
        count += math.prod(shape)
    return count


def _choose(frame: Frame, recipe: Recipe) -> Callable[[HostArray, Recipe, bytes], bytes]:
    plain = not recipe.progressive and not recipe.restart_interval
    if recipe.subsampling == "410" or (_samples(frame) >= _MANY_SAMPLES and (recipe.optimize or not plain)):
        return _by_numba
    if plain:
        return _by_imagecodecs
    if recipe.colors == "grey" or (recipe.colors != "ycbcr" and recipe.subsampling != "400"):
        return _by_opencv
    return _by_numba


def _samples(frame: Frame) -> int:
    return frame.block_count * BLOCK**2


def _file_bytes(frame: Frame, recipe: Recipe) -> int:
    """More than all but a contrived picture's file takes."""
    per_sample = float(np.interp(recipe.quality, _QUALITIES, _NOISE_BYTES))
    if recipe.restart_interval:
        markers = 6 if recipe.progressive else 1  # A block is in up to six scans.
        per_sample += 4 * markers / (recipe.restart_interval * BLOCK**2)
    return _HEADER_BYTES + int(per_sample * _samples(frame))


def _by_imagecodecs(pixels: HostArray, recipe: Recipe, opening: bytes) -> bytes:
    import imagecodecs

    spaces = imagecodecs.JPEG8.CS
    given = {"grey": spaces.GRAYSCALE, "rgb": spaces.RGB, "bgr": spaces.EXT_BGR, "ycbcr": spaces.YCbCr}
    grey = recipe.subsampling == "400"
    # Pages that are never written cost nothing, whereas libjpeg's own buffer is copied each time that it doubles.
    # A BytesIO that alone holds its bytes lets them be written, cut short and handed out, all without a copy.
    metadata = len(opening) - len(PLAIN_OPENING)
    room = io.BytesIO(new_bytes(b"", metadata + _file_bytes(recipe.frame(*pixels.shape[:2]), recipe))[0])
    file = imagecodecs.jpeg8_encode(
        pixels,
        recipe.quality,
        colorspace=given[recipe.colors],
        outcolorspace=spaces.GRAYSCALE if grey else spaces.YCbCr,
        subsampling=None if grey else recipe.subsampling,
        optimize=recipe.optimize,
        out=room.getbuffer()[metadata:],  # type: ignore[arg-type]
    )
    if isinstance(file, bytes):  # The room was too small after all.
        return _reopened(file, opening)
    length = metadata + len(file)
    del file
    room.write(opening)
    room.truncate(length)
    return room.getvalue()


def _by_opencv(pixels: HostArray, recipe: Recipe, opening: bytes) -> bytes:
    import cv2

    options = [
        *(cv2.IMWRITE_JPEG_QUALITY, recipe.quality),
        *(cv2.IMWRITE_JPEG_OPTIMIZE, int(recipe.optimize)),
        *(cv2.IMWRITE_JPEG_PROGRESSIVE, int(recipe.progressive)),
        *(cv2.IMWRITE_JPEG_RST_INTERVAL, recipe.restart_interval),
    ]
    if recipe.colors != "grey":
        options += cv2.IMWRITE_JPEG_SAMPLING_FACTOR, getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{recipe.subsampling}")
    try:
        bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if recipe.colors == "rgb" else pixels
        written, file = cv2.imencode(".jpg", bgr, options)
    except cv2.error as error:
        raise MemoryError(f"OpenCV could not encode: {error}") from error  # The recipe is sound, so nothing else fails.
    if not written:
        raise MemoryError("OpenCV could not encode")
    return _reopened(file.reshape(-1).data, opening)


def _by_numba(pixels: HostArray, recipe: Recipe, opening: bytes) -> bytes:
    from surefoot.jpeg._cpu import encoder_blocks, encoder_scans

    frame = recipe.frame(*pixels.shape[:2])
    return encoder_scans.write(encoder_blocks.transform(pixels, recipe), frame, recipe, opening)


def _reopened(file: bytes | memoryview, opening: bytes) -> bytes:
    return opening + memoryview(file)[len(PLAIN_OPENING) :]
