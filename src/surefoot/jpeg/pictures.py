"""What users give to be encoded, checked and seen as rows, columns and channels."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from surefoot.jpeg.frames import LONGEST_SIDE, Component
from surefoot.jpeg.recipes import SUBSAMPLINGS, Recipe
from surefoot.runtime import axes as named_axes
from surefoot.runtime.arrays import Array
from surefoot.runtime.call import Call
from surefoot.runtime.errors import InputError

WHOLE = Component(1, 1)


class Levels(NamedTuple):
    """A value becomes the byte nearest to ``(value - low) * scale``."""

    low: float
    scale: float


class Reading(NamedTuple):
    """The options that say what an array means."""

    axes: str | None
    drop_alpha: bool
    levels: Levels | None


class Plane(NamedTuple):
    values: Array  # [rows, columns, 1 or 3 channels]
    repeats: Component = WHOLE  # the pixels that share a value, across and down


@dataclass
class Picture:
    planes: tuple[Plane, ...]  # whose channels make up 1 or 3
    height: int
    width: int
    levels: Levels | None
    recipe: Recipe

    @property
    def channels(self) -> int:
        return 1 if self.recipe.colors == "grey" else 3

    @property
    def is_bytes(self) -> bool:
        """Whether the one plane is the pixels as they are to be encoded."""
        return self.levels is None and len(self.planes) == 1


def levels(value_range: Any) -> Levels | None:
    if value_range is None:
        return None
    pair = tuple(value_range) if np.iterable(value_range) else ()
    if len(pair) == 2 and all(isinstance(end, Real) or getattr(end, "ndim", 1) == 0 for end in pair):
        low, high = map(float, pair)
        if 0 < high - low < math.inf:
            return Levels(low, 255 / (high - low))
    raise InputError(f"value_range is {value_range!r}: give the values for black and for white, as in (0, 4095)")


def arrays_in(image: Any) -> tuple[Any, ...]:
    return image if isinstance(image, tuple) else (image,)


def accept(call: Call, image: Any, reading: Reading, recipe: Recipe) -> Picture:
    if isinstance(image, tuple):
        planes = _planes(call, image, recipe)
    else:
        values = _channels_last(call.accept("image", image), reading)
        if values.shape[2] == 1:
            recipe = recipe._replace(colors="grey", subsampling="400")
        elif values.strides[2] < 0 and recipe.colors != "ycbcr":  # Far quicker to read the way that it is stored.
            values, recipe = values[..., ::-1], recipe._replace(colors=recipe.colors[::-1])
        planes = (Plane(values),)
    height, width, _ = planes[0].values.shape
    if not (0 < height <= LONGEST_SIDE and 0 < width <= LONGEST_SIDE):
        raise InputError(
            f"the image has {height:,} rows and {width:,} columns: JPEG holds from 1 to {LONGEST_SIDE:,} of each"
        )
    for plane in planes:
        _check_type(plane.values.dtype, reading.levels)
    return Picture(planes, height, width, reading.levels, recipe)


def _channels_last(array: Array, reading: Reading) -> Array:
    if reading.axes is None and array.ndim == 3 and array.shape[2] > named_axes.MOST_CHANNELS:
        raise InputError(
            f"the image has shape {array.shape}: pass axes='cyx' if its channels come first, "
            "or give a stack of images to encode_batch with axes='nyx'"
        )
    axes = named_axes.check(array.shape, reading.axes)
    if "n" in axes or "z" in axes:
        raise InputError(f"axes is {axes!r}, but a JPEG file holds one image: give a stack to encode_batch, as 'n'")
    if "c" not in axes:
        array, axes = array[..., None], axes + "c"
    if axes != "yxc":
        array = array.transpose([axes.index(axis) for axis in "yxc"])
    channels = array.shape[2]
    if not 1 <= channels <= named_axes.MOST_CHANNELS:
        raise InputError(f"the image has {channels} channels: JPEG takes 1 or 3")
    if channels % 2:
        return array
    if not reading.drop_alpha:
        raise InputError(
            f"the image has {channels} channels, and JPEG cannot hold alpha: "
            "blend it onto a background, or pass drop_alpha=True"
        )
    return array[..., :-1]


def _planes(call: Call, given: tuple[Any, ...], recipe: Recipe) -> tuple[Plane, ...]:
    if len(given) != 3 or recipe.colors != "ycbcr":
        raise InputError("the image is a tuple: give one array; or three planes, with colors='ycbcr'")
    luma, *chroma = (call.accept(name, plane) for name, plane in zip(("y", "cb", "cr"), given, strict=True))
    if luma.ndim != 2:
        raise InputError(f"the plane y has shape {luma.shape}: give it rows and columns only")
    factors = SUBSAMPLINGS[recipe.subsampling]
    reduced = -(-luma.shape[0] // factors.down), -(-luma.shape[1] // factors.across)
    if any(plane.shape not in (luma.shape, reduced) for plane in chroma):
        raise InputError(
            f"the planes cb and cr have shapes {chroma[0].shape} and {chroma[1].shape}: with subsampling "
            f"{recipe.subsampling} they must have y's, {luma.shape}, or {reduced}"
        )
    return tuple(Plane(plane[..., None], WHOLE if plane.shape == luma.shape else factors) for plane in (luma, *chroma))


def _check_type(dtype: np.dtype[Any], levels: Levels | None) -> None:
    if dtype.kind not in "biuf" or dtype.itemsize > 8:
        raise InputError(f"the image is {dtype}, which cannot be encoded: convert it to uint8 or float32")
    if levels is None and dtype != np.uint8:
        example = f"(0, {np.iinfo(dtype).max})" if dtype.kind in "iu" and dtype.itemsize <= 2 else "(0, 1)"
        raise InputError(
            f"the image is {dtype}, but JPEG holds 8 bits: "
            f"name the values for black and white, as in value_range={example}, or convert it to uint8"
        )
