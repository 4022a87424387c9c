"""What a command takes for black and white in a file of more than 8 bits, and its advice when it was not told."""

import math
from typing import TypeAlias

import numpy as np

from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.errors import InputError

Range: TypeAlias = tuple[float, float]  # black, white

_FAINT = 0.1  # of the way from black to white: a picture that spans less looks blank, as do 12 bits taken for 16
_OUTLIERS = 0.001  # of the samples at each end, which may be hot pixels or marks for "no data"
_SAMPLES = 2**17  # enough to find those


def check(given: Range | None) -> None:
    if given and not 0 < given[1] - given[0] < math.inf:
        low, high = given
        raise InputError(f"--value-range is {low:g} {high:g}: give the value for black, then a higher for white")


def highest(dtype: np.dtype, bits: int | None) -> int:
    return 2**bits - 1 if bits else np.iinfo(dtype).max


def choose(
    pixels: Array, bits: int | None, given: Range | None, why: str, *, stretch: bool = False
) -> tuple[Range | None, list[str]]:
    """The values for black and white, and a warning if they leave little of the picture. `why` is for the error."""
    if pixels.dtype == np.uint8 and not stretch:  # The range that was given would turn these black in a mixed folder.
        return (0, highest(pixels.dtype, bits)) if bits else None, []
    low, high = _span(pixels)
    if given:
        shown = np.clip((low, high), *given)
        if low == high or shown[1] - shown[0] >= _FAINT * (given[1] - given[0]):
            return given, []
    found = f"its samples are {pixels.dtype} from {_typed(low, high, ' to ')}"
    cure = f"as in --value-range {_typed(*_suitable(low, high, pixels.dtype), ' ')}"
    if not given:
        raise InputError(f"{found}, and {why}: pass the values for black and white, {cure}")
    return given, [f"{found}, so the range {_typed(*given, ' to ')} leaves it blank or nearly: give it its own, {cure}"]


def _span(pixels: HostArray) -> Range:
    """The lowest and highest finite sample; without outliers, if the rest would look blank beside them."""
    values = pixels[np.isfinite(pixels)] if pixels.dtype.kind == "f" else pixels.ravel()
    if not values.size:
        return 0, 0
    low, high = float(values.min()), float(values.max())
    some = values[:: 6 * (values.size // (6 * _SAMPLES)) + 1]  # a step that meets every channel
    start, end = map(float, np.quantile(some, (_OUTLIERS, 1 - _OUTLIERS), method="nearest"))
    return (start, end) if 0 < end - start < _FAINT * (high - low) else (low, high)


def _suitable(low: float, high: float, dtype: np.dtype) -> Range:
    if low == high:
        return (low - abs(low), low + abs(low)) if low else (0, 1)
    # A whole number of bits, or 0 to 1, is likely to suit the other files of a series too.
    white = 1 if dtype.kind == "f" else 2 ** int(high).bit_length() - 1
    return (0, white) if low >= 0 and high <= white and high - low >= white / 4 else (low, high)


def _typed(low: float, high: float, between: str) -> str:
    """With enough digits to place each within a shade, however close they are."""
    closeness = max(abs(low), abs(high)) / (high - low) if high > low else 1
    digits = 6 + int(math.log10(max(closeness, 1)))
    return f"{low:.{digits}g}{between}{high:.{digits}g}"
