"""From and to GPU arrays, against nvJPEG at its best. Both are timed by the host's clock, until the GPU is done."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product

import cupy
import numpy as np

import surefoot as sf
from benchmarks import isolation, measure, nvjpeg
from benchmarks.isolation import Isolated
from benchmarks.jpeg import pictures, trials
from benchmarks.jpeg.pictures import BATCH, HD, LARGE, UHD, Case
from benchmarks.table import Peer, Row, fastest, speed_verdict, verdict
from surefoot.runtime.sizes import MiB, format_bytes

SECONDS, MOST_REPEATS = 0.1, 51  # on one figure, once it has its fewest repeats
WAYS = {"cupy": "left on the GPU", "bytes": "GPU to bytes"}
OVER_NVJPEG = {  # How many times as fast as nvJPEG on one picture each encoding must be.
    **dict.fromkeys([LARGE.but(quality=100), LARGE, LARGE.but(optimize=True)], 1.3),
    UHD: 1,
    UHD.but(count=BATCH): 3,
    HD: 1,
    HD.but(count=BATCH): 3,
}

# A white page repeats one short code, on which a decoder that starts at a wrong bit may never fall into step.
DECODED = LARGE, LARGE.but(quality=100), LARGE.but(restarts=True), LARGE.but(page=True), HD
DECODERS = (
    ("hardware", "batched"),
    ("hardware", "decoupled"),
    ("GPU hybrid", "decoupled"),
    ("hybrid", "decoupled"),
    ("default", "simple"),
)
OVER_HARDWARE = 4  # for LARGE

MOST_BYTES = {"auto": 200 * MiB, "32MiB": 32 * MiB}  # by budget
WATCHED_CALLS = 20  # One is over too soon for the thread that reads the memory in use.


def encode_rows(options: Namespace, apart: Isolated) -> Iterator[Row]:
    @cache
    def trial(case: Case, back_end: str, layout: str) -> trials.Timings | str:
        return apart.call(partial(trials.encode, case, back_end, layout), (case.shape, case.count, back_end, layout))

    for (case, times), (to, way) in product(OVER_NVJPEG.items(), WAYS.items()):
        name = f"Encode {case}, {way}"
        if not options.match.search(name):
            continue
        row = _encode_row(name, case, to)
        set_ups = list(product(nvjpeg.ENCODER_BACK_ENDS, nvjpeg.LAYOUTS))
        ranked = {one: fastest(_peers(one, trial(case.but(count=1), *one), to)) for one in set_ups}
        alone, _ = fastest([best for best, _ in ranked.values()])
        winner = next(one for one in set_ups if ranked[one][0] == alone)
        if case.count > 1:
            row.peer = fastest(_peers(winner, trial(case, *winner), to))[0]
            row.other_peers = [(f"{alone[0]}, alone", alone[1])]
        else:
            row.peer, row.other_peers = alone, ranked[winner][1] + _other_set_ups(ranked, winner)
        row.target = speed_verdict(times, "nvJPEG" + " alone" * (case.count > 1), alone, row.seconds)
        yield row


def decode_rows(options: Namespace, apart: Isolated) -> Iterator[Row]:
    for case in DECODED:
        name = f"Decode {case}, to the GPU"
        if not options.match.search(name):
            continue
        (data,) = pictures.files(case)
        ours = partial(sf.jpeg.decode, data, to="cupy")
        with sf.using(device="cuda") as run:
            checked = pictures.check_pixels(name, case, [ours().get()])
            row = Row(name, _seconds(ours), f"{checked}, from {format_bytes(len(data))}", peak_bytes=run.peak_bytes)
        peers = {
            one: (f"nvJPEG {', '.join(one)}", apart.call(partial(trials.decode, case, data, *one), (case.shape, *one)))
            for one in DECODERS
        }
        row.peer, row.other_peers = fastest(list(peers.values()))
        if case == LARGE:
            hardware, _ = fastest([peer for (back_end, _), peer in peers.items() if back_end == "hardware"])
            row.target = speed_verdict(OVER_HARDWARE, "the hardware", hardware, row.seconds)
        yield row


def memory_rows(options: Namespace) -> Iterator[Row]:
    """The file goes to bytes, so that all of the growth on the GPU is working memory."""
    for memory, most in MOST_BYTES.items():
        name = f"Memory to encode {LARGE}, {WAYS['bytes']}, memory={memory}"
        if not options.match.search(name):
            continue
        row = _encode_row(name, LARGE, "bytes", memory)
        row.real_bytes = measure.real_peak(partial(_first_encoding, LARGE, memory), "cuda")
        row.target = verdict(f"≤ {format_bytes(most)}", max(row.peak_bytes, row.real_bytes) <= most)
        if memory == "auto":
            try:
                theirs = format_bytes(measure.real_peak(partial(trials.first_encoding, LARGE), "cuda"))
            except Exception as error:
                theirs = isolation.reason(error)
            row.peer = "nvJPEG's real peak", theirs
        yield row


def _encode_row(name: str, case: Case, to: str, memory: str = "auto") -> Row:
    source = cupy.asarray(case.canvas())
    if case.count > 1:
        batch = cupy.empty((case.count, *case.shape, 3), np.uint8)
        for index, pixels in enumerate(case.cut(source)):
            batch[index] = pixels
        ours = partial(sf.jpeg.encode_batch, batch, axes="nyxc", to=to, **case.options())
    else:
        ours = partial(sf.jpeg.encode, source, to=to, **case.options())
    with sf.using(device="cuda", memory=memory) as run:
        found = list(ours()) if case.count > 1 else [ours()]
        files = [one.get().tobytes() for one in found] if to == "cupy" else found
        checked = f"{pictures.check_files(name, case, files)}, {format_bytes(len(files[0]))}"
        return Row(name, _seconds(ours) / case.count, checked, peak_bytes=run.peak_bytes)


def _seconds(work: Callable[[], object]) -> float:
    wait = cupy.cuda.runtime.deviceSynchronize
    return measure.interleaved([lambda: (work(), wait())], seconds=SECONDS, most=MOST_REPEATS)[0]


def _peers(set_up: tuple[str, str], timings: trials.Timings | str, to: str) -> list[Peer]:
    name = f"nvJPEG {', '.join(set_up)}"
    if isinstance(timings, str):
        return [(name, timings)]
    return [(f"{name}, {way}" if way else name, seconds) for way, seconds in timings[to].items()]


def _other_set_ups(ranked: dict[tuple[str, str], tuple[Peer, list[Peer]]], winner: tuple[str, str]) -> list[Peer]:
    """The winning back end on the other layout, and the best of each other back end."""
    by_back_end: dict[str, list[Peer]] = {}
    for set_up, (best, _) in ranked.items():
        if set_up != winner:
            by_back_end.setdefault(set_up[0], []).append(best)
    return [fastest(peers)[0] for peers in by_back_end.values()]


def _first_encoding(case: Case, memory: str) -> Callable[[], int]:
    sf.configure(device="cuda", memory=memory)
    small, large = (cupy.asarray(one.canvas()) for one in (trials.WARM_UP, case))
    sf.jpeg.encode(small, **case.options())

    def call() -> int:
        for _ in range(WATCHED_CALLS):
            sf.jpeg.encode(large, **case.options())
        return 0

    return call
