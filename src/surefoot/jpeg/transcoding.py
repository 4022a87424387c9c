"""One file made into a JPEG: its pixels as they are stored, and the metadata that still holds for them."""

import io
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from surefoot.io import exif, images, metadata
from surefoot.io.metadata import Metadata
from surefoot.io.paths import reading
from surefoot.jpeg import decoding, encoding
from surefoot.jpeg.recipes import SUBSAMPLINGS
from surefoot.runtime import checks
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.errors import InputError

# NVIDIA's sample names the layout of its buffer. Only "yuv" changes the result, so the others all take the same way.
FORMATS = ("yuv", "rgb", "bgr", "rgbi", "bgri")

# A segment holds 65,533 bytes, less the name of its kind. A profile may take 255 segments.
_MOST_EXIF_BYTES, _MOST_XMP_BYTES, _MOST_ICC_BYTES = 65_527, 65_504, 255 * 65_519
_MOST_16_BITS = 2**16 - 1  # JPEG's field for a restart interval, and JFIF's for a resolution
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
    value_range: tuple[float, float] | None

    def __post_init__(self) -> None:
        checks.integer("--quality", self.quality, 1, 100)
        checks.choice("--subsampling", self.subsampling, SUBSAMPLINGS)
        checks.choice("-fmt", self.format, FORMATS)
        checks.integer("--restart-interval", self.restart_interval, 0, _MOST_16_BITS)
        if self.value_range and not 0 < self.value_range[1] - self.value_range[0] < math.inf:
            low, high = self.value_range
            raise InputError(f"--value-range is {low:g} {high:g}: give the value for black, then a higher for white")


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
    if not options.drop_alpha and _has_transparency(pixels, source.metadata):
        raise InputError("it has transparent pixels, which JPEG cannot hold: pass --drop-alpha to make them opaque")
    return pixels if pixels.ndim == 2 else pixels[..., 0] if pixels.shape[2] == 2 else pixels[..., :3]


def decode(source: Source, options: Options, *, to: str) -> Array:
    assert source.jpeg is not None
    mode = "ycbcr" if _stays_ycbcr(source, options) else None
    return decoding.decode(source.jpeg, mode=mode, orient=False, to=to)


def encode(source: Source, pixels: Array, options: Options) -> tuple[bytes, list[str]]:
    """The file's content, and a warning for each piece of metadata that it lacks."""
    kept, lost = _carried(source.metadata, grey=pixels.ndim == 2 or options.subsampling == "400")
    data = encoding.encode(
        pixels,
        quality=options.quality,
        subsampling=options.subsampling,
        optimize=options.optimize,
        progressive=options.progressive,
        restart_interval=options.restart_interval,
        colors="ycbcr" if _stays_ycbcr(source, options) else "rgb",
        value_range=_value_range(pixels, source.metadata.bits, options),
        **kept,
    )
    return data, lost


def _stays_ycbcr(source: Source, options: Options) -> bool:
    return source.ycbcr and options.format == "yuv"


def _has_transparency(pixels: HostArray, found: Metadata) -> bool:
    if pixels.shape[2:] in ((2,), (4,)):
        return not pixels[..., -1].min() >= (1 if pixels.dtype.kind == "f" else _highest(pixels.dtype, found.bits))
    return found.transparent is not None and found.transparent in pixels


def _highest(dtype: np.dtype, bits: int | None) -> int:
    return 2**bits - 1 if bits else np.iinfo(dtype).max


def _value_range(pixels: Array, bits: int | None, options: Options) -> tuple[float, float] | None:
    """The range that was given is for deep images: it would turn the 8-bit ones of a mixed folder black."""
    dtype = pixels.dtype
    if dtype == np.uint8:
        return (0, _highest(dtype, bits)) if bits else None
    if options.value_range:
        return options.value_range
    if bits and dtype.kind == "u":
        samples, example = f"{bits}-bit", f"0 {_highest(dtype, bits)}"
    else:
        low, high = np.fmin.reduce(pixels, None), np.fmax.reduce(pixels, None)  # These pass over NaN.
        samples = f"{dtype} from {low:g} to {high:g}"
        example = (
            "0 65535"
            if dtype == np.uint16
            else f"{low:g} {high:g}"
            if 0 < float(high) - float(low) < math.inf
            else "0 1"
        )
    raise InputError(
        f"its samples are {samples}, and JPEG is written with 8 bits: "
        f"pass the values for black and white, as in --value-range {example}"
    )


def _carried(found: Metadata, *, grey: bool) -> tuple[dict[str, Any], list[str]]:
    lost = [f"damaged {name} is left out" for name in found.damaged]
    block, icc, xmp, dpi = found.exif, found.icc, found.xmp, found.dpi
    if block and len(block) > _MOST_EXIF_BYTES:
        block = exif.extract(io.BytesIO(block), exif.PICTURE_TAGS)[0]
        kept = "its thumbnail and maker's notes are left out"
        if block and len(block) > _MOST_EXIF_BYTES:
            block, kept = exif.extract(io.BytesIO(block), [exif.ORIENTATION])[0], "only the orientation is kept"
        lost.append(f"its EXIF is too long for JPEG, so {kept}")
    if xmp and len(xmp) > _MOST_XMP_BYTES:
        xmp = None
        lost.append("its XMP is too long for JPEG, and is left out")
    if icc and len(icc) > _MOST_ICC_BYTES:
        icc = None
        lost.append("its ICC profile is too long for JPEG, and is left out")
    if icc and icc[_ICC_SPACE] != (b"GRAY" if grey else b"RGB "):
        icc = None
        lost.append(f"its ICC profile does not describe the {'grey' if grey else 'RGB'} result, and is left out")
    if dpi and not all(1 <= round(each) <= _MOST_16_BITS for each in dpi):
        lost.append(f"its resolution, {dpi[0]:,.0f} dpi, is beyond JPEG's header, and is left out of it")
        dpi = None
    return {"exif": block or None, "icc": icc or None, "xmp": xmp or None, "dpi": dpi and tuple(map(round, dpi))}, lost
