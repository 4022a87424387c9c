"""What the arrays of a result are called and measured in, for every file and picture."""

import json
from typing import Any, NamedTuple

import numpy as np

from surefoot.dic.field import Field, Strain
from surefoot.dic.status import Status
from surefoot.runtime.arrays import HostArray, to_numpy
from surefoot.runtime.errors import InputError


class Quantity(NamedTuple):
    description: str
    units: str  # as the CF conventions spell them: "1" is a pure number


POINTS = {"x": Quantity("column in the reference image", "pixel"), "y": Quantity("row in the reference image", "pixel")}
FIELD = {
    "u": Quantity("displacement along x", "pixel"),
    "v": Quantity("displacement along y", "pixel"),
    "ux": Quantity("du/dx", "1"),
    "uy": Quantity("du/dy", "1"),
    "vx": Quantity("dv/dx", "1"),
    "vy": Quantity("dv/dy", "1"),
    "zncc": Quantity("correlation", "1"),
    "uncertainty": Quantity("standard deviation of displacement", "pixel"),
    "status": Quantity("status", "1"),
    "iterations": Quantity("iterations", "1"),
}
STRAIN = {
    "exx": Quantity("strain along x", "1"),
    "eyy": Quantity("strain along y", "1"),
    "exy": Quantity("tensor shear strain", "1"),
    "e1": Quantity("major principal strain", "1"),
    "e2": Quantity("minor principal strain", "1"),
    "angle": Quantity("direction of e1, from x towards y", "radian"),
}
ALL = POINTS | FIELD | STRAIN
STATUS_WORDS = [status.name.lower() for status in Status]  # by value


def measure_name(measure: str) -> str:
    return {"green": "Green-Lagrange", "hencky": "Hencky"}.get(measure, measure)


def host_arrays(field: Field | None, strain: Strain | None) -> dict[str, HostArray]:
    """The arrays of a field, a strain or both, by name."""
    arrays = {name: to_numpy(getattr(field, name)) for name in POINTS | FIELD} if field is not None else {}
    if strain is None:
        return arrays
    if not isinstance(strain, Strain):
        raise InputError(f"strain is of type {type(strain).__name__}: pass the result of surefoot.dic.strain(field)")
    more = {name: to_numpy(getattr(strain, name)) for name in POINTS | STRAIN}
    if arrays and not all(np.array_equal(arrays[name], more[name], equal_nan=True) for name in POINTS):
        raise InputError("strain is at other points than the field: compute it with surefoot.dic.strain(field)")
    return arrays | more


def attributes(name: str) -> dict[str, Any]:
    """What a self-describing file says of one array, under the names of the CF conventions."""
    quantity = ALL[name]
    described: dict[str, Any] = {"long_name": quantity.description, "units": quantity.units}
    if name == "status":
        described |= {"flag_values": np.array(list(Status), np.uint8), "flag_meanings": " ".join(STATUS_WORDS)}
    return described


def settings_json(field: Field) -> str:
    """One string, since attributes in HDF5 and netCDF can hold neither None nor a plain bool."""
    return json.dumps(dict(field.settings), default=lambda value: to_numpy(value).tolist())


def grid_axes(x: HostArray, y: HostArray) -> tuple[HostArray, HostArray] | None:
    """The x of each column and the y of each row, if the points are such a grid."""
    if x.ndim == 2 and x.size and (x == x[:1]).all() and (y == y[:, :1]).all():
        return x[0], y[:, 0]
    return None
