"""What each axis of an array means. Where that is not plain, the user is asked."""

from typing import Any

from surefoot.runtime.errors import InputError

MOST_CHANNELS = 4  # of an image whose axes are not named

_LETTERS = "n for a batch, z for depth, y for rows, x for columns and c for channels"


def check(shape: tuple[int, ...], axes: Any) -> str:
    """One letter from "nzyxc" for each axis, in the array's order."""
    if axes is None:
        if len(shape) == 2 or (len(shape) == 3 and 1 <= shape[2] <= MOST_CHANNELS):
            return "yxc"[: len(shape)]
        raise InputError(f"the array has shape {shape}, which is not that of one image: {suggestion(shape)}")
    if len(letters := letters_of(axes)) != len(shape):
        raise InputError(f"axes is {axes!r}, but the array has shape {shape}: give one letter for each axis")
    return letters


def letters_of(axes: Any) -> str:
    letters = axes.lower() if isinstance(axes, str) else "?"
    if len(set(letters)) < len(letters) or not set("yx") <= set(letters) <= set("nzyxc"):
        raise InputError(f"axes is {axes!r}: give y and x, and each letter at most once, with {_LETTERS}")
    return letters


def suggestion(shape: tuple[int, ...]) -> str:
    if len(shape) == 3:
        return 'pass axes="zyx" for a volume, "nyx" for a batch of images, or "cyx" or "yxc" for channels'
    if len(shape) == 4 and shape[3] <= MOST_CHANNELS:
        return 'pass axes="nyxc" for a batch of images, or "zyxc" for a volume'
    if len(shape) == 4:
        return 'pass axes="ncyx" for a batch of images, as in PyTorch, or "nzyx" for a batch of volumes'
    if len(shape) == 5:
        return 'pass axes="nczyx" or "nzyxc" for a batch of volumes'
    return f"give it from 2 to 5 axes, and name them in axes=, with {_LETTERS}"
