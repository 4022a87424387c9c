"""The frames that points are matched against, and when a point needs another."""

import base64
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from surefoot.dic.images import Image
from surefoot.dic.tracking.states import State
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Kept

MOST_KEYFRAMES = 4  # with frame 0

# How far a point's correlation may fall below that of the first frame on its keyframe: by so much, or by such a share
# of what it lacked of 1 then. Noise alone moves it by a twentieth of that.
Fall = tuple[float, float]
DECAYED: Fall = 0.01, 0.3  # It calls for another keyframe,
WORN: Fall = 0.004, 0.2  # or goes along to one.
WIDESPREAD = 0.25  # of the points: if more are worn, all go


@dataclass(eq=False)
class Solved:
    """A frame that later ones may build on. As a keyframe, it holds only the points that moved on to it."""

    index: int
    image: Image  # with a mask, once it serves as a reference
    state: State
    matched: HostArray  # (rows, columns) bool
    planes: Kept[Any] = field(default_factory=Kept)  # its image, prepared as a reference
    baseline: tuple[int, HostArray] | None = None  # the first frame that was matched against it, and its ZNCC


def least_zncc(keyframes: Sequence[Solved], fall: Fall) -> HostArray:
    """For each point, on the newest keyframe that holds it."""
    zncc = np.zeros(keyframes[0].matched.shape, np.float32)
    for keyframe in keyframes:
        np.copyto(zncc, keyframe.baseline[1] if keyframe.baseline else 0, where=keyframe.matched)
    zncc -= np.maximum(fall[0], fall[1] * (1 - zncc))
    np.copyto(zncc, 0, where=np.isnan(zncc))
    return zncc


def moving_on(
    keyframes: Sequence[Solved], matched: HostArray, worn: HostArray, reach: int
) -> tuple[list[Solved], HostArray]:
    """The keyframes that stay beside a new one, and the `matched` points that it is to hold.

    Every move keeps the error that the point had then, so a glint or a crack's tip moves only the points around it.
    """
    import cv2

    widespread = np.count_nonzero(worn) > WIDESPREAD * np.count_nonzero(matched)
    patches = cv2.morphologyEx(worn.view(np.uint8), cv2.MORPH_CLOSE, np.ones((2 * reach + 1,) * 2, np.uint8))
    moving, staying = matched & (widespread | (patches > 0)), list(keyframes)
    if len(staying) == MOST_KEYFRAMES:
        needs, served = {}, moving
        for keyframe in staying[:0:-1]:
            needs[keyframe], served = keyframe.matched & ~served, served | keyframe.matched
        staying.remove(idlest := min(staying[1:], key=lambda keyframe: int(np.count_nonzero(needs[keyframe]))))
        moving |= matched & needs[idlest]
    return staying, moving


def packed(points: HostArray) -> str:
    return base64.b64encode(zlib.compress(np.packbits(points).tobytes())).decode()


def unpacked(text: str, shape: tuple[int, int]) -> HostArray:
    bits = np.unpackbits(np.frombuffer(zlib.decompress(base64.b64decode(text)), np.uint8), count=shape[0] * shape[1])
    return bits.view(bool).reshape(shape)
