"""NVIDIA's NPP filters as peers, through ctypes, on CuPy arrays and the default stream.

The functions without "Border" in their name read past the edges of the image. So that they can run on all of it, with
its alignment intact, every array that NPP is given must come from `guarded`, or be a view of one that does.
"""

import ctypes
import math
from collections.abc import Callable
from ctypes import c_int, c_size_t, c_uint, c_void_p
from functools import cache

import cupy
import cv2
import numpy as np
from numpy.typing import DTypeLike

from benchmarks import toolkit
from benchmarks.table import PeerError
from surefoot.runtime.sizes import MiB

GUARD = 16 * MiB  # 512 of the widest rows here; the largest window reaches 63
REPLICATE = 2  # of NppiBorderType, and the only one that all of the functions take
MASK_SIZES = {3: 200, 5: 201, 7: 400, 9: 500, 11: 600, 13: 700, 15: 800}  # NppiMaskSize
TYPES = {"uint8": "8u", "uint16": "16u", "int16": "16s", "float32": "32f"}
LARGEST_DIRECT_BOX = 31  # FilterBox's time goes with the window's area: a second a call at 127

# What each function takes between the size of its region and the stream context.
PARAMETERS = {
    "FilterBox": ("size", "anchor"),
    "FilterBoxBorder": ("size", "anchor", "border"),
    "FilterBoxBorderAdvanced": ("size", "anchor", "border", "scratch"),
    "FilterGauss": ("mask_size",),
    "FilterGaussBorder": ("mask_size", "border"),
    "FilterGaussAdvanced": ("tap_count", "taps"),
    "FilterGaussAdvancedBorder": ("tap_count", "taps", "border"),
    "FilterMedian": ("size", "anchor", "scratch"),
    "FilterMedianBorder": ("size", "anchor", "scratch", "border"),
    "FilterSobelVert": ("mask_size",),
    "FilterSobelVertBorder": ("mask_size", "border"),
    "FilterMax": ("size", "anchor"),
    "FilterMaxBorder": ("size", "anchor", "border"),
    "Dilate": ("footprint", "size", "anchor"),
    "DilateBorder": ("footprint", "size", "anchor", "border"),
    "Dilate3x3": (),
    "Dilate3x3Border": ("border",),
}


class Pair(ctypes.Structure):
    """NppiSize and NppiPoint."""

    _fields_ = (("x", c_int), ("y", c_int))


class StreamContext(ctypes.Structure):
    _fields_ = (
        ("hStream", c_void_p),
        ("nCudaDeviceId", c_int),
        ("nMultiProcessorCount", c_int),
        ("nMaxThreadsPerMultiProcessor", c_int),
        ("nMaxThreadsPerBlock", c_int),
        ("nSharedMemPerBlock", c_size_t),
        ("nCudaDevAttrComputeCapabilityMajor", c_int),
        ("nCudaDevAttrComputeCapabilityMinor", c_int),
        ("nStreamFlags", c_uint),
        ("nReserved0", c_int),
    )


def guarded(shape: tuple[int, ...], dtype: DTypeLike) -> cupy.ndarray:
    """Contiguous and aligned zeros, with `GUARD` bytes of their allocation to either side."""
    count = math.prod(shape) * np.dtype(dtype).itemsize
    return cupy.zeros(count + 2 * GUARD, np.uint8)[GUARD : GUARD + count].view(dtype).reshape(shape)


def upload(array: np.ndarray) -> cupy.ndarray:
    copy = guarded(array.shape, array.dtype)
    copy.set(np.ascontiguousarray(array))
    return copy


def functions(kind: str, size: int) -> list[str]:
    """All that can do one of the benchmark's filters."""
    stems = {
        "box": ["FilterBox"] * (size <= LARGEST_DIRECT_BOX),
        "Gaussian": ["FilterGauss"] * (size in MASK_SIZES) + ["FilterGaussAdvanced"],
        "median": ["FilterMedian"],
        "Sobel": ["FilterSobelVert"],
        "dilate": ["Dilate3x3"] * (size == 3) + ["FilterMax", "Dilate"],
        "dilate cross": ["Dilate"],
        "dilate disk": ["Dilate"],
    }[kind]
    return [stem + end for stem in stems for end in ("", "Border")] + ["FilterBoxBorderAdvanced"] * (kind == "box")


def bind(name: str, image: cupy.ndarray, out: cupy.ndarray, footprint: np.ndarray) -> Callable[[], None]:
    """A call with its arguments and scratch made ready. All but `Dilate` take only the size of the square footprint."""
    size, channels = len(footprint), math.prod(image.shape[2:])
    types = "".join(dict.fromkeys(TYPES[array.dtype.name] for array in (image, out)))
    suffix, region, window = f"_{types}_C{channels}R_Ctx", Pair(image.shape[1], image.shape[0]), Pair(size, size)
    makers = {
        "size": lambda: window,
        "anchor": lambda: Pair(size // 2, size // 2),
        "border": lambda: c_int(REPLICATE),
        "mask_size": lambda: c_int(MASK_SIZES[size]),
        "tap_count": lambda: c_int(size),
        "taps": lambda: upload(cv2.getGaussianKernel(size, 0, cv2.CV_32F)),
        "footprint": lambda: upload(footprint.astype(np.uint8)),
        "scratch": lambda: guarded((max(_scratch_bytes(name, suffix, region, window, channels), 1),), np.uint8),
    }
    whole = (region, Pair(0, 0)) if "Border" in name else ()
    options = (makers[parameter]() for parameter in PARAMETERS[name])
    arguments = (image, c_int(image.strides[0]), *whole, out, c_int(out.strides[0]), region, *options, _context())
    return lambda: _call(name + suffix, *arguments)


def _scratch_bytes(name: str, suffix: str, region: Pair, window: Pair, channels: int) -> int:
    count = c_uint()
    if name == "FilterBoxBorderAdvanced":
        _call(f"{name}GetDeviceBufferSize", region, c_int(channels), ctypes.byref(count))
    else:
        border = [c_int(REPLICATE)] * ("Border" in name)
        _call(f"{name}GetBufferSize{suffix}", region, window, ctypes.byref(count), *border, _context())
    return count.value


def _call(name: str, *arguments: object) -> None:
    function = getattr(toolkit.library("nppim" if name.startswith("Dilate") else "nppif"), f"nppi{name}", None)
    if function is None:
        raise PeerError("missing")
    status = function(*(c_void_p(one.data.ptr) if isinstance(one, cupy.ndarray) else one for one in arguments))
    if status < 0:  # Warnings are positive.
        raise PeerError(f"status {status}")


@cache
def _context() -> StreamContext:
    gpu = cupy.cuda.runtime.getDevice()
    card = cupy.cuda.runtime.getDeviceProperties(gpu)
    limits = "multiProcessorCount", "maxThreadsPerMultiProcessor", "maxThreadsPerBlock", "sharedMemPerBlock"
    return StreamContext(None, gpu, *(card[limit] for limit in limits), card["major"], card["minor"])
