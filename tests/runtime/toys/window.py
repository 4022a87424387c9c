"""A map with a halo."""

import itertools
from pathlib import Path

import numpy as np

from surefoot.runtime import boxes, pieces
from surefoot.runtime.entry import open_call
from surefoot.runtime.kernels import Kernel, view
from surefoot.runtime.pieces import Pass, Piece

RADIUS = 2
SUM_SQUARES = Kernel(Path(__file__).with_suffix(".cu"), "sum_squares", constants={"RADIUS": RADIUS})


def window_sum(image, *, out=None):
    """The sum of the 5 × 5 pixels around each pixel of a float32 image, whose edge repeats."""
    with open_call(image, out) as call:
        image = call.accept("image", image)
        with call.result(image.shape, np.float32, out) as result:

            def needs(box):
                return 4 * (boxes.volume(boxes.widen(box, RADIUS, image.shape)) + boxes.volume(box))

            def compute(box, state):
                wide = boxes.widen(box, RADIUS, image.shape)
                sums = call.empty(boxes.shape_of(box), np.float32)
                corner = [side.start for side in boxes.within(box, wide)]
                (_on_cpu if call.device.gpu is None else _on_gpu)(call, call.read(image[wide]), sums, *corner)
                return Piece([(result[box], sums)])

            pieces.run(call, Pass("summing", image.shape, needs, compute, steps=(2 * RADIUS + 1) ** 2))
        return call.give(result) if out is None else out


def _on_gpu(call, window, sums, top, left):
    call.launch(SUM_SQUARES, sums.size, view(window), view(sums), np.int32(top), np.int32(left))


def _on_cpu(call, window, sums, top, left):
    def sum_rows(start, stop):
        rows, columns = top + np.arange(start, stop), left + np.arange(sums.shape[1])
        sums[start:stop] = 0
        for dy, dx in itertools.product(range(-RADIUS, RADIUS + 1), repeat=2):
            sums[start:stop] += window.take(rows + dy, 0, mode="clip").take(columns + dx, 1, mode="clip")

    call.spread(sum_rows, len(sums), least=16)
