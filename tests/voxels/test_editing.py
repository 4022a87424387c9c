"""fill, prune, voxelize and statistics."""

import math
from dataclasses import astuple

import numpy as np
import pytest

from surefoot import voxels
from surefoot.voxels.cells import LIMIT
from tests.voxels import twins
from tests.voxels.models import around, assert_matches, assert_same, assert_sound
from tests.voxels.scenes import ALL, FAR, FLOATS, INNER, MIDDLE, ORIGIN, among_tiles, of_cells, on, scene

VALUES = {"float32": np.nan, "float16": 0.5, "int32": 2**24 + 1, "vector": (1e-42, np.inf, -2)}


@pytest.mark.parametrize(
    ("corner", "low", "high", "value", "active"),
    [
        (ORIGIN, (-11, -3, -17), (9, 8, 2), VALUES, True),
        (FAR, (-1, -1, -1), (-1, -1, -1), VALUES, True),
        (MIDDLE, (-16, -8, -8), (7, 15, -1), {"int32": 6}, True),
        (INNER, (-9, -19, -5), (3, 3, 18), VALUES, False),
        (ORIGIN, (-9, -19, -13), (3, 3, 18), None, False),
    ],
    ids=["across", "one voxel", "whole cells of one channel", "inactive", "erase"],
)
def test_fill(xp, corner, low, high, value, active):
    grid, box = scene(ALL, corner, odd=True), (np.add(corner, low), np.add(corner, high))
    result = voxels.fill(on(xp, grid), *box, value, active=active)
    assert_matches(result, twins.fill(around(grid, corner), *box, value, active=active))


@pytest.mark.parametrize("value", [{"float32": 3}, None], ids=["set", "erase"])
def test_fill_cuts_into_large_tiles(xp, value):
    grid, box, active = among_tiles(), (np.subtract(FAR, (3, 9, 5)), np.add(FAR, (10, 2, 8))), bool(value)
    before = around(grid, FAR)
    result, expected = (
        voxels.fill(on(xp, grid), *box, value, active=active),
        twins.fill(before, *box, value, active=active),
    )
    assert_matches(result, expected, whole=False)
    assert result.active_count - grid.active_count == expected.active.sum() - before.active.sum()


def test_a_large_box_is_tiles_of_every_level(device):
    low, high = (-128, -4096, 0), (4095, 7, 4095)
    grid = voxels.fill(voxels.empty(voxel_size=1), low, high, 2)
    assert_sound(grid)
    assert (grid.bounds, grid.leaf_count, grid.active_count) == ((low, high), 0, 4224 * 4104 * 4096)
    assert np.bincount(grid.topology.tile_levels).tolist() == [528 * 512, 32 * 32, 1]


def test_erase_all_that_there_can_be(xp):
    grid = voxels.fill(on(xp, scene(corner=FAR)), 3 * [-LIMIT], 3 * [LIMIT - 1], active=False)
    assert (grid.leaf_count, grid.tile_count) == (0, 0)


def test_fill_the_first_and_the_last_voxel(xp):
    grid = on(xp, voxels.empty(voxel_size=1, dtype="int32"))
    for index in (-LIMIT, LIMIT - 1):
        grid = voxels.fill(grid, 3 * [index], 3 * [index], index)
        assert grid.to_dense(bounds=2 * [3 * [index]]).tolist() == [[[index]]]
    assert (grid.active_count, grid.bounds) == (2, (3 * (-LIMIT,), 3 * (LIMIT - 1,)))


def test_voxelize_and_prune_undo_each_other(xp):
    grid = scene(ALL, FAR, odd=True)
    leafy = voxels.voxelize(on(xp, grid))
    assert_matches(leafy, around(grid, FAR))
    assert (leafy.leaf_count, leafy.tile_count) == (grid.leaf_count + 7, 3)
    assert_same(voxels.prune(leafy), grid)


def test_tiles_merge_again(xp):
    grid = among_tiles(["float16"], active=(0, 1))
    leafy = voxels.voxelize(on(xp, grid))
    assert_matches(leafy, around(grid, FAR), whole=False)
    assert (leafy.leaf_count, leafy.active_count) == (8 + 1 + 4096, grid.active_count)
    assert_same(voxels.prune(leafy), grid)


def test_a_mended_hole_merges_up_to_the_largest_tile(xp):
    grid, hole = of_cells([], [(FAR, 2, True)]), 2 * [np.add(FAR, (130, 9, 4095))]
    mended = voxels.fill(voxels.fill(on(xp, grid), *hole, active=False), *hole, grid.channel().tiles[0])
    assert (mended.leaf_count, mended.tile_count) == (1, 32767 + 4095)
    assert_same(voxels.prune(mended), grid)


@pytest.mark.parametrize("name", ALL)
def test_prune_keeps_a_leaf_in_which_one_value_or_one_bit_differs(xp, name):
    grid = of_cells([(8 * at, 0, 0) for at in range(6)], types=ALL, shares=[1, 1, 0.99, 0, 0, 0])
    for channel in grid.channels.values():
        channel.leaves[:4], channel.leaves[4:] = 8, channel.background
    grid.channels[name].leaves.reshape(6, -1)[[1, 5], -1] = 9
    result = voxels.prune(on(xp, grid))
    assert_matches(result, around(grid, (24, 4, 4), 25))
    assert (result.topology.origins[:, 0].tolist(), result.topology.tile_origins[:, 0].tolist()) == (
        [8, 16, 40],
        [0, 24],
    )


@pytest.mark.parametrize(("tolerance", "leaves", "tiles"), [(0, 4, 1), (0.02, 2, 1), (0.2, 0, 2)])
def test_prune_changes_no_value_by_more_than_the_tolerance(xp, tolerance, leaves, tiles):
    grid = of_cells([(-8, -8, z) for z in range(-16, 16, 8)], [(ORIGIN, 0, False)], shares=[1, 1, 0, 0])
    channel = grid.channel()
    channel.leaves[:] = channel.leaves / np.reshape([1000, 100, 1000, 100], (4, 1, 1, 1)) + channel.background
    channel.tiles[:] = channel.background + 0.01
    result = voxels.prune(on(xp, grid), tolerance=tolerance)
    assert_matches(result, around(grid), close=tolerance)
    assert (result.leaf_count, result.tile_count) == (leaves, tiles)


@pytest.mark.parametrize("name", ALL)
def test_statistics(xp, name):
    grid = scene([name])
    model = around(grid)
    values = model.only[model.active].astype(float)
    count, *figures = astuple(voxels.statistics(on(xp, grid)))
    assert count == len(values)
    expected = [getattr(values, figure)(axis=0) for figure in ("min", "max", "sum", "mean", "std")]
    np.testing.assert_allclose(figures, expected, rtol=1e-12)


def test_statistics_weigh_large_tiles(xp):
    grid = of_cells([], [(ORIGIN, 2, True), (FAR, 2, False), (MIDDLE, 1, True), (INNER, 0, True)])
    grid.channel().tiles[:] = 1, 20, 300, 4000
    values = grid.channel().tiles[grid.topology.tile_active].astype(float)
    sizes = np.array([8, 128, 4096])[grid.topology.tile_levels[grid.topology.tile_active]] ** 3
    found = voxels.statistics(on(xp, grid))
    assert astuple(found)[:4] == (sizes.sum(), values.min(), values.max(), sizes @ values)
    assert found.std == pytest.approx(math.sqrt(np.cov(values, fweights=sizes, ddof=0)))


def test_statistics_of_a_small_spread_far_from_zero(xp):
    dense = 2**30 + np.random.default_rng(0).integers(0, 3, (9, 9, 9), np.int32)
    found = voxels.statistics(voxels.from_dense(xp.asarray(dense)))
    assert (found.sum, found.std) == (dense.sum(dtype=int), pytest.approx((dense - 2**30).std(), rel=1e-6))


@pytest.mark.parametrize("name", FLOATS)
def test_statistics_mind_odd_values_only_where_active(xp, name):
    grid = of_cells([ORIGIN, FAR], types=[name], shares=[1, 0])
    (used,), leaves = np.flatnonzero(grid.topology.masks[:, 0]), grid.channel().leaves
    leaves[1 - used] = np.nan
    assert np.isfinite(astuple(voxels.statistics(on(xp, grid)))[1:]).all()
    leaves[used, 3, 4, 5] = np.inf
    _, low, *others, _ = astuple(voxels.statistics(on(xp, grid)))
    assert np.isfinite(low).all() and np.isposinf(others).all()
    leaves[used, 7, 0, 1] = np.nan
    assert np.isnan(astuple(voxels.statistics(on(xp, grid)))[1:]).all()


def test_erasing_costs_only_what_the_grid_stores(xp):
    """The box's own faces would take 10¹¹ leaves."""
    points = np.append(np.random.default_rng(0).integers(-(10**6), 10**6, (50, 3)), [[3, 0, 0], [4, 0, 0]], axis=0)
    cloud = voxels.from_points(xp.asarray(points), voxel_size=1)
    cropped = voxels.fill(cloud, 3 * [-(10**6)], (3, 10**6, 10**6), active=False)
    assert_same(cropped, voxels.from_points(points[points[:, 0] > 3], voxel_size=1))
