"""from_points and add_points, against sums in float64."""

import numpy as np
import pytest

import surefoot as sf
from surefoot import voxels
from surefoot.voxels import Transform
from surefoot.voxels._gpu import cell_sets
from surefoot.voxels.cells import LIMIT
from tests.voxels import twins
from tests.voxels.models import Model, around, assert_close, assert_matches, assert_same, assert_sound, model_of
from tests.voxels.scenes import FAR, MIDDLE, ORIGIN, TURNED_45, UNIT, among_tiles, on, points_near

UNEVEN = Transform.scaling((0.05, 0.1, 0.04), origin=(3, -2, 0.5))
CLOSE = 4e-6  # float32's rounding, for values below 32


def cloud(count, corner=ORIGIN, transform=UNIT):
    """Crowded enough that points share voxels."""
    random = np.random.default_rng(1)
    indices = points_near(corner, count // 4, 12).repeat(4, axis=0) + random.normal(0, 0.4, (count, 3))
    attributes = {"heat": random.normal(size=count), "colour": random.integers(0, 9, (count, 3), np.uint8)}
    return transform.to_world(indices), attributes


def build(xp, points, attributes=None, which=slice(None), *, onto=None, **options):
    columns = {name: xp.asarray(column[which]) for name, column in (attributes or {}).items()}
    if onto is not None:
        return voxels.add_points(onto, xp.asarray(points[which]), attributes=columns, **options)
    return voxels.from_points(xp.asarray(points[which]), attributes=columns, **{"transform": UNIT, **options})


@pytest.mark.parametrize(
    ("corner", "transform", "radius"),
    [(ORIGIN, UNIT, 0), (FAR, TURNED_45, 0), (MIDDLE, UNEVEN, 0.12), (FAR, TURNED_45, 0.08), (ORIGIN, UNIT, 0.3)],
    ids=["upright", "turned", "uneven radius", "turned radius", "radius within a voxel"],
)
def test_from_points(xp, corner, transform, radius):
    points, attributes = cloud(200, corner, transform)
    grid = build(xp, points, attributes, transform=transform, radius=radius)
    expected = twins.from_points(points, transform, np.subtract(corner, 18), np.add(corner, 10), attributes, radius)
    assert_matches(grid, expected, close=CLOSE)
    assert type(grid.topology.keys) is xp.ndarray
    assert grid.to("numpy").topology.masks.any(axis=1).all(), "a leaf was made in vain"


@pytest.mark.parametrize("dtype", ["f2", "f4", "i1", "i8"])
def test_points_of_any_type(xp, dtype):
    points = cloud(100)[0].astype(dtype)
    assert_matches(build(xp, points), twins.from_points(points.astype(float), UNIT, 3 * [-16], 3 * [8]))


@pytest.mark.parametrize("point", [(-1, -1, -1), (-4097, 0, 4096), 3 * (-LIMIT,), 3 * (LIMIT - 1,)], ids=str)
def test_one_point(xp, point):
    grid = build(xp, np.array([point], np.float32))
    assert (grid.active_count, grid.bounds) == (1, (point, point))
    assert grid.topology.origins.tolist() == [[index // 8 * 8 for index in point]]
    assert grid.sample(np.add(point, [(0, 0, 0), (1, 0, 0), (0, -1, 0), (0, 0, 8)])).tolist() == [1, 0, 0, 0]


def test_a_point_halfway_goes_to_the_higher_voxel(xp):
    assert build(xp, np.array([[-0.5, 0.5, -8.5]])).bounds[0] == (0, 1, -8)


def test_a_radius_of_20_voxels_at_a_corner(xp):
    point, heat = np.array([FAR], float), {"heat": np.array([3.0])}
    grid = build(xp, point, heat, radius=20)
    assert_matches(grid, twins.from_points(point, UNIT, np.subtract(FAR, 21), np.add(FAR, 21), heat, 20), close=CLOSE)
    assert grid.active_count == 33401  # the lattice points of a ball of that radius


@pytest.mark.parametrize("radius", [0, 1.5])
def test_points_that_are_not_finite_are_skipped(xp, radius):
    points, attributes = cloud(40)
    points[[0, 7, 39], [0, 1, 2]], attributes["heat"][7] = [np.nan, np.inf, -np.inf], np.nan
    finite = np.isfinite(points).all(axis=1)
    assert_same(build(xp, points, attributes, radius=radius), build(xp, points, attributes, finite, radius=radius))
    assert build(xp, points, attributes, ~finite, radius=radius).leaf_count == 0


def test_odd_attributes_spoil_only_their_own_voxel(xp):
    pairs = np.array([(np.nan, 1), (np.inf, 1), (np.inf, -np.inf), (3e38, 3e38), (1e-42, 3e-42), (0, 0), (1, 2)], "f4")
    points = np.outer(np.arange(len(pairs)).repeat(2), (1, 0, 0))
    means = build(xp, points, {"heat": pairs.ravel()})["heat"].to("numpy").to_dense()[0, 0]
    assert not np.isfinite(means[:3]).any()
    assert_close(means[3:], pairs[3:].mean(axis=1, dtype=float).astype(np.float32))


@pytest.mark.parametrize(("index", "radius"), [(LIMIT - 0.5, 0), (-LIMIT - 0.6, 0), (1e300, 0), (LIMIT - 2, 3)])
def test_points_past_the_limits_are_named(xp, index, radius):
    points = np.zeros((9, 3))
    points[[4, 6], 1] = index
    with pytest.raises(sf.InputError, match=rf"point 4, .* indices run from {-LIMIT} to {LIMIT - 1}: remove it"):
        build(xp, points, radius=radius)


@pytest.mark.parametrize("radius", [0, 1.7])
def test_any_order_of_points_gives_the_same_bits(xp, radius):
    points, attributes = cloud(120)
    attributes["heat"] *= 10.0 ** np.random.default_rng(2).integers(-9, 9, 120)
    order = np.random.default_rng(3).permutation(120)
    assert_same(build(xp, points, attributes, order, radius=radius), build(xp, points, attributes, radius=radius))


@pytest.mark.parametrize("radius", [0, 1.7])
def test_add_points_equals_from_points(xp, radius):
    points, attributes = cloud(120)
    first = (np.arange(120) % 3 == 0) & (points[:, 0] < -2)
    early = build(xp, points, attributes, first, radius=radius)
    grid, whole = (
        build(xp, points, attributes, ~first, onto=early, radius=radius),
        build(xp, points, attributes, radius=radius),
    )
    assert_matches(grid, around(whole), close=CLOSE)
    np.testing.assert_array_equal(grid.topology.origins, whole.topology.origins)


def test_add_points_keeps_other_channels_and_cuts_into_tiles(xp):
    grid, points = among_tiles(("vector", "float16")), np.add(FAR, points_near((4, 4, 4), 60, 12))
    before = around(grid, FAR)
    hits = twins.from_points(points, UNIT, before.low, before.high)
    result = voxels.add_points(on(xp, grid), xp.asarray(points))
    values, backgrounds = before.values | hits.values, before.backgrounds | hits.backgrounds
    assert_matches(result, Model(before.low, before.active | hits.active, values, backgrounds), whole=False)
    assert result.active_count == grid.active_count + (hits.active & ~before.active).sum()


def test_a_count_in_a_tile_goes_on_and_never_wraps(xp):
    grid = voxels.fill(voxels.empty(voxel_size=1, dtype="int32", name="count"), ORIGIN, 3 * [127], 2**31 - 3)
    grid = voxels.add_points(on(xp, grid), [[1, 1, 1]] + 3 * [[2, 2, 2]])
    assert grid.sample([3 * [at] for at in range(3)]).tolist() == [2**31 - 3, 2**31 - 2, 2**31 - 1]


def test_gather_gives_each_point_the_mean_of_its_voxel(xp):
    points, attributes = cloud(100)
    found = voxels.gather(grid := build(xp, points, attributes), xp.asarray(points))
    _, voxel, counts = np.unique(np.floor(points + 0.5), axis=0, return_inverse=True, return_counts=True)
    assert list(found) == ["count", "heat", "colour"]
    assert_close(found["count"], counts[voxel].astype(np.int32))
    assert_close(found["heat"], np.float32(np.bincount(voxel, attributes["heat"]) / counts)[voxel], CLOSE)
    assert_close(
        found["colour"], twins.sample(model_of(grid, 3 * [-16], 3 * [8]).values["colour"], points + 16, "nearest")
    )


@pytest.mark.parametrize("most_ranked", [4, cell_sets.MOST_RANKED], ids=["sorted on the host", "ranked"])
@pytest.mark.parametrize("radius", [0, 1.5])
def test_the_table_of_cells_grows(gpu, monkeypatch, most_ranked, radius):
    points = np.random.default_rng(0).uniform(-5000, 5000, (70, 3)).repeat(2, axis=0)
    points[::2] += 9  # another cell, mostly of the same block
    with sf.using(device="cpu"):
        expected = build(np, points, radius=radius)
    monkeypatch.setattr(cell_sets, "FIRST_BITS", 3)
    monkeypatch.setattr(cell_sets, "MOST_RANKED", most_ranked)
    assert_same(build(gpu, points, radius=radius), expected)


@pytest.mark.parametrize(("size", "floored", "rounded"), [(0.125, 3686, 3773), (0.25, 1279, 1270), (0.5, 347, 344)])
def test_a_real_cloud(device, data, size, floored, rounded):
    points = np.loadtxt(data / "voxels" / "min_cut_segmentation_tutorial.pcd", skiprows=11)
    for origin, count in ((size / 2, floored), (0, rounded)):
        grid = voxels.from_points(points, voxel_size=size, origin=origin)
        assert_sound(grid)
        assert (grid.active_count, grid.channel().leaves.sum()) == (count, 9311)


def test_later_points_cannot_dilute_a_mean(tmp_path):
    made = voxels.from_points([[0, 0, 0]], voxel_size=1, attributes={"heat": [10]}).with_channel("label", 7)
    voxels.write(tmp_path / "cloud.vdb", made)
    for grid in (made, *voxels.read(tmp_path / "cloud.vdb")):
        with pytest.raises(sf.InputError, match="earlier points have the attribute 'heat'"):
            voxels.add_points(grid, [[0, 0, 0]])
        assert voxels.add_points(grid[["count", "label"]], [[0, 0, 0]])["count"].to_dense().item() == 2
        assert voxels.add_points(grid, [[0, 0, 0]], attributes={"heat": [20]})["heat"].to_dense().item() == 15
