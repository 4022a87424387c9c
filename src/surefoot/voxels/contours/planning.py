"""Which surface is meant, and which cells may hold a part of it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from surefoot.runtime import arrays
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.errors import InputError, warn
from surefoot.voxels import cells, passes, placement, sets, surfaces, tiles
from surefoot.voxels.channels import Channel, converted
from surefoot.voxels.contours.tasks import STEPS, Contour
from surefoot.voxels.grid import Grid
from surefoot.voxels.tasks import MARGIN, Cells, Field
from surefoot.voxels.topology import hull

_EVERYWHERE = (-2 * cells.LIMIT,) * 3, (2 * cells.LIMIT,) * 3
_TO_NEIGHBOURS = 1, 1, 1


def contour_of(grid: Grid, iso: float | None) -> tuple[Channel, Contour]:
    """Checks that the grid has a whole surface there."""
    channel, level, below = surfaces.surface_of(grid, iso)
    background = float(channel.background)
    if below and 0 < abs(background) <= abs(converted(np.array(level), channel.dtype).item()):
        raise InputError(
            f"iso is {level:g}, but the level set holds distances only within {abs(background):g} of its surface: "
            "give an iso nearer to 0, or move the surface by sf.voxels.offset"
        )
    clips = bool(surfaces.is_inside(channel.background, level, below))
    if clips and grid.extent is None:
        cure = "give a level set whose background is positive" if below else "give an iso above it, or negate the grid"
        raise InputError(f"at an iso of {level:g} the background, {background:g}, is inside, and has no end: {cure}")
    if grid.kind == "unknown" and grid.threshold is not None and np.float32(level) < np.float32(grid.threshold):
        warn(
            f"iso is {level:g}, but below its threshold of {grid.threshold:g} a scan keeps only what is within "
            f"{MARGIN} voxels of that surface, so parts may be missing: make the grid again with threshold={level:g}"
        )
    box = hull(grid.extent, grid.bounds if clips else None) or _EVERYWHERE
    return channel, Contour(level, below, box, clips, grid.transform)


def _candidates(call: Call, field: Field, contour: Contour) -> Array:
    """Sorted keys, among which are all cells with an inside voxel that touches an outside one."""
    topology = field.topology
    parts = [topology.keys, topology.tile_keys, _rims_of_large_tiles(field, contour)]
    if contour.clips:  # The background is inside, so the cells around all others have a part, as have the box's walls.
        around = cells.widened(cells.distinct(*map(arrays.to_numpy, parts)), _TO_NEIGHBOURS)
        parts = [cells.distinct(around, *_walls(*contour.box))]
    return placement.placed(call, sets.joined(call, *map(Cells, parts)))


class Walk:
    """Cells to work on, and for any span of them, the grid's values in and around it."""

    def __init__(self, call: Call, supply: placement.Supply, keys: Array) -> None:
        self.call, self.supply, self.keys = call, supply, keys
        self.kernels = placement.backend(call, str(__package__))

    @cached_property
    def host_keys(self) -> HostArray:
        return arrays.to_numpy(self.keys)

    def around(self, span: slice) -> HostArray:
        return cells.widened(self.host_keys[span], _TO_NEIGHBOURS)

    def field(self, span: slice) -> Field:
        return self.supply.at(lambda: self.around(span))

    def needs(self, count: int) -> int:
        return self.supply.needs(with_neighbours(count))

    def each(self, stage: str, kernel: Callable[..., None], contour: Contour, *outputs: Array) -> None:
        """Fill arrays that have a row for each cell."""

        def work(span: slice, keys: Array, *parts: Array) -> None:
            kernel(self.call, self.field(span), contour, keys, *parts)

        passes.over_leaves(self.call, stage, [self.keys], outputs, work, self.needs, steps=STEPS)


def walk_over(call: Call, field: Field, contour: Contour) -> Walk:
    keys = _candidates(call, field, contour)
    return Walk(call, placement.Supply(call, field, reads=len(keys)), keys)


def with_neighbours(count: int) -> int:
    """A guess at how many cells a span and its neighbours are. A piece for which it is too low is halved."""
    return 2 * count


def _rims_of_large_tiles(field: Field, contour: Contour) -> HostArray:
    """The cells on the outside of those that are on the other side of the surface than the background."""
    every = field.topology.host_tiles
    if not every.levels.any():
        return tiles.NO_TILES.keys
    large = np.flatnonzero(every.levels)
    inside = surfaces.is_inside(arrays.to_numpy(field.channel.tiles)[large], contour.level, contour.below)
    chosen = every.pick(large[inside != contour.clips])
    rims = tiles.rims(chosen, np.zeros(len(chosen.keys), np.uint8), least=1)
    return cells.distinct(tiles.facing_children(*rims, 1))


def _walls(low: Any, high: Any) -> list[HostArray]:
    """The cells that hold the outermost voxels of a box."""
    x, y, z = (last // cells.EDGE - first // cells.EDGE + 1 for first, last in zip(low, high, strict=True))
    tiles.check_count(2 * (x * y + y * z + z * x))
    across = np.eye(3, dtype=bool)
    return [cells.in_box(np.where(on, end, low), np.where(on, end, high)) for on in across for end in (low, high)]
