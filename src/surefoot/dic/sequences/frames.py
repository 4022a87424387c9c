"""What is kept of a test, and of each of its frames: the contract between the tracker, the files and `Series`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from surefoot.dic.matches import CODES, MATCH_BYTES, VALUES
from surefoot.dic.points import Grid
from surefoot.dic.settings.model import Settings
from surefoot.dic.status import Status
from surefoot.dic.tensors import COMPONENTS
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.boxes import Box

QUANTITIES = (*VALUES, *CODES, *COMPONENTS)
POINT_BYTES = MATCH_BYTES + 4 * len(COMPONENTS)  # in each frame


@dataclass(frozen=True, eq=False)
class Header:
    """What is known of a test before any frame is solved."""

    grid: Grid
    settings: Settings  # with nothing left out
    image: HostArray  # the first frame, as it was read
    mask: HostArray | None  # (rows, columns) bool: the region, as it was used
    names: Sequence[str]  # of each frame: its file's, or such as "frame 7"
    numbers: Sequence[int]  # the number that counts up in the files' names; otherwise the index
    times: HostArray | None  # float64 seconds
    source: str | None  # the absolute folder that the names count from, or the one file that holds all frames
    former: tuple[Path, ...] = ()  # inputs that it named before it was moved or given other settings
    doubt: str = ""  # why the load log may be another test's

    @property
    def inputs(self) -> list[Path]:
        """The files that no output may replace."""
        frames = [Path(self.source, name) for name in ("", *self.names)] if self.source else []
        return [*frames, *self.settings.files, *self.former]


@dataclass(frozen=True)
class Note:
    """What is said of a frame as a whole."""

    reference: int  # the frame that it was matched against
    problem: str = ""  # why it has no image
    memo: Mapping[str, Any] = field(default_factory=dict)  # for the tracker to go on from here; as JSON would hold it
    fingerprint: int = 0  # of its image; 0 if there is none, or nothing will ever be compared with it


@dataclass(frozen=True, eq=False)
class Frame:
    values: HostArray  # (VALUES, rows, columns) float32
    codes: HostArray  # (CODES, rows, columns) uint8
    strain: HostArray  # (COMPONENTS, rows, columns) float32
    note: Note

    @classmethod
    def without_image(cls, shape: tuple[int, int], note: Note) -> "Frame":
        values, strain = (np.full((len(names), *shape), np.nan, np.float32) for names in (VALUES, COMPONENTS))
        codes = np.zeros((len(CODES), *shape), np.uint8)
        codes[0] = Status.NO_IMAGE
        return cls(values, codes, strain, note)

    @property
    def arrays(self) -> tuple[HostArray, ...]:
        """As `QUANTITIES`."""
        return (*self.values, *self.codes, *self.strain)

    def array(self, name: str) -> HostArray:
        return self.arrays[QUANTITIES.index(name)]


def fingerprint(image: HostArray) -> int:
    """Tells whether an image is still the one that was solved."""
    pixels = np.ascontiguousarray(image, image.dtype.newbyteorder("<"))
    return checksum(f"{pixels.dtype.str} {pixels.shape}".encode(), pixels)


def checksum(*parts: Any) -> int:
    """zlib's CRC-32 of contiguous buffers in turn. libdeflate is several times as fast, and frees the GIL."""
    from imagecodecs import deflate_crc32

    value = 0
    for part in parts:
        data: Any = part.reshape(-1).view(np.uint8) if isinstance(part, np.ndarray) else part
        value = deflate_crc32(data, value)
    return value


class Storage(Protocol):
    """Where the frames of a `Series` are."""

    @property
    def notes(self) -> Sequence[Note]: ...

    def read(self, names: Sequence[str], indices: Sequence[int], box: Box) -> dict[str, HostArray]:
        """For each name, a new array of (indices, rows, columns) within a box of the grid, whose slices may step."""


class InMemory:
    def __init__(self, frames: Sequence[Frame]) -> None:
        self._frames = frames
        self.notes = [frame.note for frame in frames]

    def read(self, names: Sequence[str], indices: Sequence[int], box: Box) -> dict[str, HostArray]:
        arrays = {}
        for name in names:
            like = self._frames[0].array(name)[box]
            arrays[name] = np.empty((len(indices), *like.shape), like.dtype)
            for part, index in zip(arrays[name], indices, strict=True):
                part[...] = self._frames[index].array(name)[box]
        return arrays
