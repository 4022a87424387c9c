"""Inputs, results, `out=` and the memory that a call holds."""

import os
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

import surefoot as sf
from surefoot.runtime import host
from surefoot.runtime.arrays import to_numpy
from surefoot.runtime.entry import open_call
from surefoot.runtime.sizes import KiB
from tests.promises import layouts
from tests.promises.operations import noise
from tests.runtime.toys import window_sum

IMAGE = noise((67, 101), np.float32)
SMALL = "40KiB"
OVERLAPS = {"same": np.s_[1:], "shifted": np.s_[:-1], "flipped": np.s_[:0:-1]}


def check_out(xp, layout):
    out = layout(np.zeros_like(IMAGE), xp)
    with sf.using(memory=SMALL):
        assert window_sum(xp.asarray(IMAGE), out=out) is out
    np.testing.assert_array_equal(to_numpy(out), window_sum(IMAGE))


def check_overlap(xp, part):
    parent = xp.asarray(IMAGE.copy())
    with sf.using(memory=SMALL):
        window_sum(parent[1:], out=parent[part])
    expected = IMAGE.copy()
    expected[part] = window_sum(IMAGE[1:])
    np.testing.assert_array_equal(to_numpy(parent), expected)


@pytest.mark.parametrize("layout", layouts.ON_GPU)
def test_out(device, layout):
    check_out(np, layout)


@pytest.mark.parametrize("layout", layouts.ON_GPU)
def test_resident_out(gpu, layout):
    check_out(gpu, layout)


@pytest.mark.parametrize("overlap", OVERLAPS)
def test_out_overlaps_the_input(device, overlap):
    check_overlap(np, OVERLAPS[overlap])


@pytest.mark.parametrize("overlap", OVERLAPS)
def test_resident_out_overlaps_the_input(gpu, overlap):
    check_overlap(gpu, OVERLAPS[overlap])


def test_out_on_the_other_side(gpu):
    expected = window_sum(IMAGE)
    np.testing.assert_array_equal(window_sum(gpu.asarray(IMAGE), out=np.zeros_like(IMAGE)), expected)
    np.testing.assert_array_equal(window_sum(IMAGE, out=gpu.zeros(IMAGE.shape, np.float32)).get(), expected)


@pytest.mark.parametrize("second_name", ["image.npy", "link.npy"])
def test_out_is_another_map_of_the_same_file(device, tmp_path, second_name):
    np.save(tmp_path / "image.npy", IMAGE)
    os.link(tmp_path / "image.npy", tmp_path / "link.npy")
    out = np.load(tmp_path / second_name, mmap_mode="r+")
    with sf.using(memory=SMALL):
        window_sum(np.load(tmp_path / "image.npy", mmap_mode="r"), out=out)
    np.testing.assert_array_equal(out, window_sum(IMAGE))


def test_interrupted_work_in_place_leaves_the_input_whole(device):
    image = IMAGE.copy()
    with sf.using(memory=SMALL, progress=mock.Mock(side_effect=KeyboardInterrupt)), pytest.raises(KeyboardInterrupt):
        window_sum(image, out=image)
    np.testing.assert_array_equal(image, IMAGE)


@pytest.mark.parametrize(
    ("out", "message"),
    [
        (np.zeros((3, 3), np.float32), r"must be float32 \(67, 101\)"),
        (np.zeros(IMAGE.shape), "out is float64"),
        (layouts.read_only(IMAGE, np), "read-only"),
    ],
)
def test_unsuitable_out(device, out, message):
    with pytest.raises(sf.InputError, match=message):
        window_sum(IMAGE, out=out)


@pytest.mark.parametrize(
    ("image", "cure"),
    [
        ("photo.png", "read_image"),
        (np.ma.masked_less(IMAGE, 9), "filled"),
        (SimpleNamespace(requires_grad=True), "detach"),
        ([[1, 2], [3]], "cannot be read as an array"),
    ],
)
def test_unsuitable_input(device, image, cure):
    with pytest.raises(sf.InputError, match=cure):
        window_sum(image)


def test_too_large_a_result_is_refused_beforehand(device):
    huge = np.broadcast_to(np.float32(1), (2**24, 2**24))
    with sf.using() as run, pytest.raises(sf.OutOfMemoryError, match=r"the result takes .* a part of the input"):
        window_sum(huge)
    assert run.pieces == 0


def test_the_budget_is_no_more_than_what_is_free(monkeypatch):
    monkeypatch.setattr(host, "free_bytes", lambda enough=0: 1000)
    with sf.using(device="cpu", memory="1GiB"), open_call() as call:
        assert call.ledger.budget == 800


def test_progress_returns_after_a_quiet_block_even_if_it_fails():
    with sf.using(device="cpu", progress=print), open_call() as call:
        with pytest.raises(MemoryError), call.quietly():
            with call.quietly():
                assert call.progress is None
            assert call.progress is None
            raise MemoryError
        assert call.progress is print


def test_keep_leaves_room_for_pieces(device):
    with sf.using(memory=96 * KiB), open_call() as call:
        assert call.keep(65 * KiB, lambda: call.empty((65 * KiB,), np.uint8)).value is None
        kept = call.keep(64 * KiB, lambda: call.empty((64 * KiB,), np.uint8))
        assert (kept.value.size, call.ledger.used) == (64 * KiB, 64 * KiB)
    assert (kept.value, call.ledger.used) == (None, 0)


def test_keep_does_without_if_memory_runs_out(device):
    with sf.using(memory=96 * KiB), open_call() as call:
        kept = call.keep(KiB, lambda: [call.empty((64 * KiB,), np.uint8) for _ in range(2)])
        assert (kept.value, call.ledger.used) == (None, 0)


def test_host_scratch_counts_only_on_the_cpu(device):
    with sf.using(memory=96 * KiB), open_call() as call:
        kept = call.keep(64 * KiB, lambda: call.empty((64 * KiB,), np.uint8))
        with call.host_scratch(50 * KiB):
            assert (kept.value is None, call.ledger.used) == (
                (True, 50 * KiB) if device == "cpu" else (False, 64 * KiB)
            )


@pytest.mark.parametrize("count", [0, 1, 7, 1000])
def test_spread_covers_each_item_once(count):
    ranges = []
    with sf.using(device="cpu", threads=3), open_call() as call:
        call.spread(lambda start, stop: ranges.append(range(start, stop)), count, least=5)
    assert sorted(item for part in ranges for item in part) == list(range(count))
