"""From images to boxes: search, group and clip."""

from typing import NamedTuple

import numpy as np

from surefoot.haar.detection import pyramids
from surefoot.haar.detection.programs import Program
from surefoot.haar.detection.pyramids import Size
from surefoot.haar.detection.searching import Hits, search
from surefoot.haar.pixels import Images
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call

HIT_BYTES = 160  # on the host, while a window is listed and grouped


class Options(NamedTuple):
    scale_factor: float
    min_neighbors: int
    min_size: Size | None
    max_size: Size | None
    scores: bool


def detect(call: Call, program: Program, images: Images, options: Options) -> list[tuple[HostArray, HostArray]]:
    """The boxes and scores of each image. The scores are 0 unless they were asked for."""
    count, height, width = images.shape
    window = program.model.width, program.model.height
    pyramid = pyramids.plan((width, height), window, options.scale_factor, options.min_size, options.max_size)
    found = [(np.zeros((0, 4), np.int32), np.zeros(0))] * count
    pending: list[tuple[HostArray, ...]] = []  # of the images that the latest pieces reached

    def finish() -> None:
        if not pending:
            return
        owners, levels, x, y, scores = map(np.concatenate, zip(*pending, strict=True)) if pending[1:] else pending[0]
        pending.clear()
        boxes, ends = pyramid.boxes(levels, x, y), [*(np.flatnonzero(np.diff(owners)) + 1).tolist(), len(owners)]
        for own in map(slice, [0, *ends], ends):
            found[owners[own.start]] = _finished(boxes[own], levels[own], scores[own], pyramid.size, options)

    def take(hits: Hits) -> None:
        if not (count := hits.total):
            return
        if pending and pending[-1][0][-1] < hits.first_image:
            finish()
        cure = "this cascade passes a great many windows, so raise min_size or scale_factor, or train more stages"
        call.check_result(HIT_BYTES * (count + sum(len(part[0]) for part in pending)), cure)
        pending.append((*hits.windows(), np.zeros(count) if hits.scores is None else hits.scores))

    search(call, program, images, pyramid, take, scores=options.scores)
    finish()
    return found


def classify(call: Call, program: Program, windows: Images) -> HostArray:
    passed = call.host_result(windows.shape[:1], bool)
    passed.fill(False)

    def take(hits: Hits) -> None:
        passed[hits.windows().images] = True

    search(call, program, windows, pyramids.single((program.model.width, program.model.height)), take, scores=False)
    return passed


def _finished(
    boxes: HostArray, levels: HostArray, scores: HostArray, size: Size, options: Options
) -> tuple[HostArray, HostArray]:
    if options.min_neighbors:
        from surefoot.haar.detection.grouping import group  # It loads Numba.

        boxes, scores = group(boxes, levels, scores, options.min_neighbors + 1)
    np.minimum(boxes[:, 2:], size - boxes[:, :2], out=boxes[:, 2:])
    return boxes, scores
