"""Pictures of grids."""

import math
from typing import Any

import numpy as np

from surefoot.primitives import inputs
from surefoot.runtime import checks
from surefoot.runtime.arrays import Array
from surefoot.runtime.call import Call
from surefoot.runtime.entry import open_call
from surefoot.runtime.errors import Error, InputError
from surefoot.voxels.grid import Grid, check_grid
from surefoot.voxels.placement import QUICK_VOXELS
from surefoot.voxels.rays import cameras, drawing, looks, scenes, styles, views
from surefoot.voxels.rays.cameras import Camera
from surefoot.voxels.rays.scenes import Plane
from surefoot.voxels.rays.tracing import RAY_VOXELS

SLATE = (0.13, 0.16, 0.21, 1)
LIGHT = (-0.58, 0.66, -0.48)  # along the picture's right, up and forward
MOST_SAMPLES = 256
PREVIEW = (480, 360)
MOST_PREVIEWED = 2**18  # leaves and tiles: indexing more would hold up a notebook for seconds


def render(
    grid: Grid,
    *,
    size: int | tuple[int, int] = (800, 600),
    mode: str = "auto",
    camera: Camera | None = None,
    up: Any = None,
    azimuth: float | None = None,
    elevation: float | None = None,
    samples: int = 4,
    iso: float | None = None,
    plane: Any = None,
    color: Any = None,
    colormap: Any = None,
    color_range: tuple[float, float] | None = None,
    value_range: tuple[float, float] | None = None,
    density: float | None = None,
    light: Any = None,
    shadows: bool = True,
    background: Any = None,
    background_depth: Array = None,
    return_depth: bool = False,
    to: str = "numpy",
) -> Any:
    """A picture of a grid. Its first channel gives the shape.

    Parameters
    ----------
    grid : Grid
    size : int or (width, height)
    mode : "auto", "surface", "fog", "blocks" or "section"
        "auto" takes the surface of a level set or of a grid with a threshold, blocks for points, labels and 3 floats,
        and otherwise fog. `iso` makes it a surface, and `density` or `value_range` fog.
    camera : Camera
        By default one that frames the grid, from the side of any cut. It faces a section, and shows that of a scan as
        the array's slice, with row 0 at the top.
    up, azimuth, elevation
        Of that default camera, as in `Camera.framing`.
    samples : int
        Rays for each pixel, which smooth its edges.
    iso : float
        The value at the surface, as in `cast_rays`.
    plane : "x", "y", "z", "-x", "-y", "-z", or (point, normal)
        That of a section, by default "z". A name is the normal of one through the middle. In other modes, it cuts away
        the side that the normal points to.
    color : str or (red, green, blue)
        The name of a channel, or a colour as Matplotlib takes it. Single values go through `colormap`, and 3 floats
        are red, green and blue.
    colormap : str, Matplotlib's Colormap, or array of shape (rows, 3 or 4)
        Without `color` it shows the first channel. A fourth column is the opacity of fog over `value_range`.
    color_range : (low, high)
        The values at the ends of the colour map, or of no and full red, green and blue.
    value_range : (low, high)
        Of the first channel: where fog is clear and where it is densest, and the default `color_range` for it.
    density : float
        The extinction of the densest fog, per world unit.
    light : (x, y, z), or an axis such as "z"
        The direction to the light. By default it is above the camera's left shoulder.
    shadows : bool
    background : colour, "transparent", or uint8 array of shape (height, width, 3 or 4)
    background_depth : array, shape (height, width)
        All that lies deeper is hidden.
    return_depth : bool
    to : "numpy", "cupy", "torch" or "jax"
        The kind of array to return. All but NumPy's stay on the GPU.

    Returns
    -------
    image : uint8 array, shape (height, width, 3)
        RGB; or RGBA, if the background has alpha.
    depth : float32 array, shape (height, width)
        With `return_depth`: world distance along the camera's axis, to the farthest sample or `background_depth`, or
        else infinite. Fog lies where it has taken half the light.

    Examples
    --------
    >>> import surefoot as sf
    >>> image = sf.voxels.render(sf.voxels.from_points([[0, 0, 0], [1, 0, 0]], voxel_size=1), size=(64, 48))
    >>> image.shape, image.dtype.name
    ((48, 64, 3), 'uint8')
    """
    size, samples = cameras.checked_size(size), checks.integer("samples", samples, 1, MOST_SAMPLES)
    shadows, return_depth = checks.flag("shadows", shadows), checks.flag("return_depth", return_depth)
    options = looks.Options(iso, color, colormap, color_range, value_range, density)
    mode = looks.chosen_mode(check_grid("grid", grid), mode, options)
    cut = _plane(grid, "z" if plane is None else plane) if plane is not None or mode == "section" else None
    angles = {"up": up, "azimuth": azimuth, "elevation": elevation}
    view = {name: value for name, value in angles.items() if value is not None}
    if camera is None:
        camera = views.chosen(grid, size, cut.normal if cut else None, mode, view)
    elif view:
        raise InputError(f"{next(iter(view))} is for the default camera, but camera is given: leave out one of them")
    elif not isinstance(camera, Camera):
        raise InputError(f"camera is of type {type(camera).__name__}: give a Camera, such as Camera.framing(grid)")
    toward = cameras.unit(np.dot(LIGHT, camera.axes)) if light is None else cameras.direction("light", light)
    look = looks.look_of(grid, mode, options)
    if cut:
        scenes.cut(look.scene, cut)

    quick = math.prod(size) * samples * RAY_VOXELS < QUICK_VOXELS
    with open_call(grid.topology.keys, background, background_depth, to=to, quick=quick) as call:
        behind, backdrop = _background(call, background, size)
        limits = None if background_depth is None else _depths(call, background_depth, size)
        channels = 3 + (behind[3] < 1) if backdrop is None else backdrop.shape[2]
        pixels = call.new_result((*size[::-1], channels), np.uint8)
        depths = call.new_result(size[::-1], np.float32) if return_depth else None
        shot = drawing.Shot(camera, size, samples, toward, shadows, behind, backdrop, limits)
        drawing.draw(call, look, shot, pixels, depths)
        return (call.give(pixels), call.give(depths)) if return_depth else call.give(pixels)


def preview(grid: Grid) -> bytes | None:
    """A small PNG file for a notebook, which shows a grid's text if it gets none."""
    if grid.leaf_count + grid.tile_count > MOST_PREVIEWED:
        return None
    from imagecodecs import png_encode

    try:
        return bytes(png_encode(render(grid, size=PREVIEW, samples=2)))
    except Error:
        return None


def _plane(grid: Grid, given: Any) -> Plane:
    if isinstance(given, str):
        first, last = np.array(grid.dense_bounds or ((0, 0, 0), (0, 0, 0)))
        return Plane(grid.transform.to_world((first + last + 1) // 2), cameras.direction("plane", given))
    if not isinstance(given, tuple | list | np.ndarray) or len(given) != 2:
        raise InputError(f"plane is {given!r}: give an axis such as 'z', or a point and a normal")
    return Plane(cameras.place("the plane's point", given[0]), cameras.direction("the plane's normal", given[1]))


def _background(call: Call, given: Any, size: tuple[int, int]) -> tuple[tuple[float, ...], Array]:
    """One colour, and the image that takes its place, if any."""
    if given is None:
        return SLATE, None
    if isinstance(given, str):
        return styles.rgba("background", "none" if given == "transparent" else given, "'transparent', or "), None
    image = call.accept("background", given)
    if image.ndim < 2:
        return styles.rgba("background", given, "an image, or "), None
    if image.dtype != np.uint8 or image.shape not in ((*size[::-1], 3), (*size[::-1], 4)):
        raise InputError(
            f"background is {image.dtype} of shape {image.shape}, and size is {size}: "
            f"give uint8 of shape ({size[1]}, {size[0]}, 3 or 4), or another size"
        )
    return SLATE, image


def _depths(call: Call, given: Array, size: tuple[int, int]) -> Array:
    depths = inputs.numbers(call, "background_depth", given)
    if depths.shape != size[::-1]:
        raise InputError(
            f"background_depth has shape {depths.shape}, and size is {size}: give {size[::-1]}, or another size"
        )
    return depths
