"""A grid on other voxels."""

import itertools
import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from surefoot.runtime import arrays
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.call import Call
from surefoot.voxels import blending, cells, passes, placement, pruning, sampling, tasks, tiles, transforms
from surefoot.voxels.blending import Recipe
from surefoot.voxels.cells import EDGE, EDGES
from surefoot.voxels.channels import INT32, LEAF, Channel, constant
from surefoot.voxels.grid import Grid, check_grid
from surefoot.voxels.placement import Supply, working_on
from surefoot.voxels.tasks import Field, Method, Op, Points
from surefoot.voxels.tiles import Tiles
from surefoot.voxels.topology import Bounds, Topology, bounds_of
from surefoot.voxels.transforms import Mapping

_RADII = {Method.NEAREST: 0.5, Method.TRILINEAR: 1, Method.TRICUBIC: 2}  # voxels, within which a value has a say


def resample(
    grid: Grid, *, voxel_size: Any = None, origin: Any = None, transform: Any = None, method: str | None = None
) -> Grid:
    """The same volume on other voxels, each with what `sample` gives at its centre.

    A voxel is active if one that trilinear sampling would read is; or with "nearest", if that one is. In a scan, it
    must also reach the threshold. Nothing is averaged, so `smooth` first if the new voxels are much larger.

    Parameters
    ----------
    grid : Grid
    voxel_size : number, or one each for x, y and z
        Of upright voxels.
    origin : (x, y, z)
        The centre of voxel (0, 0, 0). By default it stays where it is.
    transform : Transform or 4 × 4 matrix
        In place of those two.
    method : "nearest", "trilinear" (the default) or "tricubic"
        Channels of int32 always take the nearest.

    Examples
    --------
    >>> import surefoot as sf
    >>> finer = sf.voxels.resample(sf.voxels.from_dense([[[2.0, 4.0]]]), voxel_size=(0.5, 1, 1))
    >>> finer.to_dense().tolist()
    [[[1.0, 2.0, 3.0, 4.0, 2.0]]]
    """
    old = check_grid("grid", grid).transform
    new = transforms.chosen(transform, "voxel_size", voxel_size, old.origin if origin is transform is None else origin)
    methods = {name: sampling.chosen_method(method, channel) for name, channel in grid.channels.items()}
    methods |= {name: Method.NEAREST for name, channel in grid.channels.items() if channel.dtype == INT32}
    widest = max(methods, key=methods.__getitem__)
    forward, back = new.mapping_from(old), old.mapping_from(new)
    voxels = cells.VOXELS * (grid.leaf_count + grid.tile_count) * max(abs(np.linalg.det(forward.matrix)), 1)
    with working_on(grid, voxels=int(voxels)) as call:
        tile_values = {name: arrays.to_numpy(channel.tiles) for name, channel in grid.channels.items()}
        keys = _leaves(call, grid, list(tile_values.values()), forward, _RADII[methods[widest]])
        found, sources = _tiles(call, grid.topology.host_tiles, keys, forward, back)
        backgrounds = [channel.background for channel in grid.channels.values()]
        inherited = {name: part[sources] for name, part in tile_values.items()}
        found, tile_values = blending.tidied(found, inherited, backgrounds)
        topology, made = placement.new_topology(call, keys, found), {}
        for name, channel in grid.channels.items():
            leaves = passes.new_leaves(call, len(keys), channel.background)
            masks = topology.masks if name == widest else None
            _sample(call, Field(grid.topology, channel), Points(topology.keys, back), methods[name], leaves, masks)
            made[name] = Channel(leaves, placement.placed(call, tile_values[name]), channel.background)
        result = replace(grid, topology=topology, channels=made, transform=new, extent=_extent(grid.extent, forward))
        return pruning.prune_in(call, result if grid.threshold is None else _thresholded(call, result))


def _extent(old: Bounds | None, forward: Mapping) -> Bounds | None:
    """The new voxels among the old ones' centres."""
    if old is None:
        return None
    corners = forward.apply(np.array(list(itertools.product(*zip(*old, strict=True))), np.float64))
    low = np.maximum(np.ceil(corners.min(axis=0)), -cells.LIMIT)
    high = np.minimum(np.floor(corners.max(axis=0)), cells.LIMIT - 1)
    return bounds_of(low, high) if (low <= high).all() else None


def _thresholded(call: Call, scan: Grid) -> Grid:
    """Its voxels stay active only where they reach its threshold: where they are the greater of the two."""
    name, values = next(iter(scan.channels.items()))
    greater = tasks.everywhere(Op.MAXIMUM)._replace(follows=True)
    recipe = Recipe(greater, values, constant(np.float32(scan.threshold)), values.background)
    reaching = blending.blend(call, "thresholding", scan, blending.NOWHERE, {name: recipe}).topology
    recipes = {name: blending.unchanged(channel, tasks.WHERE_BOTH) for name, channel in scan.channels.items()}
    return blending.blend(call, "thresholding", scan, reaching, recipes, scan.topology.keys)


def _sample(call: Call, field: Field, voxels: Points, method: Method, leaves: Array, masks: Array) -> None:
    kernels, supply = placement.backend(call), Supply(call, field, reads=2 * len(leaves) + 1)

    mapping = voxels.mapping
    if method == Method.NEAREST:  # A centre halfway between two voxels takes the later, however it was rounded.
        mapping = mapping._replace(origin=mapping.origin - np.linalg.solve(mapping.matrix, np.full(3, mapping.snap)))

    def work(span: slice, keys: Array, *outputs: Array) -> None:
        some = Points(keys, mapping)
        kernels.sample(call, sampling.read_by(call, supply, some), some, method, None, *outputs)

    def needs(count: int) -> int:
        listing = kernels.cells_bytes(call, count * cells.VOXELS, sampling.STENCIL)
        return 0 if supply.whole else supply.needs(2 * count) + listing

    steps = cells.VOXELS * sampling.STEPS
    passes.over_leaves(call, "resampling", [voxels.array], [leaves, masks], work, needs, steps=steps)
    call.drop_kept()


def _leaves(call: Call, grid: Grid, tile_values: list[HostArray], forward: Mapping, radius: float) -> HostArray:
    """The new cells that come near an old leaf or the border of an old tile. Any other cell is constant."""
    old, check = grid.topology.host_tiles, partial(placement.check_leaves, call, grid.channels)
    rims = tiles.rims(old, tiles.labelled(old, tile_values))[0] if len(old.keys) else old.keys
    centres = cells.origins_of(cells.distinct(grid.topology.host_keys, rims)) + (EDGE - 1) / 2
    if not len(centres):
        return rims
    # Half a new voxel more catches a border that passes between two of them.
    footprint = tasks.box_footprint(np.abs(forward.matrix).sum(axis=1) * ((EDGE - 1) / 2 + radius) + 0.5)
    check(max(math.prod(footprint.spans), int(len(centres) * abs(np.linalg.det(forward.matrix)))))
    keys, outside = passes.cells_hit(call, lambda: centres, forward, footprint, check)
    if outside is not None:
        index = forward.apply(centres[outside]).round().tolist()
        raise cells.out_of_range(
            f"the new grid reaches past the voxels around {index}", "use larger voxels, or move its origin"
        )
    return keys


def _tiles(call: Call, old: Tiles, leaves: HostArray, forward: Mapping, back: Mapping) -> tuple[Tiles, HostArray]:
    """The new tiles, and the old tile whose value each has.

    The cells of one level are taken as the voxels of a coarse grid, at which the old tiles' numbers are sampled.
    """
    if not len(old.keys):
        return old, np.empty(0, np.intp)
    roots = cells.origins_of(np.unique(tiles.parents(old.keys, 2))) + EDGES[2] / 2
    footprint = tasks.box_footprint(np.abs(forward.matrix).sum(axis=1) / 2 + 1)
    coarse, _ = passes.cells_hit(call, lambda: roots, forward._replace(matrix=forward.matrix / EDGES[2]), footprint)
    none = Topology.empty()
    numbers = Channel(np.empty((0, *LEAF), INT32), np.arange(len(old.keys), dtype=INT32), np.int32(-1))
    field, parts = Field(Topology(none.keys, none.masks, *old), numbers), []
    for level in (2, 1, 0):
        edge, labels = EDGES[level], np.empty((len(coarse), *LEAF), INT32)
        mapping = back._replace(matrix=back.matrix * edge, origin=back.origin / edge)
        _sample(call, field, Points(coarse, mapping), Method.NEAREST, labels, None)
        leaf, *within = np.nonzero(labels >= 0)
        keys = cells.keys_of((cells.origins_of(coarse)[leaf] + np.stack(within, axis=1)) * edge)
        split = cells.distinct(tiles.parents(leaves, level))
        constant = (keys != cells.NO_KEY) & (cells.positions(split, keys) < 0)
        parts.append((keys[constant], np.full(constant.sum(), level, np.uint8), labels[labels >= 0][constant]))
        if level:
            corners = EDGE * np.indices(3 * [edge // EDGES[level - 1] // EDGE]).reshape(3, -1).T
            coarse = cells.distinct(cells.keys_of(cells.origins_of(split)[:, None] // EDGES[level - 1] + corners))
    keys, levels, sources = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(keys)
    return Tiles(keys, levels, old.active[sources]).pick(order), sources[order]
