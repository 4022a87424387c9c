"""Against Pillow, as writer and as reader."""

import io
import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, PngImagePlugin, TiffImagePlugin

from surefoot.io import exif, metadata
from tests.io.test_images import noise, png

ICC = bytes(16) + b"RGB " + bytes(range(256))
XMP = "<x:xmpmeta>café</x:xmpmeta>".encode()
TAKEN = {36867: "2024:05:06 07:08:09", 33434: TiffImagePlugin.IFDRational(1, 250)}
PLACE = {1: "N", 2: (48.0, 51.0, 30.0)}


def camera():
    tags = Image.Exif()
    tags.update({274: 6, 271: "Maker", ExifTags.IFD.Exif: dict(TAKEN), ExifTags.IFD.GPSInfo: dict(PLACE)})
    return tags


def save(target, kind, **options):
    """A picture with every kind of metadata."""
    tags, text = camera(), PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", XMP.decode(), zip=True)
    if kind == "TIFF":
        tags[700] = XMP
    everything = {"exif": tags.tobytes(), "icc_profile": ICC, "xmp": XMP, "pnginfo": text, "dpi": (300, 150)}
    Image.fromarray(noise(channels=3)).save(target, kind, **everything | options)
    return target


def parsed(block):
    tags = Image.Exif()
    tags.load(block)
    return tags


def assert_from_camera(block):
    tags = parsed(block)
    assert (tags[274], tags[271]) == (6, "Maker")
    assert (tags.get_ifd(ExifTags.IFD.Exif), tags.get_ifd(ExifTags.IFD.GPSInfo)) == (TAKEN, PLACE)
    assert not {256, 273, 700, 34675} & set(tags)


def read(file):
    file.seek(0)
    return metadata.read(file)


def with_chunk(kind, data, checksum=None):
    """After the pixels, where readers that stop early miss it."""
    plain = png(1, 1, 8, 0, b"\0\0")
    chunk = struct.pack(">I", len(data)) + kind + data + struct.pack(">I", checksum or zlib.crc32(kind + data))
    return io.BytesIO(plain[:-12] + chunk + plain[-12:])


@pytest.mark.parametrize(("kind", "options"), [("PNG", {}), ("TIFF", {}), ("TIFF", {"big_tiff": True})])
def test_everything(kind, options):
    found = read(save(io.BytesIO(), kind, **options))
    assert_from_camera(found.exif)
    assert (found.icc, found.xmp, found.pixel_bytes, found.damaged) == (ICC, XMP, 24 * 37 * 3, [])
    assert found.dpi == pytest.approx((300, 150), abs=0.02)


def test_bmp():
    assert read(save(io.BytesIO(), "BMP")).dpi == pytest.approx((300, 150), abs=0.02)


@pytest.mark.parametrize("big", [False, True])
def test_a_big_endian_tiff_in_centimetres(big):
    options = {"resolution": (100, 50), "resolutionunit": "centimeter", "extratags": [(274, "H", 1, 8)]}
    tifffile.imwrite(file := io.BytesIO(), noise(), byteorder=">", bigtiff=big, **options)
    found = read(file)
    assert found.dpi == (254, 127)
    assert dict(parsed(found.exif)) == {274: 8, 282: 100, 283: 50, 296: 3, 305: "tifffile.py"}


def test_a_plain_tiff_has_none():
    tifffile.imwrite(file := io.BytesIO(), noise(), software=False)
    assert read(file) == metadata.Metadata(24 * 37)


def test_a_pointer_to_nowhere_costs_only_what_it_pointed_to():
    data = save(io.BytesIO(), "TIFF").getvalue()
    before, entry, after = data.partition(struct.pack("<HHI", ExifTags.IFD.Exif, 4, 1))
    found = read(io.BytesIO(before + entry + b"\xff" * 4 + after[4:]))
    assert found.damaged == ["EXIF"]
    assert (parsed(found.exif)[274], parsed(found.exif).get_ifd(ExifTags.IFD.GPSInfo)) == (6, PLACE)


def test_exif_as_gimp_writes_it():
    block = camera().tobytes()
    text = f"\nexif\n{len(block):8}\n{block.hex(chr(10), 36)}\n".encode()
    assert_from_camera(read(with_chunk(b"zTXt", b"Raw profile type exif\0\0" + zlib.compress(text))).exif)


@pytest.mark.parametrize(
    ("kind", "data", "checksum", "name"),
    [
        (b"eXIf", camera().tobytes(), 1, "EXIF"),
        (b"eXIf", b"nonsense", None, "EXIF"),
        (b"iCCP", b"name\0\0" + zlib.compress(ICC)[:-9], None, "ICC profile"),
        (b"iTXt", b"XML:com.adobe.xmp\0", None, "XMP"),
        (b"pHYs", b"\1", None, "resolution"),
    ],
    ids=range(5),
)
def test_a_damaged_chunk_is_named(kind, data, checksum, name):
    assert read(with_chunk(kind, data, checksum)) == metadata.Metadata(1, damaged=[name])


def test_no_damage_makes_extraction_fail():
    block, random = np.frombuffer(camera().tobytes()[6:], np.uint8), np.random.default_rng(0)
    for _ in range(1000):
        damaged = block[: random.integers(1, 2 * block.size)].copy()
        damaged[random.integers(damaged.size, size=3)] = random.integers(256, size=3)
        copy = exif.extract(io.BytesIO(damaged), exif.PICTURE_TAGS)[0]
        assert copy is None or exif.extract(io.BytesIO(copy), exif.PICTURE_TAGS) == (copy, True)
