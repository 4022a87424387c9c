"""Meshes, volumes and areas of any values, in any cells."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import surefoot as sf
from surefoot import voxels
from surefoot.runtime.arrays import on_host
from surefoot.voxels import cells
from surefoot.voxels.contours import cases, meshing
from tests.promises.nested import assert_same_bits
from tests.voxels import meshes, models, scenes

SHEARED = np.array([[0.5, 0.2, 0, 3], [0, 0.3, 0.1, -4], [0.1, 0, 0.7, 5], [0, 0, 0, 1]])
MIRRORED = SHEARED * [1, -1, 1, 1]


def ball(radius=10.3, *, hollow=0, band=3, **where):
    """A level set, of distances in voxels."""
    reach = int(radius + band) + 1
    z, y, x = np.ogrid[-reach : reach + 1, -reach : reach + 1, -reach : reach + 1]
    distance = np.sqrt((x - 0.2) ** 2 + (y + 0.1) ** 2 + z**2)
    values = np.maximum(distance - radius, hollow - distance if hollow else -band).clip(-band, band)
    return replace(voxels.from_dense(values, background=band, **where), kind="level_set", extent=None)


def box(low, sides, value=1):
    return voxels.fill(voxels.empty(voxel_size=1), low, np.add(low, sides) - 1, value)


def test_every_case_of_a_cube_closes_alone(device):
    corners = (np.arange(256)[:, None] >> np.arange(8) & 1).reshape(4, 8, 8, 2, 2, 2)
    values = np.pad(corners, 3 * [(0, 0)] + 3 * [(0, 1)]).transpose(0, 3, 1, 4, 2, 5).reshape(12, 24, 24)
    meshes.checked_mesh(voxels.from_dense(values), iso=0.5)


def test_no_triangle_has_an_edge_that_a_neighbouring_cube_may_have_too():
    """Edges inside a loop of the table are passed both ways. None lies in a side of the cube."""
    for count, *codes in cases.table().tolist():
        triangles = np.reshape(codes[: 3 * count], (count, 3)).tolist()
        edges = {(triangle[at - 1], triangle[at]) for triangle in triangles for at in range(3)}
        for edge in edges:
            ends = [code >> 3 ^ moved * 4 >> (code & 7) // 2 for code in edge for moved in (0, 1)]
            in_a_side = any(len({end & bit for end in ends}) == 1 for bit in (1, 2, 4))
            assert in_a_side != (edge[::-1] in edges)


@pytest.mark.parametrize(
    ("type_name", "corner", "iso"),
    [
        ("float32", scenes.ORIGIN, 0),
        ("float32", scenes.FAR, 7),
        ("float16", scenes.MIDDLE, 2),
        ("int32", scenes.INNER, 2),
        ("int32", (cells.LIMIT - 8, 16 - cells.LIMIT, 0), -2),
    ],
)
def test_noise_among_tiles_and_background(device, xp, type_name, corner, iso):
    grid = scenes.scene([type_name], corner, seed=iso + 2, odd=True)
    channel = replace(grid.channel(), background=grid.background.dtype.type(-3))
    grid = replace(grid, channels={"v": channel})
    vertices, _ = meshes.checked_mesh(scenes.on(xp, grid), iso=iso)
    meshes.assert_same_points(vertices, meshes.crossings(models.around(grid, corner), iso), 1e-8)


def test_large_tiles_mesh_as_their_voxels_would(device):
    tiles = [((0, 0, 0), 1, False), ((-128, 0, 0), 1, True), ((0, -8, 0), 0, True), ((4096, 0, 0), 2, True)]
    grid = scenes.of_cells([(-8, -8, 0), (128, 120, 120), (0, 64, -8)], tiles)
    values = np.where(grid.topology.tile_origins[:, 0] == 0, 2.0 + grid.topology.tile_levels, -1).astype(np.float32)
    grid = replace(grid, channels={"v": voxels.Channel(grid.channel().leaves, values, -3)})
    vertices, faces = voxels.to_mesh(grid, iso=0.5)
    meshes.assert_closed(vertices, faces)
    meshes.assert_same_points(vertices, meshes.crossings(models.model_of(grid, (-9, -9, -9), (136, 128, 128)), 0.5))


@pytest.mark.parametrize("low", [(0, 0, 0), (-3, 5, -8), 3 * (-cells.LIMIT,), np.subtract(cells.LIMIT, (24, 16, 9))])
def test_box(device, low):
    sides = 24, 16, 9
    vertices, faces = meshes.checked_mesh(box(low, sides), iso=0.5)
    assert np.array_equal([vertices.min(axis=0) + 0.5, vertices.max(axis=0) + 0.5], [low, np.add(low, sides)])
    np.testing.assert_allclose(meshes.measures(vertices, faces), meshes.box_measures(sides), rtol=1e-12)


def test_work_on_large_tiles_goes_with_their_surface(device):
    if device == "emulator":
        pytest.skip("too large for the emulator")
    sides, totals = (4096 + 128, 4096, 4100) if device == "cuda" else (512, 384, 384), []
    grid = box((-128, 0, 0), sides)
    with sf.using(progress=lambda stage, done, total: totals.append(total)):
        found = voxels.volume(grid, iso=0.5), voxels.area(grid, iso=0.5)
    np.testing.assert_allclose(found, meshes.box_measures(sides), rtol=1e-12)
    assert max(totals) < 1.5 * found[1] / 64


@pytest.mark.parametrize("iso", [None, -1.5, 2])
def test_ball(device, iso):
    radius = 10.3 + (iso or 0)
    vertices, faces = meshes.checked_mesh(ball(origin=(-14.2, -13.9, -14)), iso=iso)
    np.testing.assert_allclose(np.linalg.norm(vertices, axis=1), radius, atol=0.02)
    np.testing.assert_allclose(
        meshes.measures(vertices, faces), (4 / 3 * np.pi * radius**3, 4 * np.pi * radius**2), rtol=0.01
    )
    assert len(vertices) - len(faces) / 2 == 2


def test_a_hollow_takes_from_the_volume_and_adds_to_the_area(device):
    found = meshes.measures(*meshes.checked_mesh(ball(14, hollow=8)))
    np.testing.assert_allclose(found, (4 / 3 * np.pi * (14**3 - 8**3), 4 * np.pi * (14**2 + 8**2)), rtol=0.005)


@pytest.mark.parametrize("matrix", [SHEARED, MIRRORED, np.diag([1, 2, -3, 1])])
def test_transformed(device, matrix):
    plain, moved = ball(5), ball(5, transform=matrix)
    vertices, _ = meshes.checked_mesh(moved)
    np.testing.assert_allclose(vertices, moved.transform.to_world(voxels.to_mesh(plain)[0]), atol=1e-12)


def test_map_coordinates_change_no_measure(device):
    near, far = (ball(5, spacing=0.01, origin=origin) for origin in ((0, 0, 0), (512_000, 5_412_000, 300)))
    assert (voxels.volume(far), voxels.area(far)) == (voxels.volume(near), voxels.area(near))
    np.testing.assert_allclose(voxels.to_mesh(far)[0] - far.transform.origin, voxels.to_mesh(near)[0], atol=1e-9)


def test_same_bits_at_every_budget_and_wherever_the_grid_is(device, xp):
    grid = scenes.of_cells(8 * np.array(list(itertools.product(range(-5, 5), (0, 1), (-1, 0)))))

    def everything(grid):
        return *voxels.to_mesh(grid, iso=7), np.array([voxels.volume(grid, iso=7), voxels.area(grid, iso=7)])

    expected, resident = everything(grid), everything(scenes.on(xp, grid))
    assert [on_host(array) for array in resident[:2]] == 2 * [xp is np]
    assert_same_bits(resident, expected)
    with sf.using(memory="80KiB") as run:
        assert_same_bits(everything(grid), expected)
    assert run.peak_bytes <= 80 * 1024 < grid.nbytes


@pytest.mark.parametrize("grid", [voxels.empty(voxel_size=1), scenes.scene()], ids=["empty", "all outside"])
def test_no_surface(device, xp, grid):
    grid = scenes.on(xp, grid)
    vertices, faces = voxels.to_mesh(grid, iso=10)
    assert (vertices.shape, vertices.dtype, faces.shape, faces.dtype) == ((0, 3), np.float64, (0, 3), np.int32)
    assert (voxels.volume(grid, iso=10), voxels.area(grid, iso=10)) == (0, 0)


@pytest.mark.parametrize("function", [voxels.to_mesh, voxels.volume, voxels.area])
def test_a_surface_that_is_not_there_is_refused(function):
    for iso in (0.3, -0.3, 5):
        with pytest.raises(sf.InputError, match=r"only within 0\.3 of its surface"):
            function(ball(2, band=0.3), iso=iso)
    with pytest.raises(sf.InputError, match="the background, 0, is inside, and has no end: give an iso above"):
        function(box((0, 0, 0), 3), iso=0)
    with pytest.raises(sf.InputError, match="iso="):
        function(box((0, 0, 0), 3))
    with pytest.raises(sf.InputError, match="iso is nan"):
        function(ball(2), iso=np.nan)


def test_more_vertices_than_faces_can_number(monkeypatch):
    monkeypatch.setattr(meshing, "MOST_VERTICES", 5)
    with pytest.raises(sf.InputError, match="has 6 vertices"):
        voxels.to_mesh(box((0, 0, 0), 1), iso=0.5)


def test_openvdbs_sphere(device, data):
    if device == "emulator":
        pytest.skip("too large for the emulator")
    (grid,) = voxels.read(data / "voxels" / "sphere.vdb")
    np.testing.assert_allclose(meshes.measures(*meshes.checked_mesh(grid)), 2 * [36 * np.pi], rtol=3e-4)
