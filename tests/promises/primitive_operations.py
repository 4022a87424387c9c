"""The rows of `sf.primitives`."""

import numpy as np

import surefoot as sf
from tests.promises.table import Operation, noise

TILES = (131, 101)  # a little over three tiles of a sum


def spread_floats(shape, dtype=np.float32):
    """So unequal in size that any change in the order of a sum changes its bits."""
    random = np.random.default_rng(1)
    return (random.normal(size=shape) * 10.0 ** random.integers(-9, 9, shape)).astype(dtype)


def reduce(values):
    return sf.primitives.reduce(values), sf.primitives.reduce(values, op="min")


def histogram(values):
    """The shared tests expect empty results from empty input, which a histogram does not give."""
    return [part[: len(values)] for part in sf.primitives.histogram(values, bins=37)]


def split(values, buckets):
    grouped, offsets = sf.primitives.split(values, buckets, count=255)
    return grouped, offsets[: len(values)]


def integral_image(images):
    return sf.primitives.integral_image(images, axes="nyxc")


OPERATIONS = [
    Operation("reduce", reduce, lambda: (spread_floats(TILES, float),), "112KiB", refuses_empty=True),
    Operation("scan", sf.primitives.scan, lambda: (spread_floats(TILES),), "128KiB"),
    Operation(
        "segmented_scan",
        sf.primitives.segmented_scan,
        lambda: (spread_floats(TILES), spread_floats(TILES, float) > 2.4e8),
        "128KiB",
    ),
    Operation(
        "compact", sf.primitives.compact, lambda: (noise((47, 61, 3), np.int16), spread_floats((47, 61)) > 0), "64KiB"
    ),
    Operation(
        "sort_by_key", sf.primitives.sort_by_key, lambda: (noise(2501, np.int64), spread_floats((2501, 2))), "160KiB"
    ),
    Operation("split", split, lambda: (spread_floats(2501, float), noise(2501, np.int32)), "128KiB"),
    Operation("histogram", histogram, lambda: (noise(TILES, np.float64),), "112KiB"),
    Operation("integral_image", integral_image, lambda: (noise((2, 23, 31, 3), np.uint8),), "32KiB"),
]
