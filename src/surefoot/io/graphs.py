"""The Zarr folders that a Dask array reads.

Dask passes their paths on as they are, and Zarr gives zeros for what it cannot find. So tasks check that they see them.
"""

import sys
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from surefoot.io import zarrs
from surefoot.runtime import blocks, boxes
from surefoot.runtime.errors import InputError

MOST_TASKS = 1000  # in a layer that is searched, if they are all listed. Dask keeps a source in a layer of one.


class Folder(NamedTuple):
    opened: Path  # as the user named it
    absolute: Path


def check_chunk(folders: list[Folder], block: blocks.Block, dtype: str, window: Any) -> None:
    """In the task that gets a block's window of a Dask array."""
    for opened, absolute in folders:
        if not (zarrs.is_store(opened) and zarrs.is_store(absolute) and opened.samefile(absolute)):
            raise InputError(
                f"a Dask array reads {absolute} as {opened}, which is not found from {Path.cwd()}: "
                "open it by its absolute path"
            ) from FileNotFoundError()
    if (window.shape, window.dtype.name) != (boxes.shape_of(block.window), dtype):
        raise InputError(
            f"a chunk is {window.dtype} {window.shape}, which is not what its Dask array declares: "
            "give map_blocks the true dtype= and chunks="
        )


def folders_of(array: Any) -> list[Folder]:
    if not blocks.is_dask(array) or not sys.modules.get("zarr"):
        return []
    import cloudpickle

    found = set()

    class Searcher(cloudpickle.Pickler):
        """Pickling visits whatever a layer holds, however Dask has wrapped it."""

        def persistent_id(self, part: Any) -> int | None:
            if zarrs.is_array(part) and (folder := zarrs.folder_of(part)):
                found.add(folder)
            return 0 if isinstance(part, np.ndarray) or zarrs.is_array(part) else None

    for layer in array.dask.layers.values():
        if not layer.is_materialized() or len(layer) <= MOST_TASKS:
            with suppress(Exception):  # A layer that cannot be pickled, such as of an open file, stays in this process.
                Searcher(BytesIO()).dump(layer)
    return [Folder(path, path.absolute()) for path in sorted(found)]
