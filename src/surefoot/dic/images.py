"""The two images of a correlation, as grey values of a common range."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from surefoot.dic import rules
from surefoot.runtime.arrays import Array, HostArray, check_usable
from surefoot.runtime.axes import letters_of
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call
from surefoot.runtime.errors import InputError

MAX_SIDE = 1_000_000  # keeps coordinates exact in float32, and offsets within a subset's reach in 32 bits
RED, BLUE = 0.299, 0.114  # their shares of grey, in ITU-R BT.601, as OpenCV and Pillow use
SAMPLES = 48  # a side, to find an image's range
FEWEST_SAMPLES = 16
GREY_SCRATCH = 26  # bytes a pixel that `Image.grey` takes at most


@dataclass(frozen=True)
class Image:
    """Grey is ``(pixel - offset) * scale``: near zero, with a range near one, which is what float32 sums need."""

    pixels: Array  # (rows, columns) or (rows, columns, channels), on the host or the device
    mask: Array | None = None  # (rows, columns), non-zero where pixels count
    offset: float = 0.0
    scale: float = 1.0

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.shape[:2]

    @property
    def bytes_per_pixel(self) -> int:
        return self.pixels.itemsize * math.prod(self.pixels.shape[2:]) + (
            0 if self.mask is None else self.mask.itemsize
        )

    def grey(self, call: Call, window: Box) -> HostArray:
        """A window on the host, in float64, with NaN for what is masked or no number."""
        pixels = call.fetch(self.pixels[window])
        with np.errstate(invalid="ignore", over="ignore"):
            if pixels.ndim == 3 and pixels.shape[2] >= 3:
                # From green, so that grey stored as colour comes out exactly as itself.
                grey = pixels[..., 1].astype(np.float64)
                for channel, share in ((0, RED), (2, BLUE)):
                    grey += share * np.subtract(pixels[..., channel], pixels[..., 1], dtype=np.float64)
            else:
                grey = (pixels[..., 0] if pixels.ndim == 3 else pixels).astype(np.float64)
            grey -= self.offset
            grey *= self.scale
        if self.mask is not None:
            np.copyto(grey, np.nan, where=call.fetch(self.mask[window]) == 0)
        return grey

    def usable_grey(self, call: Call, window: Box) -> HostArray:
        grey = self.grey(call, window)
        np.copyto(grey, np.nan, where=np.abs(grey) > rules.LARGEST_GREY)
        return grey


def image_axes(axes: Any, stack: str = "") -> str:
    """The letters of one image, less that of a `stack` before them.

    With x before y, a square mask could be meant either way round, and the wrong guess would go unnoticed.
    """
    letters = letters_of(axes).removeprefix(stack)
    if letters.replace("c", "") != "yx":
        raise InputError(
            f"axes is {axes!r}, but correlation takes flat images with rows before columns, as its masks and fields "
            "have: transpose the array to 'yx', 'yxc' or 'cyx'" + f", with {stack!r} first for a stack" * len(stack)
        )
    return letters


def accept_image(call: Call, name: str, image: Any, axes: str | None) -> Array:
    pixels = call.accept(name, image)
    if axes is not None:
        if pixels.ndim != len(letters := image_axes(axes)):
            raise InputError(f"{name} has shape {pixels.shape}, which does not go with axes={axes!r}")
        pixels = pixels.transpose([letters.index(letter) for letter in "yxc"[: pixels.ndim]])
    if pixels.dtype.kind not in "buif" or pixels.itemsize > 8:
        raise InputError(f"{name} has type {pixels.dtype}: give integers or floats of up to 64 bits")
    if pixels.ndim != 2 and not (pixels.ndim == 3 and 1 <= pixels.shape[2] <= 4):
        raise InputError(
            f"{name} has shape {pixels.shape}: an image is (rows, columns) or (rows, columns, 1 to 4 channels). "
            "Pick one image of a stack; for channels first, pass axes='cyx'"
        )
    if max(pixels.shape) > MAX_SIDE:
        raise InputError(f"{name} has shape {pixels.shape}: the limit is {MAX_SIDE:,} pixels a side")
    return pixels


def accept_mask(call: Call, mask: Any, shape: tuple[int, ...]) -> Array:
    check_usable("mask", mask, reader="read_mask")
    specimen = call.accept("mask", mask)
    if specimen.shape != shape:
        raise InputError(f"mask has shape {specimen.shape}: it must have the images' {shape}, and no channels")
    if specimen.dtype.kind not in "bui":
        raise InputError(f"mask has type {specimen.dtype}: give booleans or integers, such as mask > 0")
    return specimen


def bounds_of(mask: HostArray) -> Box | None:
    """The smallest box that holds all of a mask, unless that is empty."""
    rows, columns = (np.flatnonzero(mask.any(axis=axis)) for axis in (1, 0))
    return tuple(slice(int(used[0]), int(used[-1]) + 1) for used in (rows, columns)) if rows.size else None


def normalised(call: Call, pixels: Array, mask: Array | None = None) -> Image:
    """Find the range from a fixed lattice of pixels, by ranks, so that a few wild ones do not matter."""
    image = Image(pixels, mask)
    sample = image.grey(call, tuple(slice(None, None, max(math.ceil(size / SAMPLES), 1)) for size in image.shape))
    ranked = np.sort(sample[np.isfinite(sample)])
    if mask is not None and ranked.size < FEWEST_SAMPLES:  # A small specimen can lie between the samples.
        return replace(normalised(call, pixels), mask=mask)
    return Image(pixels, mask, *offset_and_scale(ranked))


def offset_and_scale(ranked: HostArray) -> tuple[float, float]:
    """From sorted samples."""
    if not ranked.size:
        return 0.0, 1.0
    low, middle, high = (float(ranked[int(share * ranked.size)]) for share in (0.05, 0.5, 0.95))
    spread = high - low or float(ranked[-1]) - float(ranked[0]) or abs(middle) or 1.0
    return middle, 1 / spread
