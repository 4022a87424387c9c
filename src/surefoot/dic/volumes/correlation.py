"""Correlating one pair of volumes."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, Literal

import numpy as np

from surefoot.dic.matches import CODES
from surefoot.dic.settings.values import option
from surefoot.dic.volumes import starts
from surefoot.dic.volumes.attempts import Attempts
from surefoot.dic.volumes.criteria import Method
from surefoot.dic.volumes.field import VolumeField
from surefoot.dic.volumes.grids import Grid, column
from surefoot.dic.volumes.options import chosen_spacing, grid_of, per_axis
from surefoot.dic.volumes.scans import accept_mask, accept_volume, normalised
from surefoot.dic.volumes.solver import Solver
from surefoot.dic.volumes.warps import MATCH_BYTES, VALUES, VolumeMatches, rescale
from surefoot.io.spacing import Spacing
from surefoot.io.volumes import Volume, lazily
from surefoot.runtime import boxes
from surefoot.runtime.arrays import Array
from surefoot.runtime.call import Call
from surefoot.runtime.entry import open_call
from surefoot.runtime.errors import InputError

STARTS = {"auto": starts.automatically, "fft": starts.by_fft}


def correlate_volumes(
    reference: Array | Volume,
    deformed: Array | Volume,
    *,
    radius: int | Sequence[int] = 16,
    step: int | Sequence[int] = 8,
    spacing: float | Sequence[float] | Spacing | None = None,
    region: Sequence[int] | None = None,
    mask: Array | Volume | None = None,
    start: Literal["auto", "fft"] | VolumeField = "auto",
    max_iterations: int = 30,
    tolerance: float = 0.001,
    min_zncc: float = 0.6,
    max_uncertainty: float = 0.2,
) -> VolumeField:
    """Measure how points inside a textured specimen have moved from one scan to another.

    Parameters
    ----------
    reference, deformed : array or Volume, (slices, rows, columns)
        Volumes of one size, with integers or floats. They are read a block at a time, so they may be larger than
        memory, and Zarr arrays. Colour, along a last axis, becomes grey.
    radius : int or (z, y, x), 3 to 100
        A point is matched by the box of ``2 * radius + 1`` voxels a side around it, which may deform affinely.
    step : int or (z, y, x)
        Voxels between the points of the grid.
    spacing : float, (z, y, x) or Spacing, optional
        The size of a voxel, in whose unit the field's lengths then are. By default, what the volumes' files state.
    region : (x0, y0, z0, x1, y1, z1), optional
        The first and last point of the grid, in voxels. By default, every point whose subset is in the volume.
    mask : array or Volume, (slices, rows, columns), optional
        True or non-zero on the specimen in `reference`. Other voxels leave every subset, as NaN voxels do.
    start : "auto", "fft" or VolumeField
        Where each point's search begins. "auto" works from coarse to fine, and handles large shifts, with some
        rotation and strain. "fft" lets each point search about half its radius around itself. A field, on any grid,
        is taken as the guess.
    max_iterations : int, 1 to 255
    tolerance : float
        A point has converged when a step moves the faces of its subset by less than this many voxels.
    min_zncc : float, 0 to 1
        A match with a lower correlation is poor. So is one that is no better than chance, whatever this is.
    max_uncertainty : float
        A point whose uncertainty is more voxels than this has too little texture.

    Returns
    -------
    VolumeField
        A point that could not be measured has a status that says why, and NaN displacement.

    Examples
    --------
    >>> from scipy.ndimage import gaussian_filter
    >>> scan = gaussian_filter(np.random.default_rng(0).random((48, 48, 48)), 1.5)
    >>> field = correlate_volumes(scan, np.roll(scan, 3, axis=0), radius=8, spacing=(0.5, 1, 1))
    >>> round(float(np.nanmedian(field.w)), 3)
    1.5
    """
    reference, deformed, mask = map(lazily, (reference, deformed, mask))
    sizes, unit = chosen_spacing(spacing, reference, deformed)
    limits = {
        "max_iterations": option("max_iterations", max_iterations),
        "tolerance": option("tolerance", tolerance),
        "min_zncc": option("min_zncc", min_zncc),
        "max_uncertainty": option("max_uncertainty", max_uncertainty),
    }
    method, steps = Method(per_axis("radius", radius, option), sizes, **limits), per_axis("step", step, option)

    with open_call(reference, deformed, mask) as call, ExitStack() as stack:
        before, after = accept_volume(call, "reference", reference), accept_volume(call, "deformed", deformed)
        shape = before.shape
        if after.shape != shape:
            raise InputError(f"reference has {shape} voxels, but deformed has {after.shape}: they must be the same")
        if np.less(shape, method.sides).any():
            raise InputError(
                f"the volumes have {shape} voxels, too few for a subset of {method.sides}: lower the radius, "
                "which may differ by axis, as in radius=(4, 16, 16)"
            )
        specimen = None if mask is None else accept_mask(call, mask, shape)
        grid, solve = grid_of(region, steps, method.radius, shape), _way_to_start(start, shape)
        call.check_result(grid.size * MATCH_BYTES, "use a larger step or a smaller region")

        for source in filter(None, (before, after, specimen)):
            source.prepare(call, stack)
        matches = VolumeMatches.empty((grid.size,))
        solver = Solver(call, normalised(call, before, specimen), normalised(call, after), grid, matches)
        solve(Attempts(solver, method, "correlating"))

        settings = {
            "radius": list(method.radius),
            "step": list(steps),
            "spacing": list(sizes),
            "unit": unit,
            "region": [*grid.first[::-1, 0].tolist(), *grid.last[::-1, 0].tolist()],
            "masked": mask is not None,
            "start": start if isinstance(start, str) else "field",
            **limits,
            "volume_shape": list(shape),
        }
        return VolumeField(**_columns(call, grid, matches, sizes), settings=settings)


def _way_to_start(start: Any, shape: tuple[int, ...]) -> Callable[[Attempts], None]:
    if isinstance(start, VolumeField):
        return partial(starts.from_guide, starts.guide_of(start, shape))
    if not isinstance(start, str) or start not in STARTS:
        given = repr(start) if isinstance(start, str) else f"a {type(start).__name__}"
        raise InputError(f"start is {given}: choose from 'auto', 'fft' and an earlier VolumeField (result)")
    return STARTS[start]


def _columns(call: Call, grid: Grid, matches: VolumeMatches, sizes: tuple[float, ...]) -> dict[str, Array]:
    np.copyto(matches.warps, np.nan, where=~matches.ok)
    rescale(matches.warps, column(sizes))
    lines = grid.lines(boxes.whole(grid.shape))
    points = [np.broadcast_to(line * size, grid.shape) for line, size in zip(lines, sizes, strict=True)]
    values, codes = (call.place(table.reshape(-1, *grid.shape)) for table in (matches.values, matches.codes))
    return dict(zip((*"zyx", *VALUES, *CODES), map(call.give, (*points, *values, *codes)), strict=True))
