"""The images and filters that the parts share, and the checks of our results."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import product

import cv2
import numpy as np

import surefoot as sf
from surefoot.runtime.arrays import Array, to_numpy

TILE = (1021, 1031)  # primes, so that a misplaced piece cannot match
PATCH = 37  # pixels
SIGMA_COLOR, SIGMA_SPACE = 25, 3
FLOAT_TOLERANCE = 1e-5  # of the data's range

Crop = tuple[slice, ...]


@dataclass(frozen=True)
class Image:
    label: str
    shape: tuple[int, ...]
    dtype: str = "uint8"
    offset: bool = False  # a view that starts at (1, 1) of a larger parent

    @property
    def white(self) -> int:
        return 1 if self.dtype == "float32" else np.iinfo(self.dtype).max


@lru_cache(maxsize=1)
def pixels(image: Image) -> np.ndarray:
    """Noise over random patches, which outlast a wide blur. One tile is repeated, for speed."""
    rng, (rows, columns), channels = np.random.default_rng(0), TILE, image.shape[2:]
    patches = rng.random((rows // PATCH + 1, columns // PATCH + 1, *channels), np.float32)
    tile = patches.repeat(PATCH, 0).repeat(PATCH, 1)[:rows, :columns] + rng.random(TILE + channels, np.float32)
    strip = (tile * (image.white / 2)).astype(image.dtype).take(np.arange(image.shape[1]), axis=1, mode="wrap")
    return strip.take(np.arange(image.shape[0]), axis=0, mode="wrap")


@dataclass(frozen=True)
class Filter:
    kind: str
    size: int

    def __str__(self) -> str:
        return f"{self.kind} {self.size}"

    def footprint(self) -> np.ndarray:
        if self.kind == "dilate cross":
            return sf.filters.cross(self.size // 2)
        if self.kind == "dilate disk":
            return sf.filters.disk(self.size // 2)
        return np.ones((self.size, self.size), bool)

    def ours(self, image: Array, **options: object) -> Callable[[], Array]:
        filters, size = sf.filters, self.size
        if self.kind.startswith("dilate"):
            return partial(filters.dilate, image, size if self.kind == "dilate" else self.footprint(), **options)
        return {
            "box": partial(filters.box, image, size, **options),
            "Gaussian": partial(filters.gaussian, image, 0, size=size, **options),
            "median": partial(filters.median, image, size, **options),
            "Sobel": partial(filters.sobel, image, dx=1, size=size, dtype=np.int16, **options),
            "bilateral": partial(filters.bilateral, image, SIGMA_COLOR, SIGMA_SPACE, size=size, **options),
        }[self.kind]

    def opencv(self, image: np.ndarray) -> Callable[[], np.ndarray]:
        size = self.size
        if self.kind.startswith("dilate"):
            return partial(cv2.dilate, image, self.footprint().astype(np.uint8))
        return {
            "box": partial(cv2.blur, image, (size, size)),
            "Gaussian": partial(cv2.GaussianBlur, image, (size, size), 0),
            "median": partial(cv2.medianBlur, image, size),
            "Sobel": partial(cv2.Sobel, image, cv2.CV_16S, 1, 0, ksize=size),
            "bilateral": partial(cv2.bilateralFilter, image, size, SIGMA_COLOR, SIGMA_SPACE),
        }[self.kind]

    def cupyx(self, image: Array, out: Array | None = None) -> Array:
        from cupyx.scipy import ndimage

        if self.kind == "median":
            return ndimage.median_filter(image, self.size, output=out, mode="nearest")
        if self.kind == "box":
            return ndimage.uniform_filter(image, self.size, output=out, mode="mirror")
        sigma = 0.3 * (self.size // 2 - 1) + 0.8  # OpenCV's choice
        return ndimage.gaussian_filter(image, sigma, output=out, mode="mirror", radius=self.size // 2)

    def tolerance(self, dtype: str) -> float:
        """How far we promise to be from OpenCV."""
        if dtype == "float32":
            return 0 if self.kind == "median" else FLOAT_TOLERANCE
        return int(self.kind == "bilateral" or (self.kind, dtype) == ("box", "uint16"))


def each(kind: str, *sizes: int) -> list[Filter]:
    return [Filter(kind, size) for size in sizes]


def middle(shape: tuple[int, ...], side: int) -> Crop:
    return tuple(slice((length - side) // 2, (length + side) // 2) for length in shape)


def crops(shape: tuple[int, ...], side: int) -> Iterator[Crop]:
    """The corners and the middle."""
    yield from product(*((slice(0, side), slice(length - side, length)) for length in shape))
    yield middle(shape, side)


def on_crop(oracle: Callable[[np.ndarray], np.ndarray], image: np.ndarray, crop: Crop, reach: int) -> np.ndarray:
    """``oracle(image)[crop]``, from only the pixels that it depends on."""
    window = tuple(slice(max(part.start - reach, 0), part.stop + reach) for part in crop)
    inner = tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(crop, window, strict=True))
    return oracle(image[window].copy())[inner]


def distance(found: Array, expected: np.ndarray) -> float:
    """The largest difference; infinite for a NaN, or for another shape or type."""
    found = to_numpy(found)
    if (found.shape, found.dtype) != (expected.shape, expected.dtype):
        return math.inf
    if np.array_equal(found, expected):
        return 0
    return float(np.nan_to_num(np.abs(np.subtract(found, expected, dtype=np.float32)).max(), nan=math.inf))


def check(name: str, error: float, tolerance: float) -> str:
    if error > tolerance:
        raise SystemExit(f"{name}: wrong result, off by {error:g} where {tolerance:g} is allowed")
    return f"within {error:.1g}" if error else "equal"
