"""Level sets, solids and shells of meshes, against brute force."""

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

import surefoot as sf
from surefoot import voxels
from surefoot.voxels.distances import bodies
from tests.promises.nested import assert_same_bits
from tests.voxels import shapes
from tests.voxels.shapes import ball, bowl, box, inverted, soup, together, values_at, voxels_of

TURN = Rotation.from_rotvec([0.3, -0.5, 0.8]).as_matrix()
PLACES = {
    "cubic": np.diag([0.9, 0.9, 0.9]),
    "unequal": np.diag([0.6, 1.5, 0.9]),
    "turned": TURN,
    "sheared and mirrored": np.array([[1, 0.4, 0], [0, -0.9, 0.3], [0.2, 0, 1.1]]),
}
ACCURACY = 1e-4  # voxels

on_real_devices = pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)], indirect=True
)


def level_set(mesh, **options):
    return voxels.from_mesh(*mesh, **{"voxel_size": 1} | options)


def is_active(grid, indices):
    low = indices.min(axis=0)
    return voxels.active_mask(grid, bounds=(low, indices.max(axis=0)))[tuple((indices - low).T[::-1])]


def check_distances(grid, mesh, indices):
    points, background = grid.transform.to_world(indices), grid.background
    true = shapes.distances(mesh, points) * np.where(abs(shapes.windings(mesh, points)) > 0.5, -1, 1)
    np.testing.assert_allclose(values_at(grid, indices), np.clip(true, -background, background), atol=3 * ACCURACY)
    clear = abs(abs(true) - background) > 3 * ACCURACY
    assert np.array_equal(is_active(grid, indices)[clear], (abs(true) < background)[clear])


@pytest.mark.parametrize("place", PLACES)
def test_distances_are_exact(device, place):
    ring = trimesh.creation.torus(9, 4, 9, 5)
    mesh = together((ring.vertices @ TURN.T, np.array(ring.faces)), box((14, -3.3, -9), (27.5, 0.2, 9)))
    grid = voxels.from_mesh(*mesh, transform=np.column_stack([PLACES[place], (0.3, -2, 7)]))
    assert (grid.kind, grid.name) == ("level_set", "surface")
    assert grid.background == pytest.approx(3 * grid.transform.voxel_size.max())
    check_distances(grid, mesh, voxels_of(grid, most=3000))
    assert grid.topology.masks.any(axis=1).all()


@pytest.mark.parametrize("half_width", [1, 2.5, 9])
def test_half_width(device, half_width):
    grid = level_set(mesh := ball(7, (0.2, 0.1, 0.4), 1), half_width=half_width)
    assert grid.background == half_width
    check_distances(grid, mesh, voxels_of(grid, most=2000))


def test_rays_through_edges_and_corners(device):
    """All of an octahedron's corners and edges are over voxels' centres."""
    vertices = 10.0 * np.concatenate([np.eye(3), -np.eye(3)])
    grid = level_set(mesh := (vertices, np.array(trimesh.convex.convex_hull(vertices).faces)))
    check_distances(grid, mesh, voxels_of(grid))


def test_needles(device):
    """Beyond a needle's tip, its sides are closer together than float32 tells."""
    tip = [[-900, 0, 0], [0, 0, 0], [-900, 1e-4, 0], [-900, 0, 1e-4]]
    with pytest.warns(UserWarning, match="no voxel is inside"):
        grid = level_set((np.array(tip), np.array([[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])), half_width=1.5)
    np.testing.assert_allclose(grid.sample([[1, 0, 0], [-5, 1, 1]]), [1, 2**0.5], atol=2 * ACCURACY)


def test_solid_counts_a_box_exactly(device):
    grid = level_set(box((0, 0, -8), (30, 17, 16)), kind="solid")
    assert (grid.active_count, grid.kind, grid.threshold, grid.name) == (30 * 17 * 24, "fog", 0.5, "density")
    assert voxels.statistics(grid).min == voxels.statistics(grid).max == 1
    assert grid.tile_count
    assert voxels.prune(grid).leaf_count == grid.leaf_count


def test_solid_and_shell(device):
    mesh = ball(11, (0.3, 0.2, 0.1), 1)
    solid, shell, thick = (
        level_set(mesh, **options)
        for options in ({"kind": "solid"}, {"kind": "shell"}, {"kind": "shell", "half_width": 2})
    )
    indices = voxels_of(thick, most=4000)
    distances = shapes.distances(mesh, indices)
    for grid, true in (
        (solid, shapes.windings(mesh, indices) > 0.5),
        (shell, distances < 0.75**0.5),
        (thick, distances < 2),
    ):
        assert np.array_equal(is_active(grid, indices), true)
        assert np.array_equal(values_at(grid, indices), true)
    on_the_surface = trimesh.sample.sample_surface(trimesh.Trimesh(*mesh), 2000, seed=0)[0]
    assert shell.sample(on_the_surface, method="nearest").all()


@pytest.mark.parametrize("kind", ["level_set", "solid"])
@pytest.mark.parametrize("inside_out", [False, True])
def test_hollow_ball_is_empty_at_its_centre(device, kind, inside_out):
    mesh = together(ball(30), inverted(ball(15)))
    grid = level_set(inverted(mesh) if inside_out else mesh, kind=kind)
    assert grid.sample([[0, 0, 0], [22, 0, 0], [0, 40, 0]]).tolist() == ([0, 1, 0] if kind == "solid" else [3, -3, 3])


@pytest.mark.parametrize("start", [0, 0.3, 0.75])
def test_two_spheres_half_a_voxel_apart(device, start):
    mesh = together(ball(8, (start - 8, 0, 0)), ball(8, (start + 8.5, 0, 0)))
    grid = level_set(mesh)
    indices = voxels_of(grid)
    hulls = [trimesh.Trimesh(mesh[0], faces) for faces in np.split(mesh[1], 2)]
    heights = [
        (indices @ hull.face_normals.T - np.vecdot(hull.face_normals, hull.triangles[:, 0])).max(1) for hull in hulls
    ]
    clear = abs(np.minimum(*heights)) > ACCURACY
    assert np.array_equal((values_at(grid, indices) < 0)[clear], (np.minimum(*heights) < 0)[clear])


def with_degenerate_faces(vertices, faces):
    strays = [[20, 0, 0], [24, 2, 1], [28, 4, 2], [np.nan, 0, 0], [1e30, 0, 0]]
    count = len(vertices)
    flat = [[0, 0, 5], [7, 7, 7], [count, count + 1, count + 2], [count, count, count + 1]]
    return np.concatenate([vertices, strays]), np.concatenate([faces, flat])


def jittered(vertices, faces):
    corners, own = soup((vertices, faces))
    return corners + np.random.default_rng(0).normal(0, 1e-5, corners.shape), own


FLAWS = {
    "inside out": lambda *mesh: inverted(mesh),
    "unwelded": lambda *mesh: soup(mesh),
    "jittered": jittered,
    "degenerate": with_degenerate_faces,
    "some twice": lambda vertices, faces: (vertices, np.concatenate([faces, np.roll(faces[::3], 1, axis=1)])),
    "cavity twice": lambda *mesh: together(mesh, (mesh[0], mesh[1][80:])),
    "some two-sided": lambda vertices, faces: (vertices, np.concatenate([faces[::5, ::-1], faces])),
    "two-sided": lambda vertices, faces: (vertices, np.concatenate([faces, faces[:, ::-1]])),
    "some flipped": lambda vertices, faces: soup(
        (vertices, np.where(np.arange(160)[:, None] % 4, faces, faces[:, ::-1]))
    ),
}


@pytest.mark.parametrize("flaw", FLAWS)
def test_flaws_do_no_harm(device, flaw):
    mesh = together(ball(12, (0.3, 0.2, 0.1), 1), inverted(ball(6, (0.1, 0.2, 0.3), 1)))
    clean, grid = level_set(mesh), level_set(FLAWS[flaw](*mesh))
    assert grid.bounds == clean.bounds
    np.testing.assert_allclose(grid.to_dense(), clean.to_dense(), atol=ACCURACY)


def test_parts_that_share_a_face_are_one(device):
    vertices, faces = box((0.5, 0.5, 0.5), (12.5, 12.5, 12.5))
    mirrored = vertices * (-1, 1, 1) + (25, 0, 0), faces[:, ::-1]
    grid, whole = level_set(together((vertices, faces), mirrored)), level_set(box((0.5,) * 3, (24.5, 12.5, 12.5)))
    np.testing.assert_allclose(grid.to_dense(), whole.to_dense(), atol=ACCURACY)


def test_parts_that_touch_leave_no_gap(device):
    grid = level_set(together(box((0, 0, 0), (10, 12, 12)), box((10, 2, 2), (20, 9, 9))), kind="solid")
    assert grid.active_count == 10 * 12 * 12 + 10 * 7 * 7


@pytest.mark.parametrize("start", [8.5, 14.3, 14.5, 14.53], ids=["overlap", "slight", "touch", "hairline"])
@pytest.mark.parametrize("sense", [1, -1], ids=["", "mirrored"])
def test_buried_faces_leave_no_trace(device, start, sense):
    mesh = together(box((0.5,) * 3, (14.5, 12.5, 12.5)), box((start, 1.5, 1.5), (24.5, 11.5, 11.5)))
    grid = voxels.from_mesh(*mesh, transform=np.diag([1, sense, 1, 1]))
    along = grid.sample([[x, 6, 6] for x in range(-3, 29)])
    np.testing.assert_allclose(along, np.clip(abs(np.arange(-3, 29) - 12.5) - 12, -3, 3), atol=ACCURACY)


def test_faces_buried_on_voxel_centres(device):
    plate = box((0, 0, 30.2), (9, 9, 30.8))
    grid = level_set(together(box((0, 0, 0), (10, 12, 12)), box((10, 2, 2), (20, 10, 10)), plate))
    np.testing.assert_allclose(grid.sample([[10, 6, 6], [5, 5, 30]]), [-3, 0.2], atol=ACCURACY)
    assert voxels.to_fog(grid).sample([10, 6, 6]) == 1


def test_narrow_gap_keeps_its_distances(device):
    grid = level_set(mesh := together(box((0.5,) * 3, (7.3, 9.5, 9.5)), box((7.8, 0.5, 0.5), (15.5, 9.5, 9.5))))
    check_distances(grid, mesh, voxels_of(grid))


OUTER, INNER = box((0.5,) * 3, (16.5,) * 3), box((4.5,) * 3, (12.5,) * 3)
ASIDE = box((20.5, 0.5, 0.5), (24.5, 4.5, 4.5))
ARM, BORE = box((12.5, 4.5, 4.5), (30.5, 12.5, 12.5)), box((20.5, 6.5, 6.5), (24.5, 10.5, 10.5))
ASSEMBLIES = {
    "insert": ([OUTER, inverted(INNER), INNER], 16**3),
    "insert, inside out": ([inverted(OUTER), INNER, inverted(INNER)], 16**3),
    "one base": ([box((0.5,) * 3, (16.5, 16.5, top)) for top in (4.5, 8.5, 12.5)], 16 * 16 * 12),
    "mirror image": ([OUTER, (OUTER[0] * (-1, 1, 1) + (33, 0, 0), OUTER[1])], 2 * 16**3),
    "two-sided beside a pair": (
        [INNER, (INNER[0] * (1, 1, -1) + (0, 0, 25), INNER[1][:, ::-1]), inverted(ASIDE), ASIDE],
        2 * 8**3 + 4**3,
    ),
    "arm inside out": ([OUTER, inverted(ARM)], 16**3 + 14 * 8**2),
    "both hollow, one inside out": (
        [OUTER, inverted(box((2.5,) * 3, (6.5,) * 3)), inverted(ARM), BORE],
        16**3 + 14 * 8**2 - 2 * 4**3,
    ),
}


@pytest.mark.parametrize("assembly", ASSEMBLIES)
def test_assemblies(xp, assembly):
    parts, count = ASSEMBLIES[assembly]
    assert level_set(tuple(map(xp.asarray, together(*parts))), kind="solid").active_count == count


def test_flipped_faces_with_cracks_between(device):
    vertices, faces = soup(clean := ball(9, (0.3, 0.2, 0.1)))
    random = np.random.default_rng(0)
    flipped = np.where(random.random((len(faces), 1)) < 0.3, faces[:, ::-1], faces)
    grid = level_set((vertices + random.normal(0, 0.003, vertices.shape), flipped))
    indices = voxels_of(grid)
    np.testing.assert_allclose(values_at(grid, indices), values_at(level_set(clean), indices), atol=0.02)


@pytest.mark.parametrize("place", PLACES)
def test_holes_are_bridged_in_the_world(device, place):
    tube = trimesh.creation.cylinder(9, 18, sections=48)
    mesh = tube.vertices @ TURN.T, np.array(tube.faces)[abs(tube.face_normals[:, 2]) < 0.5]
    grid = voxels.from_mesh(*mesh, transform=np.column_stack([PLACES[place], (0.1, 0.2, 0.3)]), kind="solid")
    indices = voxels_of(grid, most=5000)
    windings = shapes.windings(mesh, grid.transform.to_world(indices))
    clear = abs(windings - 0.5) > 1e-3
    assert np.array_equal(values_at(grid, indices)[clear], (windings > 0.5)[clear])


@pytest.mark.parametrize("height", [0.5, 5.5])
def test_inside_ends_at_the_box(device, height):
    """Over two sheets that face the same way, the winding number is near 1."""
    square = np.array([[0, 0, 0], [30, 0, 0], [30, 30, 0], [0, 30, 0]]), np.array([[0, 1, 2], [0, 2, 3]])
    grid = level_set(together(*((np.add(square[0], (0, 0, height + up)), square[1]) for up in (0, 4))))
    above = grid.sample([[15, 15, height + up] for up in (4.5, 5.5, 6.5, 20.5)])
    np.testing.assert_allclose(above, [-0.5, 0.5, 1.5, 3], atol=ACCURACY)


def test_shell_takes_all_sheared_voxels_that_it_touches(device):
    mesh = ball(8, subdivisions=1)
    shell = voxels.from_mesh(*mesh, transform=[[1, 0.8, 0.7, 0], [0, 0.6, 0.4, 0], [0, 0, 0.6, 0]], kind="shell")
    points = trimesh.sample.sample_surface(trimesh.Trimesh(*mesh), 20_000, seed=0)[0]
    assert shell.sample(points, method="nearest").all()


@pytest.mark.parametrize("turn", [np.eye(3), np.diag([1, -1, -1]), TURN], ids=["up", "down", "aside"])
def test_open_mesh_follows_its_winding_number(device, turn):
    vertices, faces = bowl(17, 7)
    grid = level_set(mesh := (vertices @ turn.T, faces))
    indices = voxels_of(grid, most=6000)
    windings, values = shapes.windings(mesh, indices), values_at(grid, indices)
    clear = abs(windings - 0.5) > 1e-3
    assert np.array_equal((values < 0)[clear], (windings > 0.5)[clear])
    across = grid.sample(np.outer(np.arange(0.0, 14), turn[:, 2]))
    slopes = np.diff(across[abs(across) < 2])
    assert len(slopes) >= 2
    np.testing.assert_allclose(slopes, 1, atol=0.1)


def test_sheet_has_distances_and_no_inside(device):
    mesh = np.array([[0, 0, 0.5], [20, 0, 0.5], [0, 20, 0.5]]), np.array([[0, 1, 2]])
    with pytest.warns(UserWarning, match="no voxel is inside.*kind='shell'"):
        grid, solid = level_set(mesh), level_set(mesh, kind="solid")
    assert grid.to_dense().min() > 0
    np.testing.assert_allclose(grid.sample([[4, 4, 2], [4, 4, -2], [-2, 4, 0]]), [1.5, 2.5, 4.25**0.5], atol=0.1)
    assert not solid.active_count


@on_real_devices
def test_cracks_between_all_faces(device):
    vertices, faces = soup(ball(40, subdivisions=4))
    triangles = vertices.reshape(-1, 3, 3)
    shrunk = 0.97 * triangles + 0.03 * triangles.mean(axis=1, keepdims=True)
    grid = level_set((shrunk.reshape(-1, 3), faces))
    indices = voxels_of(grid)
    heights = np.linalg.norm(indices, axis=1) - 40
    np.testing.assert_allclose(values_at(grid, indices), np.clip(heights, -3, 3), atol=0.15)


@on_real_devices
def test_wide_hole_is_bridged_far_from_any_face(device):
    vertices, faces = box((0.5,) * 3, (300.5, 300.5, 200.5))
    grid = level_set((vertices, faces[vertices[faces, 2].min(axis=1) < 200]), kind="solid")
    assert grid.active_count == 300 * 300 * 200


@pytest.mark.parametrize("first_lattices", [0, 8])
def test_search_from_larger_cells(device, monkeypatch, first_lattices):
    mesh = together(bowl(9, 5, 1), box((130, -70, 60), (142.5, -55, 71)))
    usual = level_set(mesh)
    monkeypatch.setattr(bodies, "FIRST_LATTICES", first_lattices)
    grid = level_set(mesh)
    assert np.array_equal(grid.topology.keys, usual.topology.keys)
    np.testing.assert_allclose(grid.to_dense(), usual.to_dense(), atol=10 * ACCURACY)


@on_real_devices
def test_large_inside_is_large_tiles(device):
    grid = level_set(box((-4.5, -4.5, -4.5), (515.5, 387.5, 259.5)), kind="solid")
    assert grid.active_count == 520 * 392 * 264
    assert grid.topology.tile_levels.tolist() == [1] * 24


def test_parts_far_apart_in_map_coordinates(device):
    site, other = np.array([[512_000, 5_412_000, 300], [602_000, 5_408_000, 370]])
    mesh = together(ball(0.5, site, 1), ball(0.5, other, 1))
    grid = voxels.from_mesh(*mesh, voxel_size=0.1, origin=site)
    points = np.concatenate([centre + np.outer(np.arange(3, 7), (0.1, 0, 0)) for centre in (site, other)])
    true = shapes.distances(mesh, points) * np.where(shapes.windings(mesh, points) > 0.5, -1, 1)
    np.testing.assert_allclose(grid.sample(points), true, atol=0.1 / 200)


@pytest.mark.parametrize("kind", ["level_set", "solid", "shell"])
def test_mesh_larger_than_the_budget(device, kind):
    vertices, faces = ball(6, subdivisions=3)
    mesh = vertices, np.delete(faces, np.s_[::7], axis=0)
    with sf.using(memory="16KiB" if device == "cpu" else "48KiB") as run:
        cut = level_set(mesh, kind=kind)
    assert run.peak_bytes < len(mesh[1]) * 36
    assert_same_bits(cut.arrays, level_set(mesh, kind=kind).arrays)


def test_gpu_mesh_gives_gpu_grid(gpu):
    mesh = ball(5, subdivisions=1)
    grid = level_set(tuple(map(gpu.asarray, mesh)))
    assert grid.device == "cuda:0"
    assert_same_bits(grid.to("numpy").arrays, level_set(mesh).arrays)


@pytest.mark.parametrize("faces", [np.empty((0, 3), int), [[0, 0, 1]]])
def test_no_faces_give_an_empty_grid(device, faces):
    grid = level_set((np.eye(3), faces))
    assert (grid.active_count, grid.background, grid.kind) == (0, 3, "level_set")


@pytest.mark.parametrize(
    ("vertices", "faces", "options", "message"),
    [
        (np.eye(3), [[1, 2, 3]], {}, "count from 0"),
        (np.eye(3), [[-1, 0, 1]], {}, "count from 0"),
        (np.eye(3), [[0.0, 1, 2]], {}, "3 integers"),
        (np.eye(4)[:, :3], [[0, 1, 2, 3]], {}, "3 integers"),
        (np.eye(3)[:, :2], [[0, 1, 2]], {}, "x, y and z"),
        ([[0, 0, 0], [1, 0, 0], [0, np.inf, 0]], [[0, 1, 2]], {}, "vertex 2 is"),
        (np.eye(3), [[0, 1, 2]], {"voxel_size": 1e-7}, "use larger voxels"),
        (np.eye(3) + 1e7, [[0, 1, 2]], {}, "give an origin"),
        (np.eye(3), [[0, 1, 2]], {"voxel_size": None}, "voxel_size"),
        (np.eye(3), [[0, 1, 2]], {"kind": "fog"}, "kind is"),
        (np.eye(3), [[0, 1, 2]], {"half_width": 0.1}, "half_width is"),
        (np.eye(3), [[0, 1, 2]], {"half_width": 2, "kind": "solid"}, "no band"),
    ],
)
def test_bad_input(vertices, faces, options, message):
    with pytest.raises(sf.InputError, match=message):
        level_set((vertices, faces), **options)


def test_far_too_many_voxels_are_refused():
    with pytest.raises(sf.OutOfMemoryError, match="use larger voxels"):
        voxels.from_mesh(*ball(1), voxel_size=4e-6)


@on_real_devices
def test_featuretype_comes_back_watertight(device, data):
    mesh = sf.io.read_mesh(data / "voxels/featuretype.stl")
    grid = voxels.from_mesh(*mesh, voxel_size=0.01)
    back = trimesh.Trimesh(*voxels.to_mesh(grid))
    assert (back.is_watertight, back.is_winding_consistent, back.euler_number) == (True, True, -16)
    assert back.volume == pytest.approx(11.628, rel=1e-3)
    check_distances(grid, mesh, voxels_of(grid, most=300))


@on_real_devices
@pytest.mark.parametrize("across", [32, 64, 128, 256, 512])
def test_open_bunny_keeps_its_volume(device, data, across):
    vertices, faces = sf.io.read_mesh(data / "voxels/bunny.obj")
    grid = voxels.from_mesh(vertices, faces, voxel_size=np.ptp(vertices, axis=0).max() / across)
    assert voxels.volume(grid) == pytest.approx(0.00075, rel=0.05)
