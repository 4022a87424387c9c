"""What a second worker gains, and an array far beyond the workers' memory. Both are on the CPU, on loopback."""

import io
import os
import shlex
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import chdir, redirect_stdout
from contextvars import copy_context
from functools import partial
from pathlib import Path

import dask.array as da
import numpy as np
import psutil
import zarr

import surefoot as sf
from benchmarks import measure
from benchmarks.table import Row, verdict
from surefoot import cli
from surefoot.dic.volumes.synthetic import Motion, textured_pair
from surefoot.runtime.sizes import MiB, format_bytes

TARGET = 1.7
TASKS = 500
WORKER_BYTES = 800 * MiB
HUGE = 2048, 2048, 2048  # of uint16: ten times what the two workers have together


def rows(options: Namespace) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder), sf.using(device="cpu", threads=1):
        yield from scaling({name: make() for name, make in CASES.items() if options.match.search(name)})
        if options.match.search("beyond memory"):
            yield from beyond_memory()


def scaling(cases: dict[str, Callable[[], object]]) -> Iterator[Row]:
    """The three take turns. Each has compiled its kernels, and given the result of one process."""
    before = copy_context()  # in which no workers are connected
    with sf.cluster.connect(workers=1) as one, sf.cluster.connect(workers=2) as two:
        seconds = measure.median_seconds(partial(connected, two, partial(sf.cluster.map, abs, range(TASKS))))
        yield Row(f"An empty task, of {TASKS}", seconds / TASKS)
        for name, work in cases.items():
            works = [partial(before.run, work), partial(connected, one, work), partial(connected, two, work)]
            assert len({bytes(each()) for each in works}) == 1, name
            alone, single, double = measure.interleaved(works)
            target = verdict(f"≥ {TARGET}× one worker", single >= TARGET * double)
            peers = {"peer": ("one worker", single), "other_peers": [("no cluster", alone)]}
            yield Row(f"{name}, two workers", double, "the same bits", target, **peers)


def connected(client: object, work: Callable[[], object]) -> object:
    with sf.cluster.connect(client):
        return work()


def command(line: str, result: str) -> Callable[[], bytes]:
    def run() -> bytes:
        with redirect_stdout(io.StringIO()):
            cli.app([*shlex.split(line), "--overwrite"], standalone_mode=False)
        return b"".join(path.read_bytes() for path in sorted(Path().glob(result)) if path.is_file())

    return run


def median() -> Callable[[], bytes]:
    scan = np.random.default_rng(0).integers(0, 4096, (256, 512, 512), np.uint16)
    zarr.create_array("scan.zarr", data=scan, chunks=(64, 128, 128))
    return command("filter median scan.zarr -o clean.zarr --volume --size 3", "clean.zarr/c/0/**/*")


def volumes() -> Callable[[], bytes]:
    for name, scan in zip("ab", textured_pair((192,) * 3, Motion(shift=(2.3, -1.4, 3.2)), size=1.5), strict=True):
        np.save(f"{name}.npy", scan)
    scans = [sf.io.open_volume(f"{name}.npy") for name in "ab"]
    return lambda: sf.dic.correlate_volumes(*scans).u.tobytes()


def photographs() -> Callable[[], bytes]:
    Path("photos").mkdir()
    grey = np.tile(sf.dic.synthesize((500, 750), lambda x, y: (0, 0), noise=3)[0], (4, 4))
    sf.io.write_image("photo.jpg", np.dstack([grey, grey[::-1], grey[:, ::-1]]))
    for number in range(96):
        os.link("photo.jpg", f"photos/{number}.jpg")
    return command("jpeg photos -o small --quality 70", "small/?.jpg")


def campaign() -> Callable[[], bytes]:
    frames = list(sf.dic.synthesize((300, 400), lambda x, y, frame: (0.001 * frame * x, 0), frames=12, noise=1))
    for name in ("0", "1", "2", "3"):
        Path("tests", name).mkdir(parents=True)
        for number, frame in enumerate(frames):
            sf.io.write_image(f"tests/{name}/{number}.tif", frame)
    track = command("dic campaign tests/0 tests/1 tests/2 tests/3 -o results", "none")
    return lambda: track() + sf.dic.load("results/3.h5")[-1].u.tobytes()


CASES = {
    "Median of 128 MiB, Zarr to Zarr": median,
    "Volume correlation, 192³": volumes,
    "96 JPEGs of 6 MP": photographs,
    "A campaign of 4 tests": campaign,
}


def shell(block_info: dict) -> np.ndarray:
    """A hollow ball."""
    z, y, x = np.ogrid[tuple(slice(*span) for span in block_info[None]["array-location"])]
    squared = np.float32((z - 512) ** 2) + np.float32((y - 1024) ** 2 + (x - 1024) ** 2)
    return ((squared > 480**2) & (squared < 484**2)) * np.uint16(1000)


def beyond_memory() -> Iterator[Row]:
    scan = da.map_blocks(shell, chunks=da.core.normalize_chunks((64, 256, 256), HUGE), meta=np.empty((0,) * 3, "u2"))
    box = np.s_[500:530, 900:1100, 500:600]
    expected = sf.filters.gaussian(scan[box].compute(scheduler="synchronous"), 1, axes="zyx")[8:-8, 8:-8, 8:-8]
    assert expected.any()

    def smooth(source: object, name: str) -> np.ndarray:
        sf.filters.gaussian(source, 1, axes="zyx", out=name)
        return zarr.open_array(name)[box]

    def sparse() -> np.ndarray:
        grid = sf.voxels.from_dense(zarr.open_array("smooth.zarr"))
        return grid.sample(np.mgrid[box][::-1].reshape(3, -1).T).reshape(30, 200, 100)

    with sf.cluster.connect(workers=2, worker_memory=WORKER_BYTES) as client:
        processes = sorted(client.run(os.getpid).values())
        scan.to_zarr("huge.zarr")
        for name, work in {
            "Gaussian, Dask to Zarr": partial(smooth, scan, "lazy.zarr"),
            "Gaussian, Zarr to Zarr": partial(smooth, zarr.open_array("huge.zarr"), "smooth.zarr"),
            "Zarr to a sparse grid": sparse,
        }.items():
            begin = time.perf_counter()
            found = work()
            seconds = time.perf_counter() - begin
            assert np.array_equal(found[8:-8, 8:-8, 8:-8], expected), name
            alive = processes == sorted(client.run(os.getpid).values())
            case = f"{name}: {format_bytes(scan.nbytes)} on two workers of {format_bytes(WORKER_BYTES)}"
            peak = max(map(highest_resident, processes)) if alive else None
            yield Row(case, seconds, "a box equals NumPy's", verdict("no worker replaced", alive), real_bytes=peak)


def highest_resident(process: int) -> int:
    """Since it started, where Linux tells that."""
    status = Path(f"/proc/{process}/status")
    if not status.exists():
        return psutil.Process(process).memory_info().rss
    return 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])
