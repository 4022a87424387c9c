"""The pages of a TIFF as frames. Unlike the slices of a volume, each stands or falls alone."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from surefoot.io import pages, stacks, tiff
from surefoot.io.paths import damaged
from surefoot.runtime import boxes
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError


class Recording(stacks.Stack):
    """A page that is damaged keeps its place. One more frame, which cannot be read, stands for all that is lost."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        super().__init__(path, file)
        self._frames: list[tuple[int, int]] = []  # the offset of the page that describes it, and its pixels' shift
        with tiff.opened(file) as stack:
            stacks.check_size(stack)
            lost = self._index(stack)
        self.count = len(self._frames) + lost

    def read(self, index: int) -> HostArray:
        with self._reopened() as file, tiff.opened(file) as stack:
            if index == len(self._frames):
                raise InputError(
                    f"it ends before frame {index}, so it is cut short, damaged or one file of several; any later "
                    "frames are missing too"
                )
            offset, shift = self._frames[index]
            page = stacks.page_at(stack, offset)
            tiff.check_page(page, stack.filehandle.size)
            stacks.check_depth(page)
            layout = pages.layout(page)
            image = np.empty(layout.shape, layout.dtype)
            pages.read(file, page, boxes.whole(layout.shape[:2]), image, shift)
            return image

    def _index(self, stack: Any) -> bool:
        """List the frames. Returns whether later ones are lost."""
        first, lost, shown = None, False, 0  # The last counts the frames without any thumbnails that follow them.
        starts: list[int | None] = []  # of each one's pixels
        try:
            for offset in stacks.offsets(stack):
                page = _parsed(stack, offset)
                if page is not None and (page.is_reduced or page.is_mask):
                    continue
                if page is not None and (first is None or (len(starts) == 1 and tiff.is_thumbnail(first, page))):
                    first, starts, self._frames = page, [], []
                self._frames.append((offset, 0))
                starts.append(None if page is None else page.dataoffsets[0])
                if page is None or not tiff.is_thumbnail(page, first):
                    shown = len(starts)
        except InputError:
            lost = True
        if first is None:
            raise damaged("the TIFF has no pages, or only previews")
        declared, start = stacks.declared_slices(stack, first), first.dataoffsets[0]
        del self._frames[max(shown, declared) :]
        known = [at == start + index * first.nbytes for index, at in enumerate(starts) if at is not None]
        between = any(start < offset < start + declared * first.nbytes for offset, _ in self._frames)
        if declared > len(known) and all(known) and not between and first.is_final and not first.is_ome:
            # ImageJ and tifffile write all pixels in a row, and the other pages after them or not at all.
            whole = min(declared, (stack.filehandle.size - start) // first.nbytes)
            self._frames, lost = [(first.offset, index * first.nbytes) for index in range(whole)], False
        return lost or declared > len(self._frames)


def _parsed(stack: Any, offset: int) -> Any:
    try:
        page = stacks.page_at(stack, offset)
    except Exception:  # of any type, as in `reading`, which says it when the frame is read
        return None
    return page if page.size and page.dataoffsets else None
