"""The five cases that crashed the peers, at their own sizes and at ten times those, under the default budget."""

import math
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np

import surefoot as sf
from benchmarks import dic, measure
from benchmarks.table import Row
from surefoot.demo import filters, haar, jpeg, voxels
from surefoot.demo.trials import tiled
from surefoot.dic.synthetic import speckle_pair, to_bytes

BAND = 4096  # rows that OpenCV blurs at a time, since it counts pixels in 32 bits
PITCH = 2048  # voxels from one copy of the cloud to the next


class Case(NamedTuple):
    name: str
    items: int
    work: Callable[[], Any]
    check: Callable[[Any], str]


def rows(options: Namespace) -> Iterator[Row]:
    for make in correlation, box, encoding, points, features:
        if options.match.search(make.__name__):
            each: dict[str, float] = {}
            for times in 1, 10:
                yield from _timed(make(times), options.devices, each)


def _timed(case: Case, devices: list[str], each: dict[str, float]) -> Iterator[Row]:
    """`each` keeps the seconds that an item takes on each device, in the first case that it sees."""
    for device in devices:
        with sf.using(device=device):
            with sf.using() as run:
                result = case.work()
            check = case.check(result)
            del result
            (seconds,) = measure.interleaved([case.work], fewest=1)
        cost = seconds / case.items / each.setdefault(device, seconds / case.items)
        check += f"; {run.pieces:,} pieces; {cost:.2f}× the time for each item"
        yield Row(f"{case.name}, {device}", seconds, check, peak_bytes=run.peak_bytes)


def correlation(times: int) -> Case:
    shape, edge = _grown(dic.SHAPE, times), dic.RADIUS + 1
    pair = map(to_bytes, speckle_pair(shape, dic.warp, size=4, noise=2))
    options = dic.HEADLINE | {"region": (edge, edge, shape[1] - 1 - edge, shape[0] - 1 - edge)}
    count = math.prod(side - 2 * edge for side in shape)
    work = partial(sf.dic.correlate, *pair, **options)
    return Case(f"Correlation of {count:,} points", count, work, partial(dic.check, shape=shape))


def box(times: int) -> Case:
    rows, columns = _grown((filters.FULL_SIDE,) * 2, times)
    view, size = tiled(filters.fractal()[..., 1], (rows, columns + 1))[:, 1:], filters.FULL_BOX

    def check(result: np.ndarray) -> str:
        for top in range(0, rows, BAND):
            above = min(top, size)
            truth = cv2.blur(view[top - above : top + BAND + size].copy(), (size, size))[above : above + BAND]
            _require(np.array_equal(result[top : top + BAND], truth))
        return "OpenCV's pixels"

    return Case(f"Box {size} of a view of {rows}²", view.size, partial(sf.filters.box, view, size), check)


def encoding(times: int) -> Case:
    rows, columns = shape = _grown(jpeg.FULL_SHAPE, times)
    image = tiled(jpeg.photograph(), shape)
    truth = jpeg.opencvs_bytes(image, 100).tobytes()
    work = partial(sf.jpeg.encode, image, quality=100, subsampling="420")
    return Case(
        f"JPEG of {columns} × {rows}", image.size, work, lambda data: _require(data == truth, "libjpeg's bytes")
    )


def points(times: int) -> Case:
    ball = np.round(voxels.scan() * 64) / 64  # which float32 holds exactly in every copy
    shifts = np.outer(PITCH * np.arange(times), [1, 0, 0]).astype(np.float32)
    cloud = (ball + shifts[:, None]).reshape(-1, 3)
    firsts, counts = voxels.numpys_voxels(ball)

    def check(grid: sf.voxels.Grid) -> str:
        alike = all(np.array_equal(grid.sample(ball[firsts] + shift, method="nearest"), counts) for shift in shifts)
        return _require(alike and grid.active_count == times * len(counts), "NumPy's counts")

    work = partial(sf.voxels.from_points, cloud, voxel_size=1)
    return Case(f"A grid of {len(cloud):,} points", len(cloud), work, check)


def features(times: int) -> Case:
    digits = haar.drawn_digits()
    with sf.using(device="cpu"):
        truth = sf.haar.find_features(digits, threshold=haar.THRESHOLD)

    def check(found: np.ndarray) -> str:
        _require(len(found) == times * len(truth))
        for copy, part in enumerate(np.split(found, times)):
            part["image"] -= copy * len(digits)
            _require(np.array_equal(part.view(np.uint8), truth.view(np.uint8)))
        return f"{len(found):,} features, as of {len(digits):,} on the CPU"

    work = partial(sf.haar.find_features, np.tile(digits, (times, 1, 1)), threshold=haar.THRESHOLD)
    return Case(f"Strong features of {times * len(digits):,} digits", times * len(digits), work, check)


def _grown(shape: tuple[int, int], times: int) -> tuple[int, int]:
    return round(shape[0] * math.sqrt(times)), round(shape[1] * math.sqrt(times))


def _require(right: bool, checked: str = "") -> str:
    if not right:
        raise SystemExit("wrong result")
    return checked
