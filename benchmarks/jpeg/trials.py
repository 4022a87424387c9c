"""nvJPEG checked and timed in one set-up at a time. All of this runs in a process apart from ours."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial

import cupy
import numpy as np

from benchmarks import measure, nvjpeg
from benchmarks.jpeg import pictures
from benchmarks.jpeg.pictures import Case
from benchmarks.nvjpeg import Encoder
from benchmarks.table import PeerError

SECONDS, MOST_REPEATS = 0.04, 51  # on one figure of an encoder
DECODE_SECONDS = 0.15  # Back ends that take longer than this for a call are timed once.
BATCH_THREADS = 1, 4, 8
CHECKED_ROWS = slice(None, None, 37)
MOST_ERROR = 5  # mean, in grey levels: it rounds and resamples in its own ways, on top of the loss at quality 90
WARM_UP = Case(256, 256)

# How an encoding may end, for each place that our `to` can name.
ENDINGS = {
    "cupy": {"": Encoder.wait, "size asked": Encoder.size},
    "bytes": {"": Encoder.bytes_directly, "through pinned memory": Encoder.bytes_through_pinned},
}

Timings = dict[str, dict[str, float]]  # seconds a picture, by `to` and then by the way in which it was done


def encode(case: Case, back_end: str, layout: str) -> Timings:
    """Each picture of a batch has a state and a stream, and each thread starts all of its share before it waits."""
    timings: Timings = {to: {} for to in ENDINGS}
    with nvjpeg.objects() as owner, ThreadPoolExecutor(max(BATCH_THREADS)) as pool:
        encoders = _encoders(owner, case, back_end, layout)
        for to, endings in ENDINGS.items():
            for label, ending in endings.items():
                for threads in BATCH_THREADS if case.count > 1 else (1,):
                    shares = [encoders[first::threads] for first in range(threads)]
                    work = partial(_run, pool.map if threads > 1 else map, shares, ending)
                    last = work()[-1][-1]
                    if to == "bytes":
                        _check_file(case, encoders.index(shares[-1][-1]), last)
                    way = [f"{case.count} streams, {threads} thread{'s' * (threads > 1)}" * (case.count > 1), label]
                    seconds = measure.interleaved([work], seconds=SECONDS, most=MOST_REPEATS)[0]
                    timings[to][", ".join(filter(None, way))] = seconds / case.count
    return timings


def decode(case: Case, data: bytes, back_end: str, interface: str) -> float:
    with nvjpeg.objects() as owner:
        out = nvjpeg.Padded(*case.shape, "interleaved")
        work = nvjpeg.decoder(owner, data, out, back_end, interface)
        work()
        _check(out.pixels[CHECKED_ROWS].get(), case.canvas()[CHECKED_ROWS])
        return measure.interleaved([work], seconds=DECODE_SECONDS, fewest=1)[0]


def first_encoding(case: Case) -> Callable[[], int]:
    """The set-up for `measure.real_peak`. Nothing is destroyed: the process ends with the call."""
    owner = nvjpeg.Objects()
    _run(map, [_encoders(owner, WARM_UP, "default", "interleaved")], Encoder.bytes_directly)
    (source,) = _sources(case, "interleaved")

    def call() -> int:
        _run(map, [[Encoder(owner, source, "default", case.quality, case.optimize)]], Encoder.bytes_directly)
        return 0

    return call


def _encoders(owner: nvjpeg.Objects, case: Case, back_end: str, layout: str) -> list[Encoder]:
    return [Encoder(owner, source, back_end, case.quality, case.optimize) for source in _sources(case, layout)]


def _sources(case: Case, layout: str) -> Iterator[nvjpeg.Padded]:
    for pixels in case.cut(_uploaded(case)):
        source = nvjpeg.Padded(*case.shape, layout)
        source.pixels[...] = pixels
        yield source


@lru_cache(maxsize=1)
def _uploaded(case: Case) -> cupy.ndarray:
    return cupy.asarray(case.canvas())


def _run(each: Callable, shares: list[list[Encoder]], ending: Callable[[Encoder], object]) -> list[list]:
    def run(share: list[Encoder]) -> list:
        for encoder in share:
            encoder.start()
        return list(map(ending, share))

    return list(each(run, shares))


@lru_cache(maxsize=4)  # Set-ups mostly give the same file, and decoding it takes longer than all of their timings.
def _check_file(case: Case, index: int, data: bytes) -> None:
    found = pictures.opencv_decode(data) if data else None
    if found is None:
        raise PeerError("wrote no JPEG file")
    _check(found[CHECKED_ROWS, :, ::-1], case.cut(case.canvas())[index][CHECKED_ROWS])


def _check(found: np.ndarray, expected: np.ndarray) -> None:
    if found.shape != expected.shape:
        raise PeerError("wrong size")
    if (error := np.abs(found.astype(np.int16) - expected).mean()) > MOST_ERROR:
        raise PeerError(f"wrong picture, off by {error:.1f} levels")
