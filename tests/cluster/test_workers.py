"""On two real worker processes, results are those of one process."""

import itertools
import math
import os
import shlex
import shutil
import socket
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from unittest import mock

import dask
import dask.array as da
import numpy as np
import psutil
import pytest
import zarr

import surefoot as sf
from surefoot import cli
from surefoot.cluster import connection, local
from surefoot.dic.volumes.synthetic import Motion, textured_pair
from surefoot.runtime import blocks, discovery, settings, tasks
from surefoot.runtime.sizes import MiB
from tests.haar.test_xml import STORED
from tests.io.test_training_sets import smooth
from tests.promises import injection
from tests.promises.nested import assert_same_bits
from tests.promises.table import noise
from tests.voxels import test_dense
from tests.voxels.models import assert_same

VOLUME = noise((40, 50, 61), np.uint16)
SETTINGS = "radius = 8\nstep = 9\n"


@pytest.fixture(autouse=True)
def bench(tmp_path, monkeypatch):
    """The workers have another working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("warnings.formatwarning", warnings.formatwarning)  # restored afterwards, since main sets it


@pytest.fixture(params=[False, True], ids=["unharmed", "one killed"])
def connected(request, client):
    """Gives a context. In the second case a worker is killed in it, once its task has run and before that is known."""
    from distributed import WorkerPlugin

    class Killer(WorkerPlugin):
        name, mark = "killer", Path("..", f"{Path.cwd().name}.killed").resolve()

        def transition(self, key, start, finish, **_):
            if (start, finish) == ("executing", "memory"):
                try:
                    self.mark.touch(exist_ok=False)
                except FileExistsError:
                    return
                psutil.Process().kill()

    if request.param:
        client.register_plugin(Killer())
    yield lambda: sf.cluster.connect(client)
    if request.param:
        assert Killer.mark.exists()
        client.wait_for_workers(2, timeout=120)
        client.unregister_worker_plugin("killer")


def command(line):
    with mock.patch.object(sys, "argv", ["surefoot", *shlex.split(line)]), pytest.raises(SystemExit) as ended:
        cli.main()
    return ended.value.code


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def save_scans():
    pair = textured_pair((44, 46, 70), Motion(shift=(2.3, -1.4, 3.2), stretch=(0, 0, -0.01)), size=1.5)
    mask = np.indices(pair[0].shape)[2] % 50 > 2
    for name, scan in zip(("before", "after", "mask"), (*pair, mask), strict=True):
        zarr.create_array(f"{name}.zarr", data=scan, chunks=(16, 16, 16))
    return *pair, mask


def test_filters(connected):
    np.save("in.npy", VOLUME)
    source, expected = (
        zarr.create_array("in.zarr", data=VOLUME, chunks=(9, 20, 20)),
        sf.filters.median(VOLUME, 3, axes="zyx"),
    )
    with connected(), sf.using(memory="1MiB") as run:
        sf.filters.median(source, 3, axes="zyx", out="out.zarr")
        sf.filters.median(sf.io.open_volume("in.npy"), 3, axes="zyx", out="out.tif")
        sf.filters.median(da.from_array(VOLUME, 25), 3, axes="zyx", out="lazy.zarr")
        found = [
            sf.filters.median(sf.io.open_volume("in.zarr"), 3, axes="zyx"),
            sf.filters.median(source, 3, axes="zyx").compute(),
        ]
    found += [sf.io.open_volume(name)[:] for name in ("out.zarr", "out.tif", "lazy.zarr")]
    assert_same_bits(found, [expected] * 5)
    assert run.pieces > 20
    assert run.peak_bytes <= 2**20


def test_dense_to_sparse(connected):
    scan = test_dense.scan()
    sources = zarr.create_array("in.zarr", data=scan, chunks=(8, 8, 8)), da.from_array(scan, 11)
    with connected():
        grids = [sf.voxels.from_dense(source, threshold=-300) for source in sources]
    for grid in grids:
        assert_same(grid, sf.voxels.from_dense(scan, threshold=-300))


@pytest.mark.parametrize("start", ["auto", "fft"])
def test_volume_correlation(connected, start, monkeypatch):
    monkeypatch.setattr("surefoot.runtime.blocks.BLOCK_BYTES", 2**17)
    before, after, mask = save_scans()
    options = {"radius": 7, "step": (5, 6, 7), "start": start}
    scans, stored_mask = [sf.io.open_volume(f"{name}.zarr") for name in ("before", "after")], zarr.open("mask.zarr")
    with connected():
        field = sf.dic.correlate_volumes(*scans, mask=stored_mask, **options)
    assert field.valid.mean() > 0.5
    assert_same_bits(field, sf.dic.correlate_volumes(before, after, mask=mask, **options))


@pytest.mark.parametrize(
    "line",
    [
        "jpeg in -o OUT",
        "filter median in -o OUT --each --size 3 --format png",
        "haar detect c.xml in -o OUT/boxes.csv --picture OUT/marked --min-neighbors 0",
    ],
    ids=lambda line: line.split()[0],
)
def test_folders(connected, line):
    shutil.copy(STORED, "c.xml")
    for name in ("in", "alone", "spread"):
        Path(name).mkdir()
    for number, image in enumerate(smooth(19, 48, 64)):
        sf.io.write_image(f"in/é{number}.{'TIF' if number % 2 else 'jpg'}", image)
    assert command(line.replace("OUT", "alone")) == 0
    with connected():
        assert command(line.replace("OUT", "spread")) == 0
    assert len(files_in("alone")) >= 19
    assert files_in("spread") == files_in("alone")


def test_a_zarr_array_that_workers_cannot_find_is_not_taken_for_zeros(client):
    relative = da.from_zarr(zarr.create_array("in.zarr", data=VOLUME, chunks=(9, 20, 20)))
    with sf.cluster.connect(client):
        for job in (sf.voxels.from_dense, lambda scan: sf.filters.box(scan, 3, axes="zyx", out="out.zarr")):
            with pytest.raises(sf.InputError, match="open it by its absolute path"):
                job(relative)
    assert [path.name for path in Path().iterdir()] == ["in.zarr"]


def test_a_bad_file_spoils_no_other(client, capsys):
    Path("in").mkdir()
    sf.io.write_image("in/good.png", smooth(1, 48, 64)[0])
    Path("in/bad.png").write_bytes(b"\x89PNG damage")
    with sf.cluster.connect(client):
        assert "1 of 2 files could not be converted" in command("jpeg in -o out")
    assert "bad.png" in capsys.readouterr().err
    assert list(files_in("out")) == [Path("good.jpg")]


def test_a_campaign(connected, capsys):
    Path("tests").mkdir()
    for name, pull in {"sóft": 0.01, "hard.1": 0.002, "mild": 0.005}.items():
        Path("tests", name).mkdir()
        for at, frame in enumerate(sf.dic.synthesize((70, 90), lambda x, y, at, by=pull: (by * at * x, 0), frames=4)):
            sf.io.write_image(f"tests/{name}/{at}.png", frame)
    Path("all.toml").write_text(SETTINGS)
    Path("tests/mild.toml").write_text(SETTINGS.replace("9", "7"))
    line = f"dic campaign {' '.join(map(str, Path('tests').iterdir()))} -o out --settings all.toml"
    with connected():
        assert command(line) == 0
    assert "3 of 3 tracked" in capsys.readouterr().out
    for name, file in {"sóft": "all.toml", "hard.1": "all.toml", "mild": "tests/mild.toml"}.items():
        assert command(f"dic track tests/{name} -o {name}.h5 --settings {file}") == 0
        assert_same_bits(list(sf.dic.load(f"out/{name}.h5")), list(sf.dic.load(f"{name}.h5")))
        assert Path(f"out/{name}.html").exists()


def test_a_campaign_goes_on_past_a_bad_test_and_keeps_what_is_finished(capsys):
    for name in ("good", "bad"):
        Path(name).mkdir()
    for at, frame in enumerate(sf.dic.synthesize((70, 90), lambda x, y, at: (0.1 * at, 0), frames=2)):
        sf.io.write_image(f"good/{at}.png", frame)
    assert "1 of 2 tests failed" in command("dic campaign bad good -o out")
    assert "(in bad)" in capsys.readouterr().err
    finished = files_in("out")
    assert "--skip-existing" in command("dic campaign bad good -o out")
    shutil.copytree("good", "bad", dirs_exist_ok=True)
    assert command("dic campaign bad good out -o out --skip-existing") == 0
    assert "1 of 1 tracked" in capsys.readouterr().out
    assert finished.items() < files_in("out").items()
    Path("out/good.html").unlink()
    assert command("dic campaign good -o out --skip-existing") == 0
    assert "good.h5 has no report" in capsys.readouterr().out
    shutil.copytree("good", "more/GOOD")
    assert "would both become" in command("dic campaign good more/GOOD -o other")


def test_settings_warnings_and_errors_cross_over(client):
    def look(number):
        warnings.warn(f"look at {number}", stacklevel=1)
        return os.getpid(), settings.current().memory, settings.current().threads

    with sf.cluster.connect(client):
        with sf.using(memory=1234, threads=5), pytest.warns(UserWarning, match="look at") as caught:
            seen = sf.cluster.map(look, range(6))
        with pytest.raises(sf.InputError, match=r"no such file.*Workers must see the same files"):
            sf.cluster.map(sf.io.read_image, ["absent.png"])
    assert [str(each.message) for each in caught if "look" in str(each.message)] == [f"look at {n}" for n in range(6)]
    assert os.getpid() not in [process for process, *_ in seen]
    assert {tuple(rest) for _, *rest in seen} == {(1234, 5)}


def test_a_worker_with_a_poisoned_context_is_replaced(client, started):
    mark, real = Path("poisoned").absolute(), started[1] == "cuda"

    def blur(image):
        if not mark.exists():
            mark.write_text(str(os.getpid()))
            if not real:
                discovery._opened[0] = os.getpid(), mock.Mock(lost="as the test arranged")
                raise sf.DeviceError("as the test arranged")
            import cupy

            cupy.RawKernel('extern "C" __global__ void fail() { *(int*)8 = 1; }', "fail")((1,), (1,), ())
        return os.getpid(), sf.filters.gaussian(image, 2, axes="zyx")

    with sf.cluster.connect(client):
        ((process, blurred),) = sf.cluster.map(blur, [VOLUME])
    assert process != int(mark.read_text())
    assert_same_bits(blurred, sf.filters.gaussian(VOLUME, 2, axes="zyx"))
    client.wait_for_workers(2, timeout=120)
    assert int(mark.read_text()) not in client.run(os.getpid).values()


def test_a_task_that_kills_every_worker_ends_in_a_message(client):
    with sf.cluster.connect(client), pytest.raises(sf.Error, match=r"4 workers in a row died.*want of memory"):
        sf.cluster.map(os._exit, [1])


def test_blocks_fit_the_smallest_worker(monkeypatch):
    from distributed import Client

    def block_bytes(*limits_and_threads):
        workers = [{"memory_limit": limit * MiB, "nthreads": threads} for limit, threads in limits_and_threads]
        client = mock.MagicMock(Client)
        client.scheduler_info.return_value = {"workers": dict(enumerate(workers))}
        client.nthreads.return_value = {"any": 2}
        with sf.cluster.connect(client):
            cut = blocks.Blocks.of_grains((2048,) * 3, 2, (64,) * 3, (4,) * 3)
        return 2 * math.prod(lengths[0] for lengths in cut.chunks)

    monkeypatch.setattr(blocks, "BLOCK_BYTES", 32 * MiB)
    assert block_bytes() == block_bytes((0, 4)) == block_bytes((800, 1)) == 32 * MiB
    assert block_bytes((0, 1), (400, 1), (800, 1)) == block_bytes((800, 4)) == 8 * MiB
    assert block_bytes((100, 1)) == 2 * 64**3


def test_real_workers_tell_their_room(client):
    limits = client.run(lambda dask_worker: dask_worker.memory_manager.memory_limit)
    with sf.cluster.connect(client):
        assert tasks.room() == min(limits.values()) - connection.LIBRARY_BYTES


def test_workers_that_the_libraries_would_fill_are_refused(monkeypatch):
    with (
        pytest.raises(sf.InputError, match=r"needs 384.*raise worker_memory"),
        sf.cluster.connect(worker_memory="300MiB"),
    ):
        pass
    monkeypatch.setattr(local.host, "free_bytes", lambda: 1000 * MiB)
    with pytest.raises(sf.InputError, match="start fewer"), sf.cluster.connect(workers=3):
        pass


def test_ctrl_c_anywhere_in_a_map(client):
    for place in itertools.count():
        with sf.cluster.connect(client):
            with suppress(KeyboardInterrupt), injection.ctrl_c(range(place, place + 1)) as chances:
                assert sf.cluster.map(abs, [-1, -2]) == [1, 2]
            assert sf.cluster.map(abs, [-3]) == [3]
        if chances.count <= place:
            break


def test_a_local_cluster_admits_only_its_owner(client):
    from distributed import Client

    addresses = [client.scheduler.address, *client.nthreads()]
    assert all(address.startswith("tls://127.0.0.1:") for address in addresses)
    with pytest.raises(OSError, match=r"(?i)connect"):
        Client(addresses[0].replace("tls", "tcp"), timeout=1, set_as_default=False)


def test_workers_take_the_visible_gpus_in_turn(monkeypatch):
    monkeypatch.setattr(discovery, "gpu_count", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3, GPU-abc")
    assert [local.environment(at, 3, local._gpus())["CUDA_VISIBLE_DEVICES"] for at in range(3)] == ["3", "GPU-abc", "3"]
    with sf.using(device="cuda:1"):
        assert "CUDA_VISIBLE_DEVICES" not in local.environment(0, 3, local._gpus())


def test_commands_start_workers_or_find_a_scheduler():
    from distributed import LocalCluster

    before, after, _ = save_scans()
    with mock.patch.dict(os.environ):
        os.environ.pop("OMP_NUM_THREADS", None)
        assert command("dic volume before.zarr after.zarr -o a.h5 --radius 7 --workers 2") == 0
        assert "OMP_NUM_THREADS" not in os.environ
    assert_same_bits(sf.dic.load("a.h5").u, sf.dic.correlate_volumes(before, after, radius=7).u)
    with LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    ) as theirs:
        option = f"--scheduler {theirs.scheduler_address}"
        assert command(f"filter gaussian before.zarr -o smooth.zarr --volume --sigma 1 {option}") == 0
        assert (filtering := theirs.scheduler.n_tasks)
        assert command(f"voxels convert smooth.zarr a.vdb --threshold 0.1 {option}") == 0
        assert theirs.scheduler.n_tasks > filtering
        assert "not both" in command(f"voxels convert smooth.zarr b.vdb {option} --workers 2")
    expected = sf.voxels.from_dense(sf.filters.gaussian(before, 1, axes="zyx"), threshold=0.1)
    assert_same(sf.voxels.read("a.vdb")[0], expected)


def test_a_scheduler_that_is_not_there():
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        deaf.bind(("127.0.0.1", 0))
        with (
            pytest.raises(sf.Error, match="cannot reach the scheduler"),
            sf.cluster.connect(f"127.0.0.1:{deaf.getsockname()[1]}"),
        ):
            pass
    with pytest.raises(sf.InputError, match="give an address such as"), sf.cluster.connect("pigeon://127.0.0.1:1"):
        pass
    assert dask.config.get("scheduler", None) is None


def test_only_the_block_and_its_thread_compute_on_the_workers(client):
    def process():
        return dask.delayed(os.getpid)().compute()

    def elsewhere():
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(process).result()

    with sf.cluster.connect(client):
        assert process() != os.getpid()
        assert elsewhere() == os.getpid()
    assert elsewhere() == os.getpid()


@pytest.mark.parametrize("named", [None, "threads"])
def test_blocks_of_two_threads_may_end_in_any_order(client, named):
    first, second = sf.cluster.connect(client), sf.cluster.connect(client)
    with dask.config.set(scheduler=named), ThreadPoolExecutor(1) as other:
        other.submit(first.__enter__).result()
        with second:
            other.submit(first.__exit__, None, None, None).result()
            assert (dask.delayed(os.getpid)().compute() == os.getpid()) == (named == "threads")
        assert dask.config.get("scheduler") == named


def test_an_error_drops_the_tasks_that_wait(client):
    def work(number):
        time.sleep(0.2)
        return 1 / number

    earlier = set(client.futures)
    with sf.cluster.connect(client), pytest.raises(ZeroDivisionError) as failure:
        sf.cluster.map(work, range(1000))
    deadline = time.monotonic() + 60
    while len(held := set(client.futures) - earlier) > 1 and time.monotonic() < deadline:
        time.sleep(0.05)
    assert len(held) <= 1, failure  # whose traceback holds the one that failed
