"""NumPy data to the GPU and back, through the runtime and through plain CuPy."""

from argparse import Namespace
from collections.abc import Iterator

import numpy as np

import surefoot as sf
from benchmarks import measure
from benchmarks.table import Row
from surefoot.runtime import boxes, pieces
from surefoot.runtime.entry import open_call
from surefoot.runtime.sizes import MiB


def round_trip(data: np.ndarray) -> np.ndarray:
    with open_call(data) as call, call.result(data.shape, data.dtype) as out:

        def compute(box: boxes.Box, state: None) -> pieces.Piece:
            return pieces.Piece([(out[box], call.read(data[box]))])

        pieces.run(call, pieces.Pass("copying", data.shape, boxes.volume, compute, in_order=True))
        return out


def rows(options: Namespace) -> Iterator[Row]:
    if "cuda" not in options.devices:
        return
    import cupy

    data = np.random.default_rng(0).integers(0, 256, (16384, 256 * MiB // 16384), np.uint8)
    with sf.using(device="cuda") as run:
        if not np.array_equal(round_trip(data), data):
            raise SystemExit("the round trip changed the data")
        seconds = measure.median_seconds(lambda: round_trip(data))
    peer = "CuPy", measure.median_seconds(lambda: cupy.asarray(data).get())
    yield Row("256 MiB up and back", seconds, "equal", peer=peer, peak_bytes=run.peak_bytes)
