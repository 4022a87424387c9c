"""`calibrate`: from photographs of a board to two cameras."""

import reprlib
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any

import numpy as np

from surefoot.dic.calibration.boards import Board
from surefoot.dic.calibration.cameras import Camera
from surefoot.dic.calibration.rigs import Calibration
from surefoot.dic.calibration.views import View
from surefoot.io.frames import Frames, open_frames
from surefoot.runtime.call import Call
from surefoot.runtime.entry import open_call
from surefoot.runtime.errors import InputError, warn
from surefoot.runtime.settings import using

if TYPE_CHECKING:
    from surefoot.dic.calibration.sightings import Sighting

MOST_VIEWS = 1000
_OBLONG = 0.003  # Sound calibrations of square pixels stay within a third of this.


def calibrate(images0: Any, images1: Any, board: Board) -> Calibration:
    """Calibrate two cameras from photographs of a board. It runs on the CPU.

    Parameters
    ----------
    images0, images1 : whatever `sf.io.open_frames` takes
        Each camera's photographs, of any depth, grey or colour. The n-th of both show the same moment. From 4 to
        1,000 pairs; 15 to 30 are usual.
    board : Checkerboard, Charuco or DotGrid

    Returns
    -------
    Calibration
        With its `error`, each image's in `views`, and the pairs that were `left_out`: unreadable, without the board,
        or with a large error.

    Raises
    ------
    InputError
        If too few pairs show the board, most pairs do not belong together, or the board was not tilted.

    Examples
    --------
    >>> board = sf.dic.Checkerboard(squares=(13, 9), square_size=4.5)  # doctest: +SKIP
    >>> sf.dic.calibrate("board/*_0.tif", "board/*_1.tif", board).save("rig.json")  # doctest: +SKIP
    """
    from surefoot.dic.calibration import bundles, fits, sightings

    if not isinstance(board, Board):
        raise InputError(f"board is {reprlib.repr(board)}: give a Checkerboard, a Charuco or a DotGrid")
    with ExitStack() as stack:
        cameras = [stack.enter_context(closing(open_frames(images))) for images in (images0, images1)]
        _check_counts(cameras[0], cameras[1], fits.FEWEST_VIEWS)
        stack.enter_context(using(device="cpu"))
        call = stack.enter_context(open_call())
        seen = [sightings.find(call, frames, board, f"searching camera {at}") for at, frames in enumerate(cameras)]
        sizes = list(map(_usual_size, seen))
        names = list(zip(cameras[0].names, cameras[1].names, strict=True))
        reasons = [_reason(pair, sizes) for pair in zip(*seen, strict=True)]
        if len(found := [at for at, reason in enumerate(reasons) if not reason]) < fits.FEWEST_VIEWS:
            raise InputError(
                f"both cameras show the board in {len(found)} of {len(names)} pairs, and {fits.FEWEST_VIEWS} are "
                f"needed: {_cure(call, cameras, seen, board)}"
            )
    fit, used, errors = fits.solve(board, np.array([[camera[at].pixels for camera in seen] for at in found]), sizes)

    views = [View(pair, None, reason) for pair, reason in zip(names, reasons, strict=True)]
    for at, kept, (left, right) in zip(found, used, errors.tolist(), strict=True):
        views[at] = View(names[at], (left, right), None if kept else "large error")
    first, second = map(bundles.camera_of, fit.bundle.cameras, sizes)
    _check_pixels(first, second)
    return Calibration((first, second), fit.error, tuple(views))


def _check_counts(first: Frames, second: Frames, fewest: int) -> None:
    if len(first) != len(second):
        fewer, more = sorted((first, second), key=len)
        numbers = set(fewer.numbers)
        lone = [name for name, number in zip(more.names, more.numbers, strict=True) if number not in numbers]
        hint = f", and {lone[0]} has no partner" if more.files[1:] and numbers < set(more.numbers) else ""
        raise InputError(
            f"camera 0 has {len(first):,} images and camera 1 has {len(second):,}{hint}: give as many of each, in pairs"
        )
    if not fewest <= len(first) <= MOST_VIEWS:
        raise InputError(f"each camera has {len(first):,} images: give {fewest} to {MOST_VIEWS:,}; 15 to 30 are usual")


def _check_pixels(*cameras: Camera) -> None:
    """A board that was printed out of proportion fits well, as if it were the pixels that are."""
    if (oblong := max(abs(camera.matrix[1, 1] / camera.matrix[0, 0] - 1) for camera in cameras)) > _OBLONG:
        warn(
            f"the pixels come out {oblong:.1%} from square: if they are square, lengths may be wrong by as much; "
            "measure the board along both sides, and add views with it turned"
        )


def _usual_size(seen: Sequence["Sighting"]) -> tuple[int, int]:
    sizes = Counter(each.size for each in seen if each.pixels is not None)
    return max(sizes, key=sizes.__getitem__, default=(0, 0))


def _reason(pair: Sequence["Sighting"], sizes: Sequence[tuple[int, int]]) -> str | None:
    """Why a pair cannot be used."""
    for at, (each, size) in enumerate(zip(pair, sizes, strict=True)):
        if each.fault:
            return f"unreadable for camera {at}: {each.fault}"
        if each.pixels is not None and each.size != size:
            return "other size for camera {}: {} by {} pixels, not {} by {}".format(at, *each.size, *size)
    missed = [f"camera {at}" for at, each in enumerate(pair) if each.pixels is None]
    return f"not found by {' or '.join(missed)}" if missed else None


def _cure(call: Call, cameras: Sequence[Frames], seen: Sequence[Sequence["Sighting"]], board: Board) -> str:
    """For too few pairs."""
    from surefoot.dic.calibration import sightings

    counts = [sum(each.pixels is not None for each in camera) for camera in seen]
    for frames, camera in zip(cameras, seen, strict=True):
        if all(each.fault for each in camera):
            return f"no image can be read, such as {frames.names[0]}: {camera[0].fault}"
    readable = [at for at, each in enumerate(seen[0]) if not each.fault and each.pixels is None][:3]
    some = Frames(len(readable), lambda at: cameras[0][readable[at]])
    for change, other in board.look_alikes().items():
        if any(each.pixels is not None for each in sightings.find(call, some, other, "trying other boards")):
            return f"the board is not as described; {change}"
    return (
        f"camera 0 found it in {counts[0]} images and camera 1 in {counts[1]}; check its description, and that it is "
        "sharp and in full view, with a margin"
    )
