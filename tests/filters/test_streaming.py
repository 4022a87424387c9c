"""From disk to disk, in pieces."""

import tracemalloc
from unittest import mock

import numpy as np
import pytest
import tifffile

import surefoot as sf
from surefoot.io import outputs, raw
from surefoot.runtime import pieces
from surefoot.runtime.sizes import KiB
from tests.filters.oracles import noise
from tests.promises.nested import assert_same_bits

SCAN = noise((40, 48, 70), np.uint16)


@pytest.fixture(params=["plain", "compressed", "slices", "map"])
def scan(request, tmp_path):
    if request.param == "map":
        np.save(tmp_path / "scan.npy", SCAN)
        return np.load(tmp_path / "scan.npy", mmap_mode="r")
    if request.param == "slices":
        (tmp_path / "scan").mkdir()
        for index, image in enumerate(SCAN):
            sf.io.write_image(tmp_path / "scan" / f"z{index}.png", image)
        return sf.io.open_volume(tmp_path / "scan")
    tifffile.imwrite(tmp_path / "scan.tif", SCAN, compression="zlib" if request.param == "compressed" else None)
    return sf.io.open_volume(tmp_path / "scan.tif")


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces._Loop, "_fits", lambda loop, box, items: items < 20_000)


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize(("border", "name"), [("reflect", "out.TIF"), ("wrap", "öut.npy")])
def test_disk_to_disk(device, scan, tmp_path, border, name):
    with sf.using() as run:
        assert sf.filters.box(scan, 3, border=border, axes="zyx", out=tmp_path / name) == tmp_path / name
    assert run.pieces > 4
    assert_same_bits(sf.io.open_volume(tmp_path / name)[:], sf.filters.box(SCAN, 3, border=border, axes="zyx"))


@pytest.mark.parametrize("device", ["cpu"], indirect=True)
def test_a_scan_of_ten_times_the_budget(device, tmp_path):
    budget = 2048 * KiB
    volume = np.tile(SCAN, (4, 5, 4))
    assert volume.nbytes > 10 * budget
    tifffile.imwrite(tmp_path / "scan.tif", volume)
    expected = sf.filters.gaussian(volume, 0.5, axes="zyx")
    tracemalloc.start()
    try:
        with sf.using(memory=budget, threads=2) as run:
            sf.filters.gaussian(sf.io.open_volume(tmp_path / "scan.tif"), 0.5, axes="zyx", out=tmp_path / "out.tif")
        allocated = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert max(run.peak_bytes, allocated) <= budget
    assert np.array_equal(tifffile.imread(tmp_path / "out.tif"), expected)


@pytest.mark.parametrize("axes", ["nyx", "xzy"])
def test_a_volume_into_an_array(device, scan, axes):
    assert_same_bits(sf.filters.dilate(scan, 3, axes=axes), sf.filters.dilate(SCAN, 3, axes=axes))


def test_an_image_into_a_png(xp, tmp_path):
    sf.filters.median(xp.asarray(SCAN[0]), 3, out=str(tmp_path / "out.png"))
    assert_same_bits(sf.io.read_image(tmp_path / "out.png"), sf.filters.median(SCAN[0], 3))


def test_a_stack_on_disk_is_never_guessed_at(scan):
    with pytest.raises(sf.InputError, match=r'axes="zyx" for a volume, "nyx"'):
        sf.filters.box(scan, 3)


def test_the_input_file_is_never_replaced(scan):
    path = scan.filename if isinstance(scan, np.memmap) else scan.files[-1]
    with pytest.raises(sf.InputError, match="which the image is read from"):
        sf.filters.box(scan, 3, axes="zyx", out=path)
    assert_same_bits(np.asarray(scan), SCAN)


@pytest.mark.usefixtures("small_pieces")
def test_an_interrupted_run_leaves_the_earlier_file(device, tmp_path):
    def interrupt(stage, done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    (out := tmp_path / "out.tif").write_bytes(b"earlier")
    with sf.using(progress=interrupt), pytest.raises(KeyboardInterrupt):
        sf.filters.box(SCAN, 3, axes="zyx", out=out)
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("out.tif", b"earlier")]


def test_a_result_too_large_for_memory_names_the_cure():
    huge = np.broadcast_to(np.uint8(0), (2**20, 2**22))
    with sf.using(device="cpu"), pytest.raises(sf.OutOfMemoryError, match=r"pass out= a \.tif"):
        sf.filters.box(huge, 3)


@pytest.mark.parametrize("scan", ["slices"], indirect=True)
@pytest.mark.parametrize("to_file", [True, False])
def test_slices_are_decoded_once_when_few_fit(device, scan, tmp_path, monkeypatch, to_file):
    expected, before = sf.filters.dilate(SCAN, (21, 3, 3), axes="zyx"), set(tmp_path.iterdir())
    monkeypatch.setattr(scan, "scratch_bytes", 0)
    monkeypatch.setattr(scan, "_read", read := mock.Mock(wraps=scan._read))
    monkeypatch.setattr(outputs.Target, "scratch_bytes", 0)
    monkeypatch.setattr(raw, "SCRATCH_BYTES", 4 * KiB)
    with sf.using(memory="256KiB", threads=1):
        result = sf.filters.dilate(scan, (21, 3, 3), axes="zyx", out=tmp_path / "out.npy" if to_file else None)
    assert [len(call.args[1]) for call in read.call_args_list] == [1] * len(SCAN)
    assert_same_bits(np.load(result) if to_file else result, expected)
    assert set(tmp_path.iterdir()) - before == ({result} if to_file else set())
