"""The result of tracking a test."""

from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from surefoot.dic.field import Field, Strain
from surefoot.dic.sequences.frames import QUANTITIES, Header, Storage
from surefoot.dic.settings.model import Settings
from surefoot.dic.tensors import COMPONENTS
from surefoot.runtime import boxes, checks
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.boxes import Box

_FIELD_SETTINGS = ("radius", "step", "order", "interpolation", "max_iterations", "tolerance", "min_zncc")


class Series(Sequence[Field]):
    """A `Field` for each frame of a test, from frame 0 on, read when it is asked for."""

    def __init__(self, header: Header, storage: Storage) -> None:
        self.header, self.storage = header, storage
        across, down = (axis.astype(np.float64) for axis in header.grid.axes())
        self.x: HostArray = np.broadcast_to(across, header.grid.shape)
        self.y: HostArray = np.broadcast_to(down[:, None], header.grid.shape)
        self.settings: Settings = header.settings
        self.scale: float | None = header.settings.scale
        self.names, self.numbers, self.times, self.image = header.names, header.numbers, header.times, header.image
        self.references = [note.reference for note in storage.notes]
        self.problems = {index: note.problem for index, note in enumerate(storage.notes) if note.problem}

    def __len__(self) -> int:
        return len(self.names)

    @overload
    def __getitem__(self, index: int) -> Field: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Field]: ...
    def __getitem__(self, index: int | slice) -> Field | Sequence[Field]:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        found = self.storage.read(QUANTITIES, [chosen], boxes.whole(self.x.shape))
        arrays = {name: array[0] for name, array in found.items()}
        settings: dict[str, Any] = {name: getattr(self.settings, name) for name in _FIELD_SETTINGS}
        settings["image_shape"] = list(self.image.shape[:2])
        fit: dict[str, Any] = {"measure": self.settings.measure, "window": self.settings.window}
        strain = Strain(self.x, self.y, **{name: arrays.pop(name) for name in COMPONENTS}, **fit)
        return Field(self.x, self.y, **arrays, settings=settings, saved_strain=strain)

    def read(self, name: str, frames: slice | Sequence[int] = slice(None), box: Box | None = None) -> HostArray:
        """One quantity, as (frames, rows, columns), within a box of the grid."""
        checks.choice("name", name, QUANTITIES)
        every = range(len(self))
        indices = every[frames] if isinstance(frames, slice) else [every[index] for index in frames]
        return self.storage.read([name], indices, box or boxes.whole(self.x.shape))[name]
