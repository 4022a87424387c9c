import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import tifffile
from PIL import Image

import surefoot as sf
from surefoot.io import open_volume, read_image, write_image
from surefoot.io.volumes import is_stack
from tests.io.test_images import same

GREY = {"photometric": "minisblack"}
KEYS = [
    *(np.s_[:], np.s_[-1], np.s_[1:4, 7:35, 15:33], np.s_[:, 17], np.s_[..., 1], np.s_[3:1], np.s_[2, 39, 36]),
    *(np.s_[::-2, 30:2:-7, 1::5], np.s_[np.int64(1), ..., ::-1], np.s_[:99, 32:99]),
]


def noise(shape=(5, 40, 37), dtype="u2"):
    return np.random.default_rng(0).integers(0, 256 if np.dtype(dtype).itemsize == 1 else 4096, shape).astype(dtype)


def assert_holds(path, array):
    volume = open_volume(path)
    assert (volume.shape, volume.dtype, volume.ndim, len(volume)) == (array.shape, array.dtype, array.ndim, len(array))
    for key in KEYS:
        same(part := volume[key], np.asarray(array[key]))
        assert part.flags.c_contiguous and part.flags.writeable
    return volume


def refused(path, cause):
    with pytest.raises(sf.InputError, match=cause) as caught:
        np.asarray(open_volume(path))
    assert str(path) in str(caught.value)


def fill(folder, names):
    for name in names:
        write_image(folder / name, noise((8, 9), "u1"))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "éprouvette.TIF"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metadata": None, "byteorder": ">", "rowsperstrip": 7},
        {"bigtiff": True},
        {"truncate": True},
        {"imagej": True},
        {"imagej": True, "truncate": True, "byteorder": ">"},
        {"ome": True},
        {"compression": "lzw"},
        {"compression": "zlib", "predictor": True, "rowsperstrip": 7, "byteorder": ">"},
        {"tile": (16, 16)},
        {"tile": (16, 32), "compression": "zlib"},
    ],
    ids=str,
)
@pytest.mark.parametrize("colour", [False, True])
def test_tiff_stacks(path, options, colour):
    array = noise((5, 40, 37, 3), "u1") if colour else noise()
    if "imagej" in options or "ome" in options:
        options = {**options, "metadata": {"axes": "ZYXS"[: array.ndim]}}
    tifffile.imwrite(path, array, photometric="rgb" if colour else "minisblack", **options)
    volume = assert_holds(path, array)
    assert volume.files == (path,)
    assert volume.whole_slices == (options == {"compression": "lzw"})
    assert is_stack(path)


@pytest.mark.parametrize(
    ("array", "options"),
    [
        (noise(), {"photometric": "miniswhite"}),
        (noise(), {"photometric": "miniswhite", "bitspersample": 12, "rowsperstrip": 9}),
        (noise() > 2000, {"photometric": "miniswhite"}),
        (noise(dtype="u1"), {"photometric": "palette", "colormap": noise((3, 256))}),
        (noise(dtype="f4"), {**GREY, "compression": "zlib", "predictor": True, "tile": (16, 16)}),
        (noise((5, 3, 40, 37)), {"photometric": "rgb", "planarconfig": "separate"}),
        (noise((5, 3, 40, 37)), {"photometric": "rgb", "planarconfig": "separate", "tile": (16, 16)}),
        (noise((5, 40, 37, 3), "u1"), {"photometric": "rgb", "compression": "jpeg", "rowsperstrip": 16}),
    ],
)
def test_slices_are_what_read_image_gives(tmp_path, path, array, options):
    (folder := tmp_path / "slices").mkdir()
    tifffile.imwrite(path, array, **options)
    for index, image in enumerate(array):
        tifffile.imwrite(folder / f"{index}.tif", image, **options)
    expected = np.stack([read_image(folder / f"{index}.tif") for index in range(5)])
    assert_holds(path, expected)
    assert_holds(folder, expected)


@pytest.mark.parametrize("shape", [(5, 40, 37), (5, 40, 2100), (5, 40, 37, 2)])
@pytest.mark.parametrize(("order", "dtype"), [("C", "<u2"), ("C", ">u2"), ("F", ">u2")])
def test_npy(tmp_path, shape, order, dtype):
    np.save(tmp_path / "a.npy", (array := noise(shape)).astype(dtype, order=order))
    assert_holds(tmp_path / "a.npy", array)


@pytest.mark.parametrize("shape", [(4, 5), (2, 3, 4, 5), (0, 4, 5)])
def test_other_arrays_are_refused(tmp_path, shape):
    np.save(tmp_path / "a.npy", noise(shape))
    refused(tmp_path / "a.npy", "a volume is")


def test_is_stack(tmp_path):
    for name, shape, expected in ("a", (6, 7), False), ("b", (6, 7, 3), False), ("c", (3, 6, 7), True):
        np.save(tmp_path / name, noise(shape))
        assert is_stack(tmp_path / f"{name}.npy") == expected
    fill(tmp_path, ["a.tif", "a.png"])
    assert not is_stack(tmp_path / "a.tif") and not is_stack(tmp_path / "a.png")
    assert open_volume(tmp_path / "a.tif").shape == (1, 8, 9)
    refused(tmp_path / "a.png", "name its folder")


@pytest.mark.parametrize("kind", [{}, {"imagej": True}, {"imagej": True, "truncate": True}, {"ome": True}], ids=str)
def test_pages_that_are_not_slices(path, kind):
    for axes, shape, cause in [
        ("CYX", (3, 8, 9), "3 channels, not slices"),
        ("ZCYX", (5, 2, 8, 9), "5 slices × 2 channels"),
        ("TZYX", (2, 5, 8, 9), "2 time points × 5 slices"),
    ]:
        tifffile.imwrite(path, noise(shape), metadata={"axes": axes}, **GREY, **kind)
        refused(path, cause)
    tifffile.imwrite(path, array := noise((5, 1, 1, 8, 9)), metadata={"axes": "TZCYX"}, **GREY, **kind)
    same(open_volume(path)[:], array[:, 0, 0])


def test_ome_files_that_are_not_one_stack(path):
    with tifffile.TiffWriter(path, ome=True) as stack:
        for _ in range(2):
            stack.write(noise(), metadata={"axes": "ZYX"})
    refused(path, "2 separate images")
    for depth, places, cause in (9, "", "5 of the 9 slices"), (5, '<TiffData IFD="4"/><TiffData FirstZ="4"/>', "order"):
        xml = f'<?xml version="1.0"?><OME><Image><Pixels SizeX="37" SizeZ="{depth}">{places}</Pixels></Image></OME>'
        tifffile.imwrite(path, noise(), description=xml, metadata=None)
        refused(path, cause)


def write_pages(path, images):
    with tifffile.TiffWriter(path) as stack:
        for image in images:
            stack.write(image)


def test_thumbnails_are_passed_over_and_odd_pages_are_named(path):
    array, small = noise(), noise((8, 9), "u1")
    for images in [small, *array], [*array, small]:
        write_pages(path, images)
        assert_holds(path, array)
    for odd in small, array[0, 1:], array[0].astype("i2"):
        write_pages(path, [*array[:2], odd, *array[2:]])
        refused(path, "page 3 is .* the first slice is uint16 of shape")


@pytest.mark.parametrize("options", [{}, {"metadata": None, "compression": "zlib"}, {"imagej": True, "truncate": True}])
@pytest.mark.parametrize("kept", [0.3, 0.9])
def test_a_stack_that_was_cut_short(path, options, kept):
    tifffile.imwrite(path, noise(), **{"metadata": {"axes": "ZYX"}, **options})
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(sf.InputError, match="cut short"):
        open_volume(path)


def test_a_cut_imagej_stack_does_not_pass_for_one_image(path):
    tifffile.imwrite(path, noise(), imagej=True, truncate=True)
    path.write_bytes(path.read_bytes()[:-100])
    assert is_stack(path)


def test_a_stack_that_was_replaced(path):
    tifffile.imwrite(path, noise())
    volume = open_volume(path)
    tifffile.imwrite(path, noise(dtype="f4"))
    with pytest.raises(sf.InputError, match="has changed"):
        volume[0]


@pytest.mark.parametrize("suffix", [".TIF", ".png", ".npy"])
@pytest.mark.parametrize("channels", [(), (3,)])
def test_a_folder(tmp_path, monkeypatch, suffix, channels):
    names = [f"pièce 2_{number}{suffix}" for number in range(8, 13)]
    for name, image in zip(names, array := noise((5, 40, 37, *channels)), strict=True):
        write_image(tmp_path / name, image)
    for name in f"._{names[0]}", ".DS_Store", "Thumbs.db", "pièce 2_.log":
        (tmp_path / name).write_text("no image")
    (tmp_path / "previews.tif").mkdir()
    monkeypatch.chdir(tmp_path)
    volume = assert_holds(".", array)
    monkeypatch.chdir("previews.tif")
    same(np.asarray(volume), array)
    assert [file.name for file in volume.files] == names
    assert volume.whole_slices == (suffix == ".png")


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ([], "holds no images"),
        (["s1.tif", "s2.tif", "s10.tif"], "missing between s2.tif and s10.tif"),
        (["s1.tif", "s01.tif", "s2.tif"], "s01.tif and s1.tif have the same number"),
        (["s1.tif", "s2.tif", "dark.tif"], r"2 patterns \(s1.tif to s2.tif, dark.tif\)"),
        (["s1.tif", "s2.png"], "2 patterns"),
        (["z1c1.tif", "z1c2.tif", "z2c1.tif", "z2c2.tif"], "more than one number .* z2c1.tif"),
    ],
)
def test_names_that_are_no_series(tmp_path, names, cause):
    fill(tmp_path, names)
    refused(tmp_path, cause)


@pytest.mark.parametrize("suffix", [".tif", ".png", ".npy"])
def test_a_bad_slice_is_named(tmp_path, suffix):
    fill(tmp_path, [f"{number}{suffix}" for number in range(4)])
    bad = tmp_path / f"2{suffix}"
    for image in noise((9, 8), "u1"), noise((8, 9), "u2"):
        write_image(bad, image)
        refused(tmp_path, f"{bad.name}: it is .* the first slice is uint8")
    bad.write_bytes(bad.read_bytes()[:-20])
    refused(tmp_path, f"{bad.name}: it is damaged")


def test_bad_keys(path):
    tifffile.imwrite(path, noise())
    volume = open_volume(path)
    for key, error in (5, IndexError), ((0, 0, 0, 0), IndexError), ([0, 1], sf.InputError), (None, sf.InputError):
        with pytest.raises(error):
            volume[key]


def test_threads_share_a_volume_that_holds_no_file_open(path):
    tifffile.imwrite(path, array := noise(), compression="zlib", rowsperstrip=4)
    volume = pickle.loads(pickle.dumps(open_volume(path)))
    with ThreadPoolExecutor(4) as pool:
        same(np.stack(list(pool.map(lambda row: volume[:, row], range(40))), axis=1), array)
    assert str(path) not in [file.path for file in psutil.Process().open_files()]


@pytest.mark.parametrize("kind", ["raw", "strips", "page", "fortran", "png", "palette"])
def test_a_read_keeps_to_its_scratch(tmp_path, kind):
    array, path = np.tile(noise((2, 50, 2000), "u1"), (1, 20, 1)), tmp_path / "a.tif"
    if kind == "fortran":
        np.save(path := tmp_path / "a.npy", np.asfortranarray(array))
    elif kind in ("png", "palette"):
        for index, image in enumerate(array):
            Image.fromarray(image).convert("L" if kind == "png" else "P").save(tmp_path / f"{index}.png")
        path = tmp_path
    else:
        compression = None if kind == "raw" else "zlib"
        tifffile.imwrite(path, array, compression=compression, rowsperstrip=1000 if kind == "page" else 20)
    volume = open_volume(path)
    tracemalloc.start()
    part = volume[:, 100:900, 5:1900]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    same(part, array[:, 100:900, 5:1900])
    assert peak - part.nbytes <= volume.scratch_bytes
    assert volume.whole_slices or volume.scratch_bytes < array[0].nbytes / 4
