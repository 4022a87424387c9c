"""sample, gradient, gather and resample, against SciPy."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from surefoot import voxels
from surefoot.runtime.arrays import to_numpy
from surefoot.voxels import Transform
from surefoot.voxels.cells import LIMIT
from tests.voxels import twins
from tests.voxels.models import around, assert_close, assert_matches, assert_sound, model_of
from tests.voxels.scenes import ALL, CORNERS, FAR, TURNED_45, UNIT, among_tiles, of_cells, on, points_near, scene
from tests.voxels.vdb_samples import TURNED

METHODS = ["nearest", "trilinear", "tricubic"]
TRANSFORMS = [UNIT, Transform.scaling((0.5, 2, 0.3), origin=(1, -2, 3)), TURNED, TURNED_45]
CLOSE = 2e-5  # for float32 sums of values below 10


def check_values_and_slopes(xp, grid, corner, indices, method):
    model, transform = around(grid, corner, 22), grid.transform
    points, given = xp.asarray(transform.to_world(indices)), on(xp, grid)
    values = twins.sample(model.only, indices - model.low, method)
    found = given.sample(points, method=method)
    assert type(found) is xp.ndarray
    assert_close(found, *((values,) if method == "nearest" else (np.float32(values), CLOSE)))
    slopes = np.float32(twins.gradient(model.only, indices - model.low, method, transform))
    assert_close(given.gradient(points, method=method), slopes, CLOSE / transform.voxel_size.min())


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("name", "corner", "transform"), list(zip(ALL, CORNERS, TRANSFORMS, strict=True)), ids=ALL)
def test_values_and_gradients(xp, name, corner, transform, method):
    check_values_and_slopes(xp, scene([name], corner, transform=transform), corner, points_near(corner, 500), method)


@pytest.mark.parametrize("method", METHODS)
def test_among_large_tiles(xp, method):
    check_values_and_slopes(xp, among_tiles(), FAR, points_near(np.add(FAR, 4), 500, 9), method)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("corner", [3 * [-LIMIT], 3 * [LIMIT]], ids=["first", "last"])
def test_at_the_limits_of_the_indices(xp, corner, method):
    grid = of_cells([3 * [-LIMIT], 3 * [LIMIT - 8]])
    check_values_and_slopes(xp, grid, corner, points_near(np.add(corner, 4), 200, 7), method)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_passes_through_the_voxels(xp, method):
    """Also beside a NaN or an infinity, where the weight is 0; and where the transform rounds."""
    grid = scene(corner=FAR, odd=True, transform=TURNED_45)
    model = around(grid, FAR, 6)
    points = grid.transform.to_world(twins.voxels_of(model.low, model.high)).reshape(12, 12, 12, 3)
    assert not np.isfinite(model.only).all()
    assert_close(on(xp, grid).sample(points, method=method), model.only)


@pytest.mark.parametrize("method", METHODS)
def test_odd_values_spoil_only_what_reads_them(xp, method):
    grid, points = scene(odd=True), points_near((0, 0, 0), 500)
    model = around(grid, reach=22)
    with np.errstate(invalid="ignore"):
        expected = np.float32(twins.sample(model.only, points - model.low, method))
    found, finite = on(xp, grid).sample(points, method=method), np.isfinite(expected)
    assert_close(np.isfinite(found), finite)
    assert_close(found[finite], expected[finite], CLOSE)


@pytest.mark.parametrize("method", METHODS)
def test_points_that_are_far_or_not_finite(xp, method):
    grid = on(xp, scene(ALL))
    points = np.array([[np.nan, 0, 0], [0, np.inf, 0], [0, 0, -np.inf], [1e300, 0, 0], [0, 2**24, 0], [0, 0, -(2**32)]])
    for name, found in voxels.gather(grid, points, method=method).items():
        background = grid[name].background
        np.testing.assert_array_equal(found[:3], background if found.dtype == np.int32 else np.nan)
        np.testing.assert_array_equal(found[3:], 3 * [background])
    slopes = grid["float32"].gradient(points, method=method)
    np.testing.assert_array_equal(slopes, np.repeat([np.nan, 0], 9).reshape(6, 3))


def test_results_are_where_the_points_are_and_of_their_shape(xp):
    grid, points = scene(["vector"]), points_near((0, 0, 0), 6).reshape(2, 3, 3)
    expected = grid.sample(points.reshape(6, 3)).reshape(2, 3, 3)
    for given, library in ((grid, xp), (on(xp, grid), np)):
        found = given.sample(library.asarray(points))
        assert type(found) is library.ndarray
        assert_close(found, expected)
    assert (grid.gradient(points).shape, grid.sample([0, 0, 0]).shape) == ((2, 3, 3, 3), (3,))


def test_integers_are_sampled_exactly_by_default(xp):
    grid = voxels.from_dense(xp.asarray(np.int32([[[2**24 + 1, 5]]])))
    assert to_numpy(grid.sample([[0.4, 0, 0], [0.5, 0, 0]])).tolist() == [2**24 + 1, 5]


def check_resampling(xp, grid, corner, new, method):
    model = around(grid, corner, 22)
    ends = np.add(corner, list(itertools.product((-18, 9), repeat=3)))
    ends = new.to_index(grid.transform.to_world(ends))
    low, high = np.floor(ends.min(axis=0)).astype(int), np.ceil(ends.max(axis=0)).astype(int)
    result = voxels.resample(on(xp, grid), transform=new, method=method)
    assert_matches(result, twins.resample(model, grid.transform, new, low, high, method), close=CLOSE)
    assert result.transform == new


@pytest.mark.parametrize(
    ("types", "method", "new"),
    [
        (ALL, "trilinear", Transform.scaling(2.1, origin=0.33)),
        (["float32"], "trilinear", Transform.scaling((0.5, 2, 3))),
        (["float32"], "tricubic", Transform(np.diag([36, 36, 36, 1]) @ TURNED_45.matrix)),
        (["float32"], "nearest", Transform([[0, -1.3, 0, 5], [0, 0, 1.7, 0.1], [-1.1, 0, 0.4, 0.03]])),
        (["float32"], "trilinear", Transform.scaling(11, origin=0.25)),
    ],
    ids=["coarser", "finer along x", "turned", "mirrored and sheared", "larger than a leaf"],
)
def test_resample(xp, types, method, new):
    check_resampling(xp, scene(types, FAR), FAR, new, method)


def test_resample_by_whole_voxels_moves_every_value(xp):
    grid = scene(odd=True, transform=Transform.scaling(0.05))
    result = voxels.resample(on(xp, grid), voxel_size=0.05, origin=np.multiply(0.05, (3, -4097, 128)))
    model = around(grid)
    assert_matches(result, replace(model, low=model.low - (3, -4097, 128)))


def test_resample_keeps_the_inside_of_tiles_in_tiles(xp):
    grid, new = of_cells([], [((0, 0, 0), 1, True), ((-128, 0, 0), 1, False)]), Transform.scaling(3.3, origin=0.4)
    result, model = voxels.resample(on(xp, grid), transform=new), model_of(grid, (-132, -4, -4), (131, 131, 131))
    assert_matches(result, twins.resample(model, UNIT, new, (-41, -2, -2), (41, 41, 41), "trilinear"), close=CLOSE)
    assert set(result.topology.host_tiles.active) == {False, True}


def test_resample_divides_the_voxels_of_a_tile(device):
    grid = of_cells([], [((0, 0, 0), 0, True)], ["int32"])
    result = voxels.resample(grid, voxel_size=(1 / 3, 1 / 3, 1 / 5))
    assert_sound(result)
    assert (result.active_count, result.bounds) == (512 * 45, ((-1, -1, -2), (22, 22, 37)))
    assert voxels.statistics(result).std == 0


def assert_resampled(result, grid, reach):
    """For results that are too large for a dense twin: at some voxels within `reach` of FAR."""
    assert_sound(result)
    spread = np.random.default_rng(0).uniform(-reach, reach, (50_000, 3))
    centres = result.transform.to_world(result.transform.to_index(FAR + spread).round())
    assert_close(result.sample(centres, method="nearest"), grid.sample(centres), CLOSE)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)], indirect=True)
def test_resample_to_tiles_of_128(device):
    grid = of_cells([], [(FAR, 1, True)])
    result = voxels.resample(grid, voxel_size=0.8, origin=np.add(FAR, 12.1))
    assert_resampled(result, grid, 140)
    assert 1 in result.topology.tile_levels


@pytest.mark.cuda
@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_resample_a_tile_of_4096(device):
    grid = among_tiles(active=(0, 1, 2), inactive=(0, 1))
    result = voxels.resample(grid, transform=np.diag([300, 300, 300, 1]) @ TURNED_45.matrix)
    assert_resampled(result, grid, 4200)
    assert result.active_count == pytest.approx((4096 / 15) ** 3, rel=0.01)


@pytest.mark.parametrize("size", [0.1, 0.07, 0.3])
def test_labels_halfway_between_two_voxels_all_go_one_way(xp, size):
    labels = voxels.from_dense(xp.asarray(np.arange(1, 301, dtype=np.int32)[None, None]), spacing=size, origin=0.7)
    coarse = voxels.resample(labels, voxel_size=(3 * size, size, size), origin=(0.7 + size / 2, 0.7, 0.7))
    assert coarse.to_dense().ravel().tolist() == list(range(2, 301, 3))
