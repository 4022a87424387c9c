"""Ray queries, against geometry, SciPy's interpolation, and the law of Beer and Lambert."""

import itertools
from dataclasses import astuple, replace

import numpy as np
import pytest
from scipy import ndimage

import surefoot as sf
from surefoot import voxels
from surefoot.runtime.arrays import on_host, to_numpy
from surefoot.voxels import Channel, Transform
from surefoot.voxels.rays.casting import transmittance
from tests.promises.nested import assert_same_bits
from tests.voxels import scenes, sights

SHEARED = Transform([[0.3, 0.1, 0, 512_000], [0, -0.2, 0.1, 5_412_000], [0.1, 0, 0.5, 300]])  # and mirrored
WAYS = np.array([way for way in itertools.product((-1, 0, 1), repeat=3) if any(way)], np.float64)
STEP = 1 / 256  # voxels, of the marches that are the oracle


def rays_near(corner, count, transform=scenes.UNIT):
    """From in and around a scene, to points in it. A third of them run along faces, and through edges and corners."""
    starts, ends = scenes.points_near(corner, count, 24), scenes.points_near(corner, count, 16, seed=1)
    some = count // 3
    starts[:some] = np.round(starts[:some] / 4) * 4
    ends[:some] = starts[:some] + np.resize(WAYS, (some, 3))
    origins, directions = transform.to_world(starts), (ends - starts) @ transform.linear.T
    return origins, directions / np.linalg.norm(directions, axis=1, keepdims=True)


def marched(grid, corner, origins, directions, length):
    """SciPy's trilinear values at the middles of small steps along rays, and how far along those are."""
    low = np.subtract(corner, 80)
    with sf.using(device="cpu"):
        dense = grid.to_dense(bounds=(low, low + 160)).astype(np.float64)
    along = (np.arange(round(40 / STEP)) + 0.5) * (length * STEP / 40)
    indices = grid.transform.to_index(origins[:, None] + along[:, None] * directions[:, None]) - low
    return ndimage.map_coordinates(dense, indices[..., ::-1].T, order=1).T, along


def with_background(grid, value):
    channel = grid.channel()
    return replace(grid, channels={"v": Channel(channel.leaves, channel.tiles, value)})


CASES = {
    "float32": (scenes.scene(), scenes.ORIGIN),
    "float16": (scenes.scene(("float16",), scenes.MIDDLE, seed=1), scenes.MIDDLE),
    "int32": (scenes.scene(("int32",), scenes.INNER, seed=2), scenes.INNER),
    "sheared": (scenes.scene(corner=scenes.FAR, seed=3, transform=SHEARED), scenes.FAR),
    "tiles": (scenes.among_tiles(), scenes.FAR),
    "limit": (scenes.scene(corner=(2**23 - 88, 96 - 2**23, 0), seed=4), (2**23 - 88, 96 - 2**23, 0)),
}


@pytest.mark.parametrize("case", CASES)
def test_first_crossing_of_the_trilinear_values(device, case):
    grid, corner = CASES[case]
    grid, iso, length = with_background(grid, -3), 4.3, 40 * grid.transform.voxel_size.min()
    origins, directions = rays_near(corner, 90, grid.transform)
    hits = voxels.cast_rays(grid, origins, directions, iso=iso, max_distance=length)
    values, along = marched(grid, corner, origins, directions, length)
    changed = (values >= iso) != (grid.sample(origins, method="trilinear") >= iso)[:, None]
    assert np.array_equal(hits.hit, changed.any(axis=1))
    assert 15 < hits.hit.sum() < 90
    assert np.abs(hits.distance - along[changed.argmax(axis=1)])[hits.hit].max() <= along[1] - along[0]
    assert np.isinf(hits.distance[~hits.hit]).all()
    assert not hits.normal[~hits.hit].any()
    assert np.allclose(np.linalg.norm(hits.normal[hits.hit], axis=1), 1)


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_transmittance_is_the_integral_of_the_trilinear_values(device, case, signed):
    grid, corner = CASES[case]
    grid, length = grid - 1 if signed else abs(grid), 40 * grid.transform.voxel_size.min()
    origins, directions = rays_near(corner, 45, grid.transform)
    values, _ = marched(grid, corner, origins, directions, length)
    found = transmittance(grid, origins, directions, density=0.5 / length, max_distance=length)
    assert np.allclose(found, np.exp(-0.5 * np.maximum(values, 0).mean(axis=1)), rtol=2e-5, atol=0)


@pytest.mark.parametrize("scale", [1, 1e25])
def test_fog_in_the_end_of_a_cell(device, scale):
    ramp = voxels.from_dense([[[-1000.0 * scale, 100 * scale]]])
    found = transmittance(ramp, [(0, 0, 0), (1, 0, 0)], [(1, 0, 0), (-1, 0, 0)], density=1 / scale, max_distance=1)
    assert np.allclose(found, np.exp(-100 / 11 / 2), rtol=1e-4, atol=0)


@pytest.mark.parametrize("transform", [Transform.scaling(0.25, origin=(3, -2, 1)), scenes.TURNED_45])
def test_sphere(device, xp, transform):
    ball, size = scenes.on(xp, sights.ball(20, transform)), transform.voxel_size[0]
    outward = np.random.default_rng(0).normal(size=(5, 40, 3))
    outward /= np.linalg.norm(outward, axis=-1, keepdims=True)
    from_outside = voxels.cast_rays(ball, xp.asarray(transform.origin + 90 * size * outward), xp.asarray(-7 * outward))
    from_inside = voxels.cast_rays(ball, tuple(transform.origin), outward)
    assert on_host(from_outside.distance) == (xp is np)
    assert type(from_inside.distance) is np.ndarray
    for hits, voxels_away in ((from_outside, 70), (from_inside, 20)):
        assert to_numpy(hits.hit).all()
        assert np.abs(to_numpy(hits.distance) / size - voxels_away).max() < 0.02
        assert np.abs(to_numpy(hits.normal) - outward).max() < 2e-3


@pytest.mark.parametrize("tiles", [False, True])
def test_light_through_a_slab_at_every_offset(device, tiles):
    """Rays start at every quarter voxel across a leaf, and the slab at every voxel."""
    across = np.stack(np.meshgrid(np.arange(-1, 8.1, 0.25), [0, 3.5, 4, 7.5], [-50.0]), axis=-1)
    for offset, (axis, slant) in zip(range(9), itertools.product(range(3), (0, 0.3, -1)), strict=True):
        low, high = np.roll([-80, -24, offset], axis), np.roll([87, 31, offset + 18], axis)
        with sf.using(device="cpu"):
            slab = voxels.fill(voxels.empty(voxel_size=0.5), low, high, 0.25)
            slab = slab if tiles else voxels.voxelize(slab)
        assert bool(slab.tile_count) == tiles
        origins, direction = 0.5 * np.roll(across, axis, axis=-1), np.roll([slant, 0, 1], axis)
        found = transmittance(slab, origins, direction, density=0.8)
        assert np.allclose(found, np.exp(-0.8 * 0.25 * 19 * 0.5 * np.hypot(1, slant)), rtol=1e-5, atol=0)


def test_light_through_the_largest_tiles(device):
    block = voxels.fill(voxels.empty(voxel_size=1), (-4096, -4096, -4096), (4096 + 127, 4095, 4095), 1e-4)
    assert set(block.topology.tile_levels.tolist()) == {1, 2}
    origins = [(-9e4, y, z) for y in (-0.5, 0, 4, 2047.5) for z in (-1, 3.75, 2052)]
    assert np.allclose(transmittance(block, origins, (1, 0, 0)), np.exp(-0.832), rtol=1e-5, atol=0)
    hits = voxels.cast_rays(block, (1, 2, 3), [(1, 0, 0), (0, -1, 0)], iso=5e-5)
    assert np.allclose(hits.distance, (4222.5, 4098.5), rtol=0, atol=1e-3)


def test_fog_that_never_ends(device):
    haze = voxels.empty(voxel_size=1, background=0.5)
    found = transmittance(haze, (-3, 0, 0), (1, 0, 0), max_distance=[0, 1, 40, np.inf])
    assert np.allclose(found, np.exp([0, -0.5, -20, -np.inf]), rtol=1e-5, atol=0)


def test_thin_features_are_not_missed(device):
    """The solid is the tip of one voxel, an octahedron some 0.02 across."""
    tip = voxels.from_dense(np.pad([[[1.0]]], 9), threshold=0.99)
    hits = voxels.cast_rays(tip, 9 + 30 * WAYS + 0.001, -WAYS)
    assert hits.hit.all()
    assert np.abs(hits.distance - 30 * np.linalg.norm(WAYS, axis=1)).max() < 0.012
    assert not voxels.cast_rays(tip, (9.02, 9, 0), (0, 0, 1)).hit


@pytest.mark.parametrize("axis", range(3))
def test_solid_of_no_thickness_faces_the_rays(device, axis):
    """At its own value, a mask's sheet is a plane of voxel centres. Half of the rays meet it at one of those."""
    sheet, random = np.zeros((30, 30, 30), np.uint8), np.random.default_rng(0)
    sheet.swapaxes(0, 2 - axis)[11] = 1
    ways, targets = 0.3 * random.normal(size=(200, 3)), random.uniform(10, 20, (200, 3))
    targets[::2], ways[:, axis], targets[:, axis] = 12, random.choice([-1, 1], 200), 11
    hits = voxels.cast_rays(voxels.from_dense(sheet), targets - 7 * ways, ways, iso=1)
    assert np.allclose(hits.distance, 7 * np.linalg.norm(ways, axis=1), rtol=0, atol=1e-3)
    assert np.allclose(hits.normal, -ways * np.eye(3)[axis], atol=1e-5)


def test_normal_beside_nan_faces_the_nan(device):
    values = np.broadcast_to([np.nan, np.nan, 9, 5, 1], (3, 3, 5))
    hits = voxels.cast_rays(voxels.from_dense(values), (0.5, 1, 1), (1, 0, 0), iso=3)
    assert (hits.distance, hits.normal.tolist()) == (1.5, [-1, 0, 0])


def test_scan_is_capped_as_its_mesh_is(device):
    scan = voxels.from_dense(np.full((8, 11, 16), 900.0), spacing=(3, 2, 1), threshold=-900, background=-1000)
    with sf.using(device="cpu"):
        vertices, _ = voxels.to_mesh(scan)
    ways, centre = np.vstack([np.eye(3), -np.eye(3)]), np.array([4.2, 5.3, 6.4])
    walls = np.abs(np.append(vertices.max(axis=0) - centre, vertices.min(axis=0) - centre))
    inside, outside = voxels.cast_rays(scan, centre, ways), voxels.cast_rays(scan, centre + 50 * ways, -ways)
    assert np.allclose(inside.distance, walls, atol=1e-4)
    assert np.allclose(outside.distance, 50 - walls, atol=1e-4)
    assert inside.normal.tolist() == outside.normal.tolist() == ways.tolist()
    assert not voxels.cast_rays(scan, centre, ways, max_distance=4).hit.any()


def test_leaves_far_apart(device):
    """Rays cross all of the range of indices, and still hit to a hundredth of a voxel."""
    far = 2**23 - 20
    centres = np.array([(far, far, far), (-far, 17, far), (-far, -far, -far), (far, 3 - far, 12345)])
    grid = voxels.empty(voxel_size=1)
    with sf.using(device="cpu"):
        for centre in centres:
            grid = voxels.fill(grid, centre - 3, centre + 3, 1)
    ways = centres + np.array([1e5, 2e5, -3e5])
    ways /= np.linalg.norm(ways, axis=1, keepdims=True)
    near = voxels.cast_rays(grid, centres - 30 * ways, ways, iso=0.5)
    assert near.hit.all()
    for start in (1.6e7, 1e11):
        hits = voxels.cast_rays(grid, centres - start * ways, ways, iso=0.5)
        assert np.abs(hits.distance - start + 30 - near.distance).max() < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_scattered_cells_are_all_found(device, seed):
    """Leaves and tiles at the borders of the index's nodes, each met by a short ray."""
    random = np.random.default_rng(seed)
    origins = np.unique(128 * random.integers(-20, 20, (60, 3)) + random.choice([0, 0, 24, 32, 120], (60, 3)), axis=0)
    tiles = [(128 * np.array([x, 21, -3]), 1, True) for x in range(-20, 20, 3)] + [((4096, 0, -4096), 2, True)]
    grid = abs(with_background(scenes.of_cells(origins, tiles, seed=seed), 0))
    corners = np.vstack([origins, origins + 7, [tile[0] for tile in tiles]])
    points = (corners[:, None] + random.uniform(-1, 1, (8, 3))).reshape(-1, 3)
    found = transmittance(grid, points - (0, 0, 5e-3), (0, 0, 1), density=10, max_distance=1e-2)
    assert np.allclose(found, np.exp(-0.1 * grid.sample(points)), rtol=2e-3)


def test_odd_rays_end(device):
    ball, huge = sights.ball(6), 1e300
    origins = [(0, 0, 0), (np.nan, 0, 0), (np.inf, 0, 0), (0, 0, 0), (0, 0, 0), (huge, huge, huge), (-1e30, 0, 0)]
    directions = [(0, 0, 0), (1, 0, 0), (-1, 0, 0), (np.nan, 1, 0), (np.inf, 0, 0), (-1, 1e-300, 0), (huge, 0, 0)]
    hits = voxels.cast_rays(ball, origins, directions)
    assert hits.hit.tolist() == 6 * [False] + [True]
    assert (hits.distance[-1], hits.normal[-1].tolist()) == (pytest.approx(1e30), [-1, 0, 0])
    assert voxels.cast_rays(ball, (0, 0, 0), (1e-40, 0, 1e-300)).distance == pytest.approx(6)
    assert not voxels.cast_rays(ball, 4 * WAYS, WAYS, max_distance=0).hit.any()
    found = transmittance(voxels.from_dense(np.ones((1, 1, 1))), origins, directions)
    assert np.allclose(found, [1, np.nan, np.nan, np.nan, np.nan, 1, np.exp(-1)], equal_nan=True)


def test_odd_values_end(device):
    grid = with_background(scenes.scene(odd=True), np.nan)
    origins, directions = rays_near(scenes.ORIGIN, 300)
    hits, light = voxels.cast_rays(grid, origins, directions, iso=4), transmittance(grid, origins, directions)
    assert np.allclose(np.linalg.norm(hits.normal, axis=1), hits.hit)
    assert np.array_equal(np.isfinite(hits.distance), hits.hit)
    assert ((light >= 0) & (light <= 1)).all()


def test_empty_grid_and_no_rays(device):
    nothing = replace(voxels.empty(voxel_size=1, background=3), kind="level_set")
    assert not voxels.cast_rays(nothing, 9 * WAYS, -WAYS).hit.any()
    assert voxels.cast_rays(sights.ball(6), np.empty((0, 4, 3)), (1, 0, 0)).normal.shape == (0, 4, 3)


def test_rays_are_broadcast_and_of_any_type(device, xp):
    origins = xp.asarray(np.array([[[-20, 0, 0]], [[-30, 0, 0]]], np.int16))
    directions = np.array([[1, 0, 0], [0, 1, 0], [2, 0, 0]], np.float16)
    hits = voxels.cast_rays(sights.ball(6), origins, directions, max_distance=[99, 99, 20])
    assert np.allclose(to_numpy(hits.distance), [[14, np.inf, 14], [24, np.inf, np.inf]])


@pytest.mark.parametrize("memory", ["64KiB", "400KiB"])
def test_grid_larger_than_the_budget(gpu, memory):
    ball = sights.ball(30)
    origins, directions = np.random.default_rng(0).normal(size=(2, 100, 3)) * [[[25]], [[1]]]
    expected = astuple(voxels.cast_rays(ball, origins, directions))
    with sf.using(memory=memory) as run:
        assert_same_bits(astuple(voxels.cast_rays(ball, origins, directions)), expected)
    assert run.peak_bytes < ball.nbytes / 2


@pytest.mark.parametrize("case", CASES)
def test_many_rays_give_the_bits_that_few_do(device, case):
    """Only for many are the cells marked first."""
    grid, corner = CASES[case]
    grid = with_background(grid, -3)
    origins, directions = rays_near(corner, 300, grid.transform)
    parts = [voxels.cast_rays(grid, origins[at::20], directions[at::20], iso=8) for at in range(20)]
    whole = voxels.cast_rays(grid, origins, directions, iso=8)
    assert_same_bits(list(map(astuple, parts)), [tuple(part[at::20] for part in astuple(whole)) for at in range(20)])


def test_index_follows_values_that_were_written_in_place(device):
    ball = sights.ball(6)
    before = voxels.cast_rays(ball, (0, 0, 0), (1, 0, 0)).distance
    ball.channel().leaves[...] -= 1
    assert voxels.cast_rays(ball, (0, 0, 0), (1, 0, 0)).distance == pytest.approx(before + 1)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (((0, 0), (1, 0, 0)), {}, r"origins has shape \(2,\)"),
        ((np.zeros((2, 3)), np.ones((4, 3))), {}, "one of each for every ray"),
        (((0, 0, 0), ("a", "b", "c")), {}, "directions has type"),
        (((0, 0, 0), (1, 0, 0)), {"max_distance": -1}, "max_distance is -1"),
        (((0, 0, 0), (1, 0, 0)), {"max_distance": None}, "max_distance is None"),
        (((0, 0, 0), (1, 0, 0)), {"iso": 5}, "only within 3 of its surface"),
    ],
)
def test_bad_rays(arguments, options, message):
    with pytest.raises(sf.InputError, match=message):
        voxels.cast_rays(sights.ball(6), *arguments, **options)


def test_negative_limit_among_others(device, xp):
    with pytest.raises(sf.InputError, match="max_distance has values below 0"):
        voxels.cast_rays(sights.ball(6), (0, 0, 0), (1, 0, 0), max_distance=xp.asarray([np.nan, 9, -1]))
    hits = voxels.cast_rays(sights.ball(6), (0, 0, 0), (1, 0, 0), max_distance=xp.asarray([np.nan, 9, 0]))
    assert to_numpy(hits.hit).tolist() == [False, True, False]


def test_bad_grids():
    with pytest.raises(sf.InputError, match="to_fog"):
        transmittance(sights.ball(6), (0, 0, 0), (1, 0, 0))
    with pytest.raises(sf.InputError, match="iso="):
        voxels.cast_rays(scenes.scene(), (0, 0, 0), (1, 0, 0))
    with pytest.raises(sf.InputError, match="3 floats"):
        transmittance(scenes.scene(("vector",)), (0, 0, 0), (1, 0, 0))
