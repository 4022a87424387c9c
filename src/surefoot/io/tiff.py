"""TIFF, through tifffile, which hands out stored samples and leaves their meaning to its caller."""

import math
from itertools import islice
from typing import Any, BinaryIO

import numpy as np

from surefoot.io.paths import damaged
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
PALETTE = 3  # as a PhotometricInterpretation
MAX_PIXELS = 2**32  # 65,536 a side: some twenty times the largest camera sensors
_MAX_PAGES = 32  # An image with its thumbnails and every level of a pyramid has fewer.
_MAX_CLASSIC_BYTES = 2**32 - 2**25  # Offsets have 32 bits, and tifffile wants this margin.
_PAGE_HEADER_BYTES = 256  # at most, of those that we write
_THUMBNAIL_STRETCH = 1.2  # at most: cameras make one of 4:3 for a picture of 3:2
_MODEL_NAMES = {5: "CMYK", 6: "YCbCr", 8: "Lab", 9: "Lab", 10: "Lab"}  # by PhotometricInterpretation


def opened(file: BinaryIO) -> Any:
    import tifffile

    # These formats describe series that span several files, of which this one may hold a single frame.
    return tifffile.TiffFile(file, is_ome=False, is_mmstack=False, is_ndtiff=False)


def read(file: BinaryIO) -> HostArray:
    with opened(file) as tiff:
        page = only_image(tiff)
        pixels = page.asarray()
        return as_displayed(np.moveaxis(pixels, 0, -1) if page.axes == "SYX" else pixels, page)


def reserve(file: BinaryIO, shape: tuple[int, ...], dtype: np.dtype, tags: dict[str, Any]) -> int:
    """Write an image or a stack of zeros, whose last axis is channels. Returns where its pixels start, in C order."""
    import tifffile

    big = math.prod(shape) * dtype.itemsize + math.prod(shape[:-3]) * _PAGE_HEADER_BYTES > _MAX_CLASSIC_BYTES
    stored = shape[:-1] if shape[-1] == 1 else shape
    tags = _tags(shape[-1]) | tags
    place = tifffile.imwrite(file, shape=stored, dtype=dtype, bigtiff=big, returnoffset=True, **tags)
    assert place is not None
    return place[0]


def _tags(channels: int) -> dict[str, Any]:
    return {
        "photometric": "rgb" if channels > 2 else "minisblack",
        "planarconfig": "contig" if channels > 1 else None,
        "extrasamples": ["unassalpha"] if channels in (2, 4) else None,
        "metadata": None,
    }


def is_thumbnail(page: Any, image: Any) -> bool:
    """Not every program marks them, so a page of at most half the width and of about the same shape counts as one."""
    across, down = page.imagewidth * image.imagelength, page.imagelength * image.imagewidth
    rounding = max(image.imagewidth, image.imagelength)  # what one of its pixels adds to either
    alike = max(across, down) <= _THUMBNAIL_STRETCH * min(across, down) + rounding
    return bool(alike and 2 * page.imagewidth <= image.imagewidth)


def count_images(tiff: Any) -> tuple[Any, int]:
    """The largest page, and the number of images that are no thumbnails."""
    pages = list(islice(tiff.pages, _MAX_PAGES))
    if not pages:
        raise damaged("the TIFF has no pages")
    full = [page for page in pages if not page.is_reduced and not page.is_mask]
    if not full:
        raise InputError("only a preview of it can be read, as in a camera's raw file; export it as a plain TIFF")
    image = max(full, key=lambda page: page.imagewidth * page.imagelength)
    count = sum(not is_thumbnail(page, image) for page in full)
    if count == 1 and (tiff.is_imagej or tiff.is_stk or tiff.is_shaped):  # These can keep a stack behind one page.
        count = max(series.size for series in tiff.series) // image.size
    # tifffile takes an ImageJ stack that was cut short for one image. A page split off one keeps its description too.
    if count == 1 and tiff.is_imagej and tiff.filehandle.size >= image.dataoffsets[0] + 2 * image.nbytes:
        count = tiff.imagej_metadata.get("images", 1)
    if count > 1 and len(pages) == _MAX_PAGES:
        count = len(tiff.pages)
    return image, max(count, image.imagedepth)


def only_image(tiff: Any) -> Any:
    image, count = count_images(tiff)
    if count > 1:
        raise InputError(f"it is a stack of {count} images; save each as a file of its own, or open it as a volume")
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    if any(tiff.filehandle.read(tiff.tiff.offsetsize)):
        raise damaged("the TIFF points to a page that is not there")
    check_page(image, tiff.filehandle.size)
    return image


def check_page(page: Any, file_bytes: int) -> None:
    from tifffile import TIFF

    if page.imagewidth * page.imagelength > MAX_PIXELS:
        raise InputError(
            f"its header claims {page.imagewidth} x {page.imagelength} pixels, over the limit of {MAX_PIXELS:,}; "
            "if it really is that large, convert it to .npy"
        )
    if page.samplesperpixel > 4:
        raise InputError(f"it has {page.samplesperpixel} channels, and an image has 1 to 4; use tifffile.imread")
    if page.dtype is None or page.dtype.kind not in "buif":
        raise InputError("its samples are not plain integers or floats; export it with 8 or 16 bits, or as float")
    if page.compression not in TIFF.DECOMPRESSORS:
        name = getattr(page.compression, "name", page.compression)
        raise InputError(f"its compression, {name}, has no decoder here; install imagecodecs, or save it uncompressed")
    # tifffile fills absent strips with zeros, and reads uncompressed ones past their end.
    strips = list(zip(page.dataoffsets, page.databytecounts, strict=True))
    whole = all(start > 0 and size > 0 and start + size <= file_bytes for start, size in strips)
    short = page.compression == 1 and 8 * sum(page.databytecounts) < page.size * np.min(page.bitspersample)
    if not page.size or not whole or short or len(strips) < math.prod(page.chunked):
        raise damaged("some of the TIFF's pixels are missing")


def as_displayed(pixels: HostArray, page: Any) -> HostArray:
    from tifffile import COMPRESSION, PHOTOMETRIC

    # tifffile takes a missing tag for min-is-white, but the cameras that leave it out mean plain intensity.
    model = page.photometric if "PhotometricInterpretation" in page.tags else PHOTOMETRIC.MINISBLACK
    if model == PALETTE and pixels.ndim == 2:
        return _palette(page.colormap)[pixels.view(np.uint8) if pixels.dtype == bool else pixels]
    plain = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB, PHOTOMETRIC.CFA)
    decoded_to_rgb = model == PHOTOMETRIC.YCBCR and page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
    if model not in plain and not decoded_to_rgb:
        name = _MODEL_NAMES.get(model, str(getattr(model, "name", model)))
        raise InputError(f"its colour model is {name}; export it as grey or RGB")
    bilevel = pixels.dtype == bool
    if bilevel:
        pixels = pixels * np.uint8(255)
    if model == PHOTOMETRIC.MINISWHITE and pixels.dtype.kind == "u":  # Other types have no value for black.
        grey = np.atleast_3d(pixels)[..., 0]
        np.subtract(255 if bilevel else 2**page.bitspersample - 1, grey, out=grey)
    return pixels


def _palette(colormap: HostArray) -> HostArray:
    """The colours, [count, 3], or the greys, [count]; as uint8 where that loses nothing."""
    colours = colormap.T
    # The table has 16 bits, into which programs put their 8 as they are, or times 256, or times 257.
    scale = next((s for s in (1, 256, 257) if not (colours % s).any() and colours.max() // s < 256), None)
    if scale:
        colours = (colours // scale).astype(np.uint8)
    return colours[:, 0] if (colours == colours[:, :1]).all() else colours
