"""The pictures, and the files that libjpeg-turbo makes of them. A case is small, so that processes can share it."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Self

import cv2
import numpy as np

FLOWER = "flower.png.im_q85_444.jpg"  # from the JPEG XL project's test data, CC BY 4.0
SHIFT = 7, 13  # rows and columns from one picture of a batch to the next: no two share their blocks
MCU = 16  # pixels a side, at 4:2:0


@dataclass(frozen=True)
class Case:
    width: int
    height: int
    quality: int = 90
    optimize: bool = False
    restarts: bool = False  # a marker after each row of MCUs
    page: bool = False  # white but for the middle
    count: int = 1

    def __str__(self) -> str:
        extras = " optimised" * self.optimize + " with restarts" * self.restarts + " white page" * self.page
        return f"{self.width}×{self.height} q{self.quality}{extras}" + f", each of {self.count}" * (self.count > 1)

    def but(self, **changes: object) -> Self:
        return replace(self, **changes)

    def options(self) -> dict[str, object]:
        """Those of `sf.jpeg.encode`."""
        interval = -(-self.width // MCU) * self.restarts
        return {"quality": self.quality, "subsampling": "420", "optimize": self.optimize, "restart_interval": interval}

    def canvas(self) -> np.ndarray:
        """RGB pixels that hold all of the pictures."""
        height, width = (side + (self.count - 1) * step for side, step in zip(self.shape, SHIFT, strict=True))
        return _canvas(height, width, self.page)

    def cut(self, canvas):
        """The pictures, as views of the canvas or of a copy of it on any device."""
        down, across = SHIFT
        return [canvas[i * down :, i * across :][: self.height, : self.width] for i in range(self.count)]

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width


LARGE, UHD, HD = Case(8501, 5668), Case(3840, 2160), Case(1920, 1080)
BATCH = 32


@cache
def source() -> Path:
    folder = os.environ.get("SUREFOOT_DATA")
    if folder and (path := Path(folder, "jpeg", FLOWER)).is_file():
        return path
    import matplotlib

    return Path(matplotlib.get_data_path(), "sample_data", "grace_hopper.jpg")


@cache
def _canvas(height: int, width: int, page: bool) -> np.ndarray:
    if page:
        canvas, top, left = np.full((height, width, 3), 255, np.uint8), height // 3, width // 3
        canvas[top : 2 * top, left : 2 * left] = _canvas(top, left, False)
        return canvas
    photo = swapped(opencv_decode(source().read_bytes()))[:height, :width]
    return cv2.copyMakeBorder(photo, 0, height - photo.shape[0], 0, width - photo.shape[1], cv2.BORDER_WRAP)


@cache
def files(case: Case) -> list[bytes]:
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda bgr: opencv_encode(bgr, case).tobytes(), case.cut(swapped(case.canvas()))))


def opencv_encode(bgr: np.ndarray, case: Case) -> np.ndarray:
    flags = {
        cv2.IMWRITE_JPEG_QUALITY: case.quality,
        cv2.IMWRITE_JPEG_SAMPLING_FACTOR: cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420,
        cv2.IMWRITE_JPEG_OPTIMIZE: int(case.optimize),
        cv2.IMWRITE_JPEG_RST_INTERVAL: case.options()["restart_interval"],
    }
    return cv2.imencode(".jpg", bgr, [number for pair in flags.items() for number in pair])[1]


def opencv_decode(data: bytes) -> np.ndarray | None:
    """BGR pixels."""
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)


def swapped(pixels: np.ndarray) -> np.ndarray:
    """RGB from BGR, or the reverse."""
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)


def check_files(name: str, case: Case, found: list[bytes]) -> str:
    if found != files(case):
        raise SystemExit(f"{name}: other bytes than libjpeg-turbo's")
    return "same bytes"


def check_pixels(name: str, case: Case, found: list[np.ndarray]) -> str:
    expected = (swapped(opencv_decode(data)) for data in files(case))
    if len(found) != case.count or not all(map(np.array_equal, found, expected)):
        raise SystemExit(f"{name}: other pixels than libjpeg-turbo's")
    return "same pixels"
