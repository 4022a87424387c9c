"""Grids from dense arrays."""

import math
from contextlib import ExitStack
from typing import Any

import numpy as np

from surefoot.io.unpacking import unpacked
from surefoot.io.volumes import Volume, lazily
from surefoot.primitives import inputs
from surefoot.runtime import arrays, blocks, checks, tasks
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.errors import InputError
from surefoot.voxels import blending, cells, channels, placement, transforms
from surefoot.voxels.blockwise import BlockCutter
from surefoot.voxels.channels import FLOAT16, FLOAT32, INT32, Channel, DType
from surefoot.voxels.cutting import Cutter
from surefoot.voxels.grid import Grid, check_name
from surefoot.voxels.placement import working_on
from surefoot.voxels.tasks import Criterion
from surefoot.voxels.tiles import Tiles


def from_dense(
    array: Array | Volume,
    *,
    spacing: Any = None,
    origin: Any = None,
    transform: Any = None,
    threshold: float | None = None,
    background: Any = None,
    tolerance: float = 0,
    dtype: Any = None,
    name: str = "density",
) -> Grid:
    """A sparse grid of a dense volume, in which ``array[z, y, x]`` is voxel (x, y, z).

    Parameters
    ----------
    array : array or Volume, shape (z, y, x) or (z, y, x, 3)
        It is read twice, in pieces, so it may be larger than memory; so may a Dask or Zarr array.
        A Volume gives its calibrated values.
    spacing : number, or one each for z, y and x
        The sides of a voxel. By default those that a Volume's file states, or else 1.
    origin : (x, y, z)
        The centre of the first voxel. By default it is 0.
    transform : Transform or 4 × 4 matrix
        In place of those two.
    threshold : float
        For a scan: voxels with at least this value are active. All within 2 voxels of them keep their true values, so
        that the surface stays where it is. The grid records the threshold.
    background : number, or three
        What all other voxels become. Without a threshold it is 0, and voxels that differ from it are active. With one,
        it is the least finite value of the scan, and it replaces NaN too.
    tolerance : float
        Without a threshold, how much a voxel must differ to be active.
    dtype : float32, float16 or int32
        By default float16 stays, integers of 32 bits or more become int32, and all else float32.
    name : str
        Of the grid and its channel.

    Examples
    --------
    >>> import surefoot as sf
    >>> grid = sf.voxels.from_dense([[[-990, -1000, -970, -400, 700]]], threshold=-300, dtype="float32")
    >>> grid.active_count, grid.to_dense().tolist()
    (1, [[[-1000.0, -1000.0, -970.0, -400.0, 700.0]]])
    """
    check_name(name)
    blocks.check_known("array", array := lazily(array))
    on_disk, on_dask = isinstance(array, Volume), blocks.is_dask(array) and array.size > 0
    metadata: dict[str, str] = {}
    if not on_disk:
        arrays.check_usable("array", array, reader="open_volume")
    if spacing is transform is None:
        spacing, metadata = _stated_spacing(array) if on_disk else (1, {})
    where = transforms.chosen(transform, "spacing", spacing, origin, reverse=True)
    in_memory = () if on_disk or on_dask else (array,)
    with working_on(others=in_memory, voxels=math.prod(getattr(array, "shape", ()))) as call:
        if on_dask:
            inputs.check_numbers("array", source := array)
        else:
            source = array.calibrated() if on_disk else inputs.numbers(call, "array", array)
        stored = _checked_type(source, dtype)
        criterion = _criterion(source, stored, threshold, background, tolerance)
        with ExitStack() as stack:
            cutter = _cutter(call, source, stored, stack)
            leaves, flat, tile_values, lowest = cutter.survey(criterion)
            if criterion.threshold is not None and background is None:
                criterion = criterion._replace(background=_below(criterion.threshold, lowest, stored))
            value = channels.converted(criterion.background, stored)[()]
            order = np.argsort(flat)
            solid = Tiles(flat[order], np.zeros(len(flat), np.uint8), np.ones(len(flat), bool))
            solid, values = blending.tidied(solid, {name: tile_values[order]}, [value])
            topology, made = cutter.cut(criterion, leaves, solid, value)
        channel = Channel(made, placement.placed(call, values[name]), value)
    depth, height, width = source.shape[:3]
    extent = ((0, 0, 0), (width - 1, height - 1, depth - 1)) if depth * height * width else None
    return Grid(topology, {name: channel}, where, name, threshold=criterion.threshold, extent=extent, metadata=metadata)


def _cutter(call: Call, source: Any, stored: DType, stack: ExitStack) -> Cutter | BlockCutter:
    on_disk = isinstance(source, Volume)
    if blocks.is_dask(source) or (on_disk and tasks.connected.get() and all(source.shape)):
        return BlockCutter(call, source, stored)
    cutter = Cutter(call, source, stored)
    if on_disk and cutter.would_decode_often():
        return Cutter(call, stack.enter_context(unpacked(call, source, None)), stored)
    return cutter


def _stated_spacing(volume: Volume) -> tuple[Any, dict[str, str]]:
    """And the metadata that says its unit."""
    if not (stated := volume.spacing):
        return 1, {}
    if None in stated.sizes:
        raise InputError(
            f"{volume.files[0]} states only part of its spacing, {str(stated)!r}: give it all as spacing=(z, y, x)"
        )
    return stated.sizes, {"unit": stated.unit} if stated.unit else {}


def _checked_type(source: Array | Volume, dtype: Any) -> DType:
    if source.ndim < 3 or source.shape[3:] not in ((), (3,)):
        raise InputError(f"array has shape {source.shape}: give (z, y, x), or (z, y, x, 3) for vectors")
    cells.check_range("array", (0, 0, 0), [size - 1 for size in source.shape[2::-1]])
    if dtype is not None:
        return channels.chosen_type("dtype", dtype, source.shape[3:])
    kind, size = source.dtype.kind, source.dtype.itemsize
    if source.shape[3:]:
        return FLOAT32
    return FLOAT16 if (kind, size) == ("f", 2) else INT32 if kind in "iu" and size >= 4 else FLOAT32


def _criterion(source: Array | Volume, stored: DType, threshold: Any, background: Any, tolerance: float) -> Criterion:
    """Numbers are rounded to the array's own floats first, as NumPy's comparisons do."""
    item, tolerance = source.shape[3:], checks.number("tolerance", tolerance, 0, math.inf)
    own = source.dtype if source.dtype.kind == "f" else np.dtype(np.float64)
    value = channels.value_of("background", 0 if background is None else background, stored, item)
    with np.errstate(over="ignore"):
        exact = np.broadcast_to(arrays.to_numpy(0 if background is None else background), item).astype(own)
        if threshold is None:
            return Criterion(np.where(np.isinf(exact), value, exact).astype(np.float64), tolerance, None)
        level = float(own.type(checks.number("threshold", threshold, -3e38, 3e38)))
    if item:
        raise InputError(f"array has shape {source.shape}, and vectors have no threshold: use tolerance= instead")
    if tolerance:
        raise InputError(f"tolerance is {tolerance}, but threshold alone says what is active: leave out one of them")
    if background is not None and not value < level:
        raise InputError(f"background is {background!r} and threshold {threshold!r}: give a background below it")
    return Criterion(np.array(value, np.float64), 0, level)


def _below(threshold: float, lowest: float, stored: DType) -> HostArray:
    """A scan's least value, if that is below its threshold."""
    for value in (lowest, threshold - max(abs(threshold), 1), -math.inf):
        if (held := channels.converted(np.array(value), stored).astype(np.float64)) < threshold:
            break
    return held
