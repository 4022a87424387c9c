"""Dask and Zarr arrays give the bits of NumPy's, however they are cut. No workers are needed for that."""

import errno
import os
import sys
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st

import surefoot as sf
from surefoot.io import zarrs
from tests.promises import disks, filter_operations, volume_operations
from tests.promises.nested import assert_same_bits
from tests.promises.table import noise
from tests.voxels import test_dense
from tests.voxels.models import assert_same

every_filter = pytest.mark.parametrize("row", filter_operations.OPERATIONS, ids=lambda row: row.name)
IMAGE = noise((70, 301), np.uint8)


@pytest.fixture(autouse=True)
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(zarrs, "CHUNK_BYTES", 2**12)
    with dask.config.set(scheduler="synchronous"):
        yield


def stored(array, chunks, name="in.zarr", **options):
    return zarr.create_array(name, data=array, chunks=chunks, **options)


@every_filter
@pytest.mark.parametrize("kind", [da.from_array, stored])
def test_every_filter(device, row, kind):
    (image,) = row.arguments()
    lazy = row.run(kind(image, tuple(max(size // 3 - 1, 1) for size in image.shape)))
    assert isinstance(lazy, da.Array)
    assert_same_bits(lazy.compute(), row.run(image))


@settings(max_examples=80, deadline=None, derandomize=True, database=None)
@given(st.data())
def test_any_cut_of_any_window(data):
    axes = data.draw(st.sampled_from(["yx", "yxc", "zyx", "nyx", "cyx", "xzy"]))
    shape = [data.draw(st.integers(1, 4 if axis in "nc" else 40)) for axis in axes]
    image = noise(shape, data.draw(st.sampled_from([np.uint8, np.uint16, np.float32])))
    size = [data.draw(st.integers(1, 19)) for axis in axes if axis in "zyx"]
    function = data.draw(st.sampled_from([sf.filters.box, sf.filters.top_hat, sf.filters.dilate]))
    border = data.draw(st.sampled_from(["reflect101", "reflect", "replicate", "constant", "wrap"]))
    chunks = tuple(data.draw(st.integers(-(-side // 4), side)) for side in shape)
    source = da.from_array(image, chunks) if data.draw(st.booleans()) else stored(image, chunks, {})
    with sf.using(device="cpu"):
        lazy, whole = (function(each, tuple(size), border=border, axes=axes) for each in (source, image))
    assert_same_bits(lazy.compute(), whole)


def test_nothing_is_computed_before_it_is_asked_for_and_then_only_that():
    read = []

    def chunk(block_id):
        read.append(block_id)
        return np.ones((10, 10), np.float32)

    source = da.map_blocks(chunk, chunks=((10,) * 9,) * 2, meta=np.empty((0, 0), np.float32))
    lazy = sf.filters.box(source, 3)
    assert (read, lazy.chunks) == ([], source.chunks)
    assert lazy[0, 0].compute() == 1
    assert sorted(read) == [(0, 0), (0, 1), (1, 0), (1, 1)]


def test_a_lazy_filter_keeps_the_settings_of_its_call():
    with sf.using(device="cpu", memory=64):
        lazy = sf.filters.gaussian(da.from_array(IMAGE, 50), 2)
    with pytest.raises(sf.OutOfMemoryError, match="the budget is 64 bytes"):
        lazy.compute()


@pytest.mark.cuda
def test_chunks_on_a_gpu_stay_there():
    import cupy

    result = sf.filters.median(da.from_array(cupy.asarray(IMAGE), (30, 100), asarray=False), 5).compute()
    assert_same_bits(result.get(), sf.filters.median(IMAGE, 5))


@pytest.mark.parametrize("kind", [da.from_array, stored, lambda image, chunks: image])
@pytest.mark.parametrize("image", [IMAGE, IMAGE[:0]], ids=["whole", "empty"])
def test_a_zarr_path_is_replaced_whole(kind, image):
    stored(np.ones((500, 500)), (9, 500), "résult.ZARR")
    assert sf.filters.box(kind(image, (23, 41)), 5, border="wrap", out="résult.ZARR") == "résult.ZARR"
    assert_same_bits(zarr.open_array("résult.ZARR")[:], sf.filters.box(image, 5, border="wrap"))
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("options", [{"zarr_format": 2}, {"shards": (30, 60)}])
def test_into_the_users_own_arrays(options):
    image, expected = stored(IMAGE.astype(">u2" if "zarr_format" in options else "u2"), (23, 41)), IMAGE.astype("u2")
    for out in (stored(np.ones_like(expected), (10, 20), "out.zarr", **options), np.ones_like(expected)):
        assert sf.filters.gaussian(image, 2, out=out) is out
        assert_same_bits(out[:], sf.filters.gaussian(expected, 2))


def test_nothing_of_the_users_is_replaced():
    image = stored(IMAGE, (23, 41))
    zarr.create_group("group.zarr").create_array("0", data=IMAGE)
    Path("notes.zarr").mkdir()
    np.save("in.zarr/own.npy", IMAGE)
    in_memory = stored(IMAGE, (23, 41), {})
    for source, out, words in [
        (image, "in.zarr", "is read from"),
        (image, zarr.open_array("./in.zarr"), "is read from"),
        (in_memory, in_memory, "is read from"),
        (da.from_zarr("in.zarr") + 1, "in.zarr", "is read from"),
        (da.from_array(image, inline_array=True), "in.zarr", "is read from"),
        (sf.filters.box(sf.filters.box(image, 3), 3), "in.zarr", "is read from"),
        (np.load("in.zarr/own.npy", "r"), "in.zarr", "is read from"),
        (image, "group.zarr", "no Zarr array"),
        (image, "notes.zarr", "no Zarr array"),
        (image, zarr.open_array("group.zarr/0", mode="r"), "read-only"),
        (image, stored(IMAGE[1:], (5, 5), {}), "must be uint8"),
        (da.from_zarr(image), image, "must be a .zarr path"),
    ]:
        with pytest.raises(sf.InputError, match=words):
            sf.filters.box(source, 3, out=out)
    assert_same_bits([image[:], zarr.open_array("group.zarr/0")[:]], [IMAGE, IMAGE])


def test_a_volume_of_one_time_and_one_channel():
    scan = test_dense.scan()
    stored(scan[None, None], (1, 1, 8, 9, 10))
    assert_same_bits(sf.io.open_volume("in.zarr")[2:, ::3], scan[2:, ::3])
    stored(np.stack([scan, scan])[None], (1, 1, 8, 9, 10), "two.zarr")
    with pytest.raises(sf.InputError, match="Save one volume"):
        sf.io.open_volume("two.zarr")


def test_arrays_are_filtered_while_the_extra_is_blocked_or_half_imported(monkeypatch):
    monkeypatch.setitem(sys.modules, "zarr", None)
    monkeypatch.setitem(sys.modules, "dask.array", os)
    assert_same_bits(sf.filters.box(IMAGE, 3, out=np.empty_like(IMAGE)), sf.filters.box(IMAGE, 3))
    with pytest.raises(sf.Error, match="needs zarr: install the cluster extra"):
        sf.filters.box(IMAGE, 3, out="out.zarr")


@pytest.mark.parametrize("step", [0, 1, 2, 7, 19])
@pytest.mark.parametrize(("fault", "error"), [(disks.full_from, sf.Error), (disks.ctrl_c_at, KeyboardInterrupt)])
def test_a_failure_leaves_the_earlier_result_and_nothing_else(fault, error, step):
    stored(IMAGE, (23, 41), "out.zarr")
    with pytest.raises(error) as raised, fault(step):
        sf.filters.box(IMAGE, 3, out="out.zarr")
    assert error is KeyboardInterrupt or f"cannot write out.zarr: {os.strerror(errno.ENOSPC)}" in str(raised.value)
    assert_same_bits(zarr.open_array("out.zarr")[:], IMAGE)
    assert [path.name for path in Path().iterdir()] == ["out.zarr"]


def test_a_zarr_array_is_never_taken_for_empty_because_it_is_out_of_sight(monkeypatch):
    lazy = sf.filters.box(stored(IMAGE, (23, 41)), 3)
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert_same_bits(lazy.compute(), sf.filters.box(IMAGE, 3))
    Path("../in.zarr").rename("moved.zarr")
    with pytest.raises(sf.InputError, match="there is no Zarr array at"):
        lazy.compute()


def test_what_is_wrong_with_an_array_is_named():
    stored(np.stack([IMAGE] * 5), (5, 23, 41))
    Path("in.zarr/c/0/1/1").write_bytes(b"damage")
    with pytest.raises(sf.InputError, match=r"in\.zarr: it is damaged"):
        sf.io.open_volume("in.zarr")[:]
    zarr.create_group("scan.ome.zarr").create_array("0", data=IMAGE)
    with pytest.raises(sf.InputError, match=r"group: name an array in it, such as .*scan\.ome\.zarr.0"):
        sf.io.open_volume("scan.ome.zarr")
    with pytest.raises(sf.InputError, match=r"of shape \(70, 301\): a volume is"):
        sf.io.open_volume("scan.ome.zarr/0")
    image = da.from_array(IMAGE, 50)
    with pytest.raises(sf.InputError, match="unknown shape"):
        sf.filters.box(image[image[:, 0] > 9], 3)
    with pytest.raises(sf.InputError, match="not what its Dask array declares"):
        sf.filters.box(image.map_blocks(np.float32, dtype=np.uint8), 3).compute()


@pytest.mark.parametrize("kind", [da.from_array, stored])
@pytest.mark.parametrize(
    ("array", "options"),
    [
        (test_dense.patchy(np.uint8), {}),
        (test_dense.patchy(np.float32, (3,), 2), {"background": 2, "tolerance": 0.5}),
        (test_dense.scan(), {"threshold": -300, "spacing": (2, 1, 1)}),
        (np.pad(np.ones((128, 128, 128), np.uint8), (0, 9)), {"threshold": 1}),  # one large tile, from many blocks
        (np.zeros((9, 20, 40), np.int32), {}),
        (np.zeros((0, 20, 40), np.int32), {}),
    ],
    ids=["patchy", "vectors", "scan", "solid", "blank", "empty"],
)
def test_dense_to_sparse(device, kind, array, options):
    source = kind(array, (5, 9, 14, 2)[: array.ndim] if array.size < 10**6 else (50, 70, 70))
    found, expected = (sf.voxels.from_dense(each, **options) for each in (source, array))
    assert_same(found, expected)
    assert (found.extent, found.threshold) == (expected.extent, expected.threshold)


def test_zarr_scans_are_correlated():
    scans = volume_operations.scans()
    lazy = (stored(scan, (4, 5, 50), f"{number}.zarr") for number, scan in enumerate(scans))
    assert_same_bits(volume_operations.correlate(*lazy), volume_operations.correlate(*scans))
