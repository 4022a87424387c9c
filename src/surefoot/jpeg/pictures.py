"""What users give to be encoded, checked and seen as rows, columns and channels."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from surefoot.jpeg.frames import LONGEST_SIDE, Component
from surefoot.jpeg.recipes import SUBSAMPLINGS, Recipe
from surefoot.primitives import levels
from surefoot.primitives.levels import Levels
from surefoot.runtime import axes as named_axes
from surefoot.runtime import checks
from surefoot.runtime.arrays import Array
from surefoot.runtime.call import Call
from surefoot.runtime.errors import InputError

WHOLE = Component(1, 1)
# For an array that is not plainly one image, by its number of axes.
_CURES = {
    3: "pass axes='cyx' if its channels come first, or give a stack of images to encode_batch with axes='nyx'",
    4: "pick one image, as in image[0], or give the stack to encode_batch with axes='nyxc' or 'ncyx'",
}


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


def reading(axes: Any, drop_alpha: Any, value_range: Any) -> Reading:
    drop_alpha = drop_alpha is not False and checks.flag("drop_alpha", drop_alpha)
    return Reading(axes, drop_alpha, levels.checked(value_range))


def arrays_in(image: Any) -> tuple[Any, ...]:
    return image if isinstance(image, tuple) else (image,)


def accept(call: Call, image: Any, reading: Reading, recipe: Recipe) -> Picture:
    if isinstance(image, tuple):
        return _checked(_planes(call, image, recipe), reading, recipe)
    try:
        return of_array(call.accept("image", image), reading, recipe)
    except InputError:
        if isinstance(image, list) and any(hasattr(item, "size") for item in image):  # arrays, or Pillow's images
            raise _not_one_array(image) from None
        raise


def of_array(array: Array, reading: Reading, recipe: Recipe) -> Picture:
    values = _channels_last(array, reading)
    if values.shape[2] == 1:
        recipe = recipe._replace(colors="grey", subsampling="400")
    elif values.strides[2] < 0 and recipe.colors != "ycbcr":  # Far quicker to read the way that it is stored.
        values, recipe = values[..., ::-1], recipe._replace(colors=recipe.colors[::-1])
    return _checked((Plane(values),), reading, recipe)


def unstacked(stack: Array, axes: Any) -> tuple[Array, str]:
    """A stack with its images first, and their axes."""
    if axes is None or "n" not in (letters := named_axes.check(stack.shape, axes)):
        raise InputError(
            f"images is one array of shape {stack.shape}: name its axes, with n for the batch, as in axes='nyxc', "
            "'ncyx' or 'nyx'"
        )
    inner = letters.replace("n", "")
    return stack.transpose([letters.index(axis) for axis in "n" + inner]), inner


def _checked(planes: tuple[Plane, ...], reading: Reading, recipe: Recipe) -> Picture:
    height, width, _ = planes[0].values.shape
    if not (0 < height <= LONGEST_SIDE and 0 < width <= LONGEST_SIDE):
        raise InputError(
            f"the image has {height:,} rows and {width:,} columns: JPEG holds from 1 to {LONGEST_SIDE:,} of each"
        )
    for plane in planes:
        levels.check_type("the image", plane.values.dtype, reading.levels, "JPEG holds 8 bits")
    return Picture(planes, height, width, reading.levels, recipe)


def _channels_last(array: Array, reading: Reading) -> Array:
    if reading.axes is not None:
        axes = named_axes.check(array.shape, reading.axes)
        if "n" in axes or "z" in axes:
            raise InputError(f"axes is {axes!r}, but a JPEG file holds one image: give a stack to encode_batch, as 'n'")
        if "c" not in axes:
            array, axes = array[..., None], axes + "c"
        if axes != "yxc":
            array = array.transpose([axes.index(axis) for axis in "yxc"])
    elif array.ndim == 2:
        array = array[..., None]
    elif array.ndim != 3 or array.shape[2] > named_axes.MOST_CHANNELS:
        cure = _CURES.get(array.ndim, "give (rows, columns) or (rows, columns, channels)")
        raise InputError(f"the image has shape {array.shape}: {cure}")
    channels = array.shape[2]
    if not 1 <= channels <= named_axes.MOST_CHANNELS:
        cure = f"axes is {reading.axes!r}, so leave it out if the channels come last, or move its c to where they are"
        raise InputError(f"the image has {channels} channels, but JPEG takes 1 or 3" + f": {cure}" * bool(reading.axes))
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
        raise _not_one_array(given)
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


def _not_one_array(given: tuple[Any, ...] | list[Any]) -> InputError:
    return InputError(
        f"the image is a {type(given).__name__} of {len(given)}: give one array; or a tuple of three planes, with "
        "colors='ycbcr'; or give several images to encode_batch"
    )
