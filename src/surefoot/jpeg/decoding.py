"""JPEG files to pixels."""

import math
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from os import PathLike
from typing import Any, cast

import numpy as np

from surefoot.jpeg import metadata, parsing
from surefoot.jpeg._cpu import decoder as cpu
from surefoot.jpeg.metadata import Info
from surefoot.jpeg.orders import STAGE, Order, blaming
from surefoot.runtime import arrays, checks, host, settings
from surefoot.runtime.arrays import Array
from surefoot.runtime.cuda import CudaCall
from surefoot.runtime.entry import open_call
from surefoot.runtime.errors import InputError

MODES = ("rgb", "grey", "ycbcr")
# To NumPy, a GPU takes as long to start on a file as a core does for SMALL pixels, and then has the speed of CORES.
SMALL, CORES = 400_000, 10


def decode(data: Any, *, mode: str | None = None, orient: bool = True, to: str = "numpy") -> Array:
    """Decode a JPEG file, to libjpeg-turbo's pixels on every device.

    Parameters
    ----------
    data : bytes, bytearray, memoryview or (n,) uint8 array
        The file's contents.
    mode : None, "rgb", "grey" or "ycbcr"
        None gives grey for a grey file and RGB for any other, in uint16 if it has more than 8 bits. "rgb" and "grey"
        give those channels in uint8, whatever the file. "ycbcr" skips the colour conversion of an 8-bit YCbCr file.
        "gray" means "grey".
    orient : bool
        Turn the picture upright, as its EXIF orientation says.
    to : "numpy", "cupy", "torch" or "jax"
        The library of the result. Any but NumPy's stays on the device that decoded it.

    Returns
    -------
    (rows, columns) or (rows, columns, 3) array
        C-contiguous.

    Raises
    ------
    InputError
        If the file is found to be truncated or damaged. No part of the picture is then returned. JPEG has no checksum,
        so some damage goes unseen; in the rare arithmetic-coded files, most does.

    Examples
    --------
    >>> import numpy as np
    >>> import surefoot as sf
    >>> data = sf.jpeg.encode(np.zeros((30, 40, 3), np.uint8))
    >>> sf.jpeg.decode(data).shape, sf.jpeg.decode(data, mode="grey").shape
    ((30, 40, 3), (30, 40))
    """
    return _decode_all([data], mode, orient, to, numbered=False)[0]


def decode_batch(
    datas: Iterable[Any], *, mode: str | None = None, orient: bool = True, to: str = "numpy"
) -> list[Array]:
    """Decode many JPEG files, of any sizes and kinds. The CPU gives each core a file.

    Parameters
    ----------
    datas : iterable
        The contents of each file, as for `decode`.
    mode, orient, to
        As for `decode`.

    Returns
    -------
    list of arrays
        In the order of the files.

    Raises
    ------
    InputError
        If any file is found to be truncated or damaged. The message begins with its index.

    Examples
    --------
    >>> import numpy as np
    >>> import surefoot as sf
    >>> datas = [sf.jpeg.encode(np.zeros(shape, np.uint8)) for shape in [(8, 9), (5, 6, 3)]]
    >>> [picture.shape for picture in sf.jpeg.decode_batch(datas, mode="rgb")]
    [(8, 9, 3), (5, 6, 3)]
    """
    single = isinstance(datas, bytes | bytearray | memoryview | str) or not isinstance(datas, Iterable)
    if single or (getattr(datas, "ndim", 0) == 1 and str(getattr(datas, "dtype", "")).endswith("uint8")):
        raise InputError(f"datas is one {type(datas).__name__}: pass a list of files' contents, or call decode")
    return _decode_all(list(datas), mode, orient, to, numbered=True)


def info(data: Any) -> Info:
    """Read a JPEG file's size, kind and metadata, from its headers alone.

    Parameters
    ----------
    data : bytes, bytearray, memoryview or (n,) uint8 array
        The file's contents, or enough of them to reach its first scan.

    Returns
    -------
    Info

    Examples
    --------
    >>> import numpy as np
    >>> import surefoot as sf
    >>> found = sf.jpeg.info(sf.jpeg.encode(np.zeros((30, 40, 3), np.uint8)))
    >>> found.width, found.height, found.subsampling
    (40, 30, '420')
    """
    return metadata.describe(parsing.Jpeg(_contents(data)))


def _decode_all(datas: Sequence[Any], mode: str | None, orient: bool, to: str, *, numbered: bool) -> list[Array]:
    if mode is not None:
        mode = checks.choice("mode", mode, (*MODES, "gray")).replace("gray", "grey")
    orient = checks.flag("orient", orient)
    orders = []
    for index, data in enumerate(datas):
        with blaming(index, numbered):
            orders.append(_order(data, mode, orient))
    least = _least_for_gpu(len(orders)) if to == "numpy" else 0
    for_gpu = {index: order for index, order in enumerate(orders) if order.pixels >= least and order.jpeg.for_gpu}
    with open_call(*datas, to=to, quick=not for_gpu) as call:
        if len(orders) > 1:
            on_gpu = call.device.gpu is not None and to != "numpy"
            call.check_result(sum(order.nbytes for order in orders), "decode fewer files at a time", on_gpu=on_gpu)
        results = _on_gpu(cast(CudaCall, call), for_gpu) if for_gpu and call.device.gpu is not None else {}
        if rest := {index: order for index, order in enumerate(orders) if index not in results}:
            results |= cpu.decode_all(call, rest, numbered)
        return [call.give(results.pop(index)) for index in range(len(orders))]


def _least_for_gpu(files: int) -> float:
    """The pixels from which a file of a batch is sooner decoded by a GPU, which takes them one at a time."""
    chosen = settings.current()
    if chosen.device != "auto":
        return 0
    # The CPU cannot cut a file to fit a budget.
    cores = min(files, chosen.threads or host.cores()) if chosen.memory is None else 1
    return SMALL * cores / (1 - cores / CORES) if cores < CORES else math.inf


def _contents(data: Any) -> memoryview:
    if isinstance(data, bytes | bytearray):
        return memoryview(data)
    if isinstance(data, str | PathLike):
        raise InputError(f"data is the path {str(data)[:200]!r}, not a file's contents: pass Path(...).read_bytes()")
    if isinstance(data, list | tuple):
        raise InputError(f"data is a {type(data).__name__}: pass one file's contents, or give many to decode_batch")
    if hasattr(data, "__dlpack__"):
        array = arrays.to_numpy(data)
    else:
        try:
            array = np.asarray(memoryview(data))
        except (TypeError, ValueError):
            cure = "pass data.read()" if hasattr(data, "read") else "pass a file's contents, as bytes"
            raise InputError(f"data is of type {type(data).__name__}: {cure}") from None
    if array.ndim != 1 or array.dtype not in (np.uint8, "S1"):
        raise InputError(f"data is {array.dtype} {array.shape}: pass a file's contents, as bytes or a 1-D uint8 array")
    return np.ascontiguousarray(array).view(np.uint8).data


def _order(data: Any, mode: str | None, orient: bool) -> Order:
    jpeg = parsing.parse(_contents(data))
    frame = jpeg.frame
    if mode == "ycbcr" and (frame.colors, frame.precision) != ("ycbcr", 8):
        raise InputError(
            f"mode is 'ycbcr', but the file holds {frame.precision}-bit {frame.colors}, not 8-bit ycbcr: use 'rgb'"
        )
    if jpeg.process.order == "lossless" and frame.colors in ("ycbcr", "ycck") and mode != "ycbcr":
        raise InputError(
            f"the file is lossless {frame.colors}, whose colours libjpeg-turbo does not convert: "
            "use mode='ycbcr' if it is 8-bit ycbcr, or convert it with another program"
        )
    return Order(jpeg, mode, metadata.orientation(jpeg) if orient else 1)


def _on_gpu(call: CudaCall, orders: dict[int, Order]) -> dict[int, Array]:
    """The pictures of the files whose data proves regular. libjpeg-turbo is the judge of the others."""
    from surefoot.jpeg._gpu.decoder import decode as try_on_gpu

    results = {}
    progress = call.progress if len(orders) > 1 else None  # A batch counts files, and not the pieces of each.
    for done, (index, order) in enumerate(orders.items(), 1):
        with (
            call.quietly() if progress else nullcontext(),
            call.scratch(),
            call.result(order.shape, order.dtype) as result,
        ):
            if try_on_gpu(call, order.jpeg, order.as_stored(result), order.mode):
                results[index] = result
        if progress:
            progress(f"{STAGE} on {call.device.name}", done, len(orders))
    return results
