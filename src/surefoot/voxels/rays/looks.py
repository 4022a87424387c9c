"""From `render`'s options to a scene with its colours."""

from typing import Any, NamedTuple

import numpy as np

from surefoot.runtime import checks
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError
from surefoot.voxels import surfaces
from surefoot.voxels.channels import INT32, Channel
from surefoot.voxels.grid import Grid
from surefoot.voxels.rays import jobs, scenes, styles, surveys
from surefoot.voxels.rays.scenes import Scene
from surefoot.voxels.rays.surveys import Range
from surefoot.voxels.splatting import is_of_points

MODES = ("auto", "surface", "fog", "blocks", "section")
COLOR_NAMES = ("color", "colors", "colour", "colours", "rgb", "cd")
CLAY, WHITE = (0.96, 0.84, 0.68), (1, 1, 1)
# The default colour map has no dark end, which would hide the shading.
LAGOON = (0.3, 0.62, 0.88), (0.36, 0.82, 0.72), (0.98, 0.88, 0.42), (0.98, 0.48, 0.32)
THICKNESS = 20  # the optical depth of a cube of all the fog, by default
STRIDES, LEAST_STRIDE = 512, 2  # Rays cross larger fog in so many steps at most, where it is tiles; voxels.
OPAQUE = 7  # the optical depth behind which 8 bits show nothing


class Options(NamedTuple):
    """`render` describes these."""

    iso: Any
    color: Any
    colormap: Any
    color_range: Any
    value_range: Any
    density: Any


class Look(NamedTuple):
    scene: Scene
    table: HostArray | None  # as `styles.packed` gives it


def chosen_mode(grid: Grid, mode: str, options: Options) -> str:
    first = next(iter(grid.channels.values()))
    if checks.choice("mode", mode, MODES) == "auto":
        if options.density is not None or options.value_range is not None:
            mode = "fog"
        elif options.iso is not None or (surfaces.has_surface(grid) and not first.item):
            mode = "surface"
        elif first.dtype == INT32 and grid.extent is not None:
            mode = "blocks" if surveys.are_labels(grid, first) else "fog"
        else:
            mode = "blocks" if first.item or first.dtype == INT32 or is_of_points(grid) else "fog"
    for name, wanted in (("iso", "surface"), ("density", "fog")):
        if getattr(options, name) is not None and mode != wanted:
            raise InputError(f"{name} is for mode {wanted!r}, but the mode is {mode!r}: leave out one of them")
    return mode


def look_of(grid: Grid, mode: str, options: Options) -> Look:
    first, (paint, color) = next(iter(grid.channels.values())), _paint(grid, mode, options)
    ends = None if options.value_range is None else styles.checked_range("value_range", options.value_range)
    if ends and mode != "fog" and paint is not first:
        raise InputError("value_range is the first channel's, which gives no colour here: use color_range instead")
    if mode == "fog":
        scene, ends = _fog(grid, first, ends, options.density)
    elif mode == "surface":
        scene = scenes.of_surface(grid, options.iso)
    else:
        scene = scenes.of_blocks(grid) if mode == "blocks" else scenes.of_section(grid)
    look = scene.job["look"]
    jobs.filled(look, color=color, facing=True, soft=grid.kind != "level_set")
    if paint is None:
        return Look(scene, None)

    own = paint is first and mode in ("fog", "section")
    ramped = (
        options.colormap is not None or options.color_range is not None or (own and options.value_range is not None)
    )
    labels = not ramped and surveys.are_labels(grid, paint)
    if options.color_range is not None:
        ends = styles.checked_range("color_range", options.color_range)
    elif not ends or paint is not first:
        survey = surveys.surveyed(grid, paint)
        ends = (
            surveys.section_range(grid, paint, survey) if own and not paint.item else surveys.color_range(paint, survey)
        )
    scene, named = scenes.painted(scene, paint, *ends), labels or (own and paint.dtype == INT32 and is_of_points(grid))
    jobs.filled(look, own_paint=own, labels=labels, dark=not own or (named and options.colormap is None))
    if paint.item:
        return Look(scene, None)
    usual = LAGOON if not own or named else "coolwarm" if grid.kind == "level_set" else "gray"
    table = styles.palette() if labels else styles.table_of(usual if options.colormap is None else options.colormap)
    jobs.filled(look, rows=len(table), opacities=table.shape[1] == 4)
    if mode == "fog" and table.shape[1] == 4 and table[0, 3] > 0:
        scene.job["scene"]["visits_empty"] = True
    return Look(scene, styles.packed(table))


def _paint(grid: Grid, mode: str, options: Options) -> tuple[Channel | None, Any]:
    """The channel that gives the colour, or else the one colour."""
    color, first = options.color, next(iter(grid.channels.values()))
    mapped = options.colormap is not None or options.color_range is not None
    if color is not None and not (isinstance(color, str) and color in grid.channels):
        plain = styles.rgba("color", color, f"one of the channels {list(grid.channels)}, or ")[:3]
        if mapped or mode == "section":
            raise InputError(f"color is {color!r}, but colour maps and sections show values: name a channel instead")
        return None, plain
    named = [grid.channels[name] for name in grid.channels if name.lower() in COLOR_NAMES]
    if color is not None:
        paint = grid.channels[color]
    elif named and named[0].item and options.colormap is None and (mode != "section" or options.value_range is None):
        paint = named[0]
    elif mapped or mode in ("blocks", "section"):
        paint = first
    else:
        return None, WHITE if mode == "fog" else CLAY
    if paint.item and options.colormap is not None:
        raise InputError("the colour comes from 3 floats, which are red, green and blue: leave out colormap")
    return paint, CLAY


def _fog(grid: Grid, channel: Channel, ends: Range | None, density: Any) -> tuple[Scene, Range]:
    if channel.item:
        raise InputError("the first channel has 3 floats, and so no density: pick one of single values, by grid[name]")
    survey = None
    if ends is None:
        ends, survey = surveys.fog_range(grid, channel)
    if density is None:
        survey = survey or surveys.surveyed(grid, channel)
        shares = np.clip((survey.values - ends[0]) / (ends[1] - ends[0]), 0, 1)
        voxels, mass = float(survey.weights[shares > 0].sum()), float(shares @ survey.weights)
        side = (voxels * abs(np.linalg.det(grid.transform.linear))) ** (1 / 3)
        density = min(THICKNESS * voxels / (mass * side), 3e38) if mass else 1
    scene = scenes.of_fog(grid, channel, grid.dense_bounds, *ends, checks.number("density", density, 0, 3e38))
    stride = (scene.job["scene"]["high"] - scene.job["scene"]["low"]).max() / STRIDES
    jobs.filled(scene.job["look"], deepest=OPAQUE, stride=max(stride, LEAST_STRIDE))
    scene.job["scene"]["by_voxel"] = stride <= LEAST_STRIDE
    return scene, ends
