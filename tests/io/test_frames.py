"""The frames of a test, from wherever users have them."""

import os
import re
import struct

import cv2
import numpy as np
import pytest
import tifffile

import surefoot as sf
from surefoot.io.frames import open_frames, open_typed


def named(folder, names):
    """Each image holds its place in `names`."""
    for index, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        sf.io.write_image(folder / name, np.full((6, 8), index, np.uint8))
    return folder


def contents(frames):
    return [int(image[0, 0]) for image in frames]


@pytest.mark.parametrize(
    ("names", "numbers"),
    [
        (["img2.png", "img10.png", "img11.png", "img100.png"], [2, 10, 11, 100]),
        (["Prüfung_1.TIF", "prüfung_2.tif"], [1, 2]),
        (["test-00012_0.tif", "test-00013_0.tif", "test-00020_0.tif"], [12, 13, 20]),
        (["s3_001_9.875s.tif", "s3_002_10.125s.tif", "s3_003_10.500s.tif"], [1, 2, 3]),
        (["20240131_115959_7.bmp", "20240131_115959_8.bmp", "20240131_120000_9.bmp"], [7, 8, 9]),
        (["1706702399_0.png", "1706702400_1.png", "1706702401_2.png"], [0, 1, 2]),
        (["2024-01-31_11-59-59.750.png", "2024-01-31_12-00-00.250.png", "2024-01-31_12-00-00.750.png"], [0, 1, 2]),
        ([f"{10**20}.png", f"{10**20 + 1}.png"], [0, 1]),
        (["only_7.png"], [7]),
        (["t_0.0s.tif", "t_0.25s.tif", "t_0.5s.tif", "t_0.75s.tif"], [0, 1, 2, 3]),
        (["t0.0.tif", "t0.5.tif", "t1.0.tif", "t1.5.tif", "t2.0.tif"], [0, 1, 2, 3, 4]),
        (["t_0.tif", "t_0,5.tif", "t_1.tif"], [0, 1, 2]),
        (["s1.8.tif", "s1.9.tif", "s1.10.tif", "s1.11.tif"], [8, 9, 10, 11]),
        (["s1.5.tif", "s1.10.tif", "s1.15.tif"], [5, 10, 15]),
        (["s1.001.tif", "s1.002.tif", "s1.004.tif"], [1, 2, 4]),
        (["a-1.tif", "a-2.tif"], [1, 2]),
        (["a_-001.tif", "a_-002.tif"], [1, 2]),
        (["a_0_0N.tif", "a_1_5N.tif", "a_2_9N.tif"], [0, 1, 2]),
        (["a_0_-1N.tif", "a_1_-5N.tif", "a_2_-9N.tif"], [0, 1, 2]),
        (["a_000.tif", "a_099.tif"], [0, 99]),
    ],
)
def test_a_folder_is_in_natural_order_and_numbered_by_its_counter(tmp_path, names, numbers):
    frames = open_frames(named(tmp_path, names))
    assert (frames.names, frames.numbers, frames.times) == (names, numbers, None)
    assert frames.files == tuple(tmp_path / name for name in names)
    assert contents(frames) == list(range(len(names)))


@pytest.mark.parametrize(
    ("names", "listed", "chosen"),
    [
        (["img_1.png", "img_2.png", "mask.png"], "img_1.png to img_2.png, mask.png", [0, 1]),
        (["a_1_0.tif", "a_1_1.tif", "a_2_0.tif", "a_2_1.tif", "a_3_0.tif"], "a_1_0.tif to a_3_0.tif, a_1_1", [0, 2, 4]),
        (["cam1_1.png", "cam1_2.png", "cam2_1.png", "cam2_2.png"], "cam1_1.png to cam1_2.png, cam2_1", [0, 1]),
        (["a_1_0.tif", "a_2_1.tif", "a_3_0.tif", "a_4_1.tif"], "a_1_0.tif to a_3_0.tif, a_2_1", [0, 2]),
        (["[a]1.tif", "[a]2.tif", "[a]1.png"], "[a]1.tif to [a]2.tif, [a]1.png", [0, 1]),
    ],
)
def test_several_patterns_are_listed_with_a_glob_that_cures_it(tmp_path, names, listed, chosen):
    for source in named(tmp_path, names), tmp_path / "*":
        with pytest.raises(sf.InputError, match=re.escape(f"2 patterns ({listed}")) as refusal:
            open_frames(source)
    assert contents(open_frames(tmp_path / str(refusal.value).split('"')[1])) == chosen


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a1.png", "a01.png", "a2.png"], "a01.png and a1.png have the same number"),
        (["235958_1.png", "235959_2.png", "000000_3.png"], "two different orders"),
        (["IMG_9998.png", "IMG_9999.png", "IMG_0001.png"], "IMG_9998.png is first"),
        (["a65534.png", "a65535.png", "a0.png"], "a65534.png is first"),
        (["t_0.0.png", "t_0.25.png", "t_0.3.png"], "two different orders"),
        (["t_0.0.png", "t_0.1.png", "t_2.0.png"], "may be decimals"),
        (["a_0N.png", "a_-100N.png", "a_-200N.png"], "negative numbers"),
        (["T_-20.png", "T_-10.png", "T_-05.png"], "negative numbers"),
        (["T-5.png", "T0.png", "T5.png"], "negative numbers"),
        (["ref.png", "def.png", "end.png"], r"3 patterns \([^)]*\); list the files"),
    ],
)
def test_a_doubtful_order_is_refused_and_a_list_settles_it(tmp_path, names, message):
    with pytest.raises(sf.InputError, match=message):
        open_frames(named(tmp_path, names))
    assert contents(open_frames([str(tmp_path / name) for name in names])) == [0, 1, 2]
    (tmp_path / "order.txt").write_text("\r\n".join([*names, "", ""]), "utf-8-sig")
    assert contents(open_typed([tmp_path / "order.txt"])) == [0, 1, 2]


def test_a_glob_is_offered_only_if_it_takes_one_series(tmp_path):
    named(tmp_path, ["P-1_0.tif", "P-1_1.tif", "P-2_0.tif", "P-2_1.tif", "P-3_0.tif", "P-3_1.tif", "P-mask_0.tif"])
    with pytest.raises(sf.InputError, match="3 patterns") as refusal:
        open_frames(tmp_path)
    assert contents(open_frames(tmp_path / str(refusal.value).split('"')[1])) == [0, 2, 4]


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("ref.tif def.tif", "ref.tif def.tif"),
        ("ref.tif img_1.tif img_10.tif img_2.tif", "ref.tif img_1.tif img_2.tif img_10.tif"),
        ("def.tif img_*.tif", "def.tif img_1.tif img_2.tif img_10.tif"),
        ("img_1?.tif img_?.tif", "img_10.tif img_1.tif img_2.tif"),
        ("def.tif ref.tif", None),
        ("def.tif img_1.tif img_2.tif", None),
        ("Mask.tif img_1.tif img_2.tif", None),
        ("img_1.tif img_2.tif ref.tif", None),
        ("ref.tif img_1.tif img_2.tif Mask.tif", None),
    ],
)
def test_typed_files_keep_an_order_that_no_shell_gave_them(tmp_path, typed, found):
    named(tmp_path, ["ref.tif", "def.tif", "Mask.tif", "img_1.tif", "img_2.tif", "img_10.tif"])
    paths = [tmp_path / name for name in typed.split()]
    if found:
        assert open_typed(paths).names == found.split()
    else:
        with pytest.raises(sf.InputError, match="patterns"):
            open_typed(paths)


def test_other_files_are_passed_over(tmp_path):
    named(tmp_path, ["a1.png", "a2.png", "._a1.png", "old.png/a3.png"])
    for name in "log.csv", "result.h5", "result.h5.toml", "Thumbs.db":
        (tmp_path / name).write_text("x")
    assert open_frames(tmp_path).names == open_frames(tmp_path / "*").names == ["a1.png", "a2.png"]


def test_brackets_in_a_folder_are_no_glob(tmp_path, monkeypatch):
    named(tmp_path / "test [1]", ["a1.png", "a2.png", "a3.png"])
    named(tmp_path / "test 1", ["b1.png"])
    monkeypatch.chdir(tmp_path)
    whole, part = open_frames("test [1]"), open_frames("test [1]/a[23].png")
    monkeypatch.chdir(tmp_path / "test 1")
    assert (contents(whole), contents(part)) == ([0, 1, 2], [1, 2])


def test_a_glob_over_folders(tmp_path):
    frames = open_frames(named(tmp_path, ["step2/a.png", "step10/a.png"]) / "step*" / "a.png")
    assert (frames.names, frames.numbers, contents(frames)) == (["step2/a.png", "step10/a.png"], [2, 10], [0, 1])


def test_a_list_keeps_its_order(tmp_path):
    named(tmp_path, names := ["ref.png", "a_9.png", "a_4.png"])
    frames = open_frames([tmp_path / name for name in names])
    assert (frames.names, frames.numbers, contents(frames)) == (names, [0, 9, 4], [0, 1, 2])
    assert open_frames(frames.files[:0:-1]).numbers == [4, 9]


def test_pgm_of_16_bits(tmp_path):
    image = np.arange(48, dtype=np.uint16).reshape(6, 8) * 1000
    (tmp_path / "a1.PGM").write_bytes(b"P5 8 6 65535\n" + image.astype(">u2").tobytes())
    np.testing.assert_array_equal(open_frames(tmp_path)[0], image, strict=True)


@pytest.mark.parametrize("shape", [(5, 6, 8), (5, 6, 8, 3)])
def test_stacks_and_arrays(tmp_path, shape):
    stack = np.random.default_rng(0).integers(0, 2**16, shape, np.uint16)
    np.save(tmp_path / "a.npy", stack)
    tifffile.imwrite(tmp_path / "a.TIF", stack, photometric="rgb" if len(shape) == 4 else "minisblack")
    for source in tmp_path / "a.npy", tmp_path / "a.TIF", sf.io.open_volume(tmp_path / "a.npy"), stack, list(stack):
        frames = open_frames(source)
        assert (frames.names[4], frames.numbers) == ("frame 4", [0, 1, 2, 3, 4])
        np.testing.assert_array_equal(list(frames), stack, strict=True)
        np.testing.assert_array_equal(frames[-2], stack[3])
        with pytest.raises(IndexError):
            frames[5]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("absent", "no such file or folder"),
        ("absent*.png", "no image matches"),
        ("empty", "holds no images"),
        ("a1.png", "neither a stack of images nor a video"),
        ("text.avi", "damaged, or its codec is unknown"),
        ("file:text.avi", "no such file or folder"),
        (os.devnull, "no ordinary file|no such file"),
        (0, "frames is a int"),
        (iter(["a1.png"]), "list_iterator"),
        ([], "empty"),
        (np.zeros((6, 8)), r"shape \(6, 8\)"),
        (np.zeros((6, 8, 3)), r"shape \(6, 8, 3\)"),
    ],
)
def test_what_holds_no_frames_is_refused(tmp_path, monkeypatch, source, message):
    monkeypatch.chdir(named(tmp_path, ["a1.png"]))
    (tmp_path / "empty").mkdir()
    (tmp_path / "text.avi").write_text("no video")
    with pytest.raises(sf.InputError, match=message):
        open_frames(source)


def readable(path):
    frames, found = open_frames(path), []
    for index in range(len(frames)):
        try:
            found.append(frames[index])
        except sf.InputError:
            found.append(None)
    return found


PAGES = np.random.default_rng(0).integers(0, 2**16, (6, 60, 80), np.uint16)


def write_pages(path, pages=PAGES, **options):
    with tifffile.TiffWriter(path) as writer:
        for page in pages:
            writer.write(page, metadata=None, **options)


@pytest.mark.parametrize("at", [1, 3, 5])
@pytest.mark.parametrize("fault", ["size", "pixels", "header"])
def test_a_bad_page_keeps_its_place(tmp_path, at, fault):
    pages = list(PAGES)
    pages[at] = pages[at][:50] if fault == "size" else pages[at]
    write_pages(path := tmp_path / "a.tif", pages, compression="zlib")
    if fault != "size":
        with tifffile.TiffFile(path) as stack:
            start = stack.pages[at].dataoffsets[0] if fault == "pixels" else stack.pages[at].offset + 2
        with path.open("r+b") as file:
            file.seek(start)
            file.write(b"\xff" * 100)
        pages[at] = None
    np.testing.assert_equal(readable(path), pages)


@pytest.mark.parametrize("kept", [3.5, 6.02])
@pytest.mark.parametrize("options", [None, {}, {"imagej": True}, {"imagej": True, "truncate": True}])
def test_a_crashed_recording_gives_its_whole_frames(tmp_path, options, kept):
    path = tmp_path / "a.tif"
    if options is None:
        write_pages(path)
    else:
        tifffile.imwrite(path, PAGES, **options, metadata={"axes": "TYX"})
    np.testing.assert_equal(readable(path), list(PAGES))
    path.write_bytes(path.read_bytes()[: 400 + int(kept * PAGES[0].nbytes)])
    whole = int(kept) - (options is None and kept > 6)
    lost = 2 if options is None else 1  # A page that is cut short points to one more.
    np.testing.assert_equal(readable(path), [*PAGES[:whole], *[None] * lost][:6])


def test_thumbnails_are_no_frames(tmp_path):
    write_pages(tmp_path / "a.tif", [PAGES[0, :15, :20], *PAGES, PAGES[0, :15, :20]])
    np.testing.assert_equal(readable(tmp_path / "a.tif"), list(PAGES))


def film(path, images, codec="FFV1"):
    depth = cv2.CV_16U if images.dtype == np.uint16 else cv2.CV_8U
    options = [cv2.VIDEOWRITER_PROP_DEPTH, depth, cv2.VIDEOWRITER_PROP_IS_COLOR, int(images.ndim == 4)]
    writer = cv2.VideoWriter(
        str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*codec), 25, images.shape[2:0:-1], options
    )
    for image in images:
        writer.write(image[..., ::-1] if image.ndim == 3 else image)
    writer.release()
    return path


@pytest.mark.parametrize(("dtype", "channels"), [(np.uint8, (3,)), (np.uint8, ()), (np.uint16, ())])
def test_a_lossless_video_keeps_every_bit(tmp_path, dtype, channels):
    images = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (6, 32, 50, *channels), dtype)
    frames = open_frames(film(tmp_path / "a.mkv", images).rename(tmp_path / "é %03d.MKV"))
    np.testing.assert_array_equal(list(frames), images, strict=True)
    np.testing.assert_allclose(frames.times, np.arange(6) / 25)


def test_a_video_gives_the_same_frames_in_any_order(tmp_path):
    images = np.broadcast_to(np.arange(20, 220, 5, dtype=np.uint8)[:, None, None, None], (40, 32, 48, 3))
    frames = open_frames(film(tmp_path / "a.mp4", images, "mp4v"))
    in_order = list(frames)
    assert (np.diff([image.mean() for image in in_order]) > 0).all()
    for index in 39, 17, 17, 3, 30, 0:
        np.testing.assert_array_equal(frames[index], in_order[index])


def test_a_video_has_its_frames_whatever_its_header_says(tmp_path):
    images = np.random.default_rng(0).integers(0, 255, (9, 32, 48), np.uint8)
    data = bytearray((path := film(tmp_path / "a.avi", images)).read_bytes())

    def stating(count):
        struct.pack_into("<I", data, data.index(b"strh") + 40, count)
        path.write_bytes(data)
        return open_frames(path)

    np.testing.assert_array_equal(list(stating(4)), images)
    with pytest.warns(UserWarning, match="has 9 frames, where its header says 30"):
        np.testing.assert_array_equal(list(stating(30)), images)


def test_a_damaged_frame_of_a_video_keeps_its_place(tmp_path):
    images = np.random.default_rng(0).integers(0, 255, (6, 32, 48, 3), np.uint8)
    whole = list(open_frames(path := film(tmp_path / "a.avi", images, "MJPG")))
    data = bytearray(path.read_bytes())
    starts = [found.start() for found in re.finditer(b"\xff\xd8\xff", data)]
    data[starts[3] : starts[4] - 10] = bytes(starts[4] - 10 - starts[3])
    path.write_bytes(data)
    frames = open_frames(path)
    with pytest.raises(sf.InputError, match="frame 3 cannot be decoded"):
        frames[3]
    np.testing.assert_array_equal(frames[4], whole[4])
    np.testing.assert_allclose(frames.times, np.arange(6) / 25)
