"""Whole files decode to libjpeg-turbo's pixels, on every device."""

import io
import shutil
import subprocess
import tracemalloc

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

import surefoot as sf
from surefoot.jpeg import decoding
from surefoot.jpeg._cpu import batches
from surefoot.jpeg._cpu import decoder as cpu
from surefoot.jpeg.decoding import decode, decode_batch
from surefoot.runtime import discovery
from tests import emulator
from tests.jpeg import samples
from tests.jpeg.oracles import noise, scene
from tests.jpeg.samples import adobe, assert_same, expected, write

USUAL = ["11", "11 11 11", "21 11 11", "22 11 11", "12 11 11", "41 11 11", "42 11 11"]
UNUSUAL = ["22", "22 21 12", "22 12 12", "21 21 21", "11 22 22", "31 11 11", "14 12 11", "41 21 11", "32 11 12"]
KINDS = {  # by what they store
    "grey": {"sampling": "11"},
    "ycbcr": {"sampling": "22 11 11"},
    "rgb": {"sampling": "21 11 11", "notes": adobe(0)},
    "cmyk": {"sampling": "11 11 11 11", "notes": adobe(0)},
    "ycck": {"sampling": "22 11 11 22", "notes": adobe(2)},
}
needs_tools = pytest.mark.skipif(not shutil.which("cjpeg"), reason="libjpeg-turbo's programs are not installed")


@pytest.fixture
def on_cpu(monkeypatch):
    """The widths of the files that the CPU has decoded."""
    widths, real = [], cpu.decode
    monkeypatch.setattr(cpu, "decode", lambda job: widths.append(job.order.jpeg.frame.width) or real(job))
    return widths


@pytest.fixture
def no_fallback(device, on_cpu):
    """Run the test on every device, and fail it if a GPU leaves a file to the CPU."""
    yield
    assert device == "cpu" or not on_cpu


def tool(*command, given):
    return subprocess.run(command, input=given, capture_output=True, check=True).stdout


@pytest.mark.parametrize("sampling", USUAL + UNUSUAL)
def test_samplings_and_sizes(no_fallback, sampling):
    # Up to a width of 4, halved chroma has at most two columns, and libjpeg repeats them instead of blending.
    narrow = [(1, 1), (3, 2), (17, 3), (2, 4), (9, 5)] if sampling in USUAL else [(3, 4)]
    for size in [*narrow, (32, 32), (35, 51)]:
        data = write(*size, sampling)
        assert_same(decode(data), expected(data), size)


@pytest.mark.parametrize("restart", [0, 1, 5, 1000])
@pytest.mark.parametrize("scans", [None, [[0], [1], [2]], [[1, 2], [0]]], ids=["one", "three", "two"])
def test_scans_and_restarts(no_fallback, scans, restart):
    data = write(41, 70, scans=scans, restart=restart, optimize=restart % 2 == 0)
    assert_same(decode(data), expected(data))


@pytest.mark.parametrize("quality", [1, 50, 100])
def test_noise_against_opencv(no_fallback, quality):
    data = cv2.imencode(".jpg", noise(90, 131, 3), [cv2.IMWRITE_JPEG_QUALITY, quality])[1].ravel()
    assert_same(decode(data), cv2.imdecode(data, cv2.IMREAD_COLOR)[..., ::-1])


@pytest.mark.parametrize("bits", [8, 12])
@pytest.mark.parametrize("stored", KINDS)
def test_modes(no_fallback, stored, bits):
    data = write(19, 37, bits=bits, **KINDS[stored])
    for mode in (None, "rgb", "grey"):
        assert_same(decode(data, mode=mode), expected(data, mode, bits=bits, stored=stored), mode)
    if (stored, bits) == ("ycbcr", 8):
        assert_same(decode(data, mode="ycbcr"), expected(data, "ycbcr"))
    else:
        with pytest.raises(sf.InputError, match=f"holds {bits}-bit {stored}"):
            decode(data, mode="ycbcr")


@pytest.mark.parametrize("sampling", ["42 11 11", "11 22 22"])
def test_modes_of_odd_samplings(no_fallback, sampling):
    data = write(19, 37, sampling)
    for mode in decoding.MODES:
        assert_same(decode(data, mode=mode), expected(data, mode), mode)


def test_cmyk_looks_as_in_pillow(no_fallback):
    data = samples.pillow(20, 30, "CMYK")
    assert np.abs(decode(data).astype(int) - Image.open(io.BytesIO(data)).convert("RGB")).max() <= 1


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientations(no_fallback, orientation):
    data = samples.oriented(write(19, 37), orientation)
    assert_same(decode(data), np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data)))))
    assert_same(decode(data, orient=False), expected(data))
    places = Image.fromarray(np.arange(19 * 37, dtype=np.int32).reshape(19, 37))
    places.info["exif"] = samples.tiff(orientation)
    places = np.divmod(np.asarray(ImageOps.exif_transpose(places)), 37)
    for stored, bits, mode in [("grey", 8, None), ("ycbcr", 12, None), ("ycck", 8, None), ("ycbcr", 12, "grey")]:
        data = samples.oriented(write(19, 37, bits=bits, **KINDS[stored]), orientation)
        assert_same(decode(data, mode=mode), expected(data, mode, bits=bits, stored=stored)[places], stored)


@pytest.mark.parametrize("size", [(1, 1), (1, 3), (3, 1), (4, 1)])
def test_orientations_of_lines(no_fallback, size):
    for orientation in (3, 6, 7):
        for sampling in ("11", "11 11 11"):
            data = samples.oriented(write(*size, sampling), orientation)
            assert_same(decode(data), np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data)))))


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_progressive(device, mode):
    data = samples.oriented(samples.pillow(45, 67, mode, progressive=True), 6)
    assert_same(decode(data), np.rot90(Image.open(io.BytesIO(data)), -1))


@pytest.mark.parametrize(("channels", "bits"), [((), 8), ((3,), 8), ((), 12), ((3,), 16), ((), 16)])
def test_lossless(device, channels, bits):
    pixels = np.random.default_rng(0).integers(0, 2**bits, (13, 21, *channels)).astype("u1" if bits == 8 else "u2")
    pixels[0, :2] = 0  # at 16 bits, the one difference that has no bits after its code
    data = samples.lossless(pixels, bits)
    assert_same(decode(data), pixels)
    for mode in ("rgb", "grey"):
        assert_same(decode(data, mode=mode), expected(data, mode, bits=bits, stored="rgb"))


@needs_tools
@pytest.mark.parametrize("sampling", ["2x2", "4x2", "2x2,2x1,1x2"])
@pytest.mark.parametrize("coding", ["-baseline", "-progressive", "-arithmetic", "-arithmetic -progressive"])
def test_against_djpeg(sampling, coding):
    source = b"P6 131 90 255\n" + scene(90, 131, 3).tobytes()
    for restart in ("0", "3B"):
        data = tool("cjpeg", "-sample", sampling, "-restart", restart, *coding.split(), given=source)
        with sf.using(device="cpu"):
            pixels = decode(data)
        assert tool("djpeg", "-dct", "int", given=data).endswith(pixels.tobytes())


def test_public_files(device, data, on_cpu):
    paths = sorted((data / "jpeg").glob("*.jp*g"))
    assert len(paths) >= 26
    for path in paths:
        contents = path.read_bytes()
        found = decoding.info(contents)
        if device == "emulator" and found.width * found.height > 300_000:
            continue
        on_cpu.clear()
        assert_same(decode(contents, orient=False), expected(contents, bits=found.precision), path.name)
        assert bool(on_cpu) == (device == "cpu" or found.progressive or path.name == "testimgari.jpg"), path.name


def test_public_orientations(data):
    for name in ("Portrait_6.jpg", "sideways_bench.jpg"):
        path = data / "jpeg" / name
        with Image.open(path) as image:
            assert_same(decode(path.read_bytes()), np.asarray(ImageOps.exif_transpose(image)))
            assert decoding.info(path.read_bytes()).icc == image.info.get("icc_profile")


def test_kinds_of_input(no_fallback, xp):
    data = write(9, 20)
    array = np.frombuffer(data, np.uint8)
    strided = np.repeat(array, 2)[::2]
    for given in (bytearray(data), memoryview(b"x" + data)[1:], memoryview(data).cast("c"), strided, xp.asarray(array)):
        assert_same(decode(given), expected(data))


def test_results_stay_on_the_gpu(gpu):
    datas = [samples.oriented(data, 8) for data in (write(20, 30), samples.pillow(20, 30, progressive=True))]
    for data, picture in zip(datas, decode_batch(datas, to="cupy"), strict=True):
        assert isinstance(picture, gpu.ndarray)
        assert picture.flags.c_contiguous
        assert_same(picture.get(), np.rot90(expected(data)))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("photo.jpg", {}, r"path 'photo.jpg'.*read_bytes"),
        (io.BytesIO(), {}, r"data.read\(\)"),
        (None, {}, "NoneType"),
        (np.zeros((4, 4), np.uint8), {}, r"uint8 \(4, 4\)"),
        (np.zeros(4), {}, "float64"),
        (b"", {}, "is empty"),
        ([write(1, 1)] * 2, {}, "list.*decode_batch"),
        (write(1, 1), {"orient": "no"}, "orient is 'no': give True or False"),
        (b"\x89PNG\r\n\x1a\n", {}, "not a JPEG file.*PNG"),
        (write(1, 1), {"mode": "L"}, "choose from 'rgb', 'grey'"),
        (write(1, 1), {"to": "pandas"}, "choose from 'numpy'"),
    ],
    ids=range(11),
)
def test_wrong_arguments(data, options, message):
    with pytest.raises(sf.InputError, match=message):
        decode(data, **options)


def test_gray_means_grey():
    assert_same(decode(write(9, 20), mode="gray"), expected(write(9, 20), "grey"))


def test_mixed_batch(device, on_cpu):
    datas = [write(9, 10 + at, **options) for at, options in enumerate(KINDS.values())]
    datas += [samples.pillow(9, 20, progressive=True), write(9, 21, "42 11 11")]
    pictures = decode_batch(iter(datas), mode="rgb")
    for data, picture in zip(datas, pictures, strict=True):
        assert_same(picture, expected(data, "rgb"))
    assert device == "cpu" or on_cpu == [20]
    assert decode_batch([]) == []


@pytest.mark.parametrize("datas", [write(1, 1), np.frombuffer(write(1, 1), np.uint8), "folder", None], ids=range(4))
def test_a_batch_is_not_one_file(datas):
    with pytest.raises(sf.InputError, match="pass a list"):
        decode_batch(datas)


@pytest.mark.parametrize("size", [100, -10])
def test_a_batch_names_its_bad_file(device, size):
    data = write(20, 30)
    with pytest.raises(sf.InputError, match=r"^datas\[2\]: the JPEG file is truncated"):
        decode_batch([data, data, data[:size], data, data[:size]])


def test_a_batch_reports_progress(device, monkeypatch):
    monkeypatch.setattr(batches, "PIXELS_PER_THREAD", 1)
    reports = []
    with sf.using(threads=1, progress=lambda stage, *counts: reports.append(counts)):
        decode_batch([write(9, 9)] * 4)
    assert reports == [(done, 4) for done in range(1, 5)]


@pytest.mark.emulator
def test_auto_keeps_small_files_on_the_cpu(monkeypatch, on_cpu):
    card = emulator.device()
    monkeypatch.setattr(discovery, "_best", lambda process: card)
    monkeypatch.setattr(decoding, "SMALL", 100)
    small, large, progressive = write(10, 10), write(20, 30), samples.pillow(20, 40, progressive=True)
    with sf.using(device="auto") as run:
        decode_batch([small, progressive])
        assert (run.device, sorted(on_cpu)) == ("cpu", [10, 40])
        on_cpu.clear()
        decode_batch([small, large, progressive])
        assert (run.device, sorted(on_cpu)) == (card.name, [10, 40])
        on_cpu.clear()
        decode(small, to="cupy")
        assert not on_cpu
    with sf.using(device="auto", threads=decoding.CORES) as run:
        decode_batch([large] * decoding.CORES)
        assert run.device == "cpu"


def test_same_pixels_in_a_small_budget(no_fallback):
    data = samples.pillow(300, 400, quality=60)
    with sf.using(memory="400KiB") as run:
        assert_same(decode(data), expected(data))
    assert 0 < run.peak_bytes <= 400 * 1024


def test_the_cpu_says_what_it_needs():
    data = samples.pillow(600, 800, progressive=True)
    with sf.using(device="cpu", memory="1MiB"), pytest.raises(sf.OutOfMemoryError, match=r"needs 1\.\d+ MiB.*memory="):
        decode(data)
    with sf.using(device="cpu", memory="2MiB", threads=4) as run:
        assert len(decode_batch([data] * 4)) == 4
    assert run.pieces == 4


@pytest.mark.parametrize(("mode", "orientation"), [("RGB", 1), ("RGB", 3), ("RGB", 6), ("CMYK", 1), ("CMYK", 6)])
def test_the_cpu_counts_its_temporaries(mode, orientation):
    data = samples.oriented(samples.pillow(400, 600, mode), orientation)
    with sf.using(device="cpu") as run:
        decode(data)
        tracemalloc.start()
        picture = decode(data)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak - picture.nbytes <= run.peak_bytes
    assert (run.peak_bytes < picture.nbytes / 4) == (mode == "RGB" and orientation < 5)


def test_a_picture_too_large_for_simplejpeg(monkeypatch):
    monkeypatch.setattr(cpu, "_LARGEST_BUFFER", 100)
    data = write(20, 30)
    with sf.using(device="cpu"):
        assert_same(decode(data), expected(data))
        with pytest.raises(sf.InputError, match="premature end"):
            decode(data[:-40] + samples.EOI)


def test_a_result_that_cannot_fit_is_refused(monkeypatch):
    data = samples.pillow(400, 600)
    monkeypatch.setattr("surefoot.runtime.host.free_bytes", lambda enough=0: 2**20)
    with sf.using(device="cpu"), pytest.raises(sf.OutOfMemoryError, match="fewer files"):
        decode_batch([data] * 2)
