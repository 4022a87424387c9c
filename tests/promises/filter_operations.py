"""The rows of `sf.filters`."""

import numpy as np

import surefoot as sf
from tests.promises.table import Operation, noise

filters = sf.filters
RAMP = np.arange(-7, 8).reshape(3, 5) / 7


def row(name, dtype, budget, *arguments, shape=(67, 101), label="", cpu=None, **options):
    function = getattr(filters, name)
    return Operation(
        name + label, lambda image: function(image, *arguments, **options), lambda: (noise(shape, dtype),), budget, cpu
    )


OPERATIONS = [
    row("box", np.uint8, "48KiB", (14, 28), border="wrap", shape=(45, 601), cpu="40KiB"),
    row("box", np.float32, "64KiB", (5, 65), label="_wide", shape=(37, 201), cpu="11KiB"),
    row("gaussian", np.uint8, "32KiB", 1.5, shape=(67, 51, 3)),
    row("gaussian", np.float32, "48KiB", 0.5, label="_volume", shape=(17, 23, 29), axes="zyx", cpu="12KiB"),
    row("correlate", np.float32, "28KiB", RAMP, anchor=(0, 3)),
    row("separable", np.float32, "32KiB", RAMP[:2].tolist(), border="constant", value=3, cpu="10KiB"),
    row("sobel", np.uint8, "32KiB", dx=1),
    row("laplacian", np.uint8, "64KiB", size=7),
    row("row_sum", np.uint16, "32KiB", 9),
    row("median", np.uint16, "32KiB", 7),
    row("top_hat", np.uint8, "48KiB", filters.cross(1), iterations=2),
    row("scharr", np.int16, "32KiB", dy=1),
    row("column_sum", np.uint8, "32KiB", 9),
    row("erode", np.float32, "32KiB", 3),
    row("dilate", np.int16, "32KiB", filters.disk(3), border="reflect"),
    row("open", np.uint16, "32KiB", (3, 7)),
    row("close", np.uint16, "32KiB", 3, border="wrap"),
    row("gradient", np.uint16, "48KiB", 3),
    row("black_hat", np.uint16, "48KiB", 5),
    row("bilateral", np.uint8, "32KiB", 40, 1.5, shape=(3, 41, 51), axes="cyx"),
]
