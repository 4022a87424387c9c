"""The camera of a picture that was given none."""

import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from surefoot.runtime import checks
from surefoot.runtime.arrays import HostArray
from surefoot.voxels.grid import Grid
from surefoot.voxels.rays import cameras
from surefoot.voxels.rays.cameras import AXES, AZIMUTH, ELEVATION, Camera

OPEN = 0.3  # the least cosine between the camera and a cut's normal at which its face shows well

_CORNERS = np.array(list(itertools.product((False, True), repeat=3)))
_USUAL: WeakKeyDictionary[Grid, tuple[tuple[int, int], Camera]] = WeakKeyDictionary()


def chosen(grid: Grid, size: tuple[int, int], normal: HostArray | None, mode: str, view: Mapping[str, Any]) -> Camera:
    """`normal` is that of the plane, if there is one, and `view` has options of `Camera.framing`."""
    if normal is None:
        return Camera.framing(grid, size=size, **view) if view else _usual(grid, size)
    if mode == "section" and not view.keys() & {"azimuth", "elevation"}:
        return _facing(grid, size, normal, view)
    found = []
    for elevation, azimuth in itertools.product(
        (ELEVATION, -ELEVATION), (AZIMUTH, -AZIMUTH, 180 + AZIMUTH, 180 - AZIMUTH)
    ):
        found.append(Camera.framing(grid, size=size, **{"azimuth": azimuth, "elevation": elevation, **view}))
        if -found[-1].axes.forward @ normal >= OPEN:
            break
    return min(found, key=lambda camera: round(float(camera.axes.forward @ normal), 6))


def _usual(grid: Grid, size: tuple[int, int]) -> Camera:
    """It is remembered, since framing takes as long as a GPU does for a picture."""
    known = _USUAL.get(grid)
    if known is None or known[0] != size:
        known = _USUAL[grid] = size, Camera.framing(grid, size=size)
    return known[1]


def _facing(grid: Grid, size: tuple[int, int], normal: HostArray, view: Mapping[str, Any]) -> Camera:
    """Orthographic, and on all of the grid's dense box."""
    first, last = np.array(grid.dense_bounds or ((0, 0, 0), (0, 0, 0)))
    points = np.where(_CORNERS, last + 0.5, first - 0.5) @ grid.transform.linear.T
    if "up" in view:
        forward, up = -normal, cameras.direction("up", view["up"])
    elif grid.extent is not None:
        forward, up = _as_a_slice(grid.transform.linear, normal)
    else:
        forward, up = -normal, AXES["z"] if abs(normal[2]) < 0.7 else AXES["y"] * np.sign(normal[2])
    camera = cameras.fitted(grid, points, cameras.axes_along(forward, up), up, 1, True, size)
    assert camera.span is not None
    return replace(camera, span=camera.span / checks.number("zoom", view.get("zoom", 1), 1e-3, 1e3))


def _as_a_slice(linear: HostArray, normal: HostArray) -> tuple[HostArray, HostArray]:
    """Forward and up, such that the rows of the array's nearest slice run down, and its columns to the right."""
    ways = [cameras.unit(way) for way in linear.T]
    del ways[int(np.abs(np.dot(ways, normal)).argmax())]
    right, down = ways
    return (normal if np.cross(right, down) @ normal > 0 else -normal), -down
