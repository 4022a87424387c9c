"""Negatives from background images: an even sample of the windows that the cascade so far takes for objects."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from surefoot.haar import pixels
from surefoot.haar.detection import cropping, pyramids
from surefoot.haar.detection.programs import Program
from surefoot.haar.detection.searching import Hits, search
from surefoot.haar.pixels import Images
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call

SCALE_FACTOR = 1.1  # detect's default
# Neighbouring windows are much alike. So the search goes on until it has seen so many images, and so many times the
# windows that it wants.
FEWEST_IMAGES, PLENTY = 50, 20


class Backgrounds:
    """The user's sequence, which may read its images only when asked."""

    def __init__(self, call: Call, given: Sequence[Any], value_range: Any, positives: Images) -> None:
        self.call, self.given, self.value_range, self.positives = call, given, value_range, positives

    def __len__(self) -> int:
        return len(self.given)

    def __getitem__(self, at: int) -> Images:
        with self.call.passing_inputs():
            image, _ = pixels.images(self.call, f"background {at}", self.given[at], None, self.value_range)
        pixels.check_alike(f"background {at}", image, "positives", self.positives)
        return image


class _Sample:
    """Every `stride`-th of all hits so far. The stride doubles as they mount up, so pieces make no difference."""

    def __init__(self, wanted: int) -> None:
        self.wanted, self.seen, self.stride = wanted, 0, 1
        self.fresh: list[HostArray] = []  # of the latest image: [hits, 4] of number, level, x and y

    def take(self, hits: Hits) -> None:
        first, self.seen = self.seen, self.seen + hits.total
        while self.seen >= 2 * self.wanted * self.stride:
            self.stride *= 2
        numbers = np.arange(first + -first % self.stride, self.seen, self.stride)
        self.fresh.append(np.column_stack([numbers, *hits.some(numbers - first)[1:]]))


def mine(call: Call, program: Program, backgrounds: Backgrounds, wanted: int, random: np.random.Generator) -> HostArray:
    """uint8 [windows, rows, columns]: as many as are wanted, or all that there are."""
    window, sample = (program.model.width, program.model.height), _Sample(wanted)
    numbers, windows = np.empty(2 * wanted, np.int64), call.host_result((2 * wanted, *window[::-1]), np.uint8)
    held, stride, stage = 0, 1, f"stage {len(program.model.tree_counts) + 1}: finding negatives"
    for done, at in enumerate(random.permutation(len(backgrounds)).tolist(), 1):
        image = backgrounds[at]
        pyramid = pyramids.plan(image.shape[:0:-1], window, SCALE_FACTOR)
        with call.quietly():
            search(call, program, image, pyramid, sample.take, scores=False)
            if stride < sample.stride:
                stride, kept = sample.stride, np.flatnonzero(numbers[:held] % sample.stride == 0)
                numbers[: len(kept)], windows[: len(kept)], held = numbers[kept], windows[kept], len(kept)
            fresh = np.concatenate([np.empty((0, 4), np.int64), *sample.fresh])
            fresh, sample.fresh = fresh[fresh[:, 0] % stride == 0], []
            added, held = slice(held, held + len(fresh)), held + len(fresh)
            numbers[added] = fresh[:, 0]
            cropping.crop(call, image, pyramid, fresh[:, 1:], windows[added])
        if call.progress:
            call.progress(stage, done, len(backgrounds))
        if done >= FEWEST_IMAGES and sample.seen >= PLENTY * wanted:
            break
    return windows[random.permutation(held)[:wanted]]
