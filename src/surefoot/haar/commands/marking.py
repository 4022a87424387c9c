"""Boxes drawn on their image."""

import numpy as np

from surefoot.runtime.arrays import HostArray

_INK, _RIM = (0, 255, 0), (0, 0, 0)  # The rim keeps a box visible on white, and on green.
_SIDE_PER_PIXEL = 500  # A line stays about two pixels wide when the picture is fitted to a screen.


def marked(pixels: HostArray, boxes: HostArray) -> HostArray:
    """RGB of the same size. A box's line starts at its outermost pixels, and thickens inwards."""
    picture = np.repeat(pixels[..., None], 3, axis=2) if pixels.ndim == 2 else pixels.copy()
    thickness = max(round(max(pixels.shape[:2]) / _SIDE_PER_PIXEL), 1)
    for colour, rim in ((_RIM, (thickness + 1) // 2), (_INK, 0)):
        for x, y, width, height in boxes.tolist():
            left, top, right, bottom = max(x - rim, 0), max(y - rim, 0), x + width + rim, y + height + rim
            inner = max(min(thickness, width // 4, height // 4), 1)
            picture[top : y + inner, left:right] = picture[y + height - inner : bottom, left:right] = colour
            picture[top:bottom, left : x + inner] = picture[top:bottom, x + width - inner : right] = colour
    return picture
