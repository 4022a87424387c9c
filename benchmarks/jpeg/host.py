"""Between NumPy and bytes on each device, against libjpeg-turbo called through OpenCV and through imagecodecs."""

from argparse import Namespace
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

import surefoot as sf
from benchmarks import measure
from benchmarks.jpeg import pictures
from benchmarks.jpeg.pictures import BATCH, HD, LARGE, UHD, Case
from benchmarks.table import Row, fastest, verdict

SECONDS = 0.4  # on calls that take turns, once they have their fewest repeats
MOST_ENCODE_SECONDS = 0.012  # for LARGE, on a GPU
CASES = [("cuda", LARGE), ("cpu", UHD), ("cpu", HD.but(count=BATCH))]

Routes = dict[str, tuple[Callable, list]]  # to libjpeg-turbo: a function of one picture or file, and all of those


def rows(options: Namespace, parts: Collection[str]) -> Iterator[Row]:
    for device, case in CASES:
        for part, way, make in (("encode", "NumPy to bytes", _encode_row), ("decode", "to NumPy", _decode_row)):
            name = f"{part.title()} {case}, {way}, {device}"
            if device in options.devices and part in parts and options.match.search(name):
                yield make(name, device, case)


def _encode_row(name: str, device: str, case: Case) -> Row:
    rgb = list(map(np.ascontiguousarray, case.cut(case.canvas())))
    routes = {
        "OpenCV": (partial(pictures.opencv_encode, case=case), list(map(pictures.swapped, rgb))),
        "imagecodecs": (lambda pixels: _imagecodecs().jpeg8_encode(pixels, case.quality, subsampling="420"), rgb),
    }

    def ours() -> list[bytes]:
        if case.count > 1:
            return sf.jpeg.encode_batch(rgb, **case.options())
        return [sf.jpeg.encode(rgb[0], **case.options())]

    row = _row(name, device, case, ours, pictures.check_files, routes)
    if device == "cuda":
        row.target = verdict(f"≤ {1000 * MOST_ENCODE_SECONDS:.0f} ms", row.seconds <= MOST_ENCODE_SECONDS)
    return row


def _decode_row(name: str, device: str, case: Case) -> Row:
    files = pictures.files(case)
    routes = {
        "OpenCV": (pictures.opencv_decode, files),
        "imagecodecs": (lambda data: _imagecodecs().jpeg8_decode(data), files),
    }

    def ours() -> list[np.ndarray]:
        return sf.jpeg.decode_batch(files, to="numpy") if case.count > 1 else [sf.jpeg.decode(files[0], to="numpy")]

    return _row(name, device, case, ours, pictures.check_pixels, routes)


def _row(name: str, device: str, case: Case, ours: Callable[[], list], check: Callable, routes: Routes) -> Row:
    with ThreadPoolExecutor(sf.devices()[0].processors) as pool, sf.using(device=device) as run:
        checked = check(name, case, ours())
        each, how = (pool.map, " on threads") if case.count > 1 else (map, "")
        peers = {f"libjpeg-turbo by {route}{how}": partial(_all, each, *call) for route, call in routes.items()}
        failures = {peer: failure for peer, work in peers.items() if (failure := measure.failure(work))}
        works = {peer: work for peer, work in peers.items() if peer not in failures}
        # On the CPU all take turns. A GPU would fall idle during the peers' long calls, and get few repeats.
        groups = [[ours, *works.values()]] if device == "cpu" else [[ours], list(works.values())]
        seconds, *theirs = (
            time / case.count for group in groups if group for time in measure.interleaved(group, seconds=SECONDS)
        )
    peer, others = fastest([*zip(works, theirs, strict=True), *failures.items()])
    return Row(name, seconds, checked, peer=peer, other_peers=others, peak_bytes=run.peak_bytes)


def _all(each: Callable, function: Callable, inputs: list) -> list:
    return list(each(function, inputs))


def _imagecodecs():
    """Imported late, so that without it only its own figure is missing."""
    import imagecodecs

    return imagecodecs
