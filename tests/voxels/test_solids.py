"""Unions, intersections and differences of solids, and fog, against shapes whose distances are known."""

from dataclasses import replace

import numpy as np
import pytest

import surefoot as sf
from surefoot import voxels
from tests.voxels.scenes import among_tiles, on, scene

SIDE = 0.1
LOW, HIGH = (0, 0, 0), (47, 39, 39)
POINTS = np.indices((40, 40, 48))[::-1].transpose(1, 2, 3, 0).astype(np.float64)  # in voxels
FORMULAS = {"union": np.minimum, "intersection": np.maximum, "difference": lambda a, b: np.maximum(a, -b)}


def ball(centre, radius):
    return np.linalg.norm(POINTS - centre, axis=-1) - radius


def box(low, high, seed=None):
    """With a seed, it has the noise that rounding gives."""
    beyond = np.maximum(low - POINTS, POINTS - high)
    exact = np.linalg.norm(np.maximum(beyond, 0), axis=-1) + np.minimum(beyond.max(axis=-1), 0)
    return exact if seed is None else exact + np.random.default_rng(seed).uniform(-1e-5, 1e-5, exact.shape)


def level_set(distances, width=3, dtype="float32"):
    """A narrow band, with inactive tiles inside."""
    grid = voxels.from_dense(np.clip(distances, -width, width) * SIDE, spacing=SIDE, background=width * SIDE)
    band = voxels.from_dense(np.abs(distances) < width, spacing=SIDE)
    return replace(voxels.prune(band.with_channel("density", grid)).astype(dtype), kind="level_set")


def dense(grid):
    grid = grid.to("numpy")
    return grid.to_dense(bounds=(LOW, HIGH)), voxels.active_mask(grid, bounds=(LOW, HIGH))


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize("widths", [(3, 3), (2, 4), (4, 1.5)], ids=str)
def test_level_sets_keep_the_narrower_band(xp, name, widths):
    a, b, width = ball((20, 19.6, 19.7), 15.2), ball((33.1, 20, 24), 9.3), min(widths)
    first, second = level_set(a, widths[0]), level_set(b, widths[1])
    result = getattr(voxels, name)(on(xp, first), on(xp, second))
    values, active = dense(result)
    expected, seam = np.clip(FORMULAS[name](a, b), -width, width), (abs(a) < widths[0] + 1) & (abs(b) < widths[1] + 1)

    assert (result.kind, result.background) == ("level_set", np.float32(width * SIDE))
    assert np.array_equal(values < 0, expected < 0)
    assert np.array_equal(active, np.abs(values) < result.background)
    np.testing.assert_allclose(values[~seam] / SIDE, expected[~seam], atol=1e-5)
    # At the seam the formula is only a least distance, and may be bettered where no surface is within a voxel.
    assert (np.abs(values) / SIDE > np.abs(expected) - 1e-5).all()
    crossed = sf.filters.dilate(expected < 0, np.ones((3, 3, 3)), axes="zyx")
    crossed &= sf.filters.dilate(expected > 0, np.ones((3, 3, 3)), axes="zyx")
    np.testing.assert_allclose(values[crossed] / SIDE, expected[crossed], atol=1e-5)


def test_a_cavity_in_inner_tiles(xp):
    outer, inner = box((4, 4, 4), (43, 35, 35)), ball((20, 20, 20), 4.2)
    first, second = on(xp, level_set(outer)), on(xp, level_set(inner))
    assert first.tile_count
    values, active = dense(voxels.difference(first, second))
    np.testing.assert_allclose(values / SIDE, np.clip(np.maximum(outer, -inner), -3, 3), atol=1e-5)
    assert active.sum() == first.active_count + second.active_count
    assert voxels.union(first, second).active_count == first.active_count
    assert not voxels.difference(second, first).leaf_count


def test_disjoint_parts(xp):
    a, b = (on(xp, level_set(ball(centre, 5))) for centre in ((9, 9, 9), (36, 29, 29)))
    assert voxels.union(a, b).active_count == a.active_count + b.active_count
    assert np.array_equal(dense(voxels.difference(a, b)), dense(a))
    nothing = voxels.intersection(a, b)
    assert (nothing.leaf_count, nothing.tile_count, nothing.kind) == (0, 0, "level_set")
    assert np.array_equal(dense(voxels.union(nothing, a)), dense(a))


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_solid_less_itself_is_nothing(xp, dtype):
    a, b = (on(xp, level_set(box((4, 4, 4), (43, 35, 35), seed), dtype=dtype)) for seed in (0, 1))
    for result in voxels.difference(a, a), voxels.difference(a, b):
        assert (result.leaf_count, result.tile_count, result.channel().dtype) == (0, 0, dtype)


@pytest.mark.parametrize("seeds", [(None, None), (0, 1)], ids=["exact", "rounded"])
def test_faces_that_coincide_leave_no_skin_and_no_crack(xp, seeds):
    def solid(low, high, seed):
        return on(xp, level_set(box(low, high, seed)))

    block = solid((4, 4, 4), (43, 35, 20), seeds[0])
    values, active = dense(voxels.difference(block, solid((12, 12, 10), (36, 28, 20), seeds[1])))
    assert (values[11:, 13:28, 13:36] > 0).all()
    assert not active[14:, 16:25, 16:33].any()

    lid = solid((4, 4, 20), (43, 35, 35), seeds[1])
    values, active = dense(voxels.union(block, lid))
    assert (values[5:35, 5:35, 5:43] < 0).all()
    assert not active[8:32, 8:32, 8:40].any()
    assert not voxels.intersection(block, lid).leaf_count


def test_level_sets_at_the_last_index():
    grid = scene(corner=(2**23 - 8,) * 3, kind="level_set")
    grid = grid.with_channel("float32", replace(grid.channel(), background=np.float32(9)))
    assert voxels.union(grid, grid).active_count == grid.active_count


def test_other_channels_come_along(xp):
    a, b = level_set(ball((20, 20, 20), 9)).with_channel("paint", 7), level_set(ball((28, 20, 20), 6))
    result = voxels.difference(on(xp, a), on(xp, b))
    assert (dense(result["paint"])[0] == 7).all()
    assert np.array_equal(dense(result["density"]), dense(voxels.difference(a["density"], b)))


def test_distances_without_a_band_are_not_clipped():
    a, b = ball((20, 20, 20), 9.1), ball((28, 20, 20), 6.1)
    first, second = (replace(voxels.from_dense(each), kind="level_set") for each in (a, b))
    np.testing.assert_allclose(dense(voxels.difference(first, second))[0], np.maximum(a, -b), atol=1e-5)


@pytest.mark.parametrize(("dtype", "threshold"), [("int16", 300), ("int32", 300.5), ("float32", 0), ("float16", 300.1)])
def test_scans_are_cut_at_their_threshold(xp, dtype, threshold):
    a, b = ball((20, 20, 20), 14), ball((33, 20, 20), 9)
    scans = [np.clip(int(threshold) - 300 * each, -1000, 3000).astype(dtype) for each in (a, b)]
    first, second = (on(xp, voxels.from_dense(scan, threshold=threshold)) for scan in scans)
    result = voxels.difference(first, second)
    values, active = dense(result)

    inside = [scan.astype(np.float64) >= first.threshold for scan in scans]
    assert np.array_equal(active, inside[0] & ~inside[1])
    assert np.array_equal(values.astype(np.float64) >= first.threshold, active)
    assert np.array_equal(values[active & (b > 2)], scans[0][active & (b > 2)])
    assert (result.threshold, values.min()) == (first.threshold, -1000)
    assert float(result.sample(xp.asarray([24.5, 20, 20]), method="trilinear")) == pytest.approx(threshold - 150, abs=1)
    assert not voxels.difference(first, first).active_count


def test_other_grids_lose_the_voxels_that_are_active_in_the_second(xp):
    grid, mask = scene(("int32", "vector"), kind="fog"), scene(["float16"], seed=1)
    result, around = voxels.difference(on(xp, grid), on(xp, mask)).to("numpy"), ((-20,) * 3, (12,) * 3)
    own, cut = (voxels.active_mask(each, bounds=around) for each in (grid, mask))
    assert np.array_equal(voxels.active_mask(result, bounds=around), own & ~cut)
    for name in grid.channels:
        expected = grid[name].to_dense(bounds=around)
        expected[cut] = grid[name].background
        assert np.array_equal(result[name].to_dense(bounds=around), expected)
    assert result.kind == "fog"


def test_an_empty_grid_cuts_nothing_and_mixed_kinds_are_refused():
    solid, nothing = level_set(ball((9, 9, 9), 5)), voxels.empty(voxel_size=SIDE)
    assert voxels.difference(solid, nothing) is solid
    with pytest.raises(sf.InputError, match="to_fog"):
        voxels.difference(voxels.to_fog(solid), solid)
    with pytest.raises(sf.InputError, match="resample"):
        voxels.difference(solid, scene(kind="level_set"))


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_fog_rises_through_the_band(xp, dtype):
    distances = box((4, 4, 4), (43, 35, 35.5))
    solid = level_set(distances, dtype=dtype).with_channel("paint", 7)
    fog = voxels.to_fog(on(xp, solid))
    values, active = dense(fog["density"])
    np.testing.assert_allclose(values, np.clip(-distances / 3, 0, 1), atol=np.finfo(dtype).eps)
    assert np.array_equal(active, distances < 0)
    assert (fog.kind, list(fog.channels), values.dtype) == ("fog", ["density", "paint"], dtype)
    assert fog.tile_count >= solid.tile_count > 0


def test_fog_keeps_large_tiles_and_drops_nan(xp):
    grid = among_tiles()
    leaves, tiles = np.full_like(grid.channel().leaves, np.nan), np.float32([-3, 3, -1.5, -3, np.nan, -3])
    solid = replace(grid, kind="level_set", channels={"distance": voxels.Channel(leaves, tiles, np.float32(3))})
    fog = voxels.to_fog(on(xp, solid)).to("numpy")
    assert (fog.leaf_count, fog.channel().tiles.tolist()) == (0, [1, 0.5, 1, 1])
    assert fog.active_count == (voxels.cells.EDGES[grid.topology.tile_levels[tiles < 0]].astype(object) ** 3).sum()


def test_only_a_level_set_becomes_fog():
    with pytest.raises(sf.InputError, match="give a level set"):
        voxels.to_fog(scene(threshold=1.0))
    with pytest.raises(sf.InputError, match="background is 0"):
        voxels.to_fog(replace(voxels.from_dense([[[1.0]]]), kind="level_set"))
