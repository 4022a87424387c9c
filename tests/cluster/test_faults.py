"""The faults of tests/promises, for Dask and Zarr arrays. Their tables take only arrays in memory, and plain files."""

import asyncio
import errno
import os
import re
import shutil
import sys
from contextlib import contextmanager
from functools import partial, wraps
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
import zarr
from zarr.core.sync import sync

import surefoot as sf
from surefoot.io import zarrs
from surefoot.runtime import host, limits
from tests.promises import disks, injection, volume_operations
from tests.promises.injection import FOR_GOOD
from tests.promises.nested import assert_same_bits
from tests.promises.table import Operation, noise
from tests.promises.test_failures import MOST_INTERRUPTS, assert_cures
from tests.promises.test_full_disk import INTERRUPTED, assert_explains, complaints
from tests.promises.trials import Trials
from tests.promises.writers import type_in

pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on the size of files"),
    pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning"),
]

SCAN = noise((12, 40, 48), np.uint8)
OLDER = SCAN[::-1, :30]
CHUNKS = (12, 24, 24)
BUDGET = "1MiB"


def stored(name="in.zarr"):
    return zarr.open_array(name, mode="r")


def chunked():
    return da.from_array(SCAN, CHUNKS)


def blur(source, **options):
    return sf.filters.box(source, 3, axes="zyx", border="wrap", **options)


def sparse(source):
    grid = sf.voxels.from_dense(source, threshold=250)
    return grid.active_count, grid.to_dense()


def correlate(*scans):
    return volume_operations.correlate(*(scans or (stored(f"{number}.zarr") for number in range(3))))


READERS = {  # and the same of arrays in memory
    "filter of Zarr": (lambda: blur(stored()).compute(), partial(blur, SCAN)),
    "filter of Dask": (lambda: blur(chunked()).compute(), partial(blur, SCAN)),
    "from_dense of Zarr": (lambda: sparse(stored()), partial(sparse, SCAN)),
    "from_dense of Dask": (lambda: sparse(chunked()), partial(sparse, SCAN)),
    "correlate_volumes of Zarr": (correlate, lambda: correlate(*volume_operations.scans())),
    "map": (lambda: sf.cluster.map(blur, [SCAN, OLDER]), lambda: [blur(SCAN), blur(OLDER)]),
}
WRITERS = {
    "Zarr to Zarr": lambda: blur(stored(), out="out/a.zarr"),
    "Dask to Zarr": lambda: blur(chunked(), out="out/a.zarr"),
    "command": partial(type_in, "filter box in.zarr -o out/a.zarr --volume --size 3 --border wrap --overwrite"),
}
FAULTS = {  # the error, the lengths, and the most places
    injection.charges: (sf.OutOfMemoryError, (1, FOR_GOOD), FOR_GOOD),
    injection.host_arrays: (MemoryError, (1, FOR_GOOD), FOR_GOOD),
    injection.ctrl_c: (KeyboardInterrupt, (1,), MOST_INTERRUPTS),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    zarr.create_array(folder / "in.zarr", data=SCAN, chunks=CHUNKS)
    zarr.create_array(folder / "older/a.zarr", data=OLDER, chunks=CHUNKS)
    for number, scan in enumerate(volume_operations.scans()):
        zarr.create_array(folder / f"{number}.zarr", data=scan, chunks=(10, 11, 60))
    return folder


@pytest.fixture(autouse=True)
def bench(folder, monkeypatch):
    """One thing happens at a time, so that a chance is the same place in every run."""
    monkeypatch.chdir(folder)
    monkeypatch.setattr(zarrs, "CHUNK_BYTES", 2**13)
    monkeypatch.setattr(zarrs, "GRACE_SECONDS", 0)
    monkeypatch.setattr(host, "READINGS_PER_SECOND", 0)  # Free memory and limits are read anew as the clock runs.
    monkeypatch.setattr(limits, "monotonic", float)
    with (
        sf.using(device="cpu", threads=1),
        dask.config.set(scheduler="synchronous"),
        zarr.config.set({"async.concurrency": 1}),
    ):
        yield


@pytest.fixture
def try_out(request, record_property):
    def run(work, expected, fault, around, exits=()):
        @wraps(fault)
        @contextmanager
        def watched(unlucky):
            with around(), fault(unlucky) as chances:
                yield chances

        share = slice(None) if request.config.getoption("--exhaustive") else None
        trials = Trials(Operation(request.node.name, work, tuple, BUDGET), (), expected, share, record_property)
        error, lengths, most = FAULTS[fault]
        messages = trials.run(watched, (error, *exits), lengths, most)
        assert messages.count(None) < len(messages)
        if fault is injection.charges:
            assert_cures(messages)
        return messages

    return run


@contextmanager
def zarr_finishing():
    """After an error it still reads the box's other chunks, which would take the next case's chances."""

    async def others():
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)

    try:
        yield
    finally:
        sync(others())


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def start_with_older():
    shutil.rmtree("out", ignore_errors=True)
    shutil.copytree("older", "out")


def written_by(write):
    start_with_older()
    write()
    assert_same_bits(stored("out/a.zarr")[:], blur(SCAN))
    return contents("out")


@contextmanager
def replacing(right):
    start_with_older()
    try:
        with zarr_finishing():
            yield
    except BaseException:
        assert contents("out") in (contents("older"), right), sorted(contents("out"))
        raise


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", READERS)
def test_a_reader(try_out, name, fault):
    read, in_memory = READERS[name]
    try_out(read, in_memory(), fault, zarr_finishing)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", WRITERS)
def test_a_writer(try_out, name, fault):
    def write():
        WRITERS[name]()
        return contents("out")

    right = written_by(WRITERS[name])
    messages = try_out(write, right, fault, partial(replacing, right), [SystemExit] * (name == "command"))
    if name == "command":
        assert all(re.fullmatch(f"{INTERRUPTED}|error: .*memory.*", message) for message in messages if message)


def assert_refused(write, right, fault, cause, cure):
    start_with_older()
    with complaints() as printed, pytest.raises((sf.Error, SystemExit)) as raised, fault:
        write()
    assert_explains(raised.value, printed, os.strerror(cause), cure)
    assert contents("out") == contents("older")
    write()
    assert contents("out") == right


@pytest.mark.parametrize("name", WRITERS)
def test_no_file_can_grow_beyond_a_byte(name):
    """The limits stop the metadata, and the largest chunk."""
    right = written_by(write := WRITERS[name])
    for count in (0, max(len(data) for data in right.values() if data) - 1):
        assert_refused(write, right, disks.size_limit(count), errno.EFBIG, "larger files")


@pytest.mark.parametrize("name", WRITERS)
def test_the_disk_is_full_at_a_step(name, request):
    right, steps = written_by(write := WRITERS[name]), []
    with disks.watched(before=lambda step, name: steps.append(step)):
        write()
    for step in steps if request.config.getoption("--exhaustive") else (steps[len(steps) // 2], steps[-1]):
        assert_refused(write, right, disks.full_at(step), errno.ENOSPC, "make room")


def test_ctrl_c_while_the_older_array_goes():
    right = written_by(write := WRITERS["Zarr to Zarr"])
    with injection.ctrl_c(injection.NEVER) as chances:
        write()
    for place in range(chances.count - 12, chances.count):
        with pytest.raises(KeyboardInterrupt), replacing(right), injection.ctrl_c(range(place, place + 1)):
            write()
