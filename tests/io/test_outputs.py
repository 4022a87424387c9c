import shutil
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
import tifffile
from PIL import Image

import surefoot as sf
from surefoot.io import tiff
from surefoot.io.outputs import create
from tests.io.test_images import same
from tests.io.test_volumes import noise


def write(path, array, axes):
    """In halves along every axis, last box first, from views and from threads."""
    halves = [(slice(size // 2, None), slice(0, size // 2)) for size in array.shape]
    with create(path, array.shape, array.dtype, axes) as target, ThreadPoolExecutor(2) as pool:
        assert (target.shape, target.dtype) == (array.shape, array.dtype.newbyteorder("="))
        list(pool.map(lambda box: target.__setitem__(box, np.asfortranarray(array)[box]), product(*halves)))


@pytest.mark.parametrize(
    ("shape", "axes"),
    [((2, 3, 5, 7), "ncyx"), ((3, 70, 2100), "zyx"), ((2, 150_000), "yx"), ((40, 900, 3), "yxc"), ((0, 4), "yx")],
)
def test_npy(tmp_path, shape, axes):
    write(tmp_path / "a.npy", (array := noise(shape, "f4")).astype(">f4"), axes)
    same(np.load(tmp_path / "a.npy"), array)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
@pytest.mark.parametrize(
    "shape", [(3, 6, 7), (5, 6, 3), (5, 6, 4), (5, 6, 1), (5, 1, 1), (1, 6, 7), *((3, 6, 7, c) for c in (1, 2, 3, 4))]
)
def test_a_stack_has_a_page_a_slice(tmp_path, shape, dtype):
    write(path := tmp_path / "é.TIF", array := noise(shape, dtype), "zyxc"[: len(shape)])
    expected = array[..., 0] if shape[3:] == (1,) else array
    same(sf.io.open_volume(path)[:], expected)
    with tifffile.TiffFile(path) as stack:
        assert not stack.is_bigtiff
        same(np.stack([page.asarray() for page in stack.pages]), expected)


def test_another_library_reads_the_stack(tmp_path):
    write(tmp_path / "a.tif", array := noise((3, 6, 3)), "nyx")
    with Image.open(tmp_path / "a.tif") as stack:
        stack.seek(2)
        same(np.asarray(stack), array[2])


def test_bigtiff_when_needed(tmp_path, monkeypatch):
    monkeypatch.setattr(tiff, "_MAX_CLASSIC_BYTES", 1000)
    write(path := tmp_path / "a.tif", array := noise((5, 20, 20)), "zyx")
    assert path.read_bytes()[2:4] == b"+\0"
    same(tifffile.imread(path), array)


@pytest.mark.parametrize("suffix", [".tif", ".png", ".bmp", ".jpg", ".npy"])
@pytest.mark.parametrize("shape", [(6, 7), (6, 1), (6, 3), (6, 7, 1), (6, 7, 3)])
@pytest.mark.parametrize("binary", [False, True])
def test_an_image_is_as_write_image_has_it(tmp_path, suffix, shape, binary):
    image = noise(shape, "u1") > 100 if binary else noise(shape, "u1")
    write(tmp_path / f"a{suffix}", image, "yxc"[: len(shape)])
    sf.io.write_image(tmp_path / f"b{suffix}", image)
    same(sf.io.read_image(tmp_path / f"a{suffix}"), sf.io.read_image(tmp_path / f"b{suffix}"))


@pytest.mark.parametrize(
    ("name", "shape", "dtype", "axes", "cause"),
    [
        ("a.gif", (4, 4), "u1", "yx", "end it in one of"),
        ("a.png", (4, 4), "f4", "yx", "not float32; write a .tif"),
        ("a.png", (4, 4, 3), "u1", "zyx", "not a stack of 4"),
        ("a.jpg", (4, 70_000), "u1", "yx", "too many"),
        ("a.tif", (3, 4, 4), "u1", "cyx", "write a .npy"),
        ("a.tif", (4, 4, 5), "u1", "yxc", "write a .npy"),
        ("a.tif", (0, 4), "u1", "yx", "write a .npy"),
        ("a.npy", (4, 4), "O", "yx", "type object"),
        ("a.npy", (4, 4), "u1", "zyx", "for each axis"),
    ],
)
def test_refused_on_entry(tmp_path, name, shape, dtype, axes, cause):
    with pytest.raises(sf.InputError, match=f"cannot write .*{cause}"), create(tmp_path / name, shape, dtype, axes):
        pytest.fail("it was entered")
    assert not list(tmp_path.iterdir())


def test_a_disk_without_room_is_refused_on_entry(tmp_path, monkeypatch):
    disk = shutil.disk_usage(tmp_path)._replace(free=2**20)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    with pytest.raises(sf.Error, match=r"takes 4.0 MiB, and the disk has 1.0 MiB"):
        write(tmp_path / "a.tif", np.zeros((1024, 1024), "f4"), "yx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", [".npy", ".tif", ".png"])
@pytest.mark.parametrize("failure", [KeyboardInterrupt(), sf.InputError("sigma is negative")])
def test_a_failure_comes_out_unchanged_and_leaves_the_old_file(tmp_path, suffix, failure):
    (path := tmp_path / f"a{suffix}").write_bytes(b"old")
    with pytest.raises(type(failure)) as caught, create(path, (4, 4), "u1", "yx") as target:
        target[:2, :] = np.ones((2, 4), "u1")
        raise failure
    assert caught.value is failure
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_values_that_do_not_fit_their_box(tmp_path):
    with create(tmp_path / "a.npy", (4, 4), "u1", "yx") as target:
        for box, shape, dtype in (
            (np.s_[::2, :], (2, 4), "u1"),
            (np.s_[:, :], (1, 4), "u1"),
            (np.s_[:, :], (4, 4), "f4"),
        ):
            with pytest.raises(sf.InputError):
                target[box] = np.ones(shape, dtype)
    same(np.load(tmp_path / "a.npy"), np.zeros((4, 4), "u1"))


@pytest.mark.parametrize("suffix", [".npy", ".tif"])
def test_memory_is_flat(tmp_path, suffix):
    values = np.broadcast_to(np.uint8(7), (2, 1000, 2000))
    write(tmp_path / f"a{suffix}", noise(), "zyx")  # What is loaded on first use does not count.
    tracemalloc.start()
    with create(tmp_path / f"a{suffix}", (20, 1000, 2000), "u1", "zyx") as target:
        target[18:, :, :] = values
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * target.scratch_bytes
    assert sf.io.open_volume(tmp_path / f"a{suffix}")[17:, -1, -1].tolist() == [0, 7, 7]
