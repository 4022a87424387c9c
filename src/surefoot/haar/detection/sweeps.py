"""A piece of a search: a range of the rows of windows of all levels, one after another, as kernels are told of it."""

from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from surefoot.haar.detection.pyramids import TAP_BITS, Pyramid
from surefoot.haar.models import starts, within
from surefoot.runtime.arrays import HostArray

WORD = 32  # windows to a word of the mask of hits. Each row begins a word.
TAP_BYTES = 48  # on the host, while one is worked out
SPARSE = 4  # Source rows are picked out where their range is so many times as long as the rows made of them.

# The part of a level that a sweep covers. The last four say where it begins: among all windows' rows, in the mask, and
# among the taps of its columns and of its rows. `scan.cu` has the same members.
PLANE = np.dtype(
    [(name, np.int64) for name in ("width", "height", "step", "across", "down", "row", "word", "columns", "rows")]
)


class Windows(NamedTuple):
    """In the order of their images, levels, rows and columns."""

    images: HostArray
    levels: HostArray
    x: HostArray  # in the level's pixels
    y: HostArray


class Sweep:
    """`in_place` says that the kernels are given all of each image. Otherwise they get `source_rows`."""

    def __init__(self, pyramid: Pyramid, start: int, stop: int, in_place: bool) -> None:
        self.pyramid = pyramid
        before = starts(pyramid.down)
        first, last = (np.clip(end - before, 0, pyramid.down) for end in (start, stop))
        self.levels = levels = np.flatnonzero(last > first)
        self.planes = planes = np.empty(len(levels), PLANE)
        planes["step"], planes["across"] = pyramid.steps[levels], pyramid.across[levels]
        planes["down"] = (last - first)[levels]
        planes["width"] = (planes["across"] - 1) * planes["step"] + pyramid.window[0]
        planes["height"] = (planes["down"] - 1) * planes["step"] + pyramid.window[1]
        self.tops = first[levels] * planes["step"]
        self.row_words = -(-planes["across"] // WORD)
        self.rows, self.words = stop - start, int(self.row_words @ planes["down"])
        planes["row"], planes["word"] = starts(planes["down"]), starts(self.row_words * planes["down"])
        planes["columns"], planes["rows"] = starts(np.append(planes["width"], planes["height"])).reshape(2, -1)
        made = int(planes["height"].sum())
        self.tap_count = int(planes["width"].sum()) + made
        top = int(pyramid.taps(1, levels, self.tops).min()) >> TAP_BITS
        bottom = int(_second(pyramid.taps(1, levels, self.tops + planes["height"] - 1)).max()) + 1
        self._range = slice(0, pyramid.size[1]) if in_place else slice(top, bottom)
        self._picks = not in_place and bottom - top > SPARSE * made
        self.source_height = 2 * made if self._picks else self._range.stop - self._range.start  # at most

    @property
    def source_rows(self) -> slice | HostArray:
        return self._resampling[0]

    @property
    def taps(self) -> HostArray:
        """Where the planes' columns and rows lie in the source that the kernels are given."""
        return self._resampling[1]

    @cached_property
    def _resampling(self) -> tuple[slice | HostArray, HostArray]:
        widths, heights = self.planes["width"], self.planes["height"]
        columns = self.pyramid.taps(0, np.repeat(self.levels, widths), within(widths))
        rows = self.pyramid.taps(1, np.repeat(self.levels, heights), within(heights) + np.repeat(self.tops, heights))
        if not self._picks:
            return self._range, np.append(columns, rows - (self._range.start << TAP_BITS))
        source_rows, rows = picked(rows)
        return source_rows, np.append(columns, rows)

    def windows(self, bits: HostArray, first_image: int) -> Windows:
        """The windows that these bits of the mask stand for."""
        images, bits = np.divmod(bits, WORD * self.words)
        planes = np.searchsorted(self.planes["word"], bits // WORD, side="right") - 1
        rows, columns = np.divmod(bits - WORD * self.planes["word"][planes], WORD * self.row_words[planes])
        steps = self.planes["step"][planes]
        return Windows(images + first_image, self.levels[planes], columns * steps, rows * steps + self.tops[planes])


plan = lru_cache(maxsize=32)(Sweep)


def picked(taps: HostArray) -> tuple[HostArray, HostArray]:
    """The rows that these taps read, and the taps among just those."""
    first = taps >> TAP_BITS
    rows = np.union1d(first, _second(taps))
    return rows, taps + ((np.searchsorted(rows, first) - first) << TAP_BITS).astype(np.int32)


def _second(taps: HostArray) -> HostArray:
    """The farther of the two pixels that are blended. It is the nearer, if that has all the weight."""
    return (taps + 2**TAP_BITS - 1) >> TAP_BITS
