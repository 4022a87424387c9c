"""From what the user gave to what is known of a test before any frame is solved."""

import difflib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from surefoot.dic.images import accept_image, accept_mask, bounds_of, image_axes
from surefoot.dic.points import Grid
from surefoot.dic.sequences.frames import Header
from surefoot.dic.settings.model import Point, Region, Settings
from surefoot.dic.settings.values import DEFAULTS, OPTIONS, STEREO_DEFAULTS
from surefoot.dic.status import Status
from surefoot.dic.surfaces.shapes import Stereo
from surefoot.io.frames import Frames
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.errors import InputError


def as_settings(settings: Any) -> Settings:
    if isinstance(settings, str | os.PathLike):
        return Settings.from_file(settings)
    if not isinstance(settings, Settings):
        raise InputError(
            f"settings is a {type(settings).__name__}: give a surefoot.dic.Settings, or a TOML file's path"
        )
    return settings


def completed(settings: Any, options: Mapping[str, Any]) -> Settings:
    """The settings with the options over them, and nothing left out. An option of None was not given."""
    known = [field.name for field in fields(Settings)]
    for name in options.keys() - known:
        close = difflib.get_close_matches(name, known, 1)
        raise InputError(f"there is no option {name!r}: " + (f"try {close[0]!r}" if close else f"choose from {known}"))
    base = Settings() if settings is None else as_settings(settings)
    chosen: dict[str, Any] = {name: value for name, value in DEFAULTS.items() if getattr(base, name) is None}
    given = {name: value for name, value in options.items() if value is not None}
    if given.keys() & {"times", "frame_rate"}:  # Either replaces the other.
        chosen |= {"times": None, "frame_rate": None}
    return replace(base, **(chosen | given))


def frame_axes(axes: str | None) -> str | None:
    """The axes of one frame, from those of a frame or of the stack."""
    return None if axes is None else image_axes(axes, "n")


def plan(
    call: Call,
    frames: Frames,
    first: Array,
    settings: Settings,
    mask: Any,
    axes: str | None,
    stereo: Stereo | None = None,
) -> Header:
    _check_cameras(settings, stereo)
    image = np.array(call.fetch(accept_image(call, frames.names[0], first, axes)), order="C")
    shape = image.shape[:2]
    assert settings.radius is not None and settings.step is not None
    if min(shape) <= 2 * settings.radius:
        raise InputError(f"the frames have {shape} pixels, too few for a subset of radius {settings.radius}")
    specimen = specimen_of(call, settings.region, mask, shape)
    _check_gauges(settings, shape)
    grid = _grid(specimen, shape, settings.radius, settings.step)
    times = _times(settings, frames.names, frames.numbers, frames.times)
    source = None if frames.source is None else str(frames.source)
    return Header(grid, settings, image, specimen, frames.names, frames.numbers, times, source, stereo=stereo)


def specimen_of(call: Call, region: Region | None, mask: Any, shape: tuple[int, int]) -> HostArray | None:
    """The pixels that are in both a region and a user's mask. None if there is neither."""
    drawn = None if region is None else region.to_mask(shape)
    if mask is None:
        return drawn
    given = call.fetch(accept_mask(call, mask, shape)) != 0
    return given if drawn is None else np.logical_and(drawn, given, out=drawn)


def reread(header: Header, settings: Settings) -> Header:
    """The header with other settings, of which those that decided the fields must be left out or the same."""
    _check_cameras(settings, header.stereo)
    old, unset = header.settings, Settings()
    for name in OPTIONS:
        if (value := getattr(settings, name)) not in (getattr(old, name), getattr(unset, name)):
            was = getattr(old, name)
            raise InputError(
                f"{name} is {value!r}, but the test was tracked with {was!r}: leave it out, or track again"
            )
    shape, region = header.image.shape[:2], settings.region
    if region is not None and region != old.region:
        used = np.ones(shape, bool) if header.mask is None else header.mask
        if not np.array_equal(region.to_mask(shape), used):
            raise InputError("the region is not the one that the test was tracked with: leave it out, or track again")
    settings = replace(settings, **{name: getattr(old, name) for name in (*OPTIONS, "region")})
    _check_gauges(settings, shape)
    own = header.times if old.times is None and old.frame_rate is None else None
    times, former = _times(settings, header.names, header.numbers, own), (*header.former, *old.files)
    doubt = header.doubt if settings.load is old.load else ""
    return replace(header, settings=settings, times=times, former=former, doubt=doubt)


def check_trackable(status: HostArray) -> None:
    """Refuse a test from its first frame's statuses, if none is OK."""
    counts = np.bincount(status.ravel(), minlength=len(Status))
    if not counts[Status.OK]:
        counts[Status.MASKED] = 0
        usual = Status(int(counts.argmax()) or Status.MASKED)
        raise InputError(f"no point of the first frame can be tracked, and most are '{usual.label}': {usual.cure}")


def first_gap(numbers: Sequence[int]) -> int:
    """The first frame whose number is not 1 above the one before; 0 if there is none."""
    return next((index for index in range(1, len(numbers)) if numbers[index] != numbers[index - 1] + 1), 0)


def _check_cameras(settings: Settings, stereo: Stereo | None) -> None:
    if stereo and settings.scale is not None:
        raise InputError("scale was given, but a stereo test has its millimetres from the calibration: leave it out")
    for name in () if stereo else STEREO_DEFAULTS:
        if getattr(settings, name) is not None:
            raise InputError(f"{name} was given, but this test has one camera: leave it out, or use stereo")


def _grid(specimen: HostArray | None, shape: tuple[int, ...], radius: int, step: int) -> Grid:
    x0, y0, x1, y1 = radius, radius, shape[1] - 1 - radius, shape[0] - 1 - radius
    if specimen is not None:
        if not (inner := bounds_of(specimen[y0 : y1 + 1, x0 : x1 + 1])):
            raise InputError(
                f"the region and the mask leave no pixel that is {radius} or more from the edges of the frames, which "
                f"are {shape[1]} × {shape[0]}: check that x is the column, and that the mask is bright on the specimen"
            )
        (y0, y1), (x0, x1) = ((radius + side.start, radius + side.stop - 1) for side in inner)
    grid = Grid.over(x0, y0, x1, y1, step)
    if min(grid.shape) < 2:
        raise InputError(
            f"a step of {step} from ({x0}, {y0}) to ({x1}, {y1}) gives {grid.shape[1]} × {grid.shape[0]} points, and "
            "strain needs two rows and two columns: lower the step or the radius, or widen the region"
        )
    return grid


def _times(settings: Settings, names: Sequence[str], numbers: Sequence[int], own: HostArray | None) -> HostArray | None:
    count = len(names)
    if settings.times is not None:
        if len(settings.times) != count:
            raise InputError(f"there are {len(settings.times):,} times for {count:,} frames: give one for each frame")
        return np.array(settings.times, np.float64)
    if settings.frame_rate is not None:
        return _ticks(settings.times_follow, names, numbers) / settings.frame_rate
    if own is None and settings.load is not None and settings.load.time_column is not None:
        raise InputError("the load is joined by time, but the frames have no times: give frame_rate or times")
    return own


def _ticks(follow: str | None, names: Sequence[str], numbers: Sequence[int]) -> HostArray:
    """A gap in the numbers may be a dropped frame, or a number may be no counter at all."""
    if follow == "order" or not (at := first_gap(numbers)):
        return np.arange(len(names))
    ticks, even = np.subtract(numbers, numbers[0]), 'times_follow = "order" if the frames are evenly spaced'
    if (back := np.flatnonzero(np.diff(ticks) < 0)).size:
        fall = f"{names[back[0]]} to {names[back[0] + 1]}"
        raise InputError(f"the numbers fall from {fall}, so frame_rate is unclear: add {even}, or give times instead")
    if follow is None:
        raise InputError(
            f"the numbers jump from {names[at - 1]} to {names[at]}, so frame_rate is unclear: add "
            f'times_follow = "numbers" if it counts the numbers, as when frames were dropped or left out, or {even}; '
            "or give times instead"
        )
    return ticks


def _check_gauges(settings: Settings, shape: tuple[int, ...]) -> None:
    outside = f"outside the frames, which are {shape[1]} × {shape[0]}: give pixels of the first frame, x first"
    for told, (x, y) in _gauge_points(settings):
        if not (0 <= x <= shape[1] - 1 and 0 <= y <= shape[0] - 1):
            raise InputError(f"{told} has the point ({x:g}, {y:g}), {outside}")
    for area in settings.areas:
        if not replace(area.region, mask=None).to_mask(shape).any():
            raise InputError(f"the area {area.name!r} lies {outside}")


def _gauge_points(settings: Settings) -> Iterator[tuple[str, Point]]:
    for kind, segments in ("extensometer", settings.extensometers), ("line", settings.lines):
        yield from ((f"the {kind} {each.name!r}", end) for each in segments for end in (each.start, each.end))
    yield from ((f"the probe {probe.name!r}", probe.at) for probe in settings.probes)
