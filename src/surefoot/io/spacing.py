"""The size of a voxel, as ImageJ and OME record it in a TIFF."""

import math
from typing import Any, NamedTuple
from xml.etree import ElementTree

from surefoot.io import images, tiff
from surefoot.io.paths import PathLike, reading
from surefoot.runtime import checks

MICRONS = {"pm": 1e-6, "Å": 1e-4, "nm": 1e-3, "µm": 1, "mm": 1e3, "cm": 1e4, "m": 1e6, "in": 25400, "ft": 304800}
_SPELLINGS = dict.fromkeys(("um", "μm", "micron", "microns", r"\u00B5m"), "µm") | {"inch": "in", r"\u00C5": "Å"}
_NO_UNITS = ("", "pixel", "pixels")

_Length = tuple[Any, str]


class Spacing(NamedTuple):
    sizes: tuple[float | None, ...]  # z, y, x; None for one that is not stated, or not in a unit that converts
    unit: str  # that of x

    def __str__(self) -> str:
        told = (
            f"{axis} {size:.8g}" if size else f"{axis} unknown" for axis, size in zip("zyx", self.sizes, strict=True)
        )
        return f"{', '.join(told)} ({self.unit or 'no unit'})"


def checked_unit(name: str, given: Any) -> str:
    """A user's unit, as MICRONS spells it."""
    return checks.choice(name, _SPELLINGS.get(str(given), given), MICRONS)


def stated_in(path: PathLike) -> Spacing | None:
    """None if the file states none. A plain TIFF's resolution does not count: most are 72 to the inch."""
    with reading(path) as file:
        if not images.signature(file).startswith(tiff.SIGNATURES):
            return None
        with tiff.opened(file) as stack:
            page = stack.pages.first
            lengths = _ome(page) if page.is_ome else _imagej(page, stack.imagej_metadata) if stack.is_imagej else []
    if not lengths:
        return None
    unit = _unit(lengths[-1][1])
    sizes = tuple(_converted(size, _unit(own), unit) for size, own in lengths)
    return Spacing(sizes, unit) if any(sizes) else None


def _ome(page: Any) -> list[_Length]:
    pixels = ElementTree.fromstring(page.description).find("{*}Image/{*}Pixels")
    told = {} if pixels is None else pixels.attrib
    return [(told.get(f"PhysicalSize{axis}"), told.get(f"PhysicalSize{axis}Unit", "µm")) for axis in "ZYX"]


def _imagej(page: Any, told: dict[str, Any]) -> list[_Length]:
    unit = str(told.get("unit", ""))
    across, down = (1 / per_unit if per_unit else None for per_unit in page.resolution)
    if not _unit(unit) and "spacing" not in told and across == down:
        return []
    # ImageJ leaves out a depth of 1, but other writers leave out one that they do not know.
    depth = told.get("spacing", 1 if across == down == 1 else None)
    return [(depth, str(told.get("zunit", unit))), (down, str(told.get("yunit", unit))), (across, unit)]


def _unit(name: str) -> str:
    return "" if name in _NO_UNITS else _SPELLINGS.get(name, name)


def _converted(size: Any, unit: str, wanted: str) -> float | None:
    try:
        number = abs(float(size)) * (1 if unit == wanted else MICRONS[unit] / MICRONS[wanted])
    except (KeyError, TypeError, ValueError):
        return None
    return number if 0 < number < math.inf else None
