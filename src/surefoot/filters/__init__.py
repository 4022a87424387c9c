"""Filters of images and volumes, with OpenCV's answers, on arrays of any size and layout."""

from surefoot.filters.derivatives import laplacian, scharr, sobel
from surefoot.filters.footprints import cross, disk
from surefoot.filters.linear import correlate, separable
from surefoot.filters.morphology import black_hat, close, dilate, erode, gradient, open, top_hat
from surefoot.filters.nonlinear import bilateral, median
from surefoot.filters.smoothing import box, column_sum, gaussian, row_sum

__all__ = [
    "bilateral",
    "black_hat",
    "box",
    "close",
    "column_sum",
    "correlate",
    "cross",
    "dilate",
    "disk",
    "erode",
    "gaussian",
    "gradient",
    "laplacian",
    "median",
    "open",
    "row_sum",
    "scharr",
    "separable",
    "sobel",
    "top_hat",
]
