"""From and to dense arrays, in memory and on disk."""

import numpy as np
import pytest
import tifffile
from scipy import ndimage

import surefoot as sf
from surefoot import voxels
from tests.voxels import twins
from tests.voxels.models import Model, around, assert_close, assert_matches, assert_same, model_of
from tests.voxels.scenes import ALL, CORNERS, FAR, ODD, among_tiles, on, scene

SHAPE = 11, 19, 133  # past one 128³ cell


def patchy(dtype, item=(), background=0):
    """Noise, specks, two constant cells, and one that would be constant if it were whole."""
    random, array = np.random.default_rng(0), np.full((*SHAPE, *item), background, float)
    array[3:10, 5:18, 120:] = random.integers(1, 100, (7, 13, 13, *item))
    array[0, 0, 0] = array[7, 8, 63] = array[:8, 8:16, 16:32] = array[8:, :8, 40:48] = 100
    return array.astype(dtype)


def scan(dtype=np.int16):
    """A ball of bone in noisy air, cut by the array's side."""
    z, y, x = np.indices((21, 26, 37))
    inside = 7.3 - np.sqrt((z - 4) ** 2 + (y - 14.6) ** 2 + (x - 16.2) ** 2)
    return (np.clip(300 * inside - 300, -1000, 700) + np.random.default_rng(0).integers(-20, 20, z.shape)).astype(dtype)


def expect(array, active, kept, background, dtype):
    """With a margin of background all round."""
    background = np.full(array.shape[3:], background, dtype)
    values = np.full((*np.add(active.shape, 2), *array.shape[3:]), background)
    values[1:-1, 1:-1, 1:-1] = twins.where(kept, array.astype(dtype), background)
    return Model(np.full(3, -1), np.pad(active, 1), {"density": values}, {"density": background})


@pytest.mark.parametrize(
    ("given", "held"),
    [
        *((given, "f4") for given in ("?", "u1", "i1", "u2", "i2", "f4", "f8")),
        *((given, "i4") for given in ("i4", "u4", "i8", "u8")),
        ("f2", "f2"),
    ],
)
def test_from_dense(xp, given, held):
    array = patchy(given)
    grid = voxels.from_dense(xp.asarray(array))
    assert_matches(grid, expect(array, array != 0, array != 0, 0, held))
    assert (grid.tile_count, grid.leaf_count, grid.extent) == (2, 15, ((0, 0, 0), (132, 18, 10)))
    dense = grid.to_dense()
    assert type(dense) is type(grid.topology.keys) is xp.ndarray
    assert_close(dense, array.astype(held))


@pytest.mark.parametrize("item", [(), (3,)])
@pytest.mark.parametrize("tolerance", [0, 30])
def test_background_and_tolerance(xp, item, tolerance):
    background = (50, 40, 60) if item else 50
    array = patchy(np.float32, item, background)
    active = (np.abs(array - background) > tolerance).reshape(*SHAPE, -1).any(axis=3)
    grid = voxels.from_dense(xp.asarray(array), background=background, tolerance=tolerance)
    assert_matches(grid, expect(array, active, active, background, np.float32))


@pytest.mark.parametrize("background", [0, np.nan, np.inf])
@pytest.mark.parametrize("dtype", ["f4", "f2"])
def test_odd_values(xp, dtype, background):
    array = patchy(dtype, background=background)
    array[1, 2, 3 : 3 + len(ODD)], array[:8, 8:16, 16:24] = ODD, np.nan
    active = ~np.isnan(array) if np.isnan(background) else array != background
    grid = voxels.from_dense(xp.asarray(array), background=background)
    assert_matches(grid, expect(array, active, active, background, dtype))


@pytest.mark.parametrize("odd", [np.nan, np.inf, -np.inf])
def test_odd_values_fit_float16_and_hide_no_value_that_does_not(xp, odd):
    array = np.float32([[[odd, 65504]], [[-3, 1]]])
    assert_close(voxels.from_dense(xp.asarray(array), dtype="float16").to_dense(), np.float16(array))
    for dtype, factor in (("float16", 2), ("int32", 1)):
        with pytest.raises(sf.InputError, match=f"{dtype} cannot hold"):
            voxels.from_dense(xp.asarray(factor * array), dtype=dtype)


def test_a_constant_volume_is_one_large_tile(device):
    grid = voxels.from_dense(np.broadcast_to(np.uint8(3), (128, 128, 128)))
    assert (grid.leaf_count, grid.topology.tile_levels.tolist(), grid.channel().tiles.tolist()) == (0, [1], [3])


@pytest.mark.parametrize(("dtype", "background"), [("i2", None), ("f4", None), ("f8", -2000)])
def test_threshold(xp, dtype, background):
    array = scan(dtype)
    if dtype != "i2":
        array[4, 14, 16], array[20, 0, 0], array[20, 25, 36] = np.nan, -np.inf, np.inf
    active = array >= -300
    kept = ndimage.binary_dilation(active, np.ones((5, 5, 5))) & ~np.isnan(array)
    grid = voxels.from_dense(xp.asarray(array), threshold=-300, background=background)
    assert_matches(grid, expect(array, active, kept, background or array[np.isfinite(array)].min(), np.float32))
    assert grid.threshold == -300


def test_a_scan_with_a_negative_threshold_keeps_its_surface(xp):
    """Wherever the dense scan crosses the threshold between two voxels, the grid has the same values and slopes."""
    array = scan()
    grid, solid = voxels.from_dense(xp.asarray(array), threshold=-300), array >= -300
    assert_close(grid.to("numpy").to_dense() >= -300, solid)
    assert grid.background < -300
    crossings = [np.argwhere(np.diff(solid, axis=axis)) + 0.4 * np.eye(3)[axis] for axis in range(3)]
    points = np.concatenate(crossings)[::3, ::-1]
    points = points[points[:, 2] >= 2]
    for method in ("trilinear", "tricubic"):
        assert_close(grid.sample(points, method=method), np.float32(twins.sample(array, points, method)), 1e-3)
        slopes = twins.gradient(array, points, method, grid.transform)
        assert_close(grid.gradient(points, method=method), np.float32(slopes), 1e-3)


@pytest.mark.parametrize(("threshold", "count"), [(-5000, 27), (0, 27), (5, 27), (5.001, 0)])
def test_a_scan_all_on_one_side_still_has_a_background_below(device, threshold, count):
    grid = voxels.from_dense(np.full((3, 3, 3), 5, np.uint8), threshold=threshold)
    assert (grid.active_count, grid.to_dense().shape) == (count, (3, 3, 3))
    assert grid.background < threshold


@pytest.mark.parametrize(("name", "corner"), list(zip(ALL, CORNERS, strict=True)), ids=str)
def test_to_dense(xp, name, corner):
    grid = on(xp, scene([name], corner, odd=True))
    for low, high in [((-19, -17, -21), (9, 12, 8)), ((-8, -8, -8), (7, -1, 7)), ((-3, -1, -9), (-2, -1, 2))]:
        bounds = np.add(corner, low), np.add(corner, high)
        model = model_of(grid, *bounds)
        assert_close(grid.to_dense(bounds=bounds), model.only)
        assert_close(voxels.active_mask(grid, bounds=bounds), model.active)


def test_to_dense_among_large_tiles(xp):
    grid = on(xp, among_tiles())
    model = around(grid, FAR)
    assert_close(grid.to_dense(bounds=(model.low, model.high)), model.only)
    assert_close(voxels.active_mask(grid, bounds=(model.low, model.high)), model.active)


@pytest.mark.parametrize("seed", range(4))
def test_bounds_are_those_of_the_active_voxels(seed):
    points = np.random.default_rng(seed).integers(-20, 20, (3, 3))
    grid = voxels.from_points(points, voxel_size=1)
    np.testing.assert_array_equal(grid.bounds, [points.min(axis=0), points.max(axis=0)])
    assert_close(grid.to_dense(), model_of(grid, *grid.bounds).only)


def test_memory_maps_in_and_out(device, tmp_path):
    array = patchy(np.float32)
    np.save(tmp_path / "in.npy", array)
    out = np.lib.format.open_memmap(tmp_path / "out.npy", "w+", np.float32, SHAPE)
    with sf.using(memory="96KiB"):
        grid = voxels.from_dense(np.load(tmp_path / "in.npy", mmap_mode="r"))
        assert grid.to_dense(out=out) is out
    out.flush()
    assert_close(np.load(tmp_path / "out.npy"), array)


def test_out_may_be_a_view_and_anywhere(xp):
    grid = scene()
    model = around(grid, reach=9)
    for given, library in ((grid, xp), (on(xp, grid), np)):
        parent = library.asarray(np.full((20, 20, 20), 77, np.float32))
        given.to_dense(bounds=(model.low, model.high), out=parent[1:-1, 1:-1, 1:-1])
        assert_close(parent, np.pad(model.only, 1, constant_values=77))


@pytest.mark.parametrize("tight", [False, True])
@pytest.mark.parametrize("source", ["stack.tif", "zlib.tif", "slices"])
def test_volumes_on_disk_with_a_spacing_for_each_axis(device, tmp_path, source, tight):
    array, path = (scan() + 1024).astype(np.uint16), tmp_path / source
    if path.suffix:
        tifffile.imwrite(path, array, compression="zlib" if source == "zlib.tif" else None)
    else:
        path.mkdir()
        for number, image in enumerate(array):
            sf.io.write_image(path / f"slice{number}.png", image)
    budget = "340KiB" if device == "cpu" else "64KiB"  # A reader's scratch counts only where it is.
    with sf.using(memory=budget if tight else "auto") as run:
        grid = voxels.from_dense(sf.io.open_volume(path), spacing=(2.5, 0.5, 0.25), origin=(1, 2, 3), threshold=700)
    assert (run.pieces > 2) == tight
    assert_same(grid, voxels.from_dense(array, threshold=700))
    assert grid.transform.voxel_size.tolist() == [0.25, 0.5, 2.5]
    assert grid.sample([1 + 11 * 0.25, 2 + 14 * 0.5, 3 + 6 * 2.5]) == array[6, 14, 11]
