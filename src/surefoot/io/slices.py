"""Volumes that are a folder, with a file a slice."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from surefoot.io import bitmaps, folders, images, npy, pages, raw, tiff
from surefoot.io.layout import Layout
from surefoot.io.paths import reading
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.boxes import Box


class SliceFolder:
    def __init__(self, folder: Path) -> None:
        self.files = tuple(folders.list_slices(folder))
        self.count = len(self.files)
        # To open every file would be slow. One that differs from the rest is most likely the smallest or the largest.
        by_size = sorted(self.files, key=_size)
        with _opened(self.files[0]) as (self.layout, _):
            pass
        for path in {by_size[0], by_size[-1]} - {self.files[0]}:
            with _opened(path) as (layout, _):
                self.layout = self.layout.join(layout, "it")

    def read(self, box: Box, out: HostArray) -> None:
        for path, plane in zip(self.files[box[0]], out, strict=True):
            self._read_slice(path, box[1:], plane)

    def _read_slice(self, path: Path, window: Box, out: HostArray) -> None:
        with _opened(path) as (layout, read):
            layout.check(self.layout, "it")
            read(window, out)


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0  # So it is opened, which tells what is wrong.


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Layout, Callable[[Box, HostArray], None]]]:
    """A slice's layout, and a function that fills an array from a window of it."""
    with reading(path) as file:
        start = images.signature(file)
        if start.startswith(tiff.SIGNATURES):
            with tiff.opened(file) as image:
                page = tiff.only_image(image)
                yield pages.layout(page), partial(pages.read, file, page)
        elif start.startswith(npy.SIGNATURE):
            header = npy.read_header(file)
            images.check_image(header.shape, header.dtype)
            if header.shape[2:] == (1,):
                header = header._replace(shape=header.shape[:2])
            layout = Layout(header.shape, header.dtype.newbyteorder("="), raw.SCRATCH_BYTES, whole=False)
            yield layout, partial(header.read, file)
        else:
            pixels = images.decode(file)
            scratch = raw.SCRATCH_BYTES + os.fstat(file.fileno()).st_size + bitmaps.copies(start) * pixels.nbytes
            layout = Layout(pixels.shape, pixels.dtype, scratch, whole=True)
            yield layout, lambda window, out: np.copyto(out, pixels[window])
