"""Grids that are made from one or two others, voxel by voxel."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from surefoot.runtime import arrays
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.call import Call
from surefoot.voxels import channels, passes, placement, sets, tasks, tiles
from surefoot.voxels.channels import Channel, DType
from surefoot.voxels.grid import Grid
from surefoot.voxels.placement import Supply
from surefoot.voxels.tasks import Cells, Field, Op, Rule
from surefoot.voxels.tiles import Tiles
from surefoot.voxels.topology import Topology

NOWHERE = Topology.empty()


class Recipe(NamedTuple):
    """For one channel of the result."""

    rule: Rule
    first: Channel
    second: Channel
    background: Any  # which gives the type too


def unchanged(channel: Channel, active_cases: int = tasks.WHERE_FIRST) -> Recipe:
    background = channel.background
    return Recipe(tasks.everywhere(Op.FIRST, active_cases), channel, channels.constant(background), background)


def background_of(op: Op, first: Channel, second: Channel, dtype: DType) -> Any:
    a, b = (np.reshape(channel.background, (1, -1)).astype(np.float64) for channel in (first, second))
    result = tasks.everywhere(op).apply(a, b, np.zeros(1), 0)
    return channels.converted(result, dtype).reshape(first.item or second.item)[()]


def blend(
    call: Call, stage: str, grid: Grid, other: Topology, recipes: Mapping[str, Recipe], leaves: Array = None
) -> Grid:
    """The first recipe's rule says which voxels are active. The result has these `leaves`, or those of both."""
    own = grid.topology
    if leaves is None and _keeps_activity(next(iter(recipes.values())).rule, own, other):
        values = {name: _tile_values(recipe, own, other, own.host_tiles.keys)[0] for name, recipe in recipes.items()}
        return replace(grid, channels=_channels(call, stage, own, other, recipes, values, own))
    keys = sets.joined(call, Cells(own.keys), Cells(other.keys)) if leaves is None else leaves
    return assemble(call, stage, grid, other, recipes, keys, *blended_tiles(own, other, recipes, keys))


def blended_tiles(
    own: Topology, other: Topology, recipes: Mapping[str, Recipe], leaves: Array
) -> tuple[Tiles, dict[str, HostArray]]:
    cut = tiles.refined([own.host_tiles, other.host_tiles], leaves)
    found = {name: _tile_values(recipe, own, other, cut.keys) for name, recipe in recipes.items()}
    cut = cut._replace(active=next(iter(found.values()))[1])
    backgrounds = [recipe.background for recipe in recipes.values()]
    return tidied(cut, {name: values for name, (values, _) in found.items()}, backgrounds)


def tidied(
    given: Tiles, values: Mapping[str, HostArray], backgrounds: list[Any], tolerance: float = 0
) -> tuple[Tiles, dict[str, HostArray]]:
    """Sorted tiles less those that are inactive background, with equal ones merged."""
    if not len(given.keys):
        return given, dict(values)
    pairs = zip(values.values(), backgrounds, strict=True)
    void = np.logical_and.reduce([~given.active, *(channels.alike(part, like, tolerance) for part, like in pairs)])
    left = {name: part[~void] for name, part in values.items()}
    result, sources = tiles.merged(given.pick(~void), list(left.values()))
    return result, {name: part[sources] for name, part in left.items()}


def assemble(
    call: Call,
    stage: str,
    grid: Grid,
    other: Topology,
    recipes: Mapping[str, Recipe],
    keys: Array,
    new_tiles: Tiles,
    tile_values: Mapping[str, HostArray],
) -> Grid:
    """A grid with these leaves, which the recipes fill, and these tiles."""
    topology = placement.new_topology(call, keys, new_tiles)
    made = _channels(call, stage, grid.topology, other, recipes, tile_values, topology)
    return replace(grid, topology=topology, channels=made)


def fill_leaves(
    call: Call, stage: str, own: Topology, other: Topology, recipe: Recipe, result: Topology, masks: Array
) -> Array:
    """One channel's leaves on the `result`'s topology, and its `masks` unless they are None."""
    first, second = Supply(call, Field(own, recipe.first)), Supply(call, Field(other, recipe.second))
    kernels, leaves = placement.backend(call), passes.new_leaves(call, len(result.keys), recipe.background)

    def work(span: slice, keys: Array, out: Array, out_masks: Array) -> None:
        fields = (supply.at(lambda: result.host_keys[span]) for supply in (first, second))
        kernels.blend(call, recipe.rule, *fields, recipe.background, keys, out, out_masks)

    passes.over_leaves(call, stage, [result.keys], [leaves, masks], work, lambda n: first.needs(n) + second.needs(n))
    return leaves


def _channels(
    call: Call,
    stage: str,
    own: Topology,
    other: Topology,
    recipes: Mapping[str, Recipe],
    tile_values: Mapping[str, HostArray],
    result: Topology,
) -> dict[str, Channel]:
    made: dict[str, Channel] = {}
    for name, recipe in recipes.items():
        copies = set(recipe.rule.ops) == {Op.FIRST} and recipe.background is recipe.first.background
        if result is own and copies:
            made[name] = recipe.first
        else:
            masks = None if made or result is own else result.masks
            leaves = fill_leaves(call, stage, own, other, recipe, result, masks)
            made[name] = Channel(leaves, placement.placed(call, tile_values[name]), recipe.background)
    return made


def _keeps_activity(rule: Rule, own: Topology, other: Topology) -> bool:
    """Whether the result can share the first's topology."""
    if rule.follows or rule.limits:
        return False
    if other is own:
        return bool(rule.active_cases & tasks.WHERE_BOTH)
    return other is NOWHERE and bool(rule.active_cases & tasks.WHERE_ONLY_FIRST)


def _tile_values(recipe: Recipe, own: Topology, other: Topology, keys: HostArray) -> tuple[HostArray, HostArray]:
    """The result's value and activity in the cells with these keys, which are in no leaf of either."""
    rule, first, second, background = recipe
    if not len(keys):
        return np.empty((0, *background.shape), background.dtype), np.empty(0, bool)
    (a, in_first), (b, in_second) = _at(own, first, keys), _at(other, second, keys)
    starts, lengths = tiles.runs(in_first, in_second, *tiles.bits_of(a), *tiles.bits_of(b))
    a, b = (values[starts].reshape(len(starts), -1).astype(np.float64) for values in (a, b))
    in_first, in_second = in_first[starts], in_second[starts]
    cases = in_first + 2 * in_second
    result = rule.apply(a, b, cases, background.astype(np.float64))
    if rule.follows:
        active = (in_first & (result == a)[:, 0]) | (in_second & (result == b)[:, 0])
    else:
        active = rule.active_cases >> cases & 1 != 0
    if rule.limits:
        active &= np.abs(result[:, 0]) != np.abs(background)
    result = np.broadcast_to(result, (len(starts), background.size)).reshape(-1, *background.shape)
    return np.repeat(channels.converted(result, background.dtype), lengths, axis=0), np.repeat(active, lengths)


def _at(topology: Topology, channel: Channel, keys: HostArray) -> tuple[HostArray, HostArray]:
    own, background = topology.host_tiles, np.broadcast_to(channel.background, (len(keys), *channel.item))
    if not len(own.keys):
        return background, np.zeros(len(keys), bool)
    at = own.covering(keys)
    values = (
        background if channel.tiles is None else np.concatenate([arrays.to_numpy(channel.tiles), background[:1]])[at]
    )
    return values, np.append(own.active, False)[at]
