"""A pass that carries state from piece to piece."""

from pathlib import Path

import numpy as np

from surefoot.runtime import boxes, pieces
from surefoot.runtime.entry import open_call
from surefoot.runtime.kernels import Kernel
from surefoot.runtime.pieces import Pass, Piece

THREADS = 128
ACCUMULATE = Kernel(Path(__file__).with_suffix(".cu"), "accumulate", constants={"THREADS": THREADS})


def running_sum(image):
    """The int64 sum of a uint16 image's pixels up to each one, in reading order."""
    with open_call(image) as call:
        image = call.accept("image", image)
        with call.result(image.shape, np.int64) as result:

            def compute(box, carried):
                values, sums = call.read(image[box]), call.empty(boxes.shape_of(box), np.int64)
                if call.device.gpu is None:
                    np.cumsum(values, dtype=np.int64, out=sums.reshape(-1))
                    sums += carried
                else:
                    arguments = values, sums, np.int64(sums.size), np.int64(carried)
                    call.launch(ACCUMULATE, THREADS, *arguments, block=THREADS)
                return Piece([(result[box], sums)], state=int(call.fetch(sums.reshape(-1)[-1:])[0]))

            def needs(box):
                return (2 + 8) * boxes.volume(box)

            pieces.run(call, Pass("accumulating", image.shape, needs, compute, in_order=True, state=0))
        return call.give(result)
