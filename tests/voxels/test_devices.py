"""The CPU and a GPU give the same topology, in the same order, and the same bits."""

import itertools

import numpy as np
import pytest

import surefoot as sf
from surefoot import voxels
from surefoot.voxels import _cpu, _gpu, cells
from surefoot.voxels._cpu import blending, cutting, samples, scatter, surveys, tables
from tests.promises.nested import leaves
from tests.voxels.scenes import ALL, FAR, FLOATS, MIDDLE, ORIGIN, TURNED_45, UNIT, of_cells, points_near, scene

METHODS = "nearest", "trilinear", "tricubic"
INPUTS = "bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "f2", "f4", "f8", ">f4"


def arrays_of(result):
    parts = (result.topology.arrays, dict(result.channels)) if isinstance(result, voxels.Grid) else result
    return [np.asarray(part) for part in leaves(parts).values()]


def assert_agree(found, expected, within=0):
    """Only NaN may differ in its bits, unless floats need only be `within` so many of their own roundings."""
    for one, other in zip(arrays_of(found), arrays_of(expected), strict=True):
        assert (one.dtype, one.shape) == (other.dtype, other.shape)
        if within and one.dtype.kind == "f":
            error = within * np.finfo(one.dtype).eps
            np.testing.assert_allclose(one, other, rtol=error, atol=error)
        else:
            np.testing.assert_array_equal(one, other)
            assert (np.signbit(one) == np.signbit(other))[one == one].all()


def on_both(job, *given, within=0, **options):
    expected = job(*given, **options)
    with sf.using(device="cpu"):
        assert_agree(job(*given, **options), expected, within)


def volume(dtype, shape=(18, 17, 75)):
    """Mostly 0, with a constant cell, and a full one."""
    random = np.random.default_rng(0)
    values = random.uniform(0 if np.dtype(dtype).kind == "u" else -100, 100, shape)
    values[random.random(shape[:3]) < 0.98] = 0
    values[:8, :8, 8:16], values[8:16, 8:16, 16:24] = 77, random.uniform(50, 100, (8, 8, 8, *shape[3:]))
    if dtype == "bool":
        return np.abs(values).astype(np.uint8).view(bool)  # Any byte but 0 is true.
    if np.dtype(dtype).kind == "f":
        values[0, 0, 30:37].T[...] = np.nan, np.inf, -np.inf, 1e-42, 6e-8, -0.0, 65504
    return values.astype(dtype)


def cloud(corner, transform=UNIT, count=301):
    """Some coordinates are at the centres of voxels or on their faces, and two points are not finite."""
    indices = points_near(corner, count)
    indices.flat[::4] = np.round(2 * indices.flat[::4]) / 2
    points = transform.to_world(indices)
    points[3, 1], points[-1, 0] = np.nan, np.inf
    return points


def test_both_offer_the_same_names():
    assert set(_cpu.__all__) == set(_gpu.__all__) - {"join_cells"}  # On the host, NumPy does that.


@pytest.mark.parametrize("dtype", INPUTS)
def test_every_type_of_input(gpu, dtype):
    on_both(voxels.from_dense, volume(dtype))
    on_both(voxels.from_dense, volume(dtype), threshold=0.5)
    points = volume(dtype)[:, 8].reshape(-1, 3)
    on_both(voxels.from_points, points, voxel_size=7, attributes={"one": points[::-1, 0], "three": points[::-1]})


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 2, 7), (9, 9, 263)])
def test_dense_arrays_that_end_within_cells(gpu, shape):
    array = np.random.default_rng(0).random(shape, np.float32)
    for options in {"threshold": 0.99}, {"background": 0.5, "tolerance": 0.4}, {"dtype": "float16"}:
        on_both(voxels.from_dense, array, **options)


def test_dense_vectors(gpu):
    on_both(voxels.from_dense, volume("f4", (18, 17, 43, 3)), tolerance=30)


@pytest.mark.parametrize("kind", ALL)
def test_to_dense(gpu, kind):
    grid, bounds = scene([kind], FAR, odd=True), (np.add(FAR, (-19, -13, -10)), np.add(FAR, (6, 9, 3)))
    on_both(voxels.to_dense, grid, bounds=bounds)
    on_both(voxels.active_mask, grid, bounds=bounds)


def test_conversions_round_alike(gpu):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16).reshape(-1, 32, 32)
    on_both(lambda: voxels.from_dense(halves).astype("float32"))
    finite = halves[np.isfinite(halves).all(axis=(1, 2))].astype(np.float32)
    ties = (finite[..., 1:] + finite[..., :-1]) / 2
    on_both(voxels.from_dense, ties, dtype="float16")
    on_both(voxels.from_dense, ties, dtype="int32")


@pytest.mark.parametrize(("kind", "method"), list(itertools.product(ALL, METHODS)))
def test_sampling(gpu, kind, method):
    for corner, transform in (FAR, UNIT), (ORIGIN, TURNED_45):
        grid, points = scene([kind], corner, odd=True, transform=transform), cloud(corner, transform)
        points[5:7] = 1e300, -1e9, 0
        on_both(voxels.sample, grid, points, method=method)
        on_both(voxels.gradient, grid, points, method=method)


@pytest.mark.parametrize("method", METHODS)
def test_resampling(gpu, method):
    on_both(voxels.resample, scene(ALL, odd=True), voxel_size=(2.5, 2, 3), origin=(0.5, 0, 0.1), method=method)


@pytest.mark.parametrize("radius", [0, 0.3, 2, 9])
@pytest.mark.parametrize("transform", [UNIT, TURNED_45], ids=["upright", "turned"])
def test_points(gpu, transform, radius):
    points, random = cloud(MIDDLE, transform, 301 if radius < 9 else 9), np.random.default_rng(0)
    sizes = 10.0 ** random.integers(-45, 38, len(points))
    attributes = {"one": random.normal(size=len(points)) * sizes, "three": points[::-1].astype(np.float32)}
    options = {"radius": radius * transform.voxel_size[0]}
    on_both(voxels.from_points, points, transform=transform, attributes=attributes, **options)
    first = voxels.from_points(points[::2], transform=transform, attributes={"one": sizes[::2]}, **options)
    on_both(voxels.add_points, first, points, attributes={"one": attributes["one"]}, **options)
    on_both(voxels.add_points, scene(ALL, MIDDLE, transform=transform), points, **options)


@pytest.mark.parametrize("radius", [0, 2])
def test_the_first_point_past_the_limits_is_named(device, radius):
    points = np.zeros((200, 3))
    points[70, 1], points[150, 2] = cells.LIMIT - radius, -1e12
    with pytest.raises(sf.InputError, match="point 70,"):
        voxels.from_points(points, voxel_size=1, radius=radius)


@pytest.mark.parametrize("op", ["add", "subtract", "multiply", "divide", "minimum", "maximum"])
def test_arithmetic(gpu, op):
    first, second = scene(ALL, odd=True), scene(ALL, seed=1, odd=True)
    on_both(voxels.combine, first, second, op)
    on_both(voxels.union, first, second, overlap=op)


def test_solids_and_editing(gpu):
    grid = scene(ALL, MIDDLE, odd=True)
    on_both(voxels.intersection, *(scene(seed=seed, kind="level_set") for seed in (0, 1)))
    on_both(abs, grid)
    on_both(voxels.fill, grid, np.subtract(MIDDLE, 11), np.add(MIDDLE, 9), dict.fromkeys(ALL, 3))
    on_both(voxels.voxelize, grid)
    for tolerance in 0, 17.9:
        on_both(voxels.prune, grid, tolerance=tolerance)


@pytest.mark.parametrize(("steps", "connectivity"), [(1, 6), (1, 18), (2, 26), (3, 6), (8, 18)])
def test_morphology(gpu, steps, connectivity):
    on_both(voxels.dilate, scene(ALL, FAR), steps, connectivity=connectivity, value=dict.fromkeys(ALL, 2))
    on_both(voxels.erode, scene(ALL, FAR, kind="level_set"), steps, connectivity=connectivity)


@pytest.mark.parametrize("size", [3, 5, 7, 9, (1, 19, 3), (11, 3, 5)])
def test_smoothing_differs_only_by_rounding(gpu, size):
    """Values are up to 9 in size, so each of the three axes can be that many roundings off."""
    on_both(voxels.smooth, scene(FLOATS, MIDDLE), size=size, within=27)


@pytest.mark.parametrize("kind", ALL)
def test_statistics_differ_only_by_rounding(gpu, kind):
    """A leaf's sum has 512 terms."""
    for odd in False, True:
        on_both(voxels.statistics, scene([kind], odd=odd), within=512)


def test_threads_change_nothing():
    origins = list(itertools.product(range(-40, 40, 8), repeat=3))
    grid, points = of_cells(origins), np.random.default_rng(0).normal(0, 9, (40_001, 3))
    jobs = [
        lambda: voxels.from_dense(grid.to_dense(), threshold=8.9),
        lambda: voxels.from_points(points, voxel_size=9),
        lambda: voxels.from_points(points, voxel_size=9, attributes={"place": points}),
        lambda: voxels.from_points(points, voxel_size=2, attributes={"x": points[:, 0]}, radius=3),
        lambda: voxels.dilate(voxels.smooth(grid), value=1),
        lambda: grid.sample(points),
        lambda: voxels.statistics(grid),
    ]
    for job in jobs:
        with sf.using(device="cpu", threads=1):
            expected = job()
        with sf.using(device="cpu", threads=5):
            assert_agree(job(), expected)


def test_a_table_of_cells_that_is_too_small_is_replaced(monkeypatch):
    points = np.random.default_rng(0).uniform(-40, 40, (30_000, 3))
    with sf.using(device="cpu", threads=3):
        expected = voxels.from_points(points, voxel_size=1)
        monkeypatch.setattr(tables, "FIRST_BITS", 2)
        assert_agree(voxels.from_points(points, voxel_size=1), expected)


def test_the_cpu_compiles_each_kernel_once(tmp_path):
    np.save(tmp_path / "volume.npy", volume("uint16"))
    with sf.using(device="cpu"):
        for array in np.load(tmp_path / "volume.npy", mmap_mode="r"), volume("f2"), volume("f8", (16, 16, 40, 3)):
            grid, points = voxels.from_dense(array), array.reshape(-1, 3)
            abs(grid).sample(points)
            voxels.from_points(points, voxel_size=9)
    for kernel in surveys._survey, cutting._cut, blending._blend, samples._sample, tables._list_cells, scatter._count:
        assert len(kernel.signatures) == 1
