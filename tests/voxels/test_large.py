"""What only a real GPU has the speed or the libraries for."""

import subprocess
import sys

import numpy as np
import pytest

import surefoot as sf
from surefoot import voxels
from tests.voxels import twins
from tests.voxels.models import assert_close, assert_matches, assert_same, assert_sound, model_of
from tests.voxels.scenes import FAR, of_cells, points_near, scene

pytestmark = [pytest.mark.cuda, pytest.mark.parametrize("gpu", ["cuda"], indirect=True)]


def need(gpu, count):
    gpu.get_default_memory_pool().free_all_blocks()
    if gpu.cuda.runtime.memGetInfo()[0] < count:
        pytest.skip(f"the GPU has under {count / 1e9:.0f} GB free")


def test_past_2_to_the_31_values(gpu):
    """The volume repeats along z, so its last slices must come out as its first do."""
    need(gpu, 18e9)
    period, repeats = np.random.default_rng(0).integers(1, 256, (3, 1024, 1024), np.uint8), 700
    array = gpu.empty((repeats, *period.shape), np.uint8)
    array[:] = gpu.asarray(period)
    grid = voxels.from_dense(array.reshape(-1, 1024, 1024), dtype="float16")
    assert grid.active_count == array.size > 2**31
    assert voxels.statistics(grid).sum == repeats * period.sum(dtype=int)
    smoothed = voxels.smooth(grid)
    del grid, array
    dense = smoothed.to_dense()
    small = voxels.from_dense(np.tile(period[:, -20:, -20:], (3, 1, 1)), dtype="float16")
    expected = twins.smooth(model_of(small, *small.bounds)).only
    assert_close(dense[-6:, -19:, -19:], expected[-6:, 1:, 1:], 1e-4)
    assert all(bool((dense[z] == dense[3 + z % 3]).all()) for z in (1023, 1024, 2047, 2048, 2098))
    assert smoothed.sample([1023, 1023, 2099]) == expected[-1, -1, -1]


@pytest.mark.parametrize(("name", "side"), [("smooth", 4096), ("erode", 4094), ("dilate", 4098)])
def test_the_border_of_the_largest_tile(gpu, name, side):
    need(gpu, 8e9)
    grid, options = of_cells([], [(FAR, 2, True)], ["float16"]), {} if name == "smooth" else {"connectivity": 26}
    result = getattr(voxels, name)(grid.to("cupy"), **options)
    assert result.active_count == side**3
    corner = np.add(FAR, (4096, 0, 128))
    expected = getattr(twins, name)(model_of(grid, corner - 12, corner + 12), **options).cropped(1)
    assert_close(result.to_dense(bounds=(expected.low, expected.high)), expected.only, 1e-5)
    assert_close(voxels.active_mask(result, bounds=(expected.low, expected.high)), expected.active)


def test_more_leaves_than_the_first_table_holds(gpu):
    need(gpu, 4e9)
    points = np.random.default_rng(0).integers(-3000, 3000, (700_000, 3))
    grid = voxels.from_points(gpu.asarray(points), voxel_size=1)
    assert_sound(grid)
    _, voxel, counts = np.unique((points + 3000) @ [1, 6000, 6000**2], return_inverse=True, return_counts=True)
    assert grid.active_count == len(counts)
    assert_close(grid.sample(points), np.int32(counts[voxel]))


def test_many_threads_meet_in_few_voxels(gpu):
    points = points_near((4, 4, 4), 2_000_000, 7)
    heat, order = np.random.default_rng(1).normal(size=len(points)), np.random.default_rng(2).permutation(len(points))
    grid = voxels.from_points(points, voxel_size=1, attributes={"heat": heat})
    assert_matches(grid, twins.from_points(points, grid.transform, 3 * [-4], 3 * [4], {"heat": heat}), close=1e-7)
    assert_same(voxels.from_points(points[order], voxel_size=1, attributes={"heat": heat[order]}), grid)


FIRST_GRID = """
import cupy, psutil, surefoot as sf

cupy.empty(1)  # makes the context
before = psutil.Process().memory_info().rss
with sf.using(device="cuda"):
    assert sf.voxels.from_points([[0, 0, 0]], voxel_size=1).to("cupy").active_count == 1
print(psutil.Process().memory_info().rss - before)
"""


def test_the_first_grid_takes_little_host_memory(gpu):
    voxels.from_points([[0, 0, 0]], voxel_size=1)  # fills the kernel cache
    assert int(subprocess.check_output([sys.executable, "-c", FIRST_GRID])) < 500e6


@pytest.mark.parametrize("library", ["torch", "jax"])
def test_arrays_of_other_libraries(gpu, library):
    module = pytest.importorskip(library)
    give = (lambda array: module.from_numpy(array).cuda()) if library == "torch" else module.numpy.asarray
    dense, points = scene().to_dense(), points_near((16, 16, 16), 300).astype(np.float32)
    grid, given = voxels.from_dense(give(dense)), give(points)
    assert type(grid.topology.keys) is gpu.ndarray
    assert_same(grid, voxels.from_dense(dense))
    cloud = voxels.from_points(given, voxel_size=2, attributes={"place": given})
    assert_same(cloud, voxels.from_points(points, voxel_size=2, attributes={"place": points}))
    for read in (grid.sample, grid.gradient, lambda at: voxels.gather(cloud, at)["place"]):
        found = read(given)
        assert type(found) is type(given)
        assert_close(found, read(points))
    if library == "torch":
        out = give(np.zeros_like(dense))
        assert grid.to_dense(out=out) is out
        assert_close(out, dense)
        with pytest.raises(sf.InputError, match="requires gradients"):
            grid.sample(given.requires_grad_())
