"""Ray queries."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from surefoot.primitives import histograms, inputs, spans
from surefoot.runtime import arrays, checks
from surefoot.runtime.arrays import Array
from surefoot.runtime.call import Call
from surefoot.runtime.errors import InputError
from surefoot.runtime.pieces import Piece
from surefoot.voxels import passes
from surefoot.voxels.grid import Grid, check_grid
from surefoot.voxels.placement import working_on
from surefoot.voxels.rays import jobs, scenes
from surefoot.voxels.rays.scenes import Scene
from surefoot.voxels.rays.tracing import RAY_VOXELS, Tracer, as_floats

DARKNESS = 104  # the optical depth from which float32 holds no light

_ROWS = {"origins": (3,), "directions": (3,), "limits": ()}
_FOUND = {
    "flags": ((), bool),
    "distances": ((), np.float64),
    "normals": ((3,), np.float32),
    "passing": ((), np.float32),
}


@dataclass(frozen=True, eq=False)
class Hits:
    """Where rays first meet a surface.

    Attributes
    ----------
    hit : bool array, shape (...)
    distance : float64 array, shape (...)
        From the origin, in world units. It is infinite for a miss.
    normal : float32 array, shape (..., 3)
        Of unit length, and outward, also for a ray from inside. It is 0 for a miss.
    """

    hit: Array
    distance: Array
    normal: Array


def cast_rays(
    grid: Grid, origins: Array, directions: Array, *, iso: float | None = None, max_distance: Any = math.inf
) -> Hits:
    """Where rays first cross the surface of a level set, a solid or a scan. One from inside finds its way out.

    The surface is where the trilinear `sample` of the first channel crosses `iso`, and a scan is closed at its edge.

    Parameters
    ----------
    grid : Grid
    origins, directions : array, shape (..., 3)
        x, y and z in the world, which are broadcast. A direction may have any length. A ray misses if its direction is
        0, or if it is not finite.
    iso : float
        By default 0 for a level set, or else the grid's threshold.
    max_distance : float, or array of shape (...)
        In world units.

    Returns
    -------
    Hits
        Arrays of the kind that the rays are.

    Examples
    --------
    >>> import surefoot as sf
    >>> wall = sf.voxels.from_dense([[[0, 0, 0, 100]]], spacing=2, threshold=25)
    >>> hits = sf.voxels.cast_rays(wall, (0, 0, 0), [(1, 0, 0), (-1, 0, 0)])
    >>> hits.hit.tolist(), hits.distance.round(3).tolist(), hits.normal[0].tolist()
    ([True, False], [4.5, inf], [-1.0, 0.0, 0.0])
    """
    scene = scenes.of_surface(grid, iso)
    return Hits(*_followed(scene, (origins, directions, max_distance), ("flags", "distances", "normals")))


def transmittance(
    grid: Grid, origins: Array, directions: Array, *, density: float = 1, max_distance: Any = math.inf
) -> Array:
    """The share of light that passes through fog along rays: exp(−`density` × the integral of the only channel).

    The integral is that of the trilinear `sample` over world distance, and is exact but for rounding.
    Where it is below 0, and at NaN, fog is clear. Rays are as in `cast_rays`. One that is not finite gives NaN.

    Returns
    -------
    float32 array, shape (...)

    Examples
    --------
    >>> import surefoot as sf
    >>> slab = sf.voxels.from_dense([[[0.5, 0.5, 0.5, 0.5]]])
    >>> round(float(sf.voxels.transmittance(slab, (-9, 0, 0), (1, 0, 0))), 4)  # exp(-2)
    0.1353
    """
    channel = check_grid("grid", grid).channel()
    if channel.item:
        raise InputError("the grid has 3 floats, and so no density: give one of single values")
    if grid.kind == "level_set":
        raise InputError("the grid is a level set, whose values are distances: give sf.voxels.to_fog(grid) instead")
    scene = scenes.of_fog(grid, channel, None, 0, 1, checks.number("density", density, 0, 3e38))
    jobs.filled(scene.job["look"], most=jobs.VAST, deepest=DARKNESS, endless=True)
    return _followed(scene, (origins, directions, max_distance), ("passing",))[0]


def _followed(scene: Scene, given: tuple[Array, Array, Any], wanted: tuple[str, ...]) -> list[Array]:
    if np.isscalar(given[2]) or given[2] is None:
        checks.number("max_distance", given[2], 0, math.inf)
    size = max(math.prod(getattr(array, "shape", ())) for array in given) * RAY_VOXELS // 3
    model = max(given, key=lambda array: (not arrays.on_host(array), hasattr(array, "__dlpack__")))
    with working_on(scene.grid, others=given, voxels=size) as call:
        rays, shape = _checked(call, given)
        new = call.host_result if arrays.on_host(model) else call.new_result
        results = {name: new((math.prod(shape), *_FOUND[name][0]), _FOUND[name][1]) for name in wanted}
        _trace(call, scene, rays, results, math.prod(shape))
        return [arrays.like(result.reshape((*shape, *result.shape[1:])), model) for result in results.values()]


def _checked(call: Call, given: tuple[Array, Array, Any]) -> tuple[dict[str, Array], tuple[int, ...]]:
    """Each array has one row, or one for each ray."""
    names = "origins", "directions", "max_distance"
    origins, directions, limits = rays = [inputs.numbers(call, *named) for named in zip(names, given, strict=True)]
    for name, array in zip(names, (origins, directions), strict=False):
        if array.shape[-1:] != (3,):
            raise InputError(f"{name} has shape {array.shape}: give x, y and z along the last axis")
    try:
        shape = np.broadcast_shapes(origins.shape[:-1], directions.shape[:-1], limits.shape)
    except ValueError:
        shapes = ", ".join(f"{name} has shape {array.shape}" for name, array in zip(names, rays, strict=True))
        raise InputError(f"{shapes}: give one of each for every ray, or one for all") from None
    if _any_negative(call, limits):
        raise InputError("max_distance has values below 0: give distances from 0 up")

    def spread(array: Array, row: tuple[int, ...]) -> Array:
        library = np if arrays.on_host(array) else call.xp  # type: ignore[attr-defined]
        return array[None] if array.size == math.prod(row) else library.broadcast_to(array, (*shape, *row))

    return {name: spread(array, row) for (name, row), array in zip(_ROWS.items(), rays, strict=True)}, shape


def _any_negative(call: Call, values: Array) -> bool:
    """The least value would not tell, since it may be NaN."""
    if arrays.on_host(values):
        return bool(np.fmin.reduce(values, axis=None, initial=0) < 0)
    with call.quietly():
        return bool(histograms.histogram_in(call, values, np.array([-np.inf, 0, np.inf]))[0])


def _trace(call: Call, scene: Scene, rays: dict[str, Array], results: dict[str, Array], count: int) -> None:
    tracer, floats = Tracer(call, scene, count), (np.float32, np.float64)
    scene.job["source"]["position"] = -scene.grid.transform.origin
    steps = {name: int(array.size != math.prod(_ROWS[name])) for name, array in rays.items()}
    row_bytes = {
        name: passes.row_bytes(call, array, _ROWS[name]) + (array.dtype not in floats) * 8 * math.prod(_ROWS[name])
        for name, array in rays.items()
    }
    staged = sum(result[:1].nbytes for result in results.values() if not spans.is_local(call, result))

    def needs(some: int) -> int:
        return some * staged + sum(row_bytes[name] * some ** steps[name] for name in rays) + tracer.needs(some)

    def compute(span: slice, state: None) -> Piece:
        job = jobs.copied(scene.job)
        parts = {
            name: as_floats(call, spans.read(call, array, span if steps[name] else slice(0, 1), _ROWS[name]), floats)
            for name, array in rays.items()
        }
        jobs.filled(job["source"], steps=list(steps.values()), doubles=[part.itemsize == 8 for part in parts.values()])
        jobs.point(job["source"], **parts)
        places = {name: spans.destination(call, result[span]) for name, result in results.items()}
        jobs.point(job["found"], **{name: place for name, (place, _) in places.items()})
        tracer.trace(job, span.stop - span.start)
        return Piece([write for _, writes in places.values() for write in writes])

    spans.run(call, "casting rays", count, needs, compute, steps=scene.steps)
