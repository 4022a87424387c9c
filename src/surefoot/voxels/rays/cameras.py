"""Where a picture is taken from."""

import math
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from surefoot.runtime import checks
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError
from surefoot.voxels.grid import Grid, check_grid
from surefoot.voxels.rays.outlines import outline
from surefoot.voxels.splatting import is_of_points
from surefoot.voxels.transforms import triple

FIELD_OF_VIEW, AZIMUTH, ELEVATION = 30.0, 35, 25  # degrees
FILL = 0.9  # of the picture, by a grid that is framed
FLAT = 0.8  # A shape whose y is less than this share of its z lies on y.
LONGEST_SIDE = 2**16  # pixels
AXES = {sign + name: side * np.eye(3)[at] for at, name in enumerate("xyz") for sign, side in (("", 1), ("-", -1))}


class Axes(NamedTuple):
    """Of a picture, as unit vectors in the world."""

    right: HostArray
    up: HostArray
    forward: HostArray


@dataclass(frozen=True)
class Camera:
    """A view from `position` to `target`, which are points in the world.

    Attributes
    ----------
    position, target : (x, y, z)
    up : "x", "y", "z", "-x", "-y", "-z" or (x, y, z)
        What points up in the picture.
    field_of_view : float
        Degrees across the picture's shorter side.
    span : float or None
        World units across that side. It makes the camera orthographic.

    Examples
    --------
    >>> import surefoot as sf
    >>> sf.voxels.Camera((0, -10, 4), (0, 0, 0), up="z").up
    (0.0, 0.0, 1.0)
    """

    position: Any
    target: Any
    _: KW_ONLY
    up: Any = "z"
    field_of_view: float = FIELD_OF_VIEW
    span: float | None = None

    def __post_init__(self) -> None:
        checked = {name: tuple(place(name, getattr(self, name)).tolist()) for name in ("position", "target")}
        if checked["position"] == checked["target"]:
            raise InputError(f"position and target are both {checked['target']}: move the camera away from its target")
        for name, value in (*checked.items(), ("up", tuple(direction("up", self.up).tolist()))):
            object.__setattr__(self, name, value)
        object.__setattr__(self, "field_of_view", checks.number("field_of_view", self.field_of_view, 1e-6, 179))
        if self.span is not None:
            object.__setattr__(self, "span", checks.number("span", self.span, 1e-40, 1e40))

    @classmethod
    def framing(
        cls,
        grid: Grid,
        *,
        azimuth: float = AZIMUTH,
        elevation: float = ELEVATION,
        up: Any = None,
        zoom: float = 1,
        orthographic: bool = False,
        size: int | tuple[int, int] | None = None,
    ) -> "Camera":
        """A camera that sees all of a grid's active voxels.

        Parameters
        ----------
        grid : Grid
        azimuth, elevation : float
            Degrees. At 0 and 0, x points right. Azimuth moves the camera to the right, and elevation up.
        up : "x", "y", "z", "-x", "-y", "-z" or (x, y, z)
            By default z; or y, for a shape that is flattest that way and is neither a scan nor made of points.
        zoom : float
            How much larger the grid appears.
        orthographic : bool
        size : int or (width, height)
            Fills a picture of this shape. Without it, the distance is the same from every side, as a turntable needs.

        Examples
        --------
        >>> import surefoot as sf
        >>> camera = sf.voxels.Camera.framing(sf.voxels.from_dense([[[1.0]]]), azimuth=0, elevation=0)
        >>> [round(along) for along in camera.position]
        [0, -4, 0]
        """
        points = outline(check_grid("grid", grid))
        up = direction("up", _usual_up(grid, points) if up is None else up)
        turn = math.radians(checks.number("azimuth", azimuth, -1e6, 1e6))
        tilt = math.radians(checks.number("elevation", elevation, -90, 90))
        east = AXES["x" if abs(up[0]) < 0.7 else "y"]
        east = unit(east - (east @ up) * up)
        north = _cross(up, east)
        out = math.sin(turn) * east - math.cos(turn) * north
        forward, above = -math.cos(tilt) * out - math.sin(tilt) * up, math.cos(tilt) * up - math.sin(tilt) * out
        axes = Axes(_cross(forward, above), above, forward)
        fill = FILL * checks.number("zoom", zoom, 1e-3, 1e3)
        flat, sides = checks.flag("orthographic", orthographic), None if size is None else checked_size(size)
        return fitted(grid, points, axes, up if abs(elevation) < 90 else above, fill, flat, sides)

    @cached_property
    def axes(self) -> Axes:
        return axes_along(unit(np.subtract(self.target, self.position)), np.array(self.up))

    def pixel(self, size: tuple[int, int]) -> float:
        """The side of a pixel in world units; in perspective, at a depth of 1."""
        return (self.span or 2 * math.tan(math.radians(self.field_of_view / 2))) / min(size)


def fitted(grid: Grid, points: HostArray, axes: Axes, up: HostArray, fill: float, flat: bool, size: Any) -> Camera:
    """`points` count from the grid's origin."""
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    seen, slope = (points - centre) @ np.transpose(axes), math.tan(math.radians(FIELD_OF_VIEW / 2))
    radius = math.sqrt((seen * seen).sum(axis=1).max())
    half, back = radius, radius * math.hypot(1, 1 / slope)
    if size:
        # Each of the four sides of the view is moved in until it touches, at the distance where they all clear.
        across, sides = seen[:, :2], np.divide(size, min(size))
        lean = 0 if flat else seen[:, 2:] * (slope * min(fill, FILL) * sides)
        low, high = (across + lean).min(axis=0), (across - lean).max(axis=0)
        centre = centre + (low + high) / 2 @ axes[:2]
        half = ((high - low) / (2 * sides)).max()
        back = half / slope
    distance, view = 2 * radius if flat else back / min(fill, FILL), FIELD_OF_VIEW
    if not flat and fill > FILL:
        view = 2 * math.degrees(math.atan(slope * FILL / fill))
    target = centre + grid.transform.origin
    span = 2 * half / fill if flat else None
    return Camera(target - distance * axes.forward, target, up=up, field_of_view=view, span=span)


def axes_along(forward: HostArray, up: HostArray) -> Axes:
    """Looking straight along `up`, the next of y and z points up."""
    right = _cross(forward, up)
    if math.hypot(*right.tolist()) < 1e-9:
        right = _cross(forward, AXES["y" if abs(forward[1]) < 0.7 else "z"])
    right = unit(right)
    return Axes(right, _cross(right, forward), forward)


def checked_size(size: Any) -> tuple[int, int]:
    return checks.size("size", size, 1, LONGEST_SIDE)


def place(name: str, given: Any) -> HostArray:
    values = triple(name, given)
    if np.isscalar(given) or max(map(abs, values.tolist())) > 1e100:
        raise InputError(f"{name} is {given!r}: give x, y and z, each of a size below 1e100")
    return values


def direction(name: str, given: Any) -> HostArray:
    if isinstance(given, str):
        return AXES[checks.choice(name, given, AXES)]
    if not any((values := place(name, given)).tolist()):
        raise InputError(f"{name} is {given!r}, which points nowhere: give a direction, or an axis such as 'z'")
    return unit(values)


def unit(vector: HostArray) -> HostArray:
    return vector / math.hypot(*vector.tolist())


def _usual_up(grid: Grid, points: HostArray) -> str:
    """Files from effects have y up, and most else z. Neither says so, but things mostly lie flat."""
    _, depth, height = np.ptp(points, axis=0).tolist()
    measured = grid.extent is not None or is_of_points(grid)
    return "y" if depth < FLAT * height and not measured else "z"


def _cross(first: HostArray, second: HostArray) -> HostArray:
    """NumPy's own takes 20 times as long."""
    (a, b, c), (x, y, z) = first.tolist(), second.tolist()
    return np.array([b * z - c * y, c * x - a * z, a * y - b * x])
