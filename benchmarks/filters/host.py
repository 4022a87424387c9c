"""NumPy to NumPy on each device, against OpenCV on all cores and against a round trip through CuPy."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import surefoot as sf
from benchmarks import measure
from benchmarks.filters import cases
from benchmarks.filters.cases import Filter, Image
from benchmarks.table import Row, speed_verdict, verdict

GREY = Image("4096²", (4096, 4096))
SECONDS, MOST_REPEATS = 0.6, 101  # on one row, once it has its fewest repeats
OVER_ROUND_TRIP, OVERHEAD = 4, 0.05

Target = Callable[[Row], str]


def faster(times: float) -> Target:
    return lambda row: speed_verdict(times, "OpenCV", row.peer, row.seconds)


def level(row: Row) -> str:
    return verdict(f"within {OVERHEAD:.0%}", row.seconds <= (1 + OVERHEAD) * row.peer[1])


ROUND_TRIP = Image("16384²", (16384, 16384))
CASES: list[tuple[str, Image, Filter, Target | None]] = [
    ("cuda", ROUND_TRIP, Filter("Gaussian", 15), faster(2)),
    ("cuda", GREY, Filter("median", 51), faster(1)),
    ("cpu", GREY, Filter("median", 51), faster(1)),
    ("cpu", GREY, Filter("box", 5), level),
    ("cpu", GREY, Filter("Gaussian", 15), level),
    ("cpu", GREY, Filter("median", 5), level),
    ("cpu", GREY, Filter("dilate", 5), level),
    ("cpu", GREY, Filter("Sobel", 3), level),
    # Our own kernels do these.
    ("cpu", Image("4096² float32", GREY.shape, "float32"), Filter("Gaussian", 15), None),
    ("cpu", Image("4096² uint16", GREY.shape, "uint16"), Filter("box", 15), None),
    ("cpu", Image("2048²", (2048, 2048)), Filter("bilateral", 9), None),
]


def rows(options: Namespace) -> Iterator[Row]:
    for device, image, case, target in CASES:
        name = f"{image.label} {case}, NumPy, {device}"
        if device not in options.devices or not options.match.search(name):
            continue
        pixels = cases.pixels(image)
        ours, opencv = case.ours(pixels), case.opencv(pixels)
        with sf.using(device=device) as run:
            checked = cases.check(name, cases.distance(ours(), opencv()), case.tolerance(image.dtype))
            seconds, theirs = measure.interleaved([ours, opencv], seconds=SECONDS, most=MOST_REPEATS)
        row = Row(name, seconds, checked, peer=("OpenCV", theirs), peak_bytes=run.peak_bytes)
        row.target = target(row) if target else ""
        if image == ROUND_TRIP and not options.without.search("cupyx"):
            work = partial(_round_trip, case, pixels)
            peer = "cupyx round trip", measure.failure(work) or measure.interleaved([work], seconds=0)[0]
            row.other_peers.append(peer)
            row.target += "; " + speed_verdict(OVER_ROUND_TRIP, "the round trip", peer, seconds)
        yield row


def _round_trip(case: Filter, pixels: np.ndarray) -> np.ndarray:
    import cupy

    return case.cupyx(cupy.asarray(pixels)).get()
