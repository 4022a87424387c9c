"""Meshes of dense volumes: thresholds, caps and exports."""

import io
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy import ndimage

from surefoot import voxels
from tests.voxels import meshes

SPACING, ORIGIN = np.array([1.5, 0.4, 0.5]), np.array([-100, 20, 7])


def blobs(shape=(18, 25, 30), sigma=2.5):
    """Smooth values around 0, of which the higher meet the edges too."""
    values = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), sigma)
    return (1000 * values / values.std()).astype(np.float32)


@pytest.mark.parametrize("iso", [None, 900])
def test_scan_has_the_dense_volumes_surface(device, iso):
    marching_cubes = pytest.importorskip("skimage.measure").marching_cubes
    scan, level = blobs(), iso or 300
    grid = voxels.from_dense(scan, spacing=SPACING, origin=ORIGIN, threshold=300)
    vertices, faces = meshes.checked_mesh(grid, iso=iso)
    padded = np.pad(scan, 1, "edge")
    rim = np.pad(np.zeros(scan.shape, bool), 1, constant_values=True)
    padded[rim] = level - np.abs(padded[rim] - level)  # The surface then passes halfway out.
    points, triangles, _, _ = marching_cubes(padded, level, method="lorensen")
    points = points[:, ::-1].astype(np.float64) - 1
    meshes.assert_same_points(grid.transform.to_index(vertices), points, meshes.CLEARANCE)
    expected = np.abs(meshes.measures(grid.transform.to_world(points), triangles))
    np.testing.assert_allclose(meshes.measures(vertices, faces), expected, rtol=0.002)


@pytest.mark.parametrize("sides", [(16, 8, 24), (5, 1, 11)])
def test_cap_is_flat_whatever_the_values(device, sides):
    scan = np.random.default_rng(0).integers(300, 3000, sides[::-1], np.int16)
    vertices, faces = meshes.checked_mesh(voxels.from_dense(scan, threshold=300))
    assert np.array_equal([vertices.min(axis=0), vertices.max(axis=0)], [3 * [-0.5], np.subtract(sides, 0.5)])
    np.testing.assert_allclose(meshes.measures(vertices, faces), meshes.box_measures(sides), rtol=1e-12)


def test_what_is_added_beyond_a_scan_is_not_cut_off(device):
    scan = voxels.fill(voxels.from_dense(np.ones((4, 4, 4)), threshold=0.5, background=0), (2, 0, 0), (19, 3, 3), 1)
    np.testing.assert_allclose(meshes.measures(*meshes.checked_mesh(scan)), meshes.box_measures((20, 4, 4)))


@pytest.mark.parametrize(("shape", "hole"), [((45, 44, 43), np.s_[16:24, 16:24, 15:27]), ((9, 3, 5), np.s_[4, 1, 2])])
def test_an_inside_background_ends_at_the_extent(device, xp, shape, hole):
    values = np.zeros(shape, np.float32)
    values[hole] = -1
    outer, inner = meshes.box_measures(shape), meshes.box_measures(np.atleast_3d(values[hole]).shape)
    for sign, kind in ((1, "unknown"), (-1, "level_set")):
        grid = replace(voxels.from_dense(xp.asarray(sign * values)), kind=kind)
        found = meshes.measures(*meshes.checked_mesh(grid, iso=-sign / 2))
        np.testing.assert_allclose(found, (outer[0] - inner[0], outer[1] + inner[1]))


def test_a_large_tile_is_a_hollow_in_an_inside_background(device):
    hollow = voxels.fill(voxels.empty(voxel_size=1), (0, 0, 0), (127, 127, 127), -1)
    found = voxels.volume(replace(hollow, extent=((-17, -1, -1), (128, 128, 150))), iso=-0.5)
    assert found == pytest.approx(
        meshes.box_measures((146, 130, 152))[0] - meshes.box_measures(3 * [128])[0], rel=1e-12
    )


def test_voxels_at_the_threshold_survive_an_export(device):
    scan = np.random.default_rng(0).integers(0, 3, (12, 12, 12), np.uint8)
    grid = voxels.from_dense(scan, spacing=0.05, origin=(400, -400, 400), threshold=1)
    vertices, faces = meshes.checked_mesh(grid)
    saved = trimesh.Trimesh(vertices, faces, process=False).export(file_type="stl")
    loaded = trimesh.load_mesh(io.BytesIO(saved), "stl")
    assert (loaded.is_volume, len(loaded.vertices), loaded.area_faces.all()) == (True, len(vertices), True)


def test_faces_on_voxel_centres_keep_their_volume(device):
    z, y, x = np.abs(np.mgrid[-13:14, -13:14, -13:14])
    cube = replace(voxels.from_dense(np.maximum(np.maximum(x, y), z) - 10.000001, background=3), kind="level_set")
    assert meshes.measures(*meshes.checked_mesh(cube))[0] == pytest.approx(20**3, rel=6e-4)


def test_a_plateau_at_a_threshold_that_float32_rounds_down_is_inside(device):
    vertices, _ = meshes.checked_mesh(voxels.from_dense(np.full((1, 1, 1), 0.7), threshold=0.7))
    assert len(vertices) == 6


def test_an_iso_below_a_scans_threshold_warns():
    mask = voxels.from_dense(np.pad(np.ones((3, 3, 3), np.uint8), 1), threshold=1)
    with pytest.warns(UserWarning, match="make the grid again with threshold=0.5") as caught:
        assert voxels.volume(mask, iso=0.5) == pytest.approx(meshes.box_measures((3, 3, 3))[0])
    assert [warning.filename for warning in caught] == [__file__]
