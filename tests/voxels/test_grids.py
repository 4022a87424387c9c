"""Transforms, empty grids, and what is refused."""

import itertools
from dataclasses import astuple, replace

import numpy as np
import pytest

import surefoot as sf
from surefoot import voxels
from surefoot.runtime import host
from surefoot.voxels import Channel, Transform, cells
from surefoot.voxels.cells import LIMIT
from tests.voxels import twins
from tests.voxels.models import around, assert_close, assert_matches, assert_same
from tests.voxels.scenes import ALL, TURNED_45, of_cells, on, scene

TRANSFORMS = {
    "0.05": Transform.scaling(0.05),
    "0.05, far from the origin": Transform.scaling(0.05, origin=(512345.67, 5432109.8, -0.1)),
    "45 degrees": TURNED_45,
}


def indices():
    edges = list(itertools.product((-LIMIT, -4097, -1, 0, 3, 4096, LIMIT - 1), repeat=3))
    return np.concatenate([edges, np.random.default_rng(0).integers(-LIMIT, LIMIT, (20_000, 3))])


@pytest.mark.parametrize("name", TRANSFORMS)
def test_index_to_world_to_index_is_exact(name):
    transform = TRANSFORMS[name]
    world = transform.to_world(indices())
    np.testing.assert_allclose(world, np.c_[indices(), np.ones(len(world))] @ transform.matrix[:3].T, atol=1e-9)
    np.testing.assert_array_equal(transform.to_index(world), indices())


@pytest.mark.parametrize("name", TRANSFORMS)
def test_kernels_find_the_same_voxels_exactly(xp, name):
    chosen, transform = indices()[:400:7], TRANSFORMS[name]
    points = xp.asarray(transform.to_world(chosen))
    grid = voxels.from_points(points, transform=transform)
    np.testing.assert_array_equal(grid.topology.host_keys, np.unique(cells.keys_of(chosen)))
    assert_close(grid.sample(points, method="trilinear"), np.ones(len(chosen), np.float32))


def test_a_grid_moves_to_the_gpu_and_back(gpu):
    grid = scene(ALL, odd=True, name="moved", threshold=1.0)
    there = grid.to("cupy")
    assert {type(array) for array in there.arrays} == {gpu.ndarray}
    assert (there.name, there.threshold, there.bounds, there.nbytes) == ("moved", 1, grid.bounds, grid.nbytes)
    assert there.to("cupy") is there
    assert_same(there.to("numpy"), grid)


STAY_EMPTY = {
    "smooth": lambda grid: voxels.smooth(voxels.smooth(grid), sigma=3),
    "dilate": lambda grid: voxels.dilate(grid, 9),
    "erode": voxels.erode,
    "prune": voxels.prune,
    "voxelize": voxels.voxelize,
    "resample": lambda grid: voxels.resample(grid, transform=TURNED_45, method="tricubic"),
    "erase": lambda grid: voxels.fill(grid, (0, 0, 0), (9, 9, 9), active=False),
    "union": lambda grid: voxels.union(grid, grid),
    "intersection": lambda grid: voxels.intersection(grid, scene(ALL), overlap="first"),
    "arithmetic": lambda grid: grid * 1 + grid - grid,
    "with_channel": lambda grid: grid.with_channel("more", scene())[list(ALL)],
    "add_points": lambda grid: voxels.add_points(grid, np.empty((0, 3)), radius=2)[list(ALL)],
}


@pytest.mark.parametrize("name", STAY_EMPTY)
def test_an_empty_grid_stays_empty(xp, name):
    grid = of_cells([], types=ALL)
    result = STAY_EMPTY[name](on(xp, grid))
    assert_matches(result, around(grid, reach=1))
    assert (result.bounds, type(result.topology.keys)) == (None, xp.ndarray)
    assert name == "with_channel" or result.leaf_count + result.tile_count == 0


def test_an_empty_grid_reads_as_its_background(xp):
    grid, points = on(xp, voxels.empty(voxel_size=2, background=(1, 2, 3))), np.float32([[0.3, -9, 5]])
    for method in ("nearest", "trilinear", "tricubic"):
        assert_close(voxels.gather(grid, points, method=method)["density"], np.float32([[1, 2, 3]]))
        assert_close(grid.gradient(points, method=method), np.zeros((1, 3, 3), np.float32))
    assert (grid.to_dense().shape, voxels.active_mask(grid).shape) == ((0, 0, 0, 3), (0, 0, 0))
    assert grid.to_dense(bounds=[(-1, 0, 0), (0, 0, 0)]).tolist() == [[2 * [[1, 2, 3]]]]
    count, low, high, total, mean, std = astuple(voxels.statistics(grid))
    assert (count, total.tolist()) == (0, [0, 0, 0])
    assert np.isnan([low, high, mean, std]).all()


def test_an_empty_grid_with_another(xp):
    none, some = of_cells([]), scene()
    for a, b in itertools.permutations((none, some)):
        assert_matches(voxels.union(on(xp, a), on(xp, b)), twins.union(around(a), around(b)))
        assert_matches(on(xp, a) - on(xp, b), twins.combine(around(a), around(b), "subtract"))


@pytest.mark.parametrize("threshold", [None, 1])
@pytest.mark.parametrize("shape", [(0, 4, 4), (4, 4, 0), (3, 9, 2)], ids=str)
def test_empty_arrays_make_empty_grids(xp, shape, threshold):
    grid = voxels.from_dense(xp.asarray(np.zeros(shape)), threshold=threshold)
    assert (grid.leaf_count, grid.tile_count, grid.to_dense().size) == (0, 0, np.prod(shape))


ONE, MANY, CUBE, POINT = scene(), scene(ALL), np.ones((2, 2, 2)), [[0, 0, 0]]
COUNTED = of_cells(POINT, types=["int32"])
COUNTED = replace(COUNTED, channels={"count": COUNTED.channel()})

REFUSED = {
    r"shape \(2, 2\): give \(z, y, x\)": lambda: voxels.from_dense(CUBE[0]),
    r"shape \(2, 2, 2, 4\)": lambda: voxels.from_dense(np.ones((2, 2, 2, 4))),
    "open_volume": lambda: voxels.from_dense("scan.tif"),
    "complex": lambda: voxels.from_dense(CUBE * 1j),
    "int32 cannot hold: give dtype='float32'": lambda: voxels.from_dense(CUBE.astype(int) << 31),
    "float16 cannot hold": lambda: voxels.from_dense(CUBE * 1e5, dtype="float16"),
    "dtype is 'uint8': choose float32 or float16 or int32": lambda: voxels.from_dense(CUBE, dtype="uint8"),
    "spacing is 0: give sizes above 0": lambda: voxels.from_dense(CUBE, spacing=0),
    r"spacing is \(1, 2\)": lambda: voxels.from_dense(CUBE, spacing=(1, 2)),
    "leave out spacing and origin": lambda: voxels.from_dense(CUBE, spacing=1, transform=np.eye(4)),
    "threshold is nan": lambda: voxels.from_dense(CUBE, threshold=np.nan),
    "give a background below it": lambda: voxels.from_dense(CUBE, threshold=-300, background=0),
    "vectors have no threshold": lambda: voxels.from_dense(np.ones((2, 2, 2, 3)), threshold=1),
    "threshold alone says what is active": lambda: voxels.from_dense(CUBE, threshold=1, tolerance=1),
    "array reaches from voxel": lambda: voxels.from_dense(np.broadcast_to(1.0, (1, 1, LIMIT + 1))),
    r"pick one, as grid\['vector'\]": MANY.to_dense,
    "channel is 'heat'": lambda: MANY["heat"],
    "give the first and the last voxel": lambda: ONE.to_dense(bounds=(0, 0, 0)),
    "it must be float32": lambda: ONE.to_dense(out=CUBE),
    "not a Grid: pick one from it": lambda: voxels.smooth([ONE]),
    "not a Grid: make one": lambda: voxels.dilate(CUBE),
    "neither voxel_size nor transform": lambda: voxels.from_points(POINT),
    "a row of x, y and z": lambda: voxels.from_points(np.ones((3, 5)), voxel_size=1),
    "radius is -1": lambda: voxels.from_points(POINT, voxel_size=1, radius=-1),
    "up to 256 voxels": lambda: voxels.from_points(POINT, voxel_size=0.001, radius=1),
    r"'heat' has shape \(2,\)": lambda: voxels.from_points(POINT, voxel_size=1, attributes={"heat": [1, 2]}),
    "rename it": lambda: voxels.from_points(POINT, voxel_size=1, attributes={"count": [1]}),
    "give a dict of arrays": lambda: voxels.from_points(POINT, voxel_size=1, attributes=[1]),
    "leave out radius": lambda: voxels.add_points(COUNTED, POINT, radius=1),
    "earlier points have no attribute 'heat'": lambda: voxels.add_points(COUNTED, POINT, attributes={"heat": [1]}),
    "x, y and z along the last axis": lambda: ONE.sample([1, 2]),
    "method is 'cubic'": lambda: ONE.sample(POINT, method="cubic"),
    "give the least x, y and z first": lambda: voxels.fill(ONE, (1, 1, 1), (0, 2, 2), 1),
    "whole indices": lambda: voxels.fill(ONE, (0.5, 1, 1), (2, 2, 2), 1),
    f"indices run from {-LIMIT} to {LIMIT - 1}": lambda: voxels.fill(ONE, (0, 0, 0), (LIMIT, 0, 0), 1),
    "erase it with active=False": lambda: voxels.fill(ONE, *2 * POINT),
    "give a dict$": lambda: voxels.fill(MANY, *2 * POINT, 1),
    "1.5, which a channel of int32 cannot hold": lambda: voxels.fill(COUNTED, *2 * POINT, 1.5),
    "give odd sizes": lambda: voxels.smooth(ONE, size=4),
    "size for a box, or sigma for a Gaussian": lambda: voxels.smooth(ONE, size=3, sigma=1),
    "sigma is 65": lambda: voxels.smooth(ONE, sigma=65),
    "hold integers": lambda: voxels.smooth(COUNTED),
    "steps is -1": lambda: voxels.dilate(ONE, -1),
    "connectivity is 8": lambda: voxels.erode(ONE, connectivity=8),
    "tolerance is -1": lambda: voxels.prune(ONE, tolerance=-1),
    "the new grid reaches past the voxels": lambda: voxels.resample(ONE, voxel_size=1, origin=1e7),
    "with resample": lambda: ONE + scene(transform=TURNED_45),
    "pick the same from both": lambda: voxels.union(ONE, MANY),
    "overlap is 'mean'": lambda: voxels.union(ONE, ONE, overlap="mean"),
    "op is 'power'": lambda: voxels.combine(ONE, 2, "power"),
    "give a Grid, a number or three": lambda: ONE * CUBE,
    "channel 'vector' is 'int32': choose float32$": lambda: MANY.astype("int32"),
    "give one type, and the shapes": lambda: ONE.with_channel("more", Channel(CUBE, CUBE, 0)),
    "the topology's arrays have the types": lambda: replace(ONE, topology=replace(ONE.topology, masks=CUBE)),
    "transpose it": lambda: Transform(TURNED_45.matrix.T),
    "usable size": lambda: Transform(np.diag([1, 1, 0, 1])),
    r"a name is \['a'\]": lambda: voxels.from_dense(CUBE, name=["a"]),
    r"a name is \['b'\]": lambda: voxels.empty(voxel_size=1, name=["b"]),
    r"a name is \['c'\]": lambda: ONE.with_channel(["c"], 1),
    "the box cannot be read as an array": lambda: voxels.fill(ONE, [0, [0, 0]], (1, 1, 1), 1),
    "background cannot be read as an array": lambda: voxels.empty(voxel_size=1, background=[0, [0, 0]]),
    r"bounds is array\(2\)": lambda: ONE.to_dense(bounds=np.array(2)),
    "topology is of type Grid": lambda: replace(ONE, topology=ONE),
    "give a dict of one Channel or more": lambda: replace(ONE, channels=ONE.channel()),
    "library is 'torch'": lambda: ONE.to("torch"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_bad_input(message):
    with pytest.raises(sf.InputError, match=message):
        REFUSED[message]()


def test_a_topology_is_in_one_place(gpu):
    grid = ONE.to("cupy")
    with pytest.raises(sf.InputError, match="all on the host, or all on the GPU"):
        replace(grid, topology=replace(grid.topology, masks=ONE.topology.masks))


def test_each_grid_has_metadata_of_its_own():
    grid = scene(metadata={"stage": "raw"})
    voxels.smooth(grid).metadata["stage"] = "smoothed"
    assert grid.metadata == {"stage": "raw"}


TOO_LARGE = {
    "to_dense": lambda: ONE.to_dense(bounds=[3 * [-LIMIT], 3 * [LIMIT - 1]]),
    "fill": lambda: voxels.fill(ONE, 3 * [1 - LIMIT], 3 * [LIMIT - 2], 1),
    "resample": lambda: voxels.resample(ONE, voxel_size=1e-5),
    "voxelize": lambda: voxels.voxelize(of_cells([], [((4096 * at, 0, 0), 2, True) for at in range(100)])),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_a_result_that_cannot_fit_is_refused_beforehand(name):
    with pytest.raises(sf.OutOfMemoryError, match="smaller"):
        TOO_LARGE[name]()


SCATTERED = np.random.default_rng(0).uniform(-1e6, 1e6, (3000, 3))
TOO_MANY_LEAVES = {  # Their lists would fit in 32 MiB.
    "fill": lambda: voxels.fill(ONE, (1, 1, 1), (600, 600, 600), 1),
    "resample": lambda: voxels.resample(ONE, voxel_size=0.03),
    "voxelize": lambda: voxels.voxelize(voxels.fill(ONE, (0, 0, 0), (255, 255, 255), 1)),
    "smooth": lambda: voxels.smooth(voxels.fill(ONE, (0, 0, 0), (255, 255, 255), 1), sigma=64),
    "dilate": lambda: voxels.dilate(voxels.from_points(SCATTERED, voxel_size=1), 256),
    "radius": lambda: voxels.from_points(SCATTERED, voxel_size=1, radius=100),
    "attributes": lambda: voxels.from_points(SCATTERED, voxel_size=1, attributes=dict.fromkeys("ab", SCATTERED)),
}


@pytest.mark.parametrize("name", TOO_MANY_LEAVES)
def test_leaves_are_refused_before_all_are_listed(monkeypatch, name):
    """Each attribute alone would fit too, and memory that is not yet written still counts as free."""
    monkeypatch.setattr(host, "free_bytes", lambda enough=0: 32 * 2**20)
    with sf.using(device="cpu", threads=1) as run, pytest.raises(sf.OutOfMemoryError, match="leaves or more, so use"):
        TOO_MANY_LEAVES[name]()
    assert run.pieces < 10
