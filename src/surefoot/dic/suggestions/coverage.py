"""Where an image has speckle, from a lattice of its pixels."""

import math
from dataclasses import dataclass, replace

import numpy as np

from surefoot.dic.images import Image
from surefoot.runtime import boxes
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call

SAMPLES = 600_000  # at most
FINEST = 3  # pixels between samples, unless that leaves fewer than SMALLEST a side
SMALLEST = 16
WINDOW = 7  # differences a side over which texture is averaged
COHERENT = 0.2  # of the texture's energy that adjacent pixels share. Noise has 0, and speckles 2 pixels wide 0.5
BROAD = 3  # A view so much broader finds coarse or noisy speckle too, but blurs the specimen's edge.
FAINT = 0.02  # of the energy of the strongest texture: a seventh of its contrast
ROUNDING = 1e-9  # of the image's range, squared


@dataclass(frozen=True, eq=False)
class Coverage:
    """Each sample stands for the square of pixels that it is the top left of."""

    speckled: HostArray  # (rows, columns) bool
    box: Box  # the pixels that were sampled
    spacing: int

    @property
    def width(self) -> float:
        """Of the specimen, in pixels. Half of a strip lies within a quarter of its width from an edge."""
        from scipy.ndimage import distance_transform_edt

        depth = distance_transform_edt(np.pad(self.speckled, 1))
        return 4 * self.spacing * (float(np.median(depth[depth > 0])) - 0.5)

    def core(self) -> "Coverage":
        """Less the outermost samples, whose squares may hold backdrop."""
        from scipy.ndimage import minimum_filter

        return replace(self, speckled=minimum_filter(self.speckled, 3))

    def spots(self, count: int) -> list[tuple[int, int]]:
        """The row and column of speckled pixels, spread over the specimen."""
        places = np.argwhere(self.speckled)
        # Steps of the golden ratio fall in no rhythm with the rows.
        chosen = places[(np.arange(1, count + 1) * (math.sqrt(5) - 1) / 2 % 1 * len(places)).astype(int)]
        return [(row, column) for row, column in (chosen * self.spacing + [side.start for side in self.box]).tolist()]

    def around(self, spot: tuple[int, int], side: int) -> Box:
        """A square about a pixel, moved or cut to lie within the box."""
        starts = (
            max(min(at - side // 2, whole.stop - side), whole.start) for at, whole in zip(spot, self.box, strict=True)
        )
        return tuple(slice(start, min(start + side, whole.stop)) for start, whole in zip(starts, self.box, strict=True))

    def within(self, window: Box) -> HostArray:
        """Whether each pixel of a window is speckled."""
        rows, columns = (
            np.minimum(np.arange(side.start, side.stop) // self.spacing, count - 1)
            for side, count in zip(boxes.within(window, self.box), self.speckled.shape, strict=True)
        )
        return self.speckled[np.ix_(rows, columns)]


def find(call: Call, image: Image, box: Box) -> Coverage:
    from scipy.ndimage import maximum_filter

    spacing = max(math.ceil(math.sqrt(boxes.volume(box) / SAMPLES)), FINEST)
    spacing = max(min(spacing, min(boxes.shape_of(box)) // SMALLEST), 1)
    rows, columns = box
    here, below, beside = (
        image.usable_grey(
            call,
            (
                slice(rows.start + down, rows.stop - 1 + down, spacing),
                slice(columns.start + across, columns.stop - 1 + across, spacing),
            ),
        )
        for down, across in ((0, 0), (1, 0), (0, 1))
    )
    if not here.size:
        return Coverage(np.zeros(here.shape, bool), box, spacing)
    close, broad = (_speckled(here, below, beside, lag) for lag in (1, BROAD))
    return Coverage(broad if broad.sum() > maximum_filter(close, WINDOW).sum() else close, box, spacing)


def _speckled(here: HostArray, below: HostArray, beside: HostArray, lag: int) -> HostArray:
    """Speckle varies along both axes, unlike an edge or the light; and alike in adjacent pixels, unlike noise."""
    from scipy.ndimage import correlate1d, grey_opening, maximum_filter, minimum_filter, uniform_filter

    known, window, taps = np.isfinite(here + below + beside), WINDOW * lag, [-1, *[0] * (lag - 1), 1]

    def covariance(one: HostArray, other: HostArray) -> HostArray:
        return uniform_filter(one * other, window) - uniform_filter(one, window) * uniform_filter(other, window)

    shared, coherent = np.full(here.shape, np.inf), known
    for axis, adjacent in enumerate((beside, below)):
        one, other = (np.nan_to_num(correlate1d(grey, taps, axis, mode="nearest")) for grey in (here, adjacent))
        common = covariance(one, other)
        coherent = coherent & (common > COHERENT / math.sqrt(lag) * uniform_filter(one * one, window))
        shared = np.minimum(shared, common)
    # A lone bright pixel or a corner reaches only one window, and so does not set the level.
    strongest = max(minimum_filter(shared, window + 2 * lag).max(), ROUNDING)
    textured = uniform_filter((coherent & (shared > FAINT * strongest)).astype(np.float32), window) > 0.5
    # Gaps between speckles close, and the rim that the window added goes.
    solid = minimum_filter(maximum_filter(textured, window) | ~known, 2 * window - 1) & known
    return grey_opening(solid, 3 * lag)  # The edge of something plain leaves a sliver.
