"""Kernel time on GPU arrays, against the fastest of NPP's functions, cupyx and a copy."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial

import cupy
import cv2
import numpy as np

import surefoot as sf
from benchmarks import events, measure, npp
from benchmarks.filters import cases
from benchmarks.filters.cases import Filter, Image, each
from benchmarks.table import Peer, PeerError, Row, speed_verdict, verdict

GREY = Image("16384²", (16384, 16384))
OFFSET = replace(GREY, label="16384² offset", offset=True)
PARENT_MARGIN = (2, 512)  # rows and columns: the parent's rows are aligned, as those of a GpuMat are

OVER_NPP = {  # The headline filters, and how many times as fast as NPP each must be.
    **dict.fromkeys(each("box", 3, 5) + each("Gaussian", 3, 5), 1.2),
    **dict.fromkeys(each("Gaussian", 15, 31), 6),
    **dict.fromkeys(each("median", 3, 5), 2),
}
FLAT, MOST_COPIES = each("box", 7, 15, 31, 63, 127), 4
HEADLINE = each("box", 3, 5, 15, 31) + each("Gaussian", 3, 5, 15, 31) + each("median", 3, 5)
SWEEP = each("box", 3, 5) + FLAT + each("Gaussian", 3, 5, 15, 31) + each("median", 3, 5)
COMMON = each("box", 3, 5, 15) + each("Gaussian", 3, 5, 15) + each("median", 3, 5)
MORPHOLOGY = each("dilate", 3, 5, 15) + each("dilate cross", 3) + each("dilate disk", 15)
LARGE = {
    GREY: SWEEP + each("Sobel", 3) + MORPHOLOGY,
    OFFSET: SWEEP,
    Image("9216² RGB", (9216, 9216, 3)): COMMON,
    Image("8192² float32", (8192, 8192), "float32"): COMMON,
    Image("8192×16384 uint16", (8192, 16384), "uint16"): each("Gaussian", 5),
}

FRAMES = Image("1080p", (1080, 1920)), Image("1080p RGB", (1080, 1920, 3))
FRAME_FILTERS = each("box", 3, 15) + each("Gaussian", 3, 5, 15) + each("median", 3) + each("dilate", 3)
FRAME_CALLS, WALL_REPEATS = 8, 101
MOST_ADDED = 50e-6  # seconds

CROP = 128  # pixels
NPP_TOLERANCE = 4 / 255  # of the data's range: NPP rounds in its own ways


def large_rows(options: Namespace) -> Iterator[Row]:
    for image, filters in LARGE.items():
        for case in filters:
            if options.match.search(f"{image.label} {case}"):
                yield kernel_row(image, case, options)


def frame_rows(options: Namespace) -> Iterator[Row]:
    for image in FRAMES:
        for case in FRAME_FILTERS:
            if not options.match.search(f"{image.label} {case}"):
                continue
            yield (row := kernel_row(image, case, options, FRAME_CALLS))
            source = _arrays(image)[1]
            for label, out in (("with", cupy.empty_like(source)), ("without", None)):
                added = _wall_seconds(case.ours(source, out=out)) - row.seconds
                target = verdict(f"≤ {1e6 * MOST_ADDED:.0f} µs", added <= MOST_ADDED)
                yield Row(f"{row.case}: the call adds, {label} out=", added, target=target)


def kernel_row(image: Image, case: Filter, options: Namespace, calls: int = 1) -> Row:
    name, (host, source) = f"{image.label} {case}", _arrays(image)
    out = npp.guarded(image.shape, np.int16 if case.kind == "Sobel" else image.dtype)
    ours = case.ours(source, out=out)
    with sf.using(device="cuda") as run:
        ours()
    error = max(
        cases.distance(out[crop], cases.on_crop(lambda window: case.opencv(window)(), host, crop, case.size // 2))
        for crop in cases.crops(image.shape[:2], CROP)
    )
    checked = cases.check(name, error, case.tolerance(image.dtype))
    row = Row(name, events.kernel_seconds(ours, calls), checked, peak_bytes=run.peak_bytes)
    row.floor = events.copy_seconds((source.nbytes + out.nbytes) // 2, calls)

    names = [
        function for function in npp.functions(case.kind, case.size) if not options.without.search(f"NPP {function}")
    ]
    peers = list(_npp_peers(names, image, case, out, calls))
    row.peer = min((peer for peer in peers if not isinstance(peer[1], str)), key=lambda peer: peer[1], default=None)
    row.other_peers = [peer for peer in peers if isinstance(peer[1], str)]
    headline = image in (GREY, OFFSET)
    if headline and case in HEADLINE and not options.without.search("cupyx"):
        row.other_peers.append(("cupyx", _cupyx_seconds(partial(case.cupyx, source, out))))

    if headline and case in FLAT:
        row.target = verdict(f"≤ {MOST_COPIES}× the copy", row.seconds <= MOST_COPIES * row.floor)
    else:
        row.target = speed_verdict(OVER_NPP.get(case, 1) if headline else 1, "NPP", row.peer, row.seconds)
    return row


@lru_cache(maxsize=1)
def _arrays(image: Image) -> tuple[np.ndarray, cupy.ndarray]:
    """The same pixels on the host and on the GPU."""
    if not image.offset:
        return cases.pixels(image), npp.upload(cases.pixels(image))
    parent = cases.pixels(replace(image, shape=tuple(map(sum, zip(image.shape, PARENT_MARGIN, strict=True)))))
    view = tuple(slice(1, 1 + length) for length in image.shape)
    return parent[view], npp.upload(parent)[view]


def _npp_peers(names: list[str], image: Image, case: Filter, out: cupy.ndarray, calls: int) -> Iterator[Peer]:
    """The time of each function, or why it failed. `out` comes holding our result."""
    host, source = _arrays(image)
    middle = cases.middle(image.shape[:2], CROP)
    far = tuple(slice(length - 2 * CROP, length - CROP) for length in image.shape[:2])  # Sums overflow here first.
    ours = [(crop, out[crop].get()) for crop in (middle, far)]
    for name in names:
        try:
            call = npp.bind(name, source, out, case.footprint())
            out.fill(0)
            call()
            found = [(crop, out[crop].get(), expected) for crop, expected in ours]
            seconds = events.kernel_seconds(call, calls)
        except PeerError as failure:
            yield f"NPP {name}", str(failure)
            continue
        except RuntimeError as failure:
            failure.add_note(f"NPP's {name} was running: leave it out with --without '{name}$'")
            raise
        limit = NPP_TOLERANCE * image.white
        error = max(
            min(cases.distance(theirs, answer) for answer in _answers(name, case, host, crop, expected))
            for crop, theirs, expected in found
        )
        yield f"NPP {name}" + ("" if error <= limit else f" (off by {error:.3g})"), seconds


def _answers(name: str, case: Filter, host: np.ndarray, crop: cases.Crop, ours: np.ndarray) -> Iterator[np.ndarray]:
    """Ours, and what else is the same work: a derivative of the other sign, or a fixed mask's own sigma."""
    yield ours
    if case.kind == "Sobel":
        yield -ours
    if name in ("FilterGauss", "FilterGaussBorder"):
        for sigma in np.geomspace(case.size / 8, case.size / 2, 32):
            blur = partial(cv2.GaussianBlur, ksize=(case.size, case.size), sigmaX=sigma)
            yield cases.on_crop(blur, host, crop, case.size // 2)


def _cupyx_seconds(work: Callable[[], object]) -> float | str:
    return measure.failure(work) or events.kernel_seconds(work)


def _wall_seconds(work: Callable[[], object]) -> float:
    wait = cupy.cuda.get_current_stream().synchronize
    return measure.interleaved([lambda: (work(), wait())], most=WALL_REPEATS)[0]
