"""Users' images, checked, and read a piece at a time as grey bytes."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from surefoot.primitives import levels as mapping
from surefoot.primitives import spans
from surefoot.primitives.levels import Levels
from surefoot.runtime import arrays, boxes, pieces
from surefoot.runtime import axes as named_axes
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call
from surefoot.runtime.errors import InputError
from surefoot.runtime.pieces import Pass, Piece

# Red, green and blue in a grey, as OpenCV's cvtColor has them.
LUMA, LUMA_BITS = (9798, 19235, 3735), 15
LONGEST_SIDE = 2**22  # Positions stay exact in float32, and leave room for a weight beside them in 32 bits.


class Images(NamedTuple):
    """Images of one size."""

    values: Array  # [count, rows, columns, channels], on any device and in any layout
    levels: Levels | None

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.values.shape[:3]

    @property
    def is_plain(self) -> bool:
        """Whether the values are contiguous grey bytes already."""
        return self.levels is None and self.values.shape[3] == 1 and self.values.flags.c_contiguous

    def in_place(self, call: Call) -> bool:
        """Whether `read` takes no memory for whole images, or for a range of rows of one."""
        return self.is_plain and spans.is_local(call, self.values)

    def needs(self, call: Call, count: int, rows: int, *, picked: bool = False) -> int:
        """What `read` takes for so many rows of so many images: a range of them, or `picked` ones."""
        if not picked and self.in_place(call) and (count == 1 or rows == self.shape[1]):
            return 0
        pixels, channels = count * rows * self.shape[2], self.values.shape[3]
        mapped = pixels * channels + call.if_cpu(mapping.host_bytes(pixels * channels)) if self.levels else 0
        return pixels * (channels * self.values.itemsize + (channels > 1)) + mapped

    def read(self, call: Call, images: slice, rows: slice | HostArray = slice(None)) -> Array:
        """Contiguous uint8 [images, rows, columns] on the call's device. `rows` may also be a sorted list of some."""
        chosen = self.values[images]
        values = call.read(chosen[:, rows]) if isinstance(rows, slice) else _gathered(call, chosen, rows)
        if self.levels:
            values = call.backend("surefoot.haar").to_bytes(call, values, self.levels)
        return values[..., 0] if values.shape[3] == 1 else call.backend("surefoot.haar").to_grey(call, values)

    def on_host(self, call: Call) -> HostArray:
        """All as grey bytes, copied only if they are not that already."""
        if arrays.on_host(self.values) and self.levels is None and self.values.shape[3] == 1:
            return self.values[..., 0]
        grey = call.host_result(self.shape, np.uint8)

        def needs(box: Box) -> int:
            return self.needs(call, boxes.volume(box), self.shape[1])

        def compute(box: Box, state: None) -> Piece:
            return Piece([(grey[box], self.read(call, box[0]))])

        pieces.run(call, Pass("making grey", self.shape[:1], needs, compute, self.shape[1] * self.shape[2]))
        return grey


def stack(call: Call, name: str, given: Any, value_range: Any) -> Images:
    """A stack of windows, whose axes need no names."""
    arrays.check_usable(name, given, reader="read_vec or read_idx, or np.stack what read_image gives for each file")
    array = call.accept(name, given)
    if array.ndim == 3 and 0 < array.shape[2] <= named_axes.MOST_CHANNELS < min(array.shape[:2]):
        raise InputError(
            f"{name} has shape {array.shape}, which looks like one image with channels: pass {name}[None]. "
            f"If it is a stack of very narrow images, pass {name}[..., None]"
        )
    if array.ndim == 3:
        array = array[..., None]
    if array.ndim != 4 or not 1 <= array.shape[3] <= named_axes.MOST_CHANNELS:
        cure = f"give (count, rows, columns), with 1 to 4 channels after that if any; one image is {name}[None]"
        raise InputError(f"{name} has shape {array.shape}: {cure}")
    return _checked(name, array, value_range)


def images(call: Call, name: str, given: Any, axes: Any, value_range: Any) -> tuple[Images, bool]:
    """One image or a batch, and whether it is a batch."""
    array = call.accept(name, given)
    letters = named_axes.check(array.shape, axes)
    if "z" in letters:
        raise InputError(f"axes is {axes!r}, but a cascade sees flat images: name a stack of them 'n'")
    full = letters + "".join(letter for letter in "nc" if letter not in letters)
    array = array[(..., *[None] * (len(full) - len(letters)))]
    if full != "nyxc":
        array = array.transpose([full.index(letter) for letter in "nyxc"])
    if not 1 <= array.shape[3] <= named_axes.MOST_CHANNELS:
        raise InputError(f"{name} has {array.shape[3]} channels, as axes is {axes!r}: give grey or RGB")
    return _checked(name, array, value_range), "n" in letters


def check_alike(name: str, images: Images, first_name: str, first: Images) -> None:
    """One range cannot suit two types: 0 to 1 would turn bytes white."""
    kinds = [each.values.dtype for each in (images, first)]
    if len({"float" if kind.kind == "f" else kind.name for kind in kinds}) > 1:
        raise InputError(
            f"{name} is {kinds[0].name} and {first_name} {kinds[1].name}, but value_range is for all: "
            "convert them to one type and scale"
        )


def _checked(name: str, array: Array, value_range: Any) -> Images:
    levels = mapping.checked(value_range)
    mapping.check_type(name, array.dtype, levels, "Haar features are taken of 8 bits")
    if max(array.shape[1:3]) > LONGEST_SIDE:
        raise InputError(f"{name} is {array.shape[2]:,} × {array.shape[1]:,}: a side may be {LONGEST_SIDE:,} at most")
    return Images(array[..., :1] if array.shape[3] == 2 else array, levels)  # Alpha has no say, as in OpenCV.


def _gathered(call: Call, values: Array, rows: HostArray) -> Array:
    shape, dtype = (len(values), len(rows), *values.shape[2:]), values.dtype.newbyteorder("=")
    picked = call.empty(shape, dtype) if spans.is_local(call, values) else np.empty(shape, dtype)
    ends = [0, *(np.flatnonzero(np.diff(rows) > 1) + 1).tolist(), len(rows)]
    call.commit([(picked[:, a:b], values[:, rows[a] : rows[b - 1] + 1]) for a, b in pairwise(ends)])
    return call.read(picked)
