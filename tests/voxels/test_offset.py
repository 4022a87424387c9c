"""Grown and shrunk solids, against their true shapes."""

import numpy as np
import pytest

import surefoot as sf
from surefoot import voxels
from tests.voxels import shapes


def ball(radius=9, side=0.5, **options):
    return voxels.from_mesh(*shapes.ball(radius * side, subdivisions=3), voxel_size=side, **options)


@pytest.mark.parametrize("steps", [0, 0.4, 5.5, -4])
def test_ball(device, steps):
    grid = voxels.offset(ball(), 0.5 * steps)
    indices = shapes.voxels_of(grid, most=4000)
    true = np.clip(np.linalg.norm(indices, axis=1) - 9 - steps, -3, 3)
    np.testing.assert_allclose(shapes.values_at(grid, indices) / 0.5, true, atol=0.1)  # as far as facets are inside


def test_distances_are_those_to_the_mesh(device):
    grid = voxels.from_mesh(*shapes.box((0.2, 0.2, 0.2), (4.3, 3.3, 5.4)), voxel_size=(1, 0.8, 1.2))
    grown, mesh = voxels.offset(grid, 7), voxels.to_mesh(grid)
    indices = shapes.voxels_of(grown, most=1500)
    points = grown.transform.to_world(indices)
    true = shapes.distances(mesh, points) * np.where(shapes.windings(mesh, points) > 0.5, -1, 1) - 7
    np.testing.assert_allclose(shapes.values_at(grown, indices), np.clip(true, -3.6, 3.6), atol=3e-4)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)], indirect=True)
def test_far_beyond_the_band(device):
    grown = voxels.offset(ball(4, 1), 100)
    assert voxels.volume(grown) == pytest.approx(4 / 3 * np.pi * 104**3, rel=3e-3)
    assert grown.sample([[0, 0, 0], [60, 0, 0], [120, 0, 0]]).tolist() == [-3, -3, 3]


def test_shrinking_to_nothing_and_growing_nothing(device):
    nothing = voxels.offset(ball(4), -5)
    assert (nothing.leaf_count, nothing.tile_count) == (0, 0)
    assert voxels.offset(nothing, 1).active_count == 0


def test_keeps_band_name_and_place(xp):
    grid = ball(5, half_width=2, name="part", origin=(0.1, 0, 0))
    grid = grid if xp is np else grid.to("cupy")
    grown = voxels.offset(grid, 1)
    assert (grown.background, grown.name, list(grown.channels)) == (1, "part", ["part"])
    assert (grown.transform, grown.device) == (grid.transform, grid.device)


def test_scan_becomes_a_level_set(device):
    z, y, x = np.ogrid[:12, :24, :24]
    scan = 100 * (9 - np.sqrt((2 * z - 11) ** 2 + (y - 11.5) ** 2 + (x - 11.5) ** 2))
    grid = voxels.offset(voxels.from_dense(scan, spacing=(2, 1, 1), threshold=200), 0)
    assert (grid.kind, grid.threshold, grid.background) == ("level_set", None, 6)
    np.testing.assert_allclose(grid.sample([[11.5, 16, 11], [11.5, 21, 11]]), [-2.5, 2.5], atol=0.25)


def test_bad_input():
    grid = ball(3)
    with pytest.raises(sf.InputError, match="distance is 200, or 400 voxels"):
        voxels.offset(grid, 200)
    with pytest.raises(sf.InputError, match="pick one"):
        voxels.offset(grid.with_channel("heat", 1), 1)
    with pytest.raises(sf.InputError, match="iso="):
        voxels.offset(voxels.from_dense(np.ones((2, 2, 2))), 1)
