"""Filters of a view into a larger image. OpenCV gets a copy of the view, and so cannot see around it."""

from itertools import product
from pathlib import Path

import cv2
import numpy as np
from matplotlib import colormaps

import surefoot as sf
from surefoot.demo.trials import Section, tiled
from surefoot.runtime.arrays import HostArray

TITLE = "Filters"
SHAPE = 501, 801
SPOILED = 0.2  # the share of pixels that are random
FULL_SIDE, FULL_BOX = 16384, 7
SIDES, BOXES, ANCHORS = (113, 128), (3, 5, 7), (None, (0, 0), (2, 2))  # from OpenCV's own test of its GPU blur


def show(folder: Path) -> Section:
    section = Section(
        f"Noise has replaced {SPOILED:.0%} of the pixels. The picture is a misaligned view into a larger array, "
        "whose other pixels must have no say."
    )
    noisy, random = fractal(), np.random.default_rng(0)
    spoiled = random.random(SHAPE) < SPOILED
    noisy[spoiled] = random.integers(0, 256, (spoiled.sum(), 3))
    view = _as_view(noisy)

    median = section.time("median", lambda: sf.filters.median(view, 5))
    section.check_equal("The 5 × 5 median is OpenCV's", median, cv2.medianBlur(noisy, 5), "values")
    blurred = section.time("gaussian", lambda: sf.filters.gaussian(view, 4))
    section.check_equal("The Gaussian is OpenCV's", blurred, cv2.GaussianBlur(noisy, (0, 0), 4), "values")
    section.headline = f"a view is blurred at {section.speed(spoiled.size / 1e6, 'MP')}"

    section.draw(folder / "noisy.png", noisy, "The input")
    section.draw(folder / "median.png", median, "Its median")
    section.draw(folder / "gaussian.png", blurred, "Its Gaussian, with a sigma of 4")
    return section


def at_full_size(folder: Path) -> Section:
    section = Section(
        f"OpenCV's GPU blur failed on a sub-matrix. Here it is one of {FULL_SIDE} × {FULL_SIDE} pixels, "
        "which starts one pixel into its parent's rows."
    )
    image = tiled(fractal()[..., 1], (FULL_SIDE, FULL_SIDE))
    view = _as_view(image)
    blurred = section.time_at_both_budgets("box", lambda: sf.filters.box(view, FULL_BOX), lambda result: [result])
    section.check_equal("The blur is OpenCV's", blurred, cv2.blur(image, (FULL_BOX, FULL_BOX)), "pixels")

    ours, theirs = [], []
    for side, size, anchor in product(SIDES, BOXES, ANCHORS):
        small = np.random.default_rng(side).integers(0, 256, (side, side), np.uint8)
        ours.append(sf.filters.box(_as_view(small), size, anchor=anchor))
        theirs.append(cv2.blur(small, (size, size), anchor=anchor or (-1, -1)))
    claim = f"So are {len(ours)} blurs of small sub-matrices, at the sizes of OpenCV's own test"
    section.check_equal(claim, np.concatenate(ours, axis=None), np.concatenate(theirs, axis=None), "pixels")

    corner = np.s_[: SHAPE[0], : SHAPE[1]]
    section.draw(folder / "full-view.png", image[corner], "A corner of the sub-matrix")
    section.draw(folder / "full-box.png", blurred[corner], f"The same, after a box of {FULL_BOX} × {FULL_BOX}")
    return section


def fractal() -> HostArray:
    """A Julia set in RGB, which has both fine detail and smooth slopes."""
    y, x = np.indices(SHAPE)
    z = (x - SHAPE[1] / 2 + 1j * (y - SHAPE[0] / 2)) * (3 / SHAPE[1])
    stay = np.zeros(SHAPE)
    for _ in range(80):
        z = np.where(abs(z) < 10, z * z - 0.75 + 0.2j, 10)
        stay += np.exp(-abs(z))
    return np.ascontiguousarray(colormaps["magma"](np.sqrt(stay / 30), bytes=True)[..., :3])


def _as_view(image: HostArray) -> HostArray:
    """The same pixels inside a white frame, which would show in any result that read it."""
    return cv2.copyMakeBorder(image, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(255, 255, 255))[1:-1, 1:-1]
