"""The units of formats that have them."""

import math

from surefoot.io.spacing import MICRONS

_NAMES = {"micron": "µm", "millimeter": "mm", "centimeter": "cm", "meter": "m", "inch": "in", "foot": "ft"}


def named(name: str | None) -> str | None:
    """The symbol for 3MF's or trimesh's name."""
    return _NAMES.get(name.removesuffix("s"), name) if isinstance(name, str) else None


def of_length(metres: float) -> str:
    known = (unit for unit, microns in MICRONS.items() if math.isclose(microns, metres * MICRONS["m"], rel_tol=1e-6))
    return next(known, f"{metres:g} m")


def factor(unit: str | None, wanted: str) -> float:
    """1, if the unit is not known."""
    return MICRONS.get(unit or wanted, MICRONS[wanted]) / MICRONS[wanted]
