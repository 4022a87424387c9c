"""Wide searches, on the host: for the whole image's shift, from thumbnails, and for one subset's."""

import math

import numpy as np

from surefoot.dic.images import GREY_SCRATCH, Image
from surefoot.runtime import boxes, pieces
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call

THUMBNAIL_PIXELS = 2**15
THUMBNAIL_BYTES = 128  # a pixel: both thumbnails, their padded spectra and the correlation
SHADING = 9  # thumbnail pixels; anything broader is lighting, which does not move with the specimen
PATCH_RADIUS, PATCH_SEARCH = 20, 64  # pixels
PATCH_BYTES = 48  # a pixel: its grey, and OpenCV's spectra and integral images


def overall_shift(call: Call, reference: Image, deformed: Image) -> tuple[float, float]:
    """The (u, v) at which the two images overlap best."""
    from scipy import fft

    binning = min(math.ceil(math.sqrt(math.prod(reference.shape) / THUMBNAIL_PIXELS)), min(reference.shape))
    shape = tuple(size // binning for size in reference.shape)
    with call.host_scratch(math.prod(shape) * THUMBNAIL_BYTES):
        padded = tuple(fft.next_fast_len(2 * size, real=True) for size in shape)
        before, after = (fft.rfft2(_thumbnail(call, image, binning), padded) for image in (reference, deformed))
        peak = np.unravel_index(fft.irfft2(before.conj() * after, padded).argmax(), padded)
    v, u = (binning * ((int(at) + size // 2) % size - size // 2) for at, size in zip(peak, padded, strict=True))
    return u, v


def best_shift(call: Call, reference: Image, deformed: Image, centre: HostArray, shift: HostArray) -> HostArray:
    """The (u, v) near `shift` at which a patch around `centre` correlates best, of all whole ones."""
    import cv2

    with call.host_scratch((2 * (PATCH_RADIUS + PATCH_SEARCH) + 1) ** 2 * PATCH_BYTES):
        windows, greys = [], []
        for image, at, halo in ((reference, centre, 0), (deformed, centre + shift, PATCH_SEARCH)):
            point = tuple(slice(int(along), int(along) + 1) for along in at[::-1])
            windows.append(boxes.widen(point, PATCH_RADIUS + halo, image.shape))
            greys.append(np.nan_to_num(image.usable_grey(call, windows[-1]), copy=False).astype(np.float32))
        if np.greater(greys[0].shape, greys[1].shape).any():
            return shift
        peak = cv2.minMaxLoc(cv2.matchTemplate(greys[1], greys[0], cv2.TM_CCOEFF_NORMED))[3]
    return np.add(peak, [after.start - before.start for before, after in zip(*windows, strict=True)][::-1])


def _thumbnail(call: Call, image: Image, binning: int) -> HostArray:
    from scipy.ndimage import uniform_filter

    thumbnail = np.empty([size // binning for size in image.shape], np.float32)

    def needs(box: Box) -> int:
        return boxes.volume(box) * binning**2 * (call.if_cpu(GREY_SCRATCH) + image.bytes_per_pixel)

    def compute(box: Box, state: None) -> pieces.Piece:
        grey = image.usable_grey(call, tuple(slice(side.start * binning, side.stop * binning) for side in box))
        np.arcsinh(np.nan_to_num(grey, copy=False), out=grey)  # keeps glare and hot pixels from deciding
        for _ in box:  # Added one line at a time, so that the order does not depend on the piece's shape.
            grey = np.transpose(sum(grey[line::binning] for line in range(binning)))
        return pieces.Piece([(thumbnail[box], grey)])

    # On the host, a step costs far more than the GPU that the planner allows for: so bound the pixels as well.
    work = pieces.Pass(
        "shrinking", thumbnail.shape, needs, compute, 1, lambda box: boxes.volume(box) * binning**2 > 2**20
    )
    pieces.run(call, work)
    return thumbnail - uniform_filter(thumbnail, SHADING)
