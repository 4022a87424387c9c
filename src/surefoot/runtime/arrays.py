"""Users' arrays, of any library: what comes in, and giving results back as the same kind."""

import ctypes
import math
import sys
from functools import lru_cache
from os import PathLike
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from surefoot.runtime.errors import InputError

Array: TypeAlias = Any  # of NumPy or CuPy; at the public edge also of PyTorch or JAX
HostArray: TypeAlias = NDArray[Any]

LIBRARIES = ("numpy", "cupy", "torch", "jax")

# Pillow's modes whose arrays are grey or RGB, with or without alpha. "I;16" and its kin count as "I".
_PLAIN_MODES = ("1", "L", "LA", "I", "F", "RGB", "RGBA", "RGBX")
_DLPACK_CUDA = (2, 13)  # kDLCUDA, kDLCUDAManaged
CUPY_TYPES: set[type] = set()  # filled in as GPUs are opened; such arrays need few questions, and DLPack's are slow

_BLANK_BYTES = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_char_p, ctypes.c_ssize_t)(
    ("PyBytes_FromStringAndSize", ctypes.pythonapi)
)
bytes_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object)(("PyBytes_AsString", ctypes.pythonapi))


def gpu_index(array: Any) -> int | None:
    """The GPU that an array is on, or None for the host."""
    if type(array) in CUPY_TYPES:
        return array.data.device_id
    if type(array) is np.ndarray or not hasattr(array, "__dlpack_device__"):
        return None
    kind, index = array.__dlpack_device__()
    return int(index) if kind in _DLPACK_CUDA else None


def check_usable(name: str, array: Any, *, reader: str = "read_image") -> None:
    if type(array) is np.ndarray or type(array) in CUPY_TYPES:
        return
    if isinstance(array, str | PathLike):
        raise InputError(f"{name} is the path {str(array)!r}, not an array: read it with surefoot.io.{reader}")
    if isinstance(array, np.ma.MaskedArray):
        raise InputError(f"{name} is a masked array, whose mask would be lost: pass {name}.filled(...)")
    if getattr(array, "requires_grad", False):
        raise InputError(f"{name} requires gradients, which surefoot does not compute: pass {name}.detach()")


def host_array(name: str, array: Any) -> HostArray:
    if type(array) is np.ndarray:
        return array
    if _is_pillow(array) and array.mode.partition(";")[0] not in _PLAIN_MODES:
        raise InputError(
            f"{name} is a Pillow image of mode {array.mode!r}, whose values are neither grey nor RGB: "
            'call its .convert("RGB"), or .convert("L") for grey'
        )
    try:
        values = np.asarray(array)
    except (TypeError, ValueError, OSError) as error:  # Pillow reads its file only now.
        cure = "; convert it to float32" if "bfloat16" in str(error).lower() else ""
        raise InputError(f"{name} cannot be read as an array: {error}{cure}") from error
    if values.ndim == 0 and values.dtype.kind in "OS":
        cure = "decode a file's contents first" if isinstance(array, bytes) else "pass an array"
        raise InputError(f"{name} is of type {type(array).__name__}, which has no shape: {cure}")
    return values


def _is_pillow(array: Any) -> bool:
    return hasattr(array, "getbands") and isinstance(getattr(array, "mode", None), str)


def to_numpy(array: Any) -> HostArray:
    """Any library's array on the host, copied only if it is elsewhere."""
    if _library(array) == "torch":
        tensor = array.detach().cpu()
        return (tensor.float() if tensor.dtype == sys.modules["torch"].bfloat16 else tensor).numpy()
    if on_host(array) or not hasattr(array, "get"):
        return host_array("the image", array) if _is_pillow(array) else np.asarray(array)
    if aligned(array):
        return array.get()
    # CuPy gathers a view with a kernel, which a misaligned address would crash. Bytes are always aligned.
    as_bytes = type(array)((*array.shape, array.itemsize), np.uint8, array.data, (*array.strides, 1))
    return as_bytes.get().view(array.dtype)[..., 0]


def aligned(array: Array) -> bool:
    """A record is read in words, of the largest power of two that divides its size."""
    return math.gcd(address(array), *array.strides) % (array.itemsize & -array.itemsize) == 0


def like(result: Array, model: Any) -> Any:
    """A NumPy or CuPy result as an array of the library that `model` is from, on the same memory where it can."""
    return as_library(result, _library(model), getattr(model, "device", None))


def as_library(result: Array, library: str, jax_device: Any = None) -> Any:
    if library == "torch":
        return sys.modules["torch"].from_dlpack(np.require(result, requirements="W") if on_host(result) else result)
    if library in ("jax", "jaxlib"):
        jax = sys.modules["jax"]
        held = jax.dtypes.canonicalize_dtype(result.dtype)
        if held != result.dtype and held.kind in "iu" and not (result.astype(held) == result).all():
            raise InputError(f"JAX would cut the result from {result.dtype} to {held}: set JAX_ENABLE_X64=1")
        return jax.device_put(result, jax_device) if on_host(result) else jax.dlpack.from_dlpack(result)
    return result


def blank_bytes(prefix: bytes, count: int) -> tuple[bytes, int]:
    """`prefix` and `count` bytes that are yet to be written, and the address of those.

    Filling a buffer first would cost a copy. Python's C interface allows this until the object is shared.
    """
    blank = _BLANK_BYTES(None, len(prefix) + count)
    start = bytes_address(blank)
    if prefix:
        ctypes.memmove(start, prefix, len(prefix))
    return blank, start + len(prefix)


def new_bytes(prefix: bytes, count: int) -> tuple[bytes, HostArray]:
    """As `blank_bytes`, with an array to write them through."""
    blank, start = blank_bytes(prefix, count)
    interface = {"shape": (count,), "typestr": "|u1", "data": (start, False), "version": 3}
    return blank, np.asarray(SimpleNamespace(__array_interface__=interface, owner=blank))


def writable(array: Any) -> bool:
    if isinstance(array, np.ndarray):
        return array.flags.writeable
    return hasattr(array, "__dlpack__") and _library(array) not in ("jax", "jaxlib")


def on_host(array: Array) -> bool:
    return type(array) not in CUPY_TYPES and gpu_index(array) is None


def address(array: Array) -> int:
    return array.ctypes.data if on_host(array) else array.data.ptr


def overlap(first: Array, second: Array) -> bool:
    """Whether the spans of memory that two arrays cover meet."""
    if gpu_index(first) != gpu_index(second) or not first.size or not second.size:
        return False
    if on_host(first) and (file := _file_identity(first)) and file == _file_identity(second):
        return True  # Two maps of one file share their bytes at different addresses.
    return spans_meet(first, address(first), second, address(second))


def spans_meet(first: Array, first_address: int, second: Array, second_address: int) -> bool:
    low, high = _span(first.shape, first.strides, first.itemsize)
    other_low, other_high = _span(second.shape, second.strides, second.itemsize)
    return low - other_high < second_address - first_address < high - other_low


@lru_cache(maxsize=256)
def _span(shape: tuple[int, ...], strides: tuple[int, ...], itemsize: int) -> tuple[int, int]:
    reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    return sum(min(reach, 0) for reach in reaches), sum(max(reach, 0) for reach in reaches) + itemsize


def mapped_file(array: Any) -> Path | None:
    while isinstance(array, np.ndarray) and not isinstance(array, np.memmap):
        array = array.base
    return Path(array.filename) if isinstance(array, np.memmap) and array.filename else None


def _file_identity(array: Any) -> object:
    """What tells the file behind an array from others, by whichever name or link it was opened."""
    if (file := mapped_file(array)) is None:
        return None
    try:
        status = file.stat()
    except OSError:  # Renamed or removed since it was mapped.
        return file
    return status.st_dev, status.st_ino


def _library(array: Any) -> str:
    return _library_of(array.__class__)


@lru_cache(maxsize=64)
def _library_of(array_type: type) -> str:
    libraries = (kind.__module__.partition(".")[0] for kind in array_type.__mro__)
    return next((name for name in libraries if name in ("torch", "jax", "jaxlib")), "")
