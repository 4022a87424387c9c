"""Volumes that stay on disk, and are read a box at a time."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from surefoot.io import binaries, calibration, images, npy, tiff, zarrs
from surefoot.io.paths import PathLike, as_path, reading
from surefoot.io.slices import SliceFolder
from surefoot.io.spacing import Spacing, stated_in
from surefoot.io.stacks import ArrayStack, TiffStack
from surefoot.runtime import boxes
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError, OutOfMemoryError
from surefoot.runtime.sizes import format_bytes


class Volume:
    """A stack of images on disk, from `open_volume`. Indexing it by integers and slices reads a new array.

    It holds no file open, and may be read from several threads at once.

    Attributes
    ----------
    shape : tuple of int
        ``(slices, rows, columns)``, or ``(slices, rows, columns, channels)``.
    dtype : dtype
        In native byte order.
    files : tuple of Path
        The one file, each slice's, or a Zarr array's folder.
    scratch_bytes : int
        The host memory that one read needs beside its result. A read with a step, or of only some channels, also
        holds the rectangle that it spans in one slice.
    whole_slices : bool
        Whether reading part of a slice costs as much as reading all of it.
    grain : tuple of int
        The shape of the least that is worth reading: a row, a slice or a chunk.
    """

    def __init__(self, source: calibration.Source) -> None:
        self._source = source
        self.shape: tuple[int, ...] = (source.count, *source.layout.shape)
        self.ndim = len(self.shape)
        self.dtype: np.dtype = source.layout.dtype
        self.files: tuple[Path, ...] = source.files
        self.scratch_bytes: int = source.layout.scratch_bytes
        self.whole_slices: bool = source.layout.whole
        self._tagged = not isinstance(source, zarrs.Slices)
        rows = self.shape[1] if self.whole_slices else 1
        self.grain = source.grain if isinstance(source, zarrs.Slices) else (1, rows, *self.shape[2:])

    @property
    def spacing(self) -> Spacing | None:
        """The `sizes` of a voxel along z, y and x, and their `unit`, if the first file states them."""
        return stated_in(self.files[0]) if self._tagged else None

    def calibrated(self) -> "Volume":
        """The values that the stored numbers stand for, as float32, if ImageJ calibrated them. Otherwise itself."""
        stored = self._tagged and not isinstance(self._source, calibration.Calibrated)
        if stored and calibration.read(self.files[0]) != calibration.NONE:
            return Volume(calibration.Calibrated(self._source))
        return self

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        name = self.files[0].parent if len(self.files) > 1 else next(iter(self.files), "a Zarr store")
        return f"<Volume {self.shape} {self.dtype} in {name}>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise InputError("a volume is on disk, so it cannot become an array without a copy; leave out copy=False")
        return np.asarray(self[:], dtype)

    def __getitem__(self, key: Any) -> HostArray:
        picks = _picks(key, self.shape)
        ranges = [pick if isinstance(pick, range) else range(pick, pick + 1) for pick in picks]
        shape = tuple(map(len, ranges))
        try:
            out = np.empty(shape, self.dtype)
        except MemoryError:
            size = format_bytes(math.prod(shape) * self.dtype.itemsize)
            raise OutOfMemoryError(f"{size} of {self!r} do not fit in memory; read it in parts") from None
        if out.size:
            self._read(ranges, out)
        return out.reshape([len(pick) for pick in picks if isinstance(pick, range)])

    def _read(self, ranges: list[range], out: HostArray) -> None:
        box = tuple(slice(min(each[0], each[-1]), max(each[0], each[-1]) + 1) for each in ranges)
        if all(each.step == 1 for each in ranges) and out.shape[3:] == self.shape[3:]:
            self._source.read(box[:3], out)
            return
        span = np.empty((1, *boxes.shape_of(box[1:3]), *self.shape[3:]), self.dtype)
        steps = tuple(slice(None, None, each.step) for each in ranges[1:])
        for index, plane in zip(ranges[0], out, strict=True):
            self._source.read((slice(index, index + 1), *box[1:3]), span)
            plane[...] = span[0][(..., *box[3:])][steps]


def open_volume(
    path: PathLike,
    *,
    shape: Sequence[int] | None = None,
    dtype: Any = None,
    byte_order: str | None = None,
    offset: int = 0,
) -> Volume:
    """Open a stack of images without reading its pixels.

    Parameters
    ----------
    path : str or Path
        A TIFF stack, a ``.npy`` array of three or four axes, OpenCorr's ``.bin``, a raw file, a Zarr array, or a
        folder of numbered slices in any format that `read_image` reads. Slice 2 comes before slice 10.
    shape : (slices, rows, columns), optional
        Given this, the file is read as raw voxels, with x varying fastest.
    dtype : dtype, optional
        Of a raw file's voxels.
    byte_order : "little" or "big", optional
        Of a raw file's voxels. It must be given unless they have one byte, or `dtype` spells it, as ``">u2"`` does.
    offset : int
        The bytes before a raw file's first voxel.

    Returns
    -------
    Volume
        Each slice has the pixels that `read_image` would give.

    Raises
    ------
    InputError
        If a slice is missing or unlike the others, or the pages of a TIFF are channels or run along several axes,
        or a raw or ``.bin`` file has another size than its shape takes.
        A fault in a folder's slice, or in compressed pixels, may show only when that slice is read.

    Examples
    --------
    >>> scan = sf.io.open_volume("slices")  # doctest: +SKIP
    >>> middle = scan[len(scan) // 2]  # doctest: +SKIP
    >>> sf.io.open_volume("scan.raw", shape=(500, 1024, 1024), dtype="uint16", byte_order="little")  # doctest: +SKIP
    """
    source = as_path(path).absolute()  # It is opened again for each read, when the working folder may be another.
    if offset or any(option is not None for option in (shape, dtype, byte_order)):
        header = binaries.raw_header(shape, dtype, byte_order, offset)
        with reading(source) as file:
            binaries.check_raw(file, header)
            return Volume(ArrayStack(source, file, header))
    if zarrs.is_store(source):
        return Volume(zarrs.Slices(zarrs.open_array(source)))
    if source.is_dir():
        return Volume(SliceFolder(source))
    with reading(source) as file:
        start = images.signature(file)
        if start.startswith(tiff.SIGNATURES):
            return Volume(TiffStack(source, file))
        if start.startswith(npy.SIGNATURE):
            return Volume(ArrayStack(source, file, npy.read_header(file)))
        if binaries.is_named_bin(source):
            return Volume(ArrayStack(source, file, binaries.bin_header(file)))
        raise InputError(
            "it is not a TIFF stack, a .npy array or OpenCorr's .bin; if it is one slice, name its folder; "
            + binaries.RAW_CURE
        )


def lazily(array: Any) -> Any:
    """A Zarr array as a volume, so that it is not read whole. Anything else as it is."""
    return Volume(zarrs.Slices(zarrs.Stored(array))) if zarrs.is_array(array) else array


def is_stack(path: PathLike) -> bool:
    """Whether a file holds more than one image. An array whose third and last axis is 1 to 4 long is one, in colour."""
    if zarrs.is_store(as_path(path)):
        return True
    with reading(path) as file:
        start = images.signature(file)
        if start.startswith(tiff.SIGNATURES):
            with tiff.opened(file) as stack:
                return tiff.count_images(stack)[1] > 1
        if binaries.is_named_bin(as_path(path)) and not images.has_decoder(start):
            return True
        shape = npy.read_header(file).shape if start.startswith(npy.SIGNATURE) else ()
        return len(shape) > 3 or (len(shape) == 3 and shape[2] > 4)


def _picks(key: Any, shape: tuple[int, ...]) -> list[int | range]:
    """For each axis, the index or the indices that a key picks."""
    items = list(key) if isinstance(key, tuple) else [key]
    at = next((index for index, item in enumerate(items) if item is Ellipsis), len(items))
    before, after = items[:at], items[at + 1 :]
    items = before + [slice(None)] * (len(shape) - len(before) - len(after)) + after
    if len(items) > len(shape):
        raise IndexError(f"{len(items)} indices are too many for a volume of shape {shape}")
    picks: list[int | range] = []
    for item, size in zip(items, shape, strict=True):
        if isinstance(item, slice):
            picks.append(range(size)[item])
        elif isinstance(item, bool) or not isinstance(item, int | np.integer):
            raise InputError(
                f"a volume takes integers and slices, not {type(item).__name__}: read a box, then index that"
            )
        elif -size <= item < size:
            picks.append(int(item) % size)
        else:
            raise IndexError(f"index {item} is outside an axis of {size} in a volume of shape {shape}")
    return picks
