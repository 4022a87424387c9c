"""Arithmetic, channels, unions and intersections, against NumPy."""

from dataclasses import replace

import numpy as np
import pytest

from surefoot import voxels
from tests.voxels import twins
from tests.voxels.models import around, assert_close, assert_matches, assert_same
from tests.voxels.scenes import ALL, CORNERS, FAR, among_tiles, on, scene


def pair(types=ALL, corner=(0, 0, 0), **options):
    grids = [scene(types, corner, seed=seed, **options) for seed in (1, 2)]
    return grids, [around(grid, corner, 17) for grid in grids]


def single(values, dtype, xp):
    return voxels.from_dense(xp.asarray(np.array([[values]], dtype)))


@pytest.mark.parametrize(("op", "corner"), list(zip(twins.OPS, 2 * CORNERS, strict=False)), ids=str)
def test_combine(xp, op, corner):
    (a, b), models = pair(ALL, corner, odd=True)
    assert_matches(voxels.combine(on(xp, a), on(xp, b), op), twins.combine(*models, op))


@pytest.mark.parametrize("overlap", [None, "first", "second", "subtract"])
@pytest.mark.parametrize("name", ["union", "intersection"])
def test_join(xp, name, overlap):
    (a, b), models = pair(("int32",) if overlap else ALL, FAR, odd=True)
    options = {"overlap": overlap} if overlap else {}
    assert_matches(getattr(voxels, name)(on(xp, a), on(xp, b), **options), getattr(twins, name)(*models, **options))


@pytest.mark.parametrize("name", ["combine", "union", "intersection"])
def test_large_tiles_over_each_other(xp, name):
    a, b = among_tiles(("vector",), seed=1), among_tiles(("vector",), seed=2)
    more = ["subtract"] if name == "combine" else []
    result = getattr(voxels, name)(on(xp, a), on(xp, b), *more)
    for reach in (0, 128, 4096):
        for corner in np.add(FAR, reach * np.array([(1, 1, 1), (-1, 0, 0), (0, -1, 0), (0, 0, -1)])):
            expected = getattr(twins, name)(around(a, corner, 9), around(b, corner, 9), *more)
            assert_matches(result, expected, whole=False)


def test_union_and_intersection_share_out_the_active_voxels(device):
    a, b = among_tiles(seed=3), among_tiles(seed=4)
    assert voxels.union(a, b).active_count + voxels.intersection(a, b).active_count == a.active_count + b.active_count


def test_a_host_grid_joins_a_resident_one(gpu):
    (a, b), models = pair(["float32"])
    for result in (a + on(gpu, b), on(gpu, a) + b):
        assert result.device != "cpu"
        assert_matches(result, twins.combine(*models, "add"))


@pytest.mark.parametrize(
    ("name", "marks", "op"),
    [("union", {"threshold": -1.0}, "maximum"), ("intersection", {"threshold": -1.0}, "minimum")],
    ids=str,
)
def test_scans_as_solids(xp, name, marks, op):
    (a, b), models = pair(["float32"], **marks)
    expected = twins.combine(*models, op)
    active = np.logical_or(*(model.active & (model.only == expected.only) for model in models))
    result = getattr(voxels, name)(on(xp, a), on(xp, b))
    assert_matches(result, replace(expected, active=active))
    assert (result.kind, result.threshold) == (a.kind, a.threshold)


def test_a_mask_needs_no_like_channels(xp):
    grid, mask = scene(("float16", "vector")), scene(["int32"], seed=1)
    model = around(grid)
    expected = twins.intersection(model, replace(model, active=around(mask).active), overlap="first")
    assert_matches(voxels.intersection(on(xp, grid), on(xp, mask), overlap="first"), expected)


@pytest.mark.parametrize(
    "formula",
    [lambda a: 3 - a / 4, lambda a: np.float32(2) * -a + 1, lambda a: 8 / abs(a), lambda a: a * a - a],
    ids=["3-a/4", "2*-a+1", "8/|a|", "a*a-a"],
)
def test_operators(xp, formula):
    grid = among_tiles()
    model, result = around(grid, FAR), formula(given := on(xp, grid))
    values, backgrounds = {"float32": formula(model.only)}, {"float32": formula(grid.background)}
    assert_matches(result, replace(model, values=values, backgrounds=backgrounds), whole=False)
    assert result.topology is given.topology


def test_one_channel_spreads_over_many_and_a_scalar_over_components(xp):
    many, one = scene(("vector", "int32")), scene(seed=1)
    a, b, result = around(many), around(one).only, around(on(xp, many) * on(xp, one))
    assert_close(result.values["vector"], a.values["vector"] * b[..., None])
    assert_close(result.values["int32"], (a.values["int32"] * b).astype(np.float32))
    assert_close(around(on(xp, one) * (1, 2, 4)).only, b[..., None] * np.float32([1, 2, 4]))


def test_integers_are_exact_and_never_wrap(xp):
    grid = single([2**31 - 1, -(2**31), 2**24 + 1], np.int32, xp)
    assert (grid + 2).to_dense().tolist() == [[[2**31 - 1, 2 - 2**31, 2**24 + 3]]]
    assert (grid * grid).to_dense().tolist() == [[3 * [2**31 - 1]]]
    assert abs(grid).to_dense().tolist() == [[[2**31 - 1, 2**31 - 1, 2**24 + 1]]]
    assert [result.channel().dtype for result in (grid * 2, grid * 2.0, grid / 2)] == ["i4", "f4", "f4"]


def test_denormals_are_not_flushed(xp):
    tiny = np.float32([1e-45, -3e-42, 2e-38])
    grid = single(tiny, np.float32, xp)
    assert grid.active_count == 3
    assert_close((grid + grid).to_dense()[0, 0], 2 * tiny)
    assert_close((grid / 4).to_dense()[0, 0], tiny / 4)
    assert_close((grid * 2.0**100).to_dense()[0, 0], tiny * 2**100)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int32"])
def test_astype(xp, dtype):
    grid = scene(("float32", "float16", "int32"), odd=True)
    grid.channels["float32"].leaves[0, 0, 0] = [0.5, 1.5, -2.5, 65519, 65520, 3e9, -3e9, 2049]
    model = around(grid)
    values, backgrounds = (
        {name: twins.stored(np.asarray(part, float), dtype) for name, part in parts.items()}
        for parts in (model.values, model.backgrounds)
    )
    assert_matches(on(xp, grid).astype(dtype), replace(model, values=values, backgrounds=backgrounds))


def test_with_channel(xp):
    grid, other = scene(kind="fog"), scene(["vector"], seed=1)
    result = on(xp, grid).with_channel("vector", on(xp, other)).with_channel("seven", 7)
    assert_matches(result["float32"], around(grid))
    assert_matches(result["vector"], replace(around(other), active=around(grid).active))
    assert (around(result["seven"]).only == 7).all()
    assert (result.kind, result["float32"].kind, result["seven"].kind) == ("fog", "fog", "unknown")
    assert_same(result["seven"].with_channel("vector", result.channel("vector")), result[["seven", "vector"]])


def test_changed_values_lose_their_meaning_as_a_surface():
    assert (2 * scene(kind="level_set")).kind == "unknown"
    assert (scene(threshold=1.0) + 5).threshold is None
    assert (2 * scene(kind="fog")).kind == "fog"


@pytest.mark.parametrize("marks", [{"kind": "level_set"}, {"threshold": 1.0}], ids=str)
def test_a_union_of_solids_may_start_from_an_empty_grid(marks):
    solid, nothing = scene(**marks), voxels.empty(voxel_size=1)
    for result in voxels.union(nothing, solid), voxels.union(solid, nothing):
        assert_same(result, solid)
        assert (result.kind, result.threshold) == (solid.kind, solid.threshold)


def test_scans_of_different_types_share_a_threshold():
    scans = [voxels.from_dense(np.array([[[-900, -400, 700]]], dtype), threshold=300.1) for dtype in ("f4", "i2")]
    joined = voxels.intersection(*scans)
    assert (joined.threshold, joined.to_dense().tolist()) == (scans[0].threshold, [[[-900, -400, 700]]])


def test_a_masked_grid_keeps_its_kind_and_its_extent():
    grid = replace(voxels.from_dense(np.ones((2, 2, 2))), kind="level_set")
    masked = voxels.intersection(grid, voxels.from_dense(np.ones((1, 9, 9))), overlap="first")
    assert (masked.kind, masked.to_dense().shape, masked.active_count) == ("level_set", (2, 2, 2), 4)
