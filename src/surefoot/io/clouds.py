"""Point clouds, with the same names and scales from every format."""

from collections import Counter
from typing import BinaryIO, NamedTuple

import numpy as np

from surefoot.io import npy, pcd, ply, xyz
from surefoot.io.paths import PathLike, as_path, reading
from surefoot.io.records import Fields
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError

SUFFIXES = (".ply", ".pcd", ".xyz", ".txt", ".csv", ".tsv", ".pts", ".asc", ".xyzn", ".xyzrgb")

_COLOURS = ("red green blue", "r g b", "diffuse_red diffuse_green diffuse_blue", "rf gf bf")
_NORMALS = ("nx ny nz", "normal_x normal_y normal_z")


class Cloud(NamedTuple):
    """Points, and what a file says about each.

    Attributes
    ----------
    points : ndarray, shape (count, 3)
        x, y and z: float32 if they were stored so, else float64. NaN stays, as in an organised cloud.
    attributes : dict of ndarray, each of shape (count,) or (count, 3)
        "colour" (red, green and blue) and "alpha" are float32 from 0 to 1. "normal" and the rest are as stored.
    """

    points: HostArray
    attributes: dict[str, HostArray]


def read_cloud(path: PathLike) -> Cloud:
    """Read a point cloud.

    Parameters
    ----------
    path : str or Path
        PLY, PCD, a ``.npy`` array of shape ``(count, 3)``, or UTF-8 text with a point on each line. In text, x, y and z
        come first, unless a header names them. Of a mesh, the vertices are read.

    Returns
    -------
    Cloud

    Raises
    ------
    InputError
        If the file is damaged, or a line could be read in two ways. The message names it.

    Examples
    --------
    >>> points, attributes = sf.io.read_cloud("scan.ply")  # doctest: +SKIP
    >>> grid = sf.voxels.from_points(points, voxel_size=0.01, attributes=attributes)  # doctest: +SKIP
    """
    with reading(path) as file:
        fields = _fields(file, as_path(path).suffix.lower())
        named = dict(fields)
        if len(named) < len(fields):
            twice = Counter(name for name, _ in fields).most_common(1)[0][0]
            raise InputError(f"it names {twice!r} twice; rename or remove one")
        coordinates = _take(named, "x y z")
        if not coordinates:
            raise InputError(f"its points have {list(named)[:8]}, and not x, y and z; export it with coordinates")
        single = all(part.dtype.kind == "f" and part.itemsize <= 4 for part in coordinates)
        return Cloud(np.stack(coordinates, axis=1, dtype=np.float32 if single else np.float64), _attributes(named))


def _fields(file: BinaryIO, suffix: str) -> Fields:
    start = file.read(64)
    file.seek(0)
    if start.startswith(npy.SIGNATURE):
        if (shape := npy.read_header(file).shape)[1:] != (3,):
            raise InputError(f"the array has shape {shape}; a point cloud is (count, 3)")
        file.seek(0)
        return list(zip("xyz", np.load(file, allow_pickle=False).T, strict=True))
    if ply.SIGNATURE.match(start) or suffix == ".ply":
        return ply.read(file)
    if pcd.SIGNATURE.match(start) or suffix == ".pcd":
        return pcd.read(file)
    return xyz.read(file, intensity_first=suffix == ".pts")


def _take(named: dict[str, HostArray], *spellings: str) -> list[HostArray]:
    """Remove and return the fields of the first spelling that is all there, in any case."""
    keys = {name.lower(): name for name in reversed(named) if named[name].ndim == 1}
    for parts in map(str.split, spellings):
        if set(parts) <= set(keys):
            return [named.pop(keys[part]) for part in parts]
    return []


def _attributes(named: dict[str, HostArray]) -> dict[str, HostArray]:
    joined = {}
    if "colour" not in named and (parts := _take(named, *_COLOURS)):
        joined["colour"] = _fractions(np.stack(parts, axis=1))
        if alpha := _take(named, "alpha"):
            joined["alpha"] = _fractions(alpha[0])
    if "normal" not in named and (parts := _take(named, *_NORMALS)):
        joined["normal"] = np.stack(parts, axis=1)
    # Copies, so that none of them keeps the whole file in memory.
    return {name: values.astype(values.dtype.newbyteorder("=")) for name, values in (joined | named).items()}


def _fractions(shades: HostArray) -> HostArray:
    """Bytes run to 255. Other types hold fractions, 8 bits or 16, as the largest value shows."""
    top = shades.max(initial=0, where=np.isfinite(shades))
    full = 1 if shades.dtype.kind == "f" and top < 2 else 255 if top < 256 else 65535
    with np.errstate(over="ignore"):
        return shades.astype(np.float32) / np.float32(full)
