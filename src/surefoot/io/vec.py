"""The .vec files of opencv_createsamples: a count and an area, then for each sample a zero byte and 16-bit pixels."""

import math
import os
import struct

import numpy as np

from surefoot.io.paths import PathLike, damaged, reading
from surefoot.runtime import checks
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError, warn
from surefoot.runtime.sizes import MiB

_HEADER = struct.Struct("<ii4x")
_MOST_AREA = 2**24
_CHUNK = 4 * MiB
_JUDGED = 2**18  # pixels that suffice to judge the width
_SMOOTHER = 0.7  # Rows that differ by less than this share at another width make the stated one doubtful.


def read_vec(path: PathLike, *, window: int | tuple[int, int] | None = None) -> HostArray:
    """Read the samples that ``opencv_createsamples`` wrote.

    Parameters
    ----------
    path : str or Path
        The ``.vec`` file.
    window : int or (width, height)
        The ``-w`` and ``-h`` that it was made with. The file records only their product, and 24 × 24 is also
        36 × 16, so this is never guessed: without it, the error lists the sizes that would fit.

    Returns
    -------
    ndarray
        uint8 ``(count, height, width)``.

    Warns
    -----
    UserWarning
        If the pixels look like rows of another width, or there are fewer samples than the header says.

    Examples
    --------
    >>> positives = sf.io.read_vec("faces.vec", window=(24, 24))  # doctest: +SKIP
    """
    size = None if window is None else checks.size("window", window, 1, _MOST_AREA)
    with reading(path) as file:
        stated, area = _HEADER.unpack(file.read(_HEADER.size))
        if stated < 0 or not 1 <= area <= _MOST_AREA:
            raise InputError("it is not a .vec file; name one that opencv_createsamples wrote")
        count, rest = divmod(os.fstat(file.fileno()).st_size - _HEADER.size, 1 + 2 * area)
        if rest or count > stated or not count:
            raise damaged(f"its length does not suit {stated:,} samples of {area:,} pixels")
        if size is None or math.prod(size) != area:
            given = "but not their shape" if size is None else f"and not {size[0]} × {size[1]}"
            raise InputError(
                f"it records that its samples have {area:,} pixels, {given}; give the -w and -h that it was made "
                f"with as window=(width, height), such as {_likely(area)}"
            )
        samples = np.empty((count, area), np.uint8)
        record, step = np.dtype([("gap", "u1"), ("pixels", "<u2", (area,))]), max(_CHUNK // area, 1)
        for at in range(0, count, step):
            records = np.frombuffer(file.read(step * record.itemsize), record)
            if records["gap"].any() or records["pixels"].max() > 255:
                raise damaged("its samples are not all pixels from 0 to 255")
            samples[at : at + step] = records["pixels"]
    if count < stated:
        cause = "opencv_createsamples found fewer than its -num, or the file was cut short"
        warn(f"{path} has {count:,} samples, where its header says {stated:,}: {cause}")
    if other := _smoother_width(samples, size[0]):
        seen = f"look like {other}x{area // other}, not {size[0]}x{size[1]}"
        warn(f"the samples in {path} {seen}: check the -w and -h that it was made with")
    return samples.reshape(count, size[1], size[0])


def _widths(area: int) -> list[int]:
    """Those that divide the area, the squarest first."""
    lower = [side for side in range(math.isqrt(area), 0, -1) if area % side == 0]
    return list(dict.fromkeys(width for side in lower for width in (area // side, side)))


def _likely(area: int) -> str:
    return " or ".join(f"{width}x{area // width}" for width in _widths(area)[:5])


def _smoother_width(samples: HostArray, width: int) -> int | None:
    """In a picture a pixel is more like the one below it than like that one's neighbours, which betrays the width."""
    area = samples.shape[1]
    some = samples[: max(_JUDGED // area, 1)].astype(np.int16)

    def roughness(step: int) -> float:
        return float(np.abs(some[:, step:] - some[:, :-step]).mean())

    others = [other for other in _widths(area) if 3 <= other <= area // 3 and other != width]
    if not others or width == area:
        return None
    best = min(others, key=lambda other: roughness(other) / (roughness(other - 2) + roughness(other + 2) + 1e-9))
    marked = roughness(best) < min(roughness(best - 2), roughness(best + 2), _SMOOTHER * roughness(width))
    return best if marked else None
