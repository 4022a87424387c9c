"""Results for other programs: CSV, VTK and xarray."""

from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from surefoot.dic import quantities
from surefoot.dic.field import Field, Strain
from surefoot.dic.quantities import ALL, POINTS, STATUS_WORDS, STRAIN
from surefoot.runtime.arrays import HostArray

if TYPE_CHECKING:
    from xarray import Dataset

_CSV_ROWS = 16_384  # formatted at once: a few MB, which stay in the cache
_VTK_VERTEX = 1  # a type of cell
_LENGTHS = [name for name, quantity in ALL.items() if quantity.units == "pixel"]


def write_csv(file: BinaryIO, field: Field, strain: Strain | None, scale: float | None = None) -> None:
    columns = _columns(field, strain, scale)
    file.write(",".join(f"{name}_mm" if scale and name in _LENGTHS else name for name in columns).encode() + b"\n")
    for start in range(0, columns["x"].size, _CSV_ROWS):
        parts = []
        for name, array in columns.items():
            text = _cells(name, array.flat[start : start + _CSV_ROWS])
            parts += [text.view(np.uint8).reshape(len(text), -1), np.full((len(text), 1), ord(","), np.uint8)]
        table = np.hstack(parts)
        table[:, -1] = ord("\n")
        file.write(table.tobytes().translate(None, b"\0"))  # Zeros pad the cells to one width.


def write_vtk(file: BinaryIO, field: Field, strain: Strain | None, scale: float | None = None) -> None:
    """The legacy binary format, which every version of ParaView opens. It is big-endian."""

    def section(heading: str, array: HostArray, dtype: str) -> None:
        file.writelines([heading.encode(), b"\n", array.astype(dtype).tobytes(), b"\n"])

    columns = _columns(field, strain, scale)
    x, y = columns.pop("x"), columns.pop("y")
    count, zero = x.size, np.zeros(x.shape, np.float32)
    surface = x.ndim == 2 and min(x.shape) > 1
    dataset = f"STRUCTURED_GRID\nDIMENSIONS {x.shape[1]} {x.shape[0]} 1" if surface else "UNSTRUCTURED_GRID"
    statuses = ", ".join(f"{value} {word}" for value, word in enumerate(STATUS_WORDS))
    unit = "mm" if scale else "pixels"
    file.write(f"# vtk DataFile Version 4.2\nsurefoot, in {unit} with y down; status {statuses}\n".encode())
    section(f"BINARY\nDATASET {dataset}\nPOINTS {count} double", np.stack([x, y, zero], axis=-1), ">f8")
    if not surface:  # Points that are in no cell are not drawn.
        section(f"CELLS {count} {2 * count}", np.stack([np.ones(count, int), np.arange(count)], axis=-1), ">i4")
        section(f"CELL_TYPES {count}", np.full(count, _VTK_VERTEX), ">i4")
    displacement = np.stack([columns["u"], columns["v"], zero], axis=-1)
    section(f"POINT_DATA {count}\nVECTORS displacement float", displacement, ">f4")
    file.write(f"FIELD results {len(columns)}\n".encode())
    for name, array in columns.items():
        kind, dtype = ("float", ">f4") if array.dtype.kind == "f" else ("int", ">i4")
        section(f"{name} 1 {count} {kind}", array, dtype)


def to_xarray(result: Field | Strain) -> "Dataset":
    import xarray

    described: dict[str, str | int]
    if isinstance(result, Field):
        arrays, described, each = (
            quantities.host_arrays(result, None),
            {"settings": quantities.settings_json(result)},
            {},
        )
        arrays["iterations"] = arrays["iterations"].astype(np.int16)  # The bytes of netCDF 3 end at 127.
    else:
        # Each variable names the measure too, since merging datasets drops their own attributes.
        each = {"measure": result.measure}
        arrays, described = quantities.host_arrays(None, result), {**each, "window": result.window}
    x, y = arrays.pop("x"), arrays.pop("y")
    dimensions: tuple[str, ...]
    coordinates: dict[str, Any]
    if axes := quantities.grid_axes(x, y):
        dimensions = ("y", "x")
        coordinates = {n: ((n,), axis, quantities.attributes(n)) for n, axis in zip(POINTS, axes, strict=True)}
    else:
        dimensions = ("point",) if x.ndim == 1 else ("row", "column")
        coordinates = {n: (dimensions, at, quantities.attributes(n)) for n, at in zip(POINTS, (x, y), strict=True)}
    variables = {name: (dimensions, array, quantities.attributes(name) | each) for name, array in arrays.items()}
    return xarray.Dataset(variables, coordinates, described)


def _columns(field: Field, strain: Strain | None, scale: float | None) -> dict[str, HostArray]:
    """The arrays, with the measure in the name of each strain, since these formats have no other place for it."""
    arrays = quantities.host_arrays(field, strain)
    if scale:  # Rounded, so that 3 pixels of 0.1 mm are not written as 0.30000000000000004.
        arrays |= {name: np.round(arrays[name] * scale, 12) for name in POINTS}
        arrays |= {name: arrays[name] * scale for name in _LENGTHS if name not in POINTS}
    return {f"{name}_{strain.measure}" if strain and name in STRAIN else name: array for name, array in arrays.items()}


def _cells(name: str, values: HostArray) -> HostArray:
    """A column as byte strings of one width."""
    if name == "status":
        return np.array(STATUS_WORDS, "S")[values]
    if values.dtype == np.float32:
        return _scientific(values)
    distinct, index = np.unique(values, return_inverse=True)  # A grid has few.
    return np.array([repr(value).removesuffix(".0").replace("nan", "NaN") for value in distinct.tolist()], "S")[index]


def _scientific(values: HostArray) -> HostArray:
    """Nine digits, which tell every float32 apart. Python's own formatting takes several times as long."""
    finite = np.isfinite(values)
    size = np.abs(np.where(finite, values, 0), dtype=np.float64)
    exponent = np.floor(np.log10(np.where(size > 0, size, 1))).astype(np.int32)
    digits = np.rint(size * 10.0 ** (8 - exponent)).astype(np.int32)
    carried = digits == 10**9  # 9.999999999 was rounded up to 10.
    digits[carried], exponent[carried] = 10**8, exponent[carried] + 1
    text = np.full(len(values), b"-0.00000000e+00")
    characters = text.view(np.uint8).reshape(len(values), -1)
    characters[:, 0] *= np.signbit(values)
    characters[exponent < 0, 12] = ord("-")
    for number, places in (digits, (10, 9, 8, 7, 6, 5, 4, 3, 1)), (np.abs(exponent), (14, 13)):
        for place in places:
            number, digit = np.divmod(number, 10)
            characters[:, place] = digit + ord("0")
    text[np.isnan(values)], text[np.isposinf(values)], text[np.isneginf(values)] = b"NaN", b"inf", b"-inf"
    return text
