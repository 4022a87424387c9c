"""The pixels of windows, exactly as the detector saw them. They are resampled on the host, for both devices."""

import numpy as np

from surefoot.haar.detection import sweeps
from surefoot.haar.detection._cpu.tables import resized
from surefoot.haar.detection.pyramids import Pyramid
from surefoot.haar.pixels import Images
from surefoot.runtime import arrays, boxes, jit, pieces
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call
from surefoot.runtime.pieces import Pass, Piece
from surefoot.runtime.simd.memory import typed


def crop(call: Call, image: Images, pyramid: Pyramid, places: HostArray, windows: HostArray) -> None:
    """Fill `windows` from one image. `places` is [windows, 3] of level, x and y."""
    (width, height), in_place = pyramid.window, image.is_plain and arrays.on_host(image.values)

    def needs(box: Box) -> int:
        count = boxes.volume(box)
        taps = call.if_cpu(sweeps.TAP_BYTES * count * (width + height))
        return taps + (0 if in_place else image.needs(call, 1, min(2 * height * count, image.shape[1]), picked=True))

    def compute(box: Box, state: None) -> Piece:
        levels, x, y = places[box].T[..., None]
        columns, rows = pyramid.taps(0, levels, x + np.arange(width)), pyramid.taps(1, levels, y + np.arange(height))
        source = image.values
        if not in_place:
            source_rows, rows = sweeps.picked(rows)
            source = call.fetch(image.read(call, slice(1), source_rows))
        _resample(arrays.address(source), source.shape[2], columns, rows, windows[box])
        return Piece()

    pieces.run(call, Pass("cropping", (len(places),), needs, compute, width * height))


@jit.kernel
def _resample(source: int, width: int, columns: HostArray, rows: HostArray, windows: HostArray) -> None:
    for at in range(len(windows)):
        for y, row_tap in enumerate(rows[at]):
            for x, column_tap in enumerate(columns[at]):
                windows[at, y, x] = resized(typed(source, np.uint8), width, column_tap, row_tap)
