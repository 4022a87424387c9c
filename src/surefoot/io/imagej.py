"""The tags by which ImageJ records a TIFF's spacing and calibration."""

import re
from fractions import Fraction
from typing import Any

from surefoot.io import calibration
from surefoot.io.spacing import Spacing

_MOST = 2**32 - 1  # of either part of a TIFF's fraction


def tags(spacing: Spacing | None, line: tuple[float, float], shape: tuple[int, ...], axes: str) -> dict[str, Any]:
    """As tifffile takes them. Its own ImageJ mode refuses most types."""
    told: dict[str, Any] = {} if line == calibration.NONE else {"cf": 0, "c0": line[0], "c1": line[1]}
    found: dict[str, Any] = {}
    if spacing:
        depth, down, across = spacing.sizes
        if down and across and all(1 / _MOST < size < _MOST for size in (down, across)):
            found = {"resolution": (_per_unit(across), _per_unit(down)), "resolutionunit": "NONE"}
            told["unit"] = re.sub(r"[^ -~]", lambda letter: f"\\u{ord(letter[0]):04X}", spacing.unit) or "pixel"
            told |= {"spacing": depth} if depth else {}
    if not told:
        return {}
    if axes[0] != "y":
        told = {"images": shape[0], **({"slices": shape[0]} if axes[0] == "z" else {}), **told}
    return found | {"description": "".join(f"{key}={value}\n" for key, value in {"ImageJ": "1.11a", **told}.items())}


def _per_unit(size: float) -> tuple[int, int]:
    fraction = Fraction(size).limit_denominator(int(_MOST / max(size, 1)))
    return fraction.denominator, fraction.numerator
