"""What a user can say about a test. Places are in pixels of the first frame, x first."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from surefoot.dic.settings import values
from surefoot.dic.settings.regions import Region, as_region
from surefoot.dic.settings.values import Point, Polygon
from surefoot.io.paths import PathLike
from surefoot.io.staging import atomic_write
from surefoot.io.units import NEWTONS, SECONDS
from surefoot.runtime import checks
from surefoot.runtime.errors import InputError

__all__ = ["Area", "Load", "Point", "Polygon", "Probe", "Region", "Segment", "Settings"]

_positive = partial(checks.number, low=1e-12, high=1e12)


@dataclass(frozen=True)
class Segment:
    """A straight line on the specimen: an extensometer, or a line probe.

    Attributes
    ----------
    name : str
    start, end : (x, y)
        Pixels of the first frame, at least one apart.
    """

    name: str
    start: Point
    end: Point

    def __post_init__(self) -> None:
        values.normalise(self, name=values.text, start=values.point, end=values.point)
        if math.dist(self.start, self.end) < 1:
            raise InputError(f"start is {self.start} and end is {self.end}: give ends at least one pixel apart")


@dataclass(frozen=True)
class Probe:
    """A point on the specimen, to follow through the test.

    Attributes
    ----------
    name : str
    at : (x, y)
        Pixels of the first frame.
    """

    name: str
    at: Point

    def __post_init__(self) -> None:
        values.normalise(self, name=values.text, at=values.point)


@dataclass(frozen=True)
class Area:
    """A part of the specimen, to average over.

    Attributes
    ----------
    name : str
    region : Region or (x0, y0, x1, y1)
    """

    name: str
    region: Region

    def __post_init__(self) -> None:
        values.normalise(self, name=values.text, region=as_region)


@dataclass(frozen=True)
class Load:
    """A testing machine's log, and what it takes to turn it into stress.

    Attributes
    ----------
    file : str or Path
    column : str or int
        The load's column. Every column is given by its heading, or counted from 1.
    unit : str
        The load's unit: N, kN, MN, daN, cN, mN, uN, gf, kgf, tf, ozf, lbf or kip.
    cross_section : float
        Of the unloaded specimen, in mm².
    axis : "x" or "y"
        The direction of the load in the first frame.
    number_column : str or int, optional
        Joins by the number in each frame's name. The column holds numbers or file names.
    time_column : str or int, optional
        Joins by time instead.
    clock_offset : float
        With `time_column`: seconds on the log's clock when the frames' clock reads 0.
    fit_stress : (from, to), optional
        The stresses, in MPa, to fit the modulus between. By default the initial linear part.
    time_unit : "s", "ms", "us", "ns", "min", "h" or "d", optional
        Of `time_column`. By default the unit that the log states, or seconds if it states none.
    extensometer : str, optional
        The name of the one that gives the axial strain. By default the first that lies along `axis`.
    first_number : int, optional
        With `number_column`: the log's number for the first frame, such as 1 for a stack or a video, whose own is 0.
    """

    file: Path
    column: str | int
    unit: str
    cross_section: float
    axis: Literal["x", "y"]
    number_column: str | int | None = None
    time_column: str | int | None = None
    clock_offset: float | None = None
    fit_stress: tuple[float, float] | None = None
    time_unit: str | None = None
    extensometer: str | None = None
    first_number: int | None = None

    def __post_init__(self) -> None:
        values.normalise(
            self,
            file=values.path,
            column=values.column,
            unit=partial(checks.choice, choices=NEWTONS),
            cross_section=lambda name, value: _positive(f"{name}, in mm²,", value),
            axis=partial(checks.choice, choices=("x", "y")),
            number_column=values.column,
            time_column=values.column,
            clock_offset=values.seconds,
            fit_stress=values.stress_range,
            time_unit=partial(checks.choice, choices=SECONDS),
            extensometer=values.text,
            first_number=partial(checks.integer, low=0, high=2**53),
        )
        if (self.number_column is None) == (self.time_column is None):
            raise InputError(
                "give either number_column, to join the log by the number in each frame's name, or time_column, to "
                "join it by time"
            )
        if self.time_column is None and (self.clock_offset, self.time_unit) != (None, None):
            raise InputError("clock_offset and time_unit go with time_column: leave them out to join by number")
        if self.number_column is None and self.first_number is not None:
            raise InputError("first_number goes with number_column: leave it out to join by time")
        if self.time_column is not None and self.clock_offset is None:
            raise InputError(
                "time_column needs clock_offset: give the seconds on the log's clock when the frames' clock reads 0, "
                "which is 0 if both started together"
            )


@dataclass(frozen=True)
class Settings:
    """How to track a test, and what to read from it. Every value is checked when the object is made.

    `from_file` reads a TOML file and `save` writes one. The attribute `load` is the testing machine's.

    Attributes
    ----------
    radius, step, order, interpolation, max_iterations, tolerance, min_zncc, max_uncertainty
        As in `correlate`. A radius or step of None is left to whatever runs the test.
    max_jump : float, 0.1 to 1000
        The jump in displacement, in pixels, from which there is a crack.
    window, measure
        As in `strain`. A window of None is left likewise.
    region : Region or (x0, y0, x1, y1), optional
        The specimen. By default the whole frame.
    scale : float, optional
        Millimetres a pixel.
    frame_rate : float, optional
        Frames a second.
    times : sequence of float, optional
        Seconds, one for each frame, in place of `frame_rate`.
    extensometers, lines : sequence of Segment
    probes : sequence of Probe
    areas : sequence of Area
    load : Load, optional
    times_follow : "numbers" or "order", optional
        What `frame_rate` counts: the numbers in the files' names, or the frames as they come. It is required where
        those numbers do not rise by 1.
    times_file : str or Path, optional
        The table that `times` came from. It is not read again, and no output replaces it.
    coordinates, max_epipolar_error : optional
        As in `stereo`, and only for it.

    Examples
    --------
    >>> settings = Settings(scale=0.02, extensometers=[Segment("gauge", (50, 60), (150, 60))])
    >>> Settings.from_toml(settings.to_toml()) == settings
    True
    """

    radius: int | None = None
    step: int | None = None
    order: int = 1
    interpolation: Literal["cubic", "quintic"] = "cubic"
    max_iterations: int = 30
    tolerance: float = 0.001
    min_zncc: float = 0.9
    max_uncertainty: float = 0.2
    max_jump: float = 0.5
    window: int | None = None
    measure: Literal["green", "engineering", "hencky"] = "green"
    region: Region | None = None
    scale: float | None = None
    frame_rate: float | None = None
    times: tuple[float, ...] | None = None
    extensometers: tuple[Segment, ...] = ()
    probes: tuple[Probe, ...] = ()
    lines: tuple[Segment, ...] = ()
    areas: tuple[Area, ...] = ()
    load: Load | None = None
    times_follow: Literal["numbers", "order"] | None = None
    times_file: Path | None = None
    coordinates: Literal["camera", "plane"] | None = None
    max_epipolar_error: float | None = None

    def __post_init__(self) -> None:
        values.normalise(
            self,
            **values.OPTIONS,
            region=as_region,
            scale=lambda name, value: _positive(f"{name}, in mm a pixel,", value),
            frame_rate=_positive,
            times=values.times,
            extensometers=partial(_gauges, Segment),
            probes=partial(_gauges, Probe),
            lines=partial(_gauges, Segment),
            areas=partial(_gauges, Area),
            load=partial(_instance, Load),
            times_follow=partial(checks.choice, choices=("numbers", "order")),
            times_file=lambda name, value: None if self.times is None else values.path(name, value),
        )
        if self.frame_rate is not None and self.times is not None:
            raise InputError("frame_rate and times were both given: keep one of them")

    @property
    def files(self) -> tuple[Path, ...]:
        """All that the settings name: masks, the table of times and the load log."""
        found: dict[Path, Path] = {}
        self.with_files(lambda path: found.setdefault(path, path))
        return tuple(found)

    def with_files(self, change: Callable[[Path], Path]) -> "Settings":
        """A copy with ``change(path)`` in place of each of `files`."""

        def moved(region: Region) -> Region:
            return replace(region, mask=change(region.mask)) if region.mask else region

        return replace(
            self,
            region=self.region and moved(self.region),
            areas=tuple(replace(area, region=moved(area.region)) for area in self.areas),
            times_file=self.times_file and change(self.times_file),
            load=self.load and replace(self.load, file=change(self.load.file)),
        )

    @staticmethod
    def from_file(path: PathLike) -> "Settings":
        """Read a TOML file. Its paths count from its folder, and a table of times that it names is read now."""
        from surefoot.dic.settings import parsing

        return parsing.read(path)

    @staticmethod
    def from_toml(text: str) -> "Settings":
        """Parse text such as `to_toml` gives. No file is opened, so the times must be listed."""
        from surefoot.dic.settings import parsing

        return parsing.parse(text)

    def to_toml(self) -> str:
        """The text of a TOML file, with absolute paths."""
        from surefoot.dic.settings import writing

        return writing.to_toml(self)

    def save(self, path: PathLike) -> None:
        """Write a TOML file, whole or not at all. Files within its folder's parent are named relative to it.

        `Settings.from_file` reads it back; `load` is the field for the testing machine's load.
        """
        from surefoot.dic.settings import writing

        with atomic_write(path) as file:
            file.write(writing.to_toml(self, values.path("path", path).parent).encode())


def _instance(kind: type, name: str, value: Any) -> Any:
    if not isinstance(value, kind):
        raise InputError(f"{name} is a {type(value).__name__}: give a surefoot.dic.{kind.__name__}")
    return value


def _gauges(kind: type, name: str, value: Any) -> tuple[Any, ...]:
    gauges = values.each(partial(_instance, kind), f"a list of {kind.__name__}")(name, value)
    for label, count in Counter(gauge.name for gauge in gauges).items():
        if count > 1:
            raise InputError(f"{count} {name} are named {label!r}: give each its own name")
    return gauges
