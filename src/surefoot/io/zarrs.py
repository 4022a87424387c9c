"""Zarr arrays, as handles that any process can read and write by boxes."""

import itertools
import math
import os
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from surefoot.io.layout import Layout
from surefoot.io.paths import PathLike, as_path, damaged
from surefoot.io.refusals import explained
from surefoot.io.staging import replacing_folder
from surefoot.runtime import boxes, extras, host, settings
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.errors import InputError, is_shortage
from surefoot.runtime.sizes import MiB

SUFFIX = ".zarr"
CHUNK_BYTES = 2 * MiB  # of those that we write: at least half of this
DECODING_COPIES = 20  # of a chunk: Zarr has ten under way at once, each packed and unpacked
GRACE_SECONDS = 0.3  # for a worker, or Zarr's own thread, to finish the file that it is writing
_MARKS = ("zarr.json", ".zarray", ".zgroup")


def is_array(given: Any) -> bool:
    return isinstance(given, getattr(sys.modules.get("zarr"), "Array", ()))


def is_store(path: Path) -> bool:
    return any(os.path.isfile(path / mark) for mark in _MARKS)  # noqa: PTH113, which never raises


def is_named(given: Any) -> bool:
    return isinstance(given, str | os.PathLike) and as_path(given).suffix.lower() == SUFFIX


def folder_of(array: Any) -> Path | None:
    """As it was opened, if it is on this file system. Dask opens a path through fsspec."""
    import zarr

    if type(store := array.store) is zarr.storage.LocalStore:
        return store.root / array.path
    if isinstance(store, zarr.storage.FsspecStore) and "local" in store.fs.protocol:
        return Path(store.path, array.path)
    return None


class Stored:
    """Zarr takes a chunk that it cannot find for an empty one. So this holds an absolute path, and checks it."""

    def __init__(self, array: Any) -> None:
        import zarr

        store, folder = array.store, folder_of(array)
        self.files: tuple[Path, ...] = (folder.absolute(),) if folder else ()
        if folder and not folder.is_absolute():
            store = zarr.storage.LocalStore(folder.absolute(), read_only=store.read_only)
            array = zarr.Array(zarr.AsyncArray(array.metadata, zarr.storage.StorePath(store)))
        self._array, self.name = array, str(self.files[0] if self.files else array.store_path)
        self.shape, self.ndim, self.dtype = array.shape, array.ndim, array.dtype.newbyteorder("=")
        self.grain, self.write_grain, self.read_only = array.chunks, array.shards or array.chunks, store.read_only

    def __getitem__(self, box: Box) -> HostArray:
        self._check_folder()
        try:
            return np.asarray(self._array[box], self.dtype)
        except Exception as error:  # Codecs answer damaged bytes with exceptions of every type.
            if is_shortage(error):
                raise
            cause = f"{error}; check that it can be reached" if isinstance(error, OSError) else damaged(str(error))
            raise InputError(f"cannot read {self.name}: {cause}") from error

    def __setitem__(self, box: Box, values: HostArray) -> None:
        """Of whole chunks. Given several at once, Zarr would go on writing after an error or Ctrl-C."""

        def write(chunk: Box) -> None:
            self._check_folder()
            self._array[chunk] = values[boxes.within(chunk, box)]

        sides = (
            [slice(start, min(start + step, side.stop)) for start in range(side.start, side.stop, step)]
            for side, step in zip(box, self.write_grain, strict=True)
        )
        with explained(f"write {self.name}"), ThreadPoolExecutor(settings.current().threads or host.cores()) as pool:
            list(pool.map(write, itertools.product(*sides)))

    def is_same(self, other: Any) -> bool:
        if isinstance(other, Stored) and not self.files:
            return self._array.store is other._array.store and self._array.path == other._array.path
        return any(ours.samefile(theirs) for ours in self.files for theirs in getattr(other, "files", ()))

    def _check_folder(self) -> None:
        if self.files and not is_store(self.files[0]):
            raise InputError(f"there is no Zarr array at {self.name}: check the name") from FileNotFoundError()


class Slices:
    """A Zarr array as a volume's source."""

    def __init__(self, stored: Stored) -> None:
        coloured = stored.ndim == 4 and stored.shape[3] <= 4
        self._outer = (slice(0, 1),) * (0 if coloured else stored.ndim - 3)  # OME-Zarr's time and channel
        shape, self.grain = (sides[len(self._outer) :] for sides in (stored.shape, stored.grain))
        if stored.ndim < 3 or math.prod(stored.shape[: len(self._outer)]) != 1 or stored.dtype.kind not in "buif":
            raise InputError(
                f"{stored.name} is {stored.dtype} of shape {stored.shape}: a volume is numbers, as (slices, rows, "
                "columns), with or without a last axis of 1 to 4 channels. Save one volume as an array of its own"
            )
        self._stored, self.files, self.count = stored, stored.files, shape[0]
        chunks = math.prod(-(-size // side) for size, side in zip(stored.shape, stored.grain, strict=True))
        scratch = min(DECODING_COPIES, 2 * chunks) * math.prod(stored.grain) * stored.dtype.itemsize
        self.layout = Layout(shape[1:], stored.dtype, scratch, whole=False)

    def read(self, box: Box, out: HostArray) -> None:
        out[...] = self._stored[self._outer + box]


def open_array(path: Path) -> Stored:
    zarr = extras.cluster("zarr")
    try:
        found = zarr.open(path, mode="r")
        if isinstance(found, zarr.Array):
            return Stored(found)
        inside = sorted(name for name, member in found.members(max_depth=2) if isinstance(member, zarr.Array))
    except Exception as error:
        raise InputError(f"cannot read {path}: {damaged(str(error))}") from error
    such = f", such as {path / inside[0]}" if inside else ""
    raise InputError(f"{path} is a Zarr group: name an array in it{such}")


def destination(path: PathLike) -> Path:
    """Only a Zarr array is ever replaced, since that removes a whole folder."""
    target = as_path(path)
    extras.cluster("zarr")
    if not target.absolute().parent.is_dir():
        raise InputError(f"cannot write {target}: there is no folder {target.parent}; create it first")
    if os.path.lexists(target):
        try:
            open_array(target)
        except InputError:
            raise InputError(f"cannot write {target}: it exists, and is no Zarr array; choose another name") from None
    return target


@contextmanager
def create(path: PathLike, shape: Sequence[int], dtype: Any, axes: str) -> Iterator[Stored]:
    """The array takes its name, whole, when the block ends without an error."""
    target = destination(path)
    chunks = [size if axis == "c" and 0 < size <= 4 else 1 for axis, size in zip(axes, shape, strict=True)]
    for grown in ("zyx", "nc"):
        while short := [at for at, axis in enumerate(axes) if axis in grown and chunks[at] < shape[at]]:
            if 2 * math.prod(chunks) * np.dtype(dtype).itemsize > CHUNK_BYTES:
                break
            at = min(reversed(short), key=chunks.__getitem__)
            chunks[at] = min(2 * chunks[at], shape[at])
    options = {"shape": tuple(shape), "dtype": dtype, "chunks": tuple(chunks), "dimension_names": tuple(axes)}
    with replacing_folder(target) as folder:
        try:
            with explained(f"write {target}"):
                stored = Stored(extras.cluster("zarr").create_array(folder, **options))
            stored.name = str(target)
            yield stored
        except BaseException:
            (folder / "zarr.json").unlink(missing_ok=True)  # Tasks under way stop at their next chunk.
            time.sleep(GRACE_SECONDS)
            raise
