"""smooth, dilate and erode, against SciPy."""

import itertools

import numpy as np
import pytest

import surefoot as sf
from surefoot import voxels
from surefoot.voxels import cells
from surefoot.voxels.cells import LIMIT
from tests.voxels import twins
from tests.voxels.models import around, assert_matches, model_of
from tests.voxels.scenes import ALL, FAR, INNER, MIDDLE, ORIGIN, among_tiles, of_cells, on, scene

CLOSE = 1e-5  # for float32 sums of values below 10


@pytest.mark.parametrize(
    ("types", "corner", "options"),
    [
        (ALL, ORIGIN, {}),
        (ALL, FAR, {"sigma": (0.5, 0, 1.1)}),
        (["float32"], MIDDLE, {"size": 5, "iterations": 2}),
        (["float16"], INNER, {"size": 7}),
        (["float32"], FAR, {"sigma": 1}),
        (["float32"], ORIGIN, {"sigma": 2.3}),
        (["float32"], MIDDLE, {"size": (1, 35, 3)}),
        (["float32"], ORIGIN, {"size": 1}),
    ],
    ids=str,
)
def test_smooth(xp, types, corner, options):
    grid = scene(types, corner)
    result = voxels.smooth(on(xp, grid), **options)
    assert_matches(result, twins.smooth(around(grid, corner, 17), **options), close=CLOSE)


@pytest.mark.parametrize("size", [(1, 17, 1), (19, 1, 1), (1, 1, 35)], ids=str)
def test_a_wide_box_reaches_deep_into_tiles(xp, size):
    grid = voxels.fill(voxels.empty(voxel_size=1), (-32, -24, -24), (31, 23, 23), 2)
    assert_matches(voxels.smooth(on(xp, grid), size=size), twins.smooth(around(grid, reach=33), size=size), close=CLOSE)


@pytest.mark.parametrize("size", [3, (3, 1, 5)], ids=str)
def test_smooth_spreads_nan_and_infinity_only_within_its_box(xp, size):
    grid = scene(("float32", "float16"), odd=True)
    result, model = voxels.smooth(on(xp, grid), size=size), around(grid)
    assert_matches(result, twins.smooth(model, size=size), close=CLOSE)
    for name, values in around(result).values.items():
        np.testing.assert_array_equal(values[~model.active], model.values[name][~model.active])


@pytest.mark.parametrize(
    ("corner", "steps", "connectivity"),
    [(ORIGIN, 1, 6), (MIDDLE, 1, 18), (FAR, 1, 26), (FAR, 3, 6), (INNER, 2, 18), (ORIGIN, 8, 26), (MIDDLE, 9, 6)],
    ids=str,
)
def test_dilate(xp, corner, steps, connectivity):
    grid = scene(corner=corner, seed=steps)
    result = voxels.dilate(on(xp, grid), steps, connectivity=connectivity)
    assert_matches(result, twins.dilate(around(grid, corner, 17 + steps), steps, connectivity=connectivity))


@pytest.mark.parametrize("connectivity", [6, 18, 26])
def test_dilate_one_voxel_past_its_neighbouring_leaves(xp, connectivity):
    grid = voxels.from_points([[-1, 0, -8]], voxel_size=1)
    result = voxels.dilate(on(xp, grid), 10, connectivity=connectivity, value=4)
    assert_matches(result, twins.dilate(around(grid), 10, connectivity=connectivity, value={"count": 4}))
    assert result.to("numpy").topology.masks.any(axis=1).all(), "a leaf was made in vain"


def test_dilate_paints_only_the_channels_that_are_named(xp):
    grid, value = scene(ALL, odd=True), {"vector": (1, 2, 3), "int32": -8}
    assert_matches(voxels.dilate(on(xp, grid), value=value), twins.dilate(around(grid), value=value))


@pytest.mark.parametrize(("corner", "steps", "connectivity"), [(ORIGIN, 1, 6), (MIDDLE, 2, 18), (FAR, 1, 26)], ids=str)
def test_erode(xp, corner, steps, connectivity):
    grid = scene(ALL if corner == ORIGIN else ["float32"], corner, seed=steps, odd=True)
    expected = twins.erode(around(grid, corner), steps, connectivity=connectivity)
    assert expected.active.any()
    assert_matches(voxels.erode(on(xp, grid), steps, connectivity=connectivity), expected)


def test_erode_deeper_than_a_leaf(xp):
    grid = voxels.fill(voxels.empty(voxel_size=1), (-17, -13, -16), (14, 15, 10), 2)
    grid = voxels.fill(grid, (9, 9, 9), (9, 9, 9), active=False)
    assert_matches(voxels.erode(on(xp, grid), 10), twins.erode(around(grid), 10))
    gone = voxels.erode(on(xp, grid), 14, connectivity=26)
    assert (gone.leaf_count, gone.tile_count) == (0, 0)


def test_an_eroded_level_set_keeps_its_inside(xp):
    grid = scene(("float32", "float16"), kind="level_set")
    before = around(grid)
    expected = twins.erode(before)
    inside = before.active & ~expected.active & (before.values["float32"] < 0)
    result = voxels.erode(on(xp, grid))
    assert_matches(result, twins.painted(expected, inside, {"float32": -before.backgrounds["float32"]}))
    assert result.kind == "level_set"


@pytest.mark.parametrize("name", ["smooth", "dilate", "erode"])
def test_among_large_tiles(xp, name):
    """The border of an active 4096³ tile is a million leaves, so that is left to test_large.py."""
    grid = among_tiles(active=(0, 1))
    result = getattr(voxels, name)(on(xp, grid))
    (middle,) = grid.topology.tile_origins[(grid.topology.tile_levels == 1) & grid.topology.tile_active] + 64
    for corner in (FAR, 2 * middle - FAR):
        expected = getattr(twins, name)(around(grid, corner)).cropped(1)
        assert_matches(result, expected, close=CLOSE * (name == "smooth"), whole=False)
    assert result.leaf_count < 2000, "the inside of a tile is to stay in tiles"


@pytest.mark.parametrize("side", [-1, 1])
def test_at_the_limits_of_the_indices(xp, side):
    first = np.full(3, LIMIT - 8 if side > 0 else -LIMIT)
    grid = on(xp, of_cells([first, -8 - first], [(first - (8 * side, 0, 0), 0, True)]))  # No key may wrap round.
    model = model_of(grid, first - 9, first + 16)
    for size in (3, (3, 5, 1)):
        assert_matches(voxels.smooth(grid, size=size), twins.smooth(model, size=size), close=CLOSE, whole=False)
    with pytest.raises(sf.InputError, match="past the last voxel"):
        voxels.dilate(grid)
    inner = voxels.erode(grid)
    assert_matches(inner, twins.erode(model), whole=False)
    assert_matches(voxels.dilate(inner), twins.dilate(twins.erode(model)), whole=False)


def test_no_steps_change_nothing():
    grid = scene()
    assert voxels.dilate(grid, 0) is voxels.erode(grid, 0) is voxels.smooth(grid, iterations=0) is grid


def test_a_wide_box_passes_over_the_void_between_leaves():
    grid = of_cells([(0, 0, 0), (8, -64, 96), (9000, 0, 0)], shares=[0.5])
    grid -= grid.background  # which would drown so faint a mean
    with sf.using(device="cpu") as run:
        found = voxels.smooth(grid, size=(201, 129, 513))
    assert run.peak_bytes < 2**21  # All cells within reach would take 6.5 MiB.
    near = model_of(grid, (0, -64, 0), (15, 7, 103))
    assert_matches(found, twins.smooth(near, size=(201, 129, 513)), close=1e-8, whole=False)


@pytest.mark.parametrize("reach", [0, 8, 9, 24, 33, 256])
def test_widened_cells_stop_at_the_limits(reach):
    origins, count = [(-LIMIT, 0, 0), (LIMIT - 16, 0, 0), (40, 8, 0)], -(-reach // 8)
    near = [(x + 8 * by, y, z) for (x, y, z), by in itertools.product(origins, range(-count, count + 1))]
    found = cells.widened(np.sort(cells.keys_of(origins)), (reach, 0, 0))
    assert np.array_equal(found, cells.distinct(cells.keys_of(near)))
