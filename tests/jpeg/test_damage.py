"""Damaged files are refused, quirky ones decode, and every device gives the same verdict."""

import shutil
import subprocess

import imagecodecs
import numpy as np
import pytest
import simplejpeg

import surefoot as sf
from surefoot.jpeg import parsing
from surefoot.jpeg._cpu import verifying
from surefoot.jpeg.decoding import decode
from tests.jpeg import samples
from tests.jpeg.oracles import scene
from tests.jpeg.samples import (
    APP2,
    COM,
    DHT,
    DQT,
    EOI,
    SOF0,
    SOS,
    assert_same,
    expected,
    find,
    first_scan,
    patched,
    segment,
    with_segments,
    write,
)

PLAIN = write(40, 56)
SEQUENTIAL = {
    "plain": PLAIN,
    "restarts": write(40, 56, restart=2, optimize=True),
    "grey": write(40, 56, "11"),
    "scans": write(40, 56, scans=[[0], [1], [2]]),
    "cmyk": write(24, 32, "11 11 11 11"),
    "12-bit": write(40, 56, bits=12),
    "410": write(40, 56, "42 11 11"),
    "odd 12-bit": write(40, 56, "22 21 12", bits=12, restart=3),
}
FILES = SEQUENTIAL | {
    "progressive": samples.pillow(40, 56, progressive=True),
    "lossless": samples.lossless(scene(20, 30).astype(np.uint16) * 16, 12),
}


def inserted(data, at, extra):
    return data[:at] + extra + data[at:]


def outcome(data):
    try:
        return decode(data)
    except sf.InputError as error:
        return str(error)


@pytest.mark.parametrize("kind", FILES)
def test_truncated(device, kind):
    data = FILES[kind]
    for size in (2, 3, 30, first_scan(data) - 1, first_scan(data), len(data) - 40, len(data) - 2, len(data) - 1):
        with pytest.raises(sf.InputError, match="truncated"):
            decode(data[:size])


@pytest.mark.parametrize("kind", FILES)
def test_corrupt_scans(device, kind):
    data = FILES[kind]
    start = data.rindex(bytes([0xFF, SOS])) + 14
    middle = (start + len(data)) // 2
    middle += data[middle - 1] == 0xFF
    for damaged in (
        data[:middle] + EOI,
        data[:-4] + EOI,
        data[: start + 4] + data[middle + 4 :],
        inserted(data, middle, b"\xff\xd5"),
        inserted(data, middle, b"\x5a" * 900),
        inserted(data, -2, b"\x5a" * 40),
        data[:middle] + bytes(20_000) + EOI,
    ):
        with pytest.raises(sf.InputError, match="damaged"):
            decode(damaged)


@pytest.mark.parametrize("kind", ["restarts", "odd 12-bit"])
def test_wrong_restart_markers(device, kind):
    for marker in (b"", b"\xff\xd2", b"\xff\xd1\xff\xd1"):
        with pytest.raises(sf.InputError, match="damaged"):
            decode(FILES[kind].replace(b"\xff\xd1", marker))


def test_a_lost_scan_is_not_taken_for_stray_bytes(device):
    data = FILES["progressive"]
    at = data.rindex(bytes([0xFF, SOS]))
    with pytest.raises(sf.InputError, match="a scan is missing"):
        decode(data[:at] + b"\0" + data[at + 1 :])
    assert_same(decode(data[:at] + EOI), expected(data[:at] + EOI))


def test_a_progression_must_bring_every_coefficient(device):
    data = FILES["progressive"]
    cuts = [data[:at] + EOI for at in range(len(data)) if data.startswith(bytes([0xFF, SOS]), at)][1:]
    assert len(cuts) == 9
    for cut in cuts[:4]:
        with pytest.raises(sf.InputError, match=r"has no scan|none has coefficient"):
            decode(cut)
    for cut in cuts[4:]:  # libjpeg's last five scans only refine.
        assert_same(decode(cut), expected(cut))


FAULTS = {
    "no scan": (PLAIN[: find(PLAIN, SOS)] + EOI, "before its first scan"),
    "no frame": (samples.without(PLAIN, SOF0), "0 frame headers"),
    "two frames": (with_segments(PLAIN, PLAIN[find(PLAIN, SOF0) : find(PLAIN, DHT)]), "2 frame headers"),
    "two starts": (with_segments(PLAIN, samples.SOI), "FF D8 has no place"),
    "unknown marker": (with_segments(PLAIN, segment(0x4F, b"")), "FF 4F has no place"),
    "hierarchical": (patched(PLAIN, SOF0, -3, [0xC5]), "hierarchical"),
    "no height": (patched(PLAIN, SOF0, 1, [0, 0]), "56 x 0 pixels"),
    "too wide": (patched(PLAIN, SOF0, 3, [255, 255]), "1 to 65,500"),
    "precision": (patched(PLAIN, SOF0, 0, [9]), "9 bits"),
    "no sampling": (patched(PLAIN, SOF0, 7, [0x20]), "2x0"),
    "fractional sampling": (write(9, 9, "31 21 11"), "whole ratios"),
    "large MCU": (write(9, 9, "22 22 22"), "12 blocks"),
    "two components": (write(9, 9, "11 11"), "2 components"),
    "unknown component": (patched(PLAIN, SOS, 1, [9]), r"\[9, 2, 3\]"),
    "component without a scan": (write(40, 56, scans=[[0], [2]]), "component 2 of 3 has no scan"),
    "scan repeated": (PLAIN[:-2] + PLAIN[find(PLAIN, SOS) :], "damaged"),
    "no quantisation": (samples.without(PLAIN, DQT), "Quantization table"),
    "quantisation slot": (patched(PLAIN, DQT, 0, [4]), "quantisation table 4"),
    "Huffman slot": (patched(PLAIN, DHT, 0, [0x20]), "Huffman table 0x20"),
    "no such Huffman table": (patched(PLAIN, SOS, 2, [0x22]), "Huffman table"),
    "too many codes": (patched(PLAIN, DHT, 1, [1, 0]), "Huffman table"),
    "code of all ones": (patched(PLAIN, DHT, 8, [2, 0]), "Huffman table"),
    "DC of 16 bits": (patched(PLAIN, DHT, 28, [16]), "Huffman table"),
    "restart length": (with_segments(PLAIN, segment(samples.DRI, b"\0")), "restart interval"),
    "conditioning": (with_segments(PLAIN, segment(0xCC, b"\0\1")), "arithmetic"),
    "bad table at the end": (inserted(PLAIN, -2, segment(DHT, b"\0")), "Huffman table"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_faults_in_headers(device, fault):
    data, message = FAULTS[fault]
    with pytest.raises(sf.InputError, match=message):
        decode(data)


QUIRKS = {
    "stray bytes": lambda data: inserted(inserted(data, data.index(b"\xff\xda"), b"\0\xff\0abc"), 2, b"\0\0"),
    "fill": lambda data: inserted(inserted(data, -2, b"\xff\xff"), find(data, SOS), b"\xff" * 3),
    "bytes after the end": lambda data: data + b"\0\xff\xd8\xff\xda" + data,
    "zeros before the end": lambda data: inserted(data, -2, bytes(100)),
    "restart before the end": lambda data: inserted(data, -2, b"\xff\xd3"),
    "comment before the end": lambda data: inserted(data, -2, segment(COM, b"\xff\xd9") + b"stray"),
    "thumbnail": lambda data: with_segments(data, segment(samples.APP1, b"Exif\0\0" + write(8, 8))),
    "empty segment": lambda data: with_segments(data, b"\xff\xe5\0\0"),
    "JFIF 2": lambda data: with_segments(data, samples.jfif(version=2)),
    "broken profile": lambda data: with_segments(data, segment(APP2, b"ICC_PROFILE\0\5\2abc")),
}


@pytest.mark.parametrize("quirk", QUIRKS)
def test_quirks(device, quirk, capfd):
    for kind in ("plain", "scans", "odd 12-bit", "progressive"):
        assert_same(decode(QUIRKS[quirk](FILES[kind])), expected(FILES[kind], bits=12 if "12" in kind else 8), kind)
    assert capfd.readouterr().err == ""


def test_quirks_of_sequential_files(device):
    for data in (samples.without(PLAIN, DHT), patched(PLAIN, SOS, 7, [0, 0, 0]), write(40, 56, ids=[0, 0, 0])):
        assert_same(decode(data), expected(PLAIN))


@pytest.mark.skipif(not shutil.which("jpegtran"), reason="libjpeg-turbo's programs are not installed")
@pytest.mark.parametrize("kind", ["plain", "410"])
@pytest.mark.parametrize("coding", ["-progressive", "-arithmetic"])
def test_damage_in_rarer_codings(kind, coding):
    command = ["jpegtran", coding, "-restart", "1B"]
    data = subprocess.run(command, input=FILES[kind], capture_output=True, check=True).stdout
    assert_same(decode(data), expected(FILES[kind]))
    for damaged in (data[:-30], data[: first_scan(data) + 10] + EOI, data.replace(b"\xff\xd1", b"\xff\xd4")):
        with pytest.raises(sf.InputError):
            decode(damaged)


@pytest.mark.parametrize("kind", SEQUENTIAL)
def test_fuzzed_files_fare_as_on_the_cpu(gpu, kind, request):
    data, count = FILES[kind], 1000 if request.config.getoption("--exhaustive") else 50
    for number, mutant in enumerate(
        [*samples.mutations(data, count, 1), *samples.mutations(data, count, 2, start=first_scan(data))]
    ):
        with sf.using(device="cpu"):
            wanted = outcome(mutant)
        np.testing.assert_array_equal(outcome(mutant), wanted, err_msg=f"mutant {number}", strict=True)


@pytest.mark.parametrize("kind", FILES)
def test_fuzzed_files_raise_only_input_errors(kind, capfd):
    with sf.using(device="cpu"):
        refused = [isinstance(outcome(mutant), str) for mutant in samples.mutations(FILES[kind], 150, 3)]
    assert 0 < sum(refused) < len(refused)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "data",
    [PLAIN, FILES["restarts"], FILES["progressive"], samples.pillow(40, 56, progressive=True, restart_marker_blocks=5)],
    ids=["plain", "restarts", "progressive", "progressive with restarts"],
)
def test_our_check_finds_what_libjpeg_warns_of(data):
    jpeg = parsing.parse(data)
    verifying.verify(jpeg, list(jpeg.headers()))
    compared = 0
    for mutant in samples.mutations(data, 400, 4, start=first_scan(data)):
        try:
            imagecodecs.jpeg8_decode(mutant)
            jpeg = parsing.parse(mutant)
            scans = list(jpeg.headers())
        except (imagecodecs.Jpeg8Error, sf.InputError):
            continue
        try:
            simplejpeg.decode_jpeg(mutant)
        except ValueError as error:
            if "extraneous" in str(error) and jpeg.process.order == "progressive":
                continue  # They may lie between segments, where they do no harm.
            compared += 1
            with pytest.raises(sf.InputError):
                verifying.verify(jpeg, scans)
    assert compared > 50
