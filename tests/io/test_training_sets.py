"""IDX, and OpenCV's .vec, annotation and list files."""

import gzip
import struct
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy import ndimage

import surefoot as sf
from surefoot.io import annotations, upright
from tests.io.test_images import noise, same

CODES = {"u1": 8, "i1": 9, "i2": 11, "i4": 12, "f4": 13, "f8": 14}
CLEAN = "a.png 2 1 2 30 40 5 6 7 8\nsub/é 2.png 0\nsub/é 2.png 1 0 0 9 9\n"


def idx_bytes(array):
    header = struct.pack(f">HBB{array.ndim}I", 0, CODES[array.dtype.str[1:]], array.ndim, *array.shape)
    return header + array.astype(array.dtype.newbyteorder(">")).tobytes()


def vec_bytes(samples, stated=None):
    header = struct.pack("<iihh", len(samples) if stated is None else stated, samples[0].size, 0, 0)
    return header + b"".join(b"\0" + sample.astype("<i2").tobytes() for sample in samples)


def smooth(count, rows, columns):
    field = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(count, rows, columns)), (0, 1.5, 1.5))
    return np.clip(128 + 250 * field, 0, 255).astype(np.uint8)


@pytest.fixture
def put(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("a.png", "sub/é 2.png"):
        (tmp_path / name).touch()

    def write(content):
        (tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "file"

    return write


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("shape", [(7,), (3, 4, 5), (0, 28, 28)])
@pytest.mark.parametrize("dtype", CODES)
def test_idx(put, dtype, shape, pack):
    array = (np.random.default_rng(0).integers(-(2**20), 2**20, shape)).astype(dtype)
    read = sf.io.read_idx(put(pack(idx_bytes(array))))
    same(read, array)
    assert read.flags.writeable


def test_mnist(data):
    images, labels = (sf.io.read_idx(next(data.glob(f"haar/mnist-25k-{name}-*"))) for name in ("images", "labels"))
    assert (images.shape, images.dtype, np.count_nonzero(labels == 0)) == ((25_000, 28, 28), np.uint8, 2472)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (idx_bytes(np.ones((3, 4), "i2"))[:-1], "ends before the shape"),
        (idx_bytes(np.ones((3, 4), "i2")) + b"\0", "goes on after"),
        (b"\0\0\x08\x03" + b"\xff" * 12, "ends before the shape"),
        (b"\0\0\x08\x01\x10\0\0\0", "ends before the shape"),
        (b"\0\0\x08\x03\0\0", "header is incomplete"),
        (b"\0\0\x08\xff", "255 axes"),
        (b"\0\0\x0a\x01\0\0\0\0", "not an IDX file"),
        (b"<html>", "not an IDX file"),
    ],
)
def test_a_damaged_idx_is_refused_in_little_memory(put, content, message, pack):
    path = put(pack(content))
    tracemalloc.start()
    try:
        with pytest.raises(sf.InputError, match=message):
            sf.io.read_idx(path)
        assert tracemalloc.get_traced_memory()[1] < 2**21
    finally:
        tracemalloc.stop()


def test_gzip_damage_is_noticed(put):
    packed = gzip.compress(idx_bytes(noise()), compresslevel=0)
    for content in (packed[:-3], packed[:200] + bytes([packed[200] ^ 1]) + packed[201:]):
        with pytest.raises(sf.InputError, match="damaged or cut short"):
            sf.io.read_idx(put(content))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("window", "shape"), [((36, 16), (16, 36)), (24, (24, 24)), ((3, 5), (5, 3))])
def test_vec(put, window, shape):
    samples = smooth(20, *shape)
    same(sf.io.read_vec(put(vec_bytes(samples)), window=window), samples)


def test_the_shape_of_a_vec_is_never_guessed(put):
    path = put(vec_bytes(smooth(20, 16, 36)))
    with pytest.raises(sf.InputError, match=r"576 pixels, but not their shape.* 24x24 or 32x18 or 18x32 or 36x16"):
        sf.io.read_vec(path)
    with pytest.raises(sf.InputError, match="576 pixels, and not 20 × 20"):
        sf.io.read_vec(path, window=20)
    for wrong in (24, (16, 36), (18, 32)):
        with pytest.warns(UserWarning, match="look like 36x16"):
            sf.io.read_vec(path, window=wrong)


def test_a_vec_with_fewer_samples_than_were_asked_for(put):
    samples = smooth(4, 8, 8)
    with pytest.warns(UserWarning, match="has 4 samples, where its header says 1,000"):
        same(sf.io.read_vec(put(vec_bytes(samples, 1000)), window=8), samples)


@pytest.mark.parametrize(
    "content",
    [
        vec_bytes(smooth(4, 8, 8))[:-2],
        vec_bytes(smooth(4, 8, 8), 3),
        vec_bytes(smooth(4, 8, 8), -1),
        vec_bytes(np.full((4, 8, 8), 256)),
        struct.pack("<iihh", 2**31 - 1, 2**31 - 1, 0, 0),
        b"\1",
    ],
    ids=range(6),
)
def test_a_damaged_vec(put, content):
    with pytest.raises(sf.InputError, match=r"damaged|not a \.vec"):
        sf.io.read_vec(put(content), window=8)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "file count x y w h\n" + CLEAN,
        "Boxes, 1.5 mm, 2024\n\n" + CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n").replace("/", "\\") + "\x1a",
        CLEAN.replace("\n", "\r").rstrip(),
        "# boxes\n\n" + CLEAN.replace(".png ", ".png\t ").replace("\n", " \n\n  ").replace("30", "30.0"),
        CLEAN.replace("sub/é 2.png", '"./sub/é 2.png"'),
    ],
)
def test_annotations_as_they_are_saved(put, tmp_path, text):
    read = sf.io.read_annotations(put(text))
    assert [each.path for each in read] == [tmp_path / "a.png", *[tmp_path / "sub" / "é 2.png"] * 2]
    assert [each.boxes.tolist() for each in read] == [[[1, 2, 30, 40], [5, 6, 7, 8]], [], [[0, 0, 9, 9]]]
    assert (read[1].boxes.shape, read[1].boxes.dtype) == ((0, 4), np.int32)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a.png 2 1 2 3 4", "has the count 2 and then 4 numbers"),
        ("a.png 1 1 2 3 4 5 6 7 0", "has the count 1 and then 8 numbers"),
        ("a.png 10 20 30 40", "has the count 10 and then 3 numbers"),
        ("a.png 1 0.5 0.5 0.2 0.2", "has '0.5'; give whole numbers"),
        ("a.png 1 1.000 5 5 5", "has '1.000'"),
        ("a.png 1 99999999999 5 5 5", "has '99999999999'"),
        ("a.png 1 -1 5 5 5", "has the box -1 5 5 5, which starts outside"),
        ("a.png 1 5 5 0 5", "has the box 5 5 0 5, which has no area"),
        ("a.png", "does not end in numbers"),
        ("a.png,1,5,5,5,5", "has commas or semicolons"),
        ("a.png; 1; 5; 5; 5; 5", "has commas or semicolons"),
        ("1 5 5 5 5", "has no path"),
        ("b.png 0", "names 'b.png', which is no file in"),
        ("Q:\\absent\\a.png 0", "which is no file here"),
        ("sub/é 2.png 0".encode("cp1252"), "save the file as UTF-8"),
    ],
)
def test_a_faulty_annotation_is_named_with_its_line(put, line, message):
    with pytest.raises(sf.InputError, match="file: line 3 ") as caught:
        sf.io.read_annotations(put(b"a.png 0\n\n" + (line.encode() if isinstance(line, str) else line)))
    assert message in str(caught.value)


@pytest.mark.parametrize("first", ["b.png", "b.png 0", "b 0", "b 1 5 5 5 5", "b.png 5 5"])
def test_a_first_line_that_names_a_missing_image_is_no_title(put, first):
    with pytest.raises(sf.InputError, match="line 1 "):
        sf.io.read_annotations(put(f"{first}\na.png 0"))


def test_a_list_of_images(put, tmp_path):
    path = put(f"\ufeff# none has the object\r\n sub\\é 2.png \r\n\r\n{tmp_path / 'a.png'}")
    assert sf.io.read_image_list(path) == [tmp_path / "sub" / "é 2.png", tmp_path / "a.png"]
    assert not annotations.has_boxes(path)
    assert annotations.has_boxes(put(CLEAN))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a.png".encode("utf-16"), "save it as UTF-8"),
        ("# nothing\n", "names no images"),
        ("a.png\n" * 200, "the limit"),
    ],
    ids=["utf-16", "empty", "long"],
)
def test_what_is_no_list(put, monkeypatch, content, message):
    monkeypatch.setattr(annotations, "MOST_BYTES", 1000)
    with pytest.raises(sf.InputError, match=message):
        sf.io.read_image_list(put(content))


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize("ending", ["jpg", "png", "tif"])
def test_upright(tmp_path, ending, orientation):
    tags = Image.Exif()
    tags[274] = orientation
    Image.fromarray(noise(channels=3)).save(path := Path(tmp_path, f"a.{ending}"), exif=tags)
    expected = Image.fromarray(sf.io.read_image(path))
    expected.info["exif"] = tags.tobytes()
    same(upright.read(path)[0], np.asarray(ImageOps.exif_transpose(expected)))
