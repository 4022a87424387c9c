"""The two volumes of a correlation, wherever they are, as grey values of a common range."""

import math
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from surefoot.dic.images import FEWEST_SAMPLES, Image, offset_and_scale
from surefoot.io.unpacking import unpacked
from surefoot.io.volumes import Volume
from surefoot.runtime import arrays, boxes, pieces, tasks
from surefoot.runtime.arrays import Array
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call, Kept
from surefoot.runtime.errors import InputError
from surefoot.runtime.sizes import GiB

MAX_SIDE = 30_000  # keeps the number of a row within a subset's reach exact in float32
SAMPLES = 16  # a side, to find a volume's range
MOST_KEPT = 4 * GiB  # of one volume, and at most a fifth of the budget


class Source:
    """An array or a volume on disk; and its copy on the device, while there is room for one."""

    def __init__(self, voxels: Array | Volume) -> None:
        self.voxels, self.shape = voxels, tuple(voxels.shape[:3])
        self.voxel_bytes = voxels.dtype.itemsize * math.prod(voxels.shape[3:])
        self._copy: Kept[Array] = Kept()

    @property
    def is_spread(self) -> bool:
        """Whether there are workers, which can read it for themselves."""
        return isinstance(self.voxels, Volume) and tasks.connected.get() is not None

    def needs(self, call: Call, window: Box) -> int:
        """The bytes that a window takes on the device. The CPU reads an array where it is."""
        count = boxes.volume(window) * self.voxel_bytes
        if call.device.gpu is not None:
            return count
        return count + self.voxels.scratch_bytes if isinstance(self._current(), Volume) else 0

    def window(self, call: Call, window: Box) -> Array:
        call.charge(call.if_cpu(self.needs(call, window)))
        return self._current()[window]

    def prepare(self, call: Call, stack: ExitStack) -> None:
        """For passes that each read all of it: bring it to the device if it is small, or else decode it only once."""
        voxels, count = self.voxels, math.prod(self.shape) * self.voxel_bytes
        elsewhere = isinstance(voxels, Volume) or (call.device.gpu is not None and arrays.on_host(voxels))
        if elsewhere and not self.is_spread and count <= min(MOST_KEPT, call.ledger.budget // 5):
            self._copy = call.keep(count, lambda: self._load(call))
        if self._copy.value is None and isinstance(voxels, Volume) and voxels.whole_slices:
            self.voxels = stack.enter_context(unpacked(call, voxels, None))

    def _current(self) -> Any:
        return self.voxels if self._copy.value is None else self._copy.value

    def _load(self, call: Call) -> Array:
        if not isinstance(self.voxels, Volume):
            return call.read(self.voxels)
        copy = call.empty(self.voxels.shape, self.voxels.dtype)

        def slices(box: Box) -> Box:
            return box + boxes.whole(self.shape[1:])

        def compute(box: Box, state: None) -> pieces.Piece:
            return pieces.Piece([(copy[box], self.window(call, slices(box)))])

        pieces.run(call, pieces.Pass("reading", self.shape[:1], lambda box: self.needs(call, slices(box)), compute))
        return copy


@dataclass(frozen=True)
class Scan:
    """Grey is ``(voxel - offset) * scale``, as for an `Image`."""

    values: Source
    mask: Source | None = None
    offset: float = 0.0
    scale: float = 1.0

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    @property
    def sources(self) -> list[Source]:
        return [self.values] if self.mask is None else [self.values, self.mask]

    @property
    def is_spread(self) -> bool:
        return all(source.is_spread for source in self.sources)

    def needs(self, call: Call, window: Box) -> int:
        return sum(source.needs(call, window) for source in self.sources)

    def window(self, call: Call, window: Box) -> list[Array]:
        """The voxels, and the mask if there is one."""
        return [source.window(call, window) for source in self.sources]

    def image(self, parts: list[Array]) -> Image:
        """Of a slice of each part of a window."""
        return Image(parts[0], parts[1] if parts[1:] else None, self.offset, self.scale)


def accept_volume(call: Call, name: str, volume: Any) -> Source:
    arrays.check_usable(name, volume, reader="open_volume")
    voxels = volume if isinstance(volume, Volume) else call.accept(name, volume)
    if voxels.dtype.kind not in "buif" or voxels.dtype.itemsize > 8:
        raise InputError(f"{name} has type {voxels.dtype}: give integers or floats of up to 64 bits")
    if voxels.ndim != 3 and not (voxels.ndim == 4 and 1 <= voxels.shape[3] <= 4):
        cure = "For images, call correlate" if voxels.ndim == 2 else "Pick one volume of a series"
        raise InputError(f"{name} has shape {voxels.shape}: a volume is (slices, rows, columns). {cure}")
    if max(voxels.shape) > MAX_SIDE:
        raise InputError(f"{name} has shape {voxels.shape}: the limit is {MAX_SIDE:,} voxels a side")
    return Source(voxels)


def accept_mask(call: Call, mask: Any, shape: tuple[int, ...]) -> Source:
    specimen = accept_volume(call, "mask", mask)
    if (given := specimen.voxels).shape != shape:
        raise InputError(f"mask has shape {given.shape}: it must have the volumes' {shape}, and no channels")
    if given.dtype.kind not in "bui":
        raise InputError(f"mask has type {given.dtype}: give booleans or integers: mask > 0, or a file of 8 bits")
    return specimen


def normalised(call: Call, values: Source, mask: Source | None = None) -> Scan:
    """Find the range from a fixed lattice of voxels, by ranks, so that a few wild ones do not matter."""
    scan = Scan(values, mask)
    steps = (math.ceil(size / SAMPLES) for size in scan.shape)
    lattice = tuple(slice(step // 2, None, step) for step in steps)
    parts = [call.fetch(source.voxels[lattice]) for source in scan.sources]
    image = scan.image([part.reshape(-1, *part.shape[2:]) for part in parts])
    sample = image.grey(call, boxes.whole(image.shape))
    ranked = np.sort(sample[np.isfinite(sample)])
    if mask is not None and ranked.size < FEWEST_SAMPLES:  # A small specimen can lie between the samples.
        return replace(normalised(call, values), mask=mask)
    return Scan(values, mask, *offset_and_scale(ranked))
