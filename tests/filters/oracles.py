"""Filters by their definitions, in NumPy; and OpenCV's, for the borders and anchors that it lacks too."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from surefoot.runtime.arrays import to_numpy

BORDERS = {
    "reflect101": cv2.BORDER_REFLECT_101,
    "reflect": cv2.BORDER_REFLECT,
    "replicate": cv2.BORDER_REPLICATE,
    "constant": cv2.BORDER_CONSTANT,
    "wrap": cv2.BORDER_WRAP,
}
_MODES = {"reflect101": "reflect", "reflect": "symmetric", "replicate": "edge", "constant": "constant", "wrap": "wrap"}


def noise(shape, dtype, seed=0):
    """Over an integer type's whole range, with its ends; or from -100 to 100."""
    random = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return random.uniform(-100, 100, shape).astype(dtype)
    low, high = (0, 1) if np.dtype(dtype).kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return random.integers(low - (high - low) // 20, high + (high - low) // 20 + 1, shape).clip(low, high).astype(dtype)


def padded(image, size, anchor=None, border="reflect101", value=0):
    """The leading axes, with the border that a window reaches."""
    anchor = [side // 2 for side in size] if anchor is None else anchor
    widths = [(at, side - 1 - at) for side, at in zip(size, anchor, strict=True)]
    options = {"constant_values": value} if border == "constant" else {}
    for axis, width in enumerate(widths):
        index = np.pad(np.arange(image.shape[axis]), width, _MODES[border])
        around = [width if at == axis else (0, 0) for at in range(image.ndim)]
        image = np.pad(image, around, **options) if options else image.take(index, axis)
    return image


def windows(image, size, **border):
    """[..., pixel of the window]"""
    view = sliding_window_view(padded(image, size, **border), size, range(len(size)))
    return view.reshape(*image.shape, -1)


def weighted(image, kernels, **border):
    """In float64, by a 1D kernel for each leading axis."""
    result = padded(image, [len(kernel) for kernel in kernels], **border).astype(float)
    for axis, kernel in enumerate(kernels):
        result = sliding_window_view(result, len(kernel), axis) @ np.asarray(kernel, float)
    return result


def gaussian_taps(sigma, size):
    taps = np.exp(-0.5 * ((np.arange(size) - size // 2) / sigma) ** 2)
    return taps / taps.sum()


def opencv(function, image, size, anchor=None, border="reflect101"):
    """``function(image, borderType=...)``. OpenCV filters do not wrap, so that border is added beforehand."""
    if border != "wrap":
        return function(image, borderType=BORDERS[border])
    anchor = [side // 2 for side in size] if anchor is None else anchor
    inner = tuple(slice(at, at + length) for at, length in zip(anchor, image.shape, strict=False))
    return function(padded(image, size, anchor, border), borderType=cv2.BORDER_REPLICATE)[inner]


def assert_near(actual, expected, tolerance, note=""):
    """Integers within `tolerance`. Floats within 1e-5 of the expected range, where a tolerance is not 0."""
    actual = to_numpy(actual)
    assert actual.shape == expected.shape, note
    if actual.dtype.kind == "f":
        tolerance = 1e-5 * np.ptp(expected) if tolerance else 0
    error = np.abs(actual.astype(float) - expected).max()
    assert error <= tolerance, f"{note}: off by {error:g}, where {tolerance:g} is allowed"
