"""Each primitive against NumPy or OpenCV on the CPU, and against plain CuPy on a GPU."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

import surefoot as sf
from benchmarks import measure
from benchmarks.table import Row
from surefoot.runtime.arrays import to_numpy

SIDE = 4096
KEYS = 2**21
BUCKETS = 256
MOST_SECONDS = 0.1  # on one row, once it has its fewest repeats


@dataclass
class Case:
    name: str
    arguments: tuple
    ours: Callable
    plain: Callable  # given NumPy or CuPy, and then the arguments
    cpu_peer: str = "NumPy"


def cases() -> list[Case]:
    random, p = np.random.default_rng(0), sf.primitives
    words = random.integers(0, 2**16, (SIDE, SIDE), np.uint16)
    image, mask = words.astype(np.uint8).ravel(), words.ravel() < 2**14
    floats = image.astype(np.float32)  # whole numbers, whose sums are exact in any order
    heads = np.concatenate([[True], words.ravel()[1:] < 64])
    keys, values = random.integers(0, 2**63, KEYS), floats[:KEYS]
    buckets = (keys % BUCKETS).astype(np.uint8)
    return [
        Case("reduce, 16M float32", (floats,), p.reduce, lambda xp, a: a.sum(dtype=float)),
        Case("scan, 16M uint8", (image,), p.scan, lambda xp, a: a.cumsum(dtype=np.int64)),
        Case("segmented_scan, 16M uint8", (image, heads), p.segmented_scan, _segmented_scan),
        Case("compact, a quarter of 16M float32", (floats, mask), p.compact, lambda xp, a, mask: a[mask]),
        Case("sort_by_key, 2M int64", (keys, values), p.sort_by_key, _sort_by_key),
        Case("split, 2M in 256 buckets", (values, buckets), partial(p.split, count=BUCKETS), _split),
        _histogram(image),
        _histogram(words.ravel()),
        Case("integral_image, 4096² uint8", (image.reshape(SIDE, SIDE),), p.integral_image, _integral_image, "OpenCV"),
    ]


def _segmented_scan(xp, values, heads):
    sums = values.cumsum(dtype=np.int64)
    return sums - (sums[heads] - values[heads])[heads.cumsum() - 1]


def _sort_by_key(xp, keys, values):
    order = xp.argsort(keys, kind="stable")
    return keys[order], values[order]


def _split(xp, values, buckets):
    offsets = xp.zeros(BUCKETS + 1, np.int64)
    offsets[1:] = xp.bincount(buckets, minlength=BUCKETS).cumsum()
    return values[xp.argsort(buckets, kind="stable")], offsets


def _histogram(pixels: np.ndarray) -> Case:
    """The peer is bincount, which is faster than histogram."""
    bins = 256**pixels.itemsize
    return Case(
        f"histogram, 16M {pixels.dtype} in {bins} bins",
        (pixels,),
        lambda a: sf.primitives.histogram(a, bins=bins, range=(0, bins))[0],
        lambda xp, a: xp.bincount(a, minlength=bins),
    )


def _integral_image(xp, image):
    if xp is np:
        return cv2.integral(image, sdepth=cv2.CV_64F)
    table = xp.zeros((SIDE + 1, SIDE + 1), np.int64)
    table[1:, 1:] = image.cumsum(1, dtype=np.int64).cumsum(0)
    return table


def _parts(result) -> tuple:
    return result if isinstance(result, tuple) else (result,)


def _row(case: Case, where: str, arguments: tuple, expected: tuple, peer: str, plain: Callable[[], object]) -> Row:
    ours, failure = partial(case.ours, *arguments), measure.failure(plain)
    with sf.using(device="cpu" if where == "CPU" else "cuda") as run:
        if not all(map(np.array_equal, map(to_numpy, _parts(ours())), expected)):
            raise SystemExit(f"{case.name}, {where}: the result differs from {case.cpu_peer}'s")
        times = measure.interleaved([ours] if failure else [ours, plain], seconds=MOST_SECONDS)
    return Row(f"{case.name}, {where}", times[0], "equal", peer=(peer, failure or times[1]), peak_bytes=run.peak_bytes)


def _gpu_rows(case: Case, expected: tuple) -> Iterator[Row]:
    import cupy

    def resident() -> None:
        case.plain(cupy, *on_gpu)
        cupy.cuda.Device().synchronize()

    def round_trip() -> list:
        return [part.get() for part in _parts(case.plain(cupy, *map(cupy.asarray, case.arguments)))]

    on_gpu = tuple(map(cupy.asarray, case.arguments))
    yield _row(case, "GPU, resident", on_gpu, expected, "CuPy", resident)
    yield _row(case, "GPU, NumPy to NumPy", case.arguments, expected, "CuPy", round_trip)


def rows(options: Namespace) -> Iterator[Row]:
    for case in cases():
        by_numpy = partial(case.plain, np, *case.arguments)
        expected = _parts(by_numpy())
        if "cpu" in options.devices:
            yield _row(case, "CPU", case.arguments, expected, case.cpu_peer, by_numpy)
        if "cuda" in options.devices:
            yield from _gpu_rows(case, expected)
