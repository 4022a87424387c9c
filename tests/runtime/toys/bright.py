"""Output of unknown size: counted, allocated, then filled."""

from pathlib import Path

import numpy as np

from surefoot.runtime import boxes, pieces
from surefoot.runtime.entry import open_call
from surefoot.runtime.kernels import Kernel, view
from surefoot.runtime.pieces import Pass, Piece

WARP = 32
SCAN_ROWS = Kernel(Path(__file__).with_suffix(".cu"), "scan_rows", ("false", "true"))


def find_bright(image, *, threshold=200):
    """The (x, y) of each pixel of a uint8 image above `threshold`, in reading order."""
    with open_call(image) as call:
        image = call.accept("image", image)
        rows, columns = image.shape
        with call.host_scratch(8 * (rows + 1)):
            starts = np.zeros(rows + 1, np.int64)

            def count(box, state):
                return Piece([(starts[1:][box], _count(call, call.read(image[box]), threshold))])

            def needs(box):
                return (columns + 8) * boxes.volume(box)

            pieces.run(call, Pass("counting", (rows,), needs, count, steps=columns or 1))
            np.cumsum(starts, out=starts)

            def points_of(box):
                return (slice(int(starts[box[0].start]), int(starts[box[0].stop])),)

            def fill(box, state):
                points = call.empty((boxes.volume(points_of(box)), 2), np.int32)
                _fill(call, call.read(image[box]), threshold, call.read(starts[box]), points, box[0].start)
                return Piece([(result[points_of(box)], points)])

            def fill_needs(box):
                return needs(box) + 8 * boxes.volume(points_of(box))

            with call.result((int(starts[-1]), 2), np.int32) as result:
                pieces.run(call, Pass("filling", (rows,), fill_needs, fill, steps=columns or 1))
        return call.give(result)


def _count(call, window, threshold):
    counts = call.empty((len(window),), np.int64)
    if call.device.gpu is None:
        counts[:] = (window > threshold).sum(axis=1)
    else:
        arguments = view(window), np.int32(threshold), counts, None, None, np.int32(0)
        call.launch(SCAN_ROWS, WARP * len(window), *arguments, variant="false")
    return counts


def _fill(call, window, threshold, starts, points, top):
    if call.device.gpu is None:
        points[:] = np.argwhere(window > threshold)[:, ::-1] + np.array([0, top])
    else:
        arguments = view(window), np.int32(threshold), None, starts, points, np.int32(top)
        call.launch(SCAN_ROWS, WARP * len(window), *arguments, variant="true")
