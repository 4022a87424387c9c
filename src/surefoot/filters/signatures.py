"""What the public functions share in their signatures and docstrings."""

import textwrap
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])
PerAxis: TypeAlias = float | Sequence[float]

_SHARED = {
    "image": """\
image : array or Volume
    ``(rows, columns)``, ``(rows, columns, 1 to 4 channels)``, or whatever `axes` says, on the host or a GPU; or a
    Dask or Zarr array.""",
    "size": """\
size : int, or one for each axis
    Of the window, in the array's order, so ``(rows, columns)`` for an image. It may be larger than the image.""",
    "anchor": """\
anchor : int, or one for each axis, optional
    The pixel's own place in its window, from 0. By default ``size // 2``.""",
    "border": """\
border : "reflect101", "reflect", "replicate", "constant" or "wrap"
    What lies left of a row ``abcd``: ``dcb``, ``cba``, ``aaa``, `value`, or ``bcd``.
value : number
    Of a constant border.""",
    "wide_dtype": """\
dtype : type, optional
    Of the result. By default float32 for integers, and a float image's own type. Integers round and saturate.""",
    "axes": """\
axes : str, optional
    A letter for each axis: n (batch), z (depth), y, x and c (channels), as in "zyx" or "ncyx".""",
    "out": """\
out : array or path, optional
    Where the result goes. An array may be the image itself. A ``.tif``, ``.npy`` or ``.zarr`` is written in pieces.""",
    "returns": """\
Returns
-------
array
    Of the image's shape, from its library and on its device; or `out`, if that was given. Of a Dask or Zarr
    array, it is a lazy Dask array.""",
    "footprint": """\
footprint : int, tuple of int, or array
    The sides of a rectangle; or an array, such as a `disk`, that is not zero at the pixels that count.
iterations : int
    How often each erosion or dilation is repeated, up to 10,000.
anchor : int, or one for each axis, optional
    The pixel's own place in the footprint, from 0. By default the middle. The footprint is never mirrored.
border : "ignore", "reflect101", "reflect", "replicate", "constant" or "wrap"
    By default, what lies outside the image does not count.
value : number
    Of a constant border.""",
}


def shares_options(function: Function) -> Function:
    """Fill in each ``{name}`` line of a docstring."""
    lines = (function.__doc__ or "").split("\n")
    for at, line in enumerate(lines):
        if shared := _SHARED.get(line.strip().strip("{}")):
            lines[at] = textwrap.indent(shared, line[: line.index("{")])
    function.__doc__ = "\n".join(lines)
    return function
