"""Headers and metadata."""

import struct
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image

import surefoot as sf
from surefoot.jpeg import decoding, parsing, segments, tables
from surefoot.jpeg.frames import Frame
from tests.jpeg import samples
from tests.jpeg.samples import APP1, APP2, COM, DHT, DQT, EOI, SOF0, SOS, adobe, jfif, segment, with_segments, write

PLAIN = write(20, 30)


def test_frame_and_scan():
    data = write(20, 30, "21 11 11", restart=3)
    jpeg = parsing.parse(data)
    assert jpeg.frame == Frame(30, 20, ((2, 1), (1, 1), (1, 1)), "ycbcr", 8)
    members, interval, start = jpeg.first_scan
    assert (interval, start) == (3, samples.first_scan(data))
    assert members[2] == (2, tables.STANDARD[0][1], tables.STANDARD[1][1], tuple(tables.quantisation(80)[1]))
    assert jpeg.scan_after(len(data) - 2, jpeg.first_scan) is None


def test_data_is_the_users_memory():
    data = np.frombuffer(PLAIN, np.uint8).copy()
    held = parsing.parse(data).data
    assert np.shares_memory(held, data)
    assert not held.flags.writeable


def test_entropy_data_is_not_read(monkeypatch):
    monkeypatch.delattr(segments, "end_of_scan")
    assert parsing.parse(PLAIN[: samples.first_scan(PLAIN)] + b"\xff" * 100).for_gpu


def test_each_scan_has_its_own_tables():
    jpeg = parsing.parse(write(20, 30, scans=[[0], [1], [2]], optimize=True))
    first, scans = jpeg.first_scan, [jpeg.first_scan]
    while scan := jpeg.scan_after(segments.end_of_scan(jpeg.view, scans[-1].start), scans[-1]):
        scans.append(scan)
    assert [[member.component for member in scan.members] for scan in scans] == [[0], [1], [2]]
    assert scans[1].members[0].ac != scans[2].members[0].ac
    assert jpeg.first_scan == first


@pytest.mark.parametrize("tail", [b"\xff\xd0abc" + EOI, b"\xff\xff\0abc" + EOI, b"\xff\xd8", b"\xff", b"\xff\xfe\0"])
def test_odd_ends_of_scans_are_left_to_the_cpu(tail):
    jpeg = parsing.parse(PLAIN[:-2] + tail)
    with pytest.raises(sf.InputError):
        jpeg.scan_after(len(PLAIN) - 2, jpeg.first_scan)


@pytest.mark.parametrize(
    ("sampling", "notes", "ids", "colors"),
    [
        ("22", b"", None, "grey"),
        ("11 11 11", b"", b"xyz", "ycbcr"),
        ("11 11 11", b"", b"RGB", "rgb"),
        ("11 11 11", jfif(), b"RGB", "ycbcr"),
        ("11 11 11", adobe(0), None, "rgb"),
        ("11 11 11", adobe(1), b"RGB", "ycbcr"),
        ("11 11 11", adobe(7), None, "ycbcr"),
        ("11 11 11", jfif() + adobe(0), None, "ycbcr"),
        ("11 11 11", adobe(1) + adobe(0), None, "rgb"),
        ("11 11 11 11", b"", None, "cmyk"),
        ("11 11 11 11", adobe(0), None, "cmyk"),
        ("11 11 11 11", adobe(1), None, "ycck"),
        ("11 11 11 11", adobe(2), None, "ycck"),
    ],
)
def test_colors_are_guessed_as_by_libjpeg(sampling, notes, ids, colors):
    data = write(9, 9, sampling, notes=notes, ids=ids)
    assert decoding.info(data).colors == colors
    with sf.using(device="cpu"):
        samples.assert_same(decoding.decode(data), samples.expected(data))


def test_files_for_the_gpu():
    taken = [write(9, 9, bits=12), write(9, 9, "22 21 12"), samples.without(PLAIN, DHT)]
    assert all(parsing.parse(data).for_gpu for data in taken)
    left = [samples.pillow(9, 9, progressive=True), samples.lossless(np.eye(9, dtype=np.uint8), 8)]
    left += [write(9, 9, ids=[1, 1, 1]), samples.without(PLAIN, DQT), samples.patched(PLAIN, DHT, 1, [1, 0])]
    assert not any(parsing.parse(data).for_gpu for data in left)


@pytest.mark.parametrize(
    ("sampling", "name"),
    {
        "22": "400",
        "11 11 11": "444",
        "21 21 21": "444",
        "22 12 12": "422",
        "12 11 11": "440",
        "42 11 11": "410",
        "22 11 11 22": "420",
        "22 11 11 11": None,
        "22 21 12": None,
        "11 22 22": None,
        "31 11 11": None,
    }.items(),
)
def test_names_of_subsamplings(sampling, name):
    assert decoding.info(write(9, 9, sampling)).subsampling == name


def test_info_needs_only_the_headers():
    exif, icc, xmp = samples.tiff(6), np.random.default_rng(0).bytes(150_000).replace(b"\xff", b"0"), b"<x/>"
    data = samples.pillow(200, 300, progressive=True, exif=b"Exif\0\0" + exif, icc_profile=icc, dpi=(300, 150))
    data = with_segments(data, segment(APP1, b"http://ns.adobe.com/xap/1.0/\0" + xmp))
    found = decoding.info(data[: samples.first_scan(data)])
    assert found == decoding.Info(300, 200, "ycbcr", 8, "420", True, 6, exif, icc, xmp, (300, 150))
    assert decoding.info(PLAIN) == decoding.Info(30, 20, "ycbcr", 8, "420", False, 1, None, None, None, None)


@pytest.mark.parametrize(
    ("chunks", "profile"),
    [([b"\2\2b", b"\1\2a"], b"ab"), ([b"\1\2a"], None), ([b"\1\2a", b"\1\2b"], None), ([b"\1"], None), ([b""], None)],
)
def test_icc_chunks(chunks, profile):
    data = with_segments(PLAIN, *(segment(APP2, b"ICC_PROFILE\0" + chunk) for chunk in chunks))
    assert decoding.info(data).icc == profile


def test_dpi():
    assert decoding.info(with_segments(PLAIN, jfif(unit=2, density=(100, 50)))).dpi == (254, 127)
    exif = Image.Exif()
    exif.update({0x11A: 240, 0x11B: 120.5, 0x128: 2})
    assert decoding.info(with_segments(PLAIN, jfif(), segment(APP1, exif.tobytes()))).dpi == (240, 120.5)


def orientation_in(tiff):
    return decoding.info(with_segments(PLAIN, segment(APP1, b"Exif\0\0" + tiff))).orientation


@pytest.mark.parametrize("order", "<>")
def test_orientation(order):
    assert [orientation_in(samples.tiff(value, order)) for value in range(10)] == [1, *range(1, 9), 1]


def test_bad_exif_means_upright():
    tiff = samples.tiff(6)
    assert {orientation_in(tiff[:size]) for size in range(len(tiff) - 4)} == {1}
    assert orientation_in(tiff[:4] + struct.pack(">I", 2**32 - 1) + tiff[8:]) == 1
    assert {orientation_in(mutant) for mutant in samples.mutations(tiff, 500, 0, start=0)} <= set(range(1, 9))


def test_limits_on_segments_and_scans():
    with pytest.raises(sf.InputError, match="over 20,000 segments"):
        parsing.parse(with_segments(PLAIN, segment(COM, b"") * parsing.MOST_SEGMENTS))
    data = samples.pillow(8, 8, "L", progressive=True)
    with pytest.raises(sf.InputError, match="over 500 scans"):
        decoding.decode(data[:-2] + data[data.rindex(bytes([0xFF, SOS])) : -2] * parsing.MOST_SCANS + EOI)


@pytest.mark.parametrize("marker", [0xC0, 0xC2, 0xC3, 0xC9, 0xCA])
def test_a_frame_that_the_data_cannot_fill(marker):
    data = samples.patched(samples.patched(PLAIN, SOF0, 1, struct.pack(">HH", 60_000, 60_000)), SOF0, -3, [marker])
    with pytest.raises(sf.InputError, match="claims 60000 x 60000 pixels, but has only"):
        parsing.parse(data)


@pytest.mark.parametrize("progressive", [False, True])
def test_the_densest_files_are_not_refused(progressive):
    flat = np.full((800, 800), 128, np.uint8)
    with sf.using(device="cpu"):
        data = sf.jpeg.encode(flat, optimize=True, progressive=progressive)
        samples.assert_same(decoding.decode(data), flat)


def test_fuzzed_headers_raise_only_input_errors():
    data = samples.oriented(write(20, 30, restart=2, notes=jfif() + adobe(1), scans=[[0], [1, 2]]), 6)
    prefixes = [data[:size] for size in range(len(data))]
    for mutant in [*prefixes, *samples.mutations(data, 3000, 0, start=0, stop=samples.first_scan(data))]:
        with suppress(sf.InputError):
            decoding.info(mutant)
            jpeg = parsing.parse(mutant)
            if jpeg.for_gpu:
                jpeg.scan_after(segments.end_of_scan(jpeg.view, jpeg.first_scan.start), jpeg.first_scan)
            list(jpeg.headers())
