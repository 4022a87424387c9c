"""Numbers in few bytes, as `page/unpack.js` reads them."""

import base64
import json
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from surefoot.runtime.arrays import HostArray

_MOST_STEPS = 65_534  # with 0 for "no value", what 16 bits hold
_LEAST_STEPS = 250  # about as many as there are colours


def quantised(values: HostArray, resolution: float) -> tuple[HostArray, float, float]:
    """Codes, with the lowest value and the step: a value is ``low + (code - 1) * step``."""
    finite = np.isfinite(values)
    codes = np.zeros(values.shape, np.uint16)
    if not finite.any():
        return codes, 0.0, resolution
    known = values[finite].astype(np.float64)
    low, span = float(known.min()), float(np.ptp(known))
    step = max(span / _MOST_STEPS, min(resolution, span / _LEAST_STEPS), resolution / 100)
    codes[finite] = 1 + np.rint((known - low) / step)
    return codes, low, step


def packed_codes(planes: Sequence[HostArray]) -> str:
    """Neighbours differ little. So each code becomes its difference from the last, with the sign in the lowest bit, and
    all low bytes go before all high bytes, which are then mostly zero."""
    change = np.diff(np.ravel(planes), prepend=np.uint16(0)).view(np.int16)
    folded = ((change << 1) ^ (change >> 15)).astype("<u2")
    deflate = zlib.compressobj(strategy=zlib.Z_RLE)
    return as_text(deflate.compress(folded.view(np.uint8).reshape(-1, 2).T.tobytes()) + deflate.flush())


def packed_json(value: Any) -> str:
    """Arrays become lists, with null for NaN. The result holds no character that means anything in HTML."""
    return as_text(zlib.compress(json.dumps(value, default=_listed, allow_nan=False, separators=(",", ":")).encode()))


def as_text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _listed(array: HostArray) -> Any:
    digits = 6 if array.dtype == np.float32 else 13  # Times may count from 1970.
    return [float(f"{value:.{digits}g}") if value - value == 0 else None for value in array.tolist()]
