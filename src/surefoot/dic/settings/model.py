"""What a user can say about a test. Places are in pixels of the first frame, x first."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Point = tuple[float, float]
Polygon = tuple[Point, ...]


@dataclass(frozen=True)
class Region:
    """A part of the first frame: within any rectangle or polygon, on the mask, and in no hole."""

    rectangles: tuple[tuple[float, float, float, float], ...] = ()  # x0, y0, x1, y1, inclusive
    polygons: tuple[Polygon, ...] = ()
    holes: tuple[Polygon, ...] = ()
    mask: Path | None = None


@dataclass(frozen=True)
class Segment:
    """A straight line on the specimen: an extensometer, or a line probe."""

    name: str
    start: Point
    end: Point


@dataclass(frozen=True)
class Probe:
    name: str
    at: Point


@dataclass(frozen=True)
class Area:
    name: str
    region: Region


@dataclass(frozen=True)
class Load:
    """A testing machine's log, and what it takes to turn it into stress."""

    file: Path
    column: str | int
    unit: str
    cross_section: float  # mm²
    axis: Literal["x", "y"]
    number_column: str | int | None = None
    time_column: str | int | None = None
    clock_offset: float | None = None  # seconds on the log's clock when the frames' clock reads 0
    fit_stress: tuple[float, float] | None = None  # MPa


@dataclass(frozen=True)
class Settings:
    radius: int | None = None  # None: left out
    step: int | None = None
    order: int = 1
    interpolation: Literal["cubic", "quintic"] = "cubic"
    max_iterations: int = 30
    tolerance: float = 0.001
    min_zncc: float = 0.9
    max_uncertainty: float = 0.2
    max_jump: float = 0.5  # pixels
    window: int | None = None
    measure: Literal["green", "engineering", "hencky"] = "green"
    region: Region | None = None
    scale: float | None = None  # mm a pixel
    frame_rate: float | None = None  # frames a second
    times: tuple[float, ...] | None = None  # seconds, one for each frame
    extensometers: tuple[Segment, ...] = ()
    probes: tuple[Probe, ...] = ()
    lines: tuple[Segment, ...] = ()
    areas: tuple[Area, ...] = ()
    load: Load | None = None
