"""One file made into a JPEG: its pixels as they are stored, and the metadata that still holds for them."""

import io
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from surefoot.io import exif, images, metadata, ranges
from surefoot.io.metadata import Metadata
from surefoot.io.paths import reading
from surefoot.io.ranges import Range
from surefoot.jpeg import decoding, encoding, headers
from surefoot.jpeg.recipes import SUBSAMPLINGS
from surefoot.runtime import checks
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.errors import InputError

# NVIDIA's sample names the layout of its buffer. Only "yuv" changes the result, so the others all take the same way.
FORMATS = ("yuv", "rgb", "bgr", "rgbi", "bgri")

_ICC_SPACE = slice(16, 20)  # in a profile's header


@dataclass(frozen=True)
class Options:
    """The command's own options. Messages name them as they are typed."""

    quality: int
    subsampling: str
    format: str
    optimize: bool
    progressive: bool
    restart_interval: int
    drop_alpha: bool
    value_range: Range | None

    def __post_init__(self) -> None:
        checks.integer("--quality", self.quality, 1, 100)
        checks.choice("--subsampling", self.subsampling, SUBSAMPLINGS)
        checks.choice("-fmt", self.format, FORMATS)
        checks.integer("--restart-interval", self.restart_interval, 0, encoding.LONGEST_INTERVAL)
        ranges.check(self.value_range)


class Source(NamedTuple):
    """A file that has been looked at, but not decoded."""

    path: Path
    metadata: Metadata
    jpeg: bytes | None = None  # its content, if it is a JPEG
    ycbcr: bool = False  # whether it holds 8-bit YCbCr


def examine(path: Path) -> Source:
    with reading(path) as file:
        if not images.signature(file).startswith(b"\xff\xd8"):
            return Source(path, metadata.read(file))
        data = file.read()
    info = decoding.info(data)
    pixel_bytes = info.width * info.height * (1 if info.colors == "grey" else 3) * math.ceil(info.precision / 8)
    bits = None if info.precision == 8 else info.precision
    block = info.exif and info.exif.removeprefix(exif.PREFIX)  # Some programs write the prefix twice.
    found = Metadata(pixel_bytes, bits, block, info.icc, info.xmp, info.dpi)
    if block and not block.startswith(exif.SIGNATURES):
        found.exif, found.damaged = None, ["EXIF"]
    return Source(path, found, data, info.colors == "ycbcr" and not bits)


def read(source: Source, options: Options) -> HostArray:
    """The pixels of a file that is no JPEG, which need no device."""
    pixels = images.read_image(source.path)
    if source.metadata.premultiplied and _has_transparency(pixels, source.metadata):
        raise InputError(
            "its colours are premultiplied by alpha, so transparent pixels would come out dark: "
            "export it on a background, or as PNG"
        )
    if not options.drop_alpha and _has_transparency(pixels, source.metadata):
        raise InputError("it has transparent pixels, which JPEG cannot hold: pass --drop-alpha to make them opaque")
    return pixels if pixels.ndim == 2 else pixels[..., 0] if pixels.shape[2] == 2 else pixels[..., :3]


def decode(source: Source, options: Options, *, to: str) -> Array:
    assert source.jpeg is not None
    mode = "ycbcr" if _stays_ycbcr(source, options) else None
    # Deep samples are measured on the host.
    return decoding.decode(source.jpeg, mode=mode, orient=False, to="numpy" if source.metadata.bits else to)


def encode(source: Source, pixels: Array, options: Options) -> tuple[bytes, list[str]]:
    """The file's content, and a warning for each thing that it lacks."""
    kept, lost = _carried(source.metadata, grey=pixels.ndim == 2 or options.subsampling == "400")
    value_range, faint = ranges.choose(pixels, source.metadata.bits, options.value_range, "JPEG holds 0 to 255")
    data = encoding.encode(
        pixels,
        quality=options.quality,
        subsampling=options.subsampling,
        optimize=options.optimize,
        progressive=options.progressive,
        restart_interval=options.restart_interval,
        colors="ycbcr" if _stays_ycbcr(source, options) else "rgb",
        value_range=value_range,
        **kept,
    )
    return data, faint + lost


def _stays_ycbcr(source: Source, options: Options) -> bool:
    return source.ycbcr and options.format == "yuv"


def _has_transparency(pixels: HostArray, found: Metadata) -> bool:
    if pixels.shape[2:] in ((2,), (4,)):
        return not pixels[..., -1].min() >= (
            1 if pixels.dtype.kind == "f" else ranges.highest(pixels.dtype, found.bits)
        )
    return found.transparent is not None and found.transparent in pixels


def _carried(found: Metadata, *, grey: bool) -> tuple[dict[str, Any], list[str]]:
    lost = [f"damaged {name} is left out" for name in found.damaged]
    block, icc, xmp, dpi = found.exif, found.icc, found.xmp, found.dpi
    if block and len(block) > headers.MOST_EXIF_BYTES:
        block = exif.extract(io.BytesIO(block), exif.PICTURE_TAGS)[0]
        kept = "its thumbnail and maker's notes are left out"
        if block and len(block) > headers.MOST_EXIF_BYTES:
            block, kept = exif.extract(io.BytesIO(block), [exif.ORIENTATION])[0], "only the orientation is kept"
        lost.append(f"its EXIF is too long for JPEG, so {kept}")
    if xmp and len(xmp) > headers.MOST_XMP_BYTES:
        xmp = None
        lost.append("its XMP is too long for JPEG, and is left out")
    if icc and len(icc) > headers.MOST_ICC_BYTES:
        icc = None
        lost.append("its ICC profile is too long for JPEG, and is left out")
    if icc and icc[_ICC_SPACE] != (b"GRAY" if grey else b"RGB "):
        icc = None
        lost.append(f"its ICC profile does not describe the {'grey' if grey else 'RGB'} result, and is left out")
    if dpi and not all(1 <= round(each) <= headers.MOST_DPI for each in dpi):
        lost.append(f"its resolution, {dpi[0]:,.0f} dpi, is beyond JPEG's header, and is left out of it")
        dpi = None
    return {"exif": block or None, "icc": icc or None, "xmp": xmp or None, "dpi": dpi and tuple(map(round, dpi))}, lost
