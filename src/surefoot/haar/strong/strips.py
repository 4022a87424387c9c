"""The contract between the two devices: a feature's record, and how an image's features are shared out.

A *strip* is a kind and a range of rows, across the whole image; for the two vertical kinds, a range of columns. Its
boxes differ only in where they start and end *along* it. A kind's strips go from thin to thick, and then by position.
A *bundle* is a run of them, and is what passes count in: bundles are numbered through all kinds and all images.
"""

from typing import NamedTuple

import numpy as np

STRONG_KINDS = ("horizontal edge", "vertical edge", "horizontal line", "vertical line", "four rectangles")
FIRST_LINE, QUADRANTS = 2, 4  # among the kinds, of which the odd ones are vertical
LEAST_SIDE = 5  # of a box
WIDEST_BUNDLE = 32  # strips: one for each lane of a warp
HIGHEST_THRESHOLD = 320  # No box passes it: 255 * 5 / 4 is the most.

# The screen and the rule each round a few dozen times, by at most 2**-24 of 640 for each pixel along the strip.
SLACK_PER_PIXEL = 2.0**-8

FEATURE = np.dtype(
    [("image", "i4"), ("kind", "i4"), ("x1", "i2"), ("y1", "i2"), ("x2", "i2"), ("y2", "i2"), ("value", "f4")]
)
FEATURE_WORDS = FEATURE.itemsize // 4


class Layout(NamedTuple):
    """The bundles of one image. Each tuple has an entry for each kind."""

    rows: int
    columns: int
    widths: tuple[int, ...]  # strips in a bundle
    bundles: tuple[int, ...]
    boxes: tuple[int, ...]  # in a bundle at most, with an allowance for screening

    @property
    def per_image(self) -> int:
        return sum(self.bundles)

    def images(self, span: slice) -> slice:
        """Those that a span of bundles touches."""
        return slice(span.start // self.per_image, -(-span.stop // self.per_image))

    def boxes_in(self, span: slice) -> int:
        return self._boxes_before(span.stop) - self._boxes_before(span.start)

    def _boxes_before(self, bundle: int) -> int:
        images, rest = divmod(bundle, self.per_image)
        total = 0
        for bundles, boxes in zip(self.bundles, self.boxes, strict=True):
            total += (images * bundles + min(max(rest, 0), bundles)) * boxes
            rest -= bundles
        return total


class Task(NamedTuple):
    """A span of bundles to search. They are numbered from `image`, the first of those that the backend has prepared."""

    layout: Layout
    threshold: float
    image: int
    first: int
    stop: int


def ranges(side: int) -> int:
    """In how many ways a box can lie along a side."""
    starts = max(side - LEAST_SIDE + 1, 0)
    return starts * (starts + 1) // 2


def lay_out(rows: int, columns: int, most_boxes: int) -> Layout:
    """Long strips come in narrower bundles, of about `most_boxes`, since nothing interrupts one."""
    widths, bundles, boxes = [], [], []
    for kind in range(len(STRONG_KINDS)):
        across, along = (columns, rows) if kind % 2 else (rows, columns)
        widths.append(min(max(most_boxes // max(ranges(along), 1), 1), WIDEST_BUNDLE))
        bundles.append(-(-ranges(across) // widths[-1]) if ranges(along) else 0)
        boxes.append(widths[-1] * (ranges(along) + along))
    return Layout(rows, columns, tuple(widths), tuple(bundles), tuple(boxes))
